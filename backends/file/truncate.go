package file

import (
	"context"
	"slices"

	"github.com/syncgen/syncgen/runtime/segment"
)

// Truncate is mostly one write to the head. It removes a log file once all of
// its records are dropped, and does so without holding up appends. It trims one
// once enough of them are.
func (h *handle) Truncate(ctx context.Context, through segment.Position) error {
	dead, err := h.drop(ctx, through)
	if err != nil {
		return err
	}
	return h.removeLogFiles(dead)
}

// drop moves the start of the log, and returns the files that may be removed,
// among them any that an earlier truncation did not get to.
func (h *handle) drop(ctx context.Context, through segment.Position) (dead []segment.Position, err error) {
	hd, err := h.enter(ctx)
	if err != nil {
		return nil, err
	}
	defer h.leave()
	if h.readOnly != nil {
		return nil, h.readOnly
	}
	before := hd.dropped
	hd.dropped = max(before, min(through, hd.tail()))

	files, err := h.logFiles()
	if err != nil {
		return nil, err
	}
	if !slices.Contains(files, hd.next.file) {
		files = append(files, hd.next.file) // not made yet, but it ends the one before
	}
	for len(files) > 1 && files[1] <= hd.dropped+1 {
		dead, files = append(dead, files[0]), files[1:]
	}

	if err := h.publish(hd); err != nil {
		return nil, err
	}
	if len(dead) > 0 {
		if err := h.headFile.sync(); err != nil {
			return nil, err
		}
	}
	if hd.dropped > before {
		_ = h.trim(files[0], hd) // it only saves space, and a full disk has none for it
	}
	return dead, nil
}
