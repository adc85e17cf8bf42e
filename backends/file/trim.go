package file

import (
	"os"
	"time"

	"github.com/syncgen/syncgen/runtime/segment"
)

// A trimPolicy says when a trim is worth its syncs, which hold up appends.
type trimPolicy struct {
	least int64 // the fewest bytes worth freeing
	// After a trim, for rest times as long as it took, leastSoon applies instead.
	rest      time.Duration
	leastSoon int64
}

var defaultTrimPolicy = trimPolicy{least: 16 << 10, rest: 20, leastSoon: 256 << 10}

// trim frees the truncated records at the beginning of a log file, by putting a
// copy of the others in its place. Whichever of the two a crash leaves, it holds
// every record that counts.
//
// The lock must be held, and must have been since hd.dropped last changed: that
// is how other handles know to open the file again.
func (h *handle) trim(first segment.Position, hd head) error {
	if first > hd.dropped {
		return nil
	}
	policy, began := h.store.trimPolicy, time.Now()
	if began.Before(h.restUntil) {
		policy.least = policy.leastSoon
	}
	content, err := h.trimmedCopy(first, hd, policy.least)
	if err != nil || content == nil {
		return err
	}
	defer func() { h.restUntil = time.Now().Add(policy.rest * time.Since(began)) }()

	// No crash may bring back a head that asks for what is about to go.
	if err := h.headFile.sync(); err != nil {
		return err
	}
	// What a crash has left under this name may be a link to the log file.
	if err := ignoreMissing(h.fs.remove(h.trimPath())); err != nil {
		return err
	}
	h.closeActive()
	if err = h.createFile(h.trimPath(), content); err == nil {
		err = h.fs.replace(h.trimPath(), h.logPath(first)) // made durable by the next append to it
	}
	if err != nil {
		_ = h.fs.remove(h.trimPath()) // or else the next trim will
	}
	return err
}

// trimmedCopy returns what a log file holds once it is trimmed, or nil if that
// would free fewer than least bytes, or little beside what it copies.
func (h *handle) trimmedCopy(first segment.Position, hd head, least int64) ([]byte, error) {
	last, until := first == hd.next.file, int64(toEnd)
	if last {
		until = hd.next.offset
	}
	f, err := h.openLog(startOf(first), os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	if err := f.Close(); err != nil || last && until-f.start.offset < least {
		return nil, err
	}
	at, all, err := h.load(f.start, until)
	if err != nil {
		return nil, err
	}
	start, kept, err := h.skip(at, all, hd.dropped+1)
	if freed := len(all) - len(kept); err != nil || start.file != first || int64(freed) < least || freed < len(kept)/4 {
		return nil, err
	}
	if _, _, err := h.skip(start, kept, hd.next.position); err != nil {
		return nil, err // a damaged file stays as it is
	}
	content := append(encodeTrimMark(h.id, start), kept...)
	if last {
		content = append(content, zeros[:h.padding(until, start.offset-trimMarkSize)]...)
	}
	return content, nil
}
