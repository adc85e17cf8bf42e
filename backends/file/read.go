package file

import (
	"context"
	"fmt"
	"iter"
	"os"

	"github.com/syncgen/syncgen/runtime/segment"
)

func (h *handle) Tail(ctx context.Context) (segment.Position, error) {
	hd, err := h.published(ctx)
	if err != nil {
		return 0, err
	}
	// A record past the head may be one that a killed writer left, and that a
	// read-only process has already found. Only the lock can settle that.
	if f, err := h.openLog(hd.next, os.O_RDONLY); err == nil {
		idle := f.start.position <= hd.next.position && vacant(f, hd.next.offset, make([]byte, 1))
		if f.Close() == nil && idle {
			return hd.tail(), nil
		}
	}
	if hd, err = h.settled(ctx); err != nil {
		return 0, err
	}
	return hd.tail(), nil
}

func (h *handle) Read(ctx context.Context, after segment.Position) iter.Seq2[segment.Record, error] {
	return func(yield func(segment.Record, error) bool) {
		r := reader{handle: h, after: after, yield: yield}
		if err := r.run(ctx); err != nil {
			yield(segment.Record{}, err)
		}
	}
}

// A reader is one pass over the log. It holds no lock, nor any open file while
// it yields.
type reader struct {
	*handle
	after segment.Position // where the caller began, then the last one yielded
	yield func(segment.Record, error) bool
}

func (r *reader) run(ctx context.Context) error {
	hd, err := r.published(ctx)
	if err != nil {
		return err
	}
	for end := hd.next; r.after < end.position-1; {
		if r.after != 0 && r.after < hd.dropped {
			return segment.ErrTruncated
		}
		from := max(r.after, hd.dropped) + 1
		if from >= end.position {
			return nil
		}
		done, failure := r.readFile(ctx, from, end)
		if done {
			return nil
		}
		if hd, err = r.published(ctx); err != nil {
			return err
		}
		// It is no damage if the record has been dropped in the meantime.
		if failure != nil && max(from, r.after+1) > hd.dropped {
			return failure
		}
	}
	return nil
}

// readFile yields the record at from and those that follow it in the same file,
// up to end. It reports whether the read is over.
func (r *reader) readFile(ctx context.Context, from segment.Position, end cursor) (done bool, err error) {
	at, err := r.seek(from, end)
	if err != nil {
		return false, err
	}
	until := int64(toEnd)
	if at.file == end.file {
		until = end.offset
	}
	at, rest, err := r.load(at, until)
	if err != nil {
		return false, err
	}
	if at.position > from {
		return false, corrupt(r.logPath(at.file), 0, fmt.Errorf("record %d: %w", from, errLost))
	}
	var last cursor
	for first := at.file; at.file == first && at.position < end.position; {
		record, err := parseFrame(rest, r.id, at.position)
		if err != nil {
			return false, r.damaged(at, err)
		}
		if at.position >= from {
			if !record.intact() {
				return false, r.damaged(at, errChecksum)
			}
			if err := alive(ctx, r.closed); err != nil {
				return false, err
			}
			r.after = at.position
			if !r.yield(segment.Record{Position: at.position, Data: record.data()}, nil) {
				return true, nil
			}
		}
		last, at, rest = at, at.advance(len(record), r.fileSize), rest[len(record):]
	}
	if at.position <= from {
		return false, r.damaged(at, errMissing) // the file after this one would have had it
	}
	if at != end && (at.offset > 0 || at.file > end.file) {
		return false, corrupt(r.headPath(), 0, errForeign) // the records do not end where it says
	}
	r.cursors.remember(last) // a reader may check that its last record is still there
	r.cursors.remember(at)
	return at == end, nil
}
