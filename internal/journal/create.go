package journal

import (
	"context"

	"github.com/syncgen/syncgen/internal/retry"
	"github.com/syncgen/syncgen/runtime/segment"
)

// AppendAny appends a record that does no harm if it lands twice. It retries
// until the record is durable.
func AppendAny(ctx context.Context, seg segment.Segment, r *Record) error {
	data := r.Encode()
	return retry.Do(ctx, func() error {
		_, err := seg.Append(ctx, segment.Any, data)
		return err
	})
}

// Create writes an encoded snapshot as the first state of a log in which [Load]
// found none. It returns the log as it then is: with that identity if this
// call won, and otherwise with the winner's. A call that fails leaves either the
// whole state or parts that count for nothing. Unless it is nil, progress is told
// how many of the snapshot's bytes have been written.
func Create(ctx context.Context, seg segment.Segment, identity uint64, encoded []byte, progress func(written int)) (*Image, error) {
	records, err := Split(encoded, Record{Identity: identity, Writer: NewID()}, 0, seg.MaxRecordSize())
	if err != nil {
		return nil, err
	}
	written := 0
	for i := range len(records) - 1 {
		if err := AppendAny(ctx, seg, &records[i]); err != nil {
			return nil, err
		}
		written += len(records[i].Part.Data)
		if progress != nil {
			progress(written)
		}
	}

	// Each send is conditional on a position before which there is no state, so
	// at most one origin ever lands, however late.
	last := records[len(records)-1].Encode()
	var pace retry.Backoff
	for failure := error(nil); ; {
		img, err := LoadPatiently(ctx, seg)
		if ctx.Err() != nil && err != nil {
			return nil, retry.Explain(err, failure)
		} else if err != nil || img.Snapshot != nil {
			return img, err
		}
		_, failure = seg.Append(ctx, img.Cursor.Read, last)
		if retry.Permanent(failure) {
			return nil, failure
		}
		_ = pace.Sleep(ctx) // the next load fails if ctx has ended
	}
}
