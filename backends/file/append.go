package file

import (
	"context"
	"errors"
	"fmt"

	"github.com/syncgen/syncgen/runtime/segment"
)

const (
	// A log file grows in steps, filled with zeros, because a sync is much
	// faster when the file's size and blocks stay as they are. The first step
	// is short, to keep small segments small.
	firstStep = 4 << 10
	step      = 64 << 10

	// A record up to this size is copied, so that it takes one write.
	maxCopied = 16 << 10
)

var zeros [step]byte

func (h *handle) Append(ctx context.Context, after segment.Position, data []byte) (segment.Position, error) {
	if len(data) > maxRecordSize {
		return 0, fmt.Errorf("%w: %d bytes, and the limit is %d", segment.ErrTooLarge, len(data), maxRecordSize)
	}
	header := frameHeader{length: uint32(len(data)), sum: checksum(data)}
	hd, err := h.enter(ctx)
	if err != nil {
		return 0, rejected(err)
	}
	defer h.leave()
	if h.readOnly != nil {
		return 0, rejected(h.readOnly)
	}
	if after != segment.Any && after != hd.tail() {
		return 0, segment.ErrConflict
	}

	at := hd.next
	header.position = at.position
	if at.offset == 0 {
		if err := h.noteFile(at.file); err != nil {
			return 0, rejected(err)
		}
	}
	f, err := h.activate(at, at.offset == 0)
	if err != nil {
		return 0, rejected(err)
	}
	if err = h.write(f, at.offset, header, data); err == nil {
		err = h.sync(f, at)
	}
	if err != nil {
		return 0, takeBack(f, at.offset, err) // syncing again would prove nothing
	}

	hd.next = at.advance(frameHeaderSize+len(data), h.fileSize)
	if hd.next.file != at.file {
		h.closeActive()
	}
	if err := h.publish(hd); err != nil {
		return 0, fmt.Errorf("the record is stored, but others cannot see it yet: %w", err)
	}
	h.cursors.remember(at)
	return at.position, nil
}

// takeBack removes a frame that could not be stored, and returns the error to
// report. The lock must have kept everyone from seeing the frame.
func takeBack(f logFile, offset int64, cause error) error {
	if err := cutDurably(f, offset); err != nil {
		return fmt.Errorf("the record may have landed: %w", errors.Join(cause, err))
	}
	return rejected(cause)
}

func rejected(err error) error {
	if segment.Definite(err) {
		return err
	}
	return fmt.Errorf("%w: %w", segment.ErrRejected, err)
}

// write writes a frame, header first: see [vacant].
func (h *handle) write(f logFile, offset int64, header frameHeader, data []byte) error {
	end := offset + frameHeaderSize + int64(len(data))
	h.scratch = header.encode(h.scratch, h.id)
	if len(data) <= maxCopied {
		h.scratch, data = append(h.scratch, data...), nil
	}
	if _, err := f.WriteAt(h.scratch, offset); err != nil {
		return err
	}
	if len(data) > 0 {
		if _, err := f.WriteAt(data, offset+frameHeaderSize); err != nil {
			return err
		}
	}
	if end-f.shift > stepEnd(offset-f.shift) && end < h.fileSize {
		_, err := f.WriteAt(zeros[:h.padding(end, f.shift)], end)
		return err
	}
	return nil
}

// padding returns how many zeros follow the records, up to end, of a log file
// that is not full.
func (h *handle) padding(end, shift int64) int64 {
	return min(stepEnd(end-shift)+shift, h.fileSize) - end
}

// stepEnd returns the size of a log file that holds n bytes of records.
func stepEnd(n int64) int64 {
	if 0 < n && n <= firstStep {
		return firstStep
	}
	return (n + step - 1) / step * step
}

// sync makes a record in the active file durable. The first in a file answers
// for the file's name too, as does a handle's first in a trimmed file, and the
// first of all for the segment's: whoever made them may not have synced them.
func (h *handle) sync(f logFile, at cursor) error {
	if err := f.sync(); err != nil || at.offset > 0 && (h.named == f.start || !f.trimmed()) {
		return err
	}
	if err := h.fs.syncDir(h.dir); err != nil {
		return err
	}
	if h.named = f.start; at.position > 1 {
		return nil
	}
	return h.fs.syncDir(h.store.root)
}
