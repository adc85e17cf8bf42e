package journal

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/syncgen/syncgen/internal/retry"
	"github.com/syncgen/syncgen/runtime/segment"
)

// records yields the records after a position, through another at least. It rides
// out reads that lag.
func records(ctx context.Context, seg segment.Segment, after, through segment.Position) iter.Seq2[*entry, error] {
	return func(yield func(*entry, error) bool) {
		for pace, start := (retry.Backoff{}), time.Now(); after < through; {
			if after == 0 && time.Since(start) >= patience {
				yield(nil, corrupt(ErrNoRecords))
				return
			}
			if err := AwaitLag(ctx, seg, &pace, through); err != nil {
				yield(nil, err)
				return
			}
			for stored, err := range seg.Read(ctx, after) {
				e := &entry{at: stored.Position}
				if err == nil {
					e.Record, err = Parse(stored)
				}
				if after, pace = e.at, (retry.Backoff{}); !yield(e, err) || err != nil || after >= through {
					return
				}
			}
		}
	}
}

// Events moves c through a position, and yields what the records bring. An error
// ends the sequence. If it is the store's, the cursor can go on later.
func (c *Cursor) Events(ctx context.Context, seg segment.Segment, through segment.Position) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		for e, err := range records(ctx, seg, c.Read, through) {
			var event Event
			if err == nil {
				event, err = c.Advance(e.at, &e.Record)
			}
			if !yield(event, err) || err != nil {
				return
			}
		}
	}
}

// Extend moves the image through a position, and keeps its snapshot unless an origin comes.
func (img *Image) Extend(ctx context.Context, seg segment.Segment, through segment.Position) error {
	for e, err := range img.Cursor.Events(ctx, seg, through) {
		if err != nil {
			return err
		}
		img.Add(e)
	}
	return nil
}

// Oldest returns the oldest snapshot that the log holds along with all that follows.
func Oldest(ctx context.Context, seg segment.Segment) (*Snapshot, error) {
	for {
		s, err := firstAfter(ctx, seg, 0)
		if !errors.Is(err, segment.ErrTruncated) {
			return s, err
		}
	}
}

// firstAfter returns the first snapshot that needs only records after a position.
func firstAfter(ctx context.Context, seg segment.Segment, start segment.Position) (*Snapshot, error) {
	parts := assembler{}
	for read := start; ; {
		tail, err := seg.Tail(ctx)
		if err != nil {
			return nil, err
		}
		if tail <= read {
			return nil, corrupt(errors.New("the log has no whole snapshot; restore a savepoint"))
		}
		for e, err := range records(ctx, seg, read, tail) {
			if err != nil {
				return nil, err
			}
			if read = e.at; e.Kind != KindPart && e.Kind != KindOrigin {
				continue
			}
			whole := parts.add(e.at, &e.Record)
			if whole == nil || whole.describes < start {
				continue
			}
			// A slow compactor's snapshot can outlive the records that follow it.
			if err := probe(ctx, seg, whole.describes); err == nil {
				return whole.snapshot()
			} else if !errors.Is(err, segment.ErrTruncated) {
				return nil, err
			}
		}
	}
}

// probe returns the error that a read after a position begins with, if any.
func probe(ctx context.Context, seg segment.Segment, after segment.Position) error {
	for _, err := range seg.Read(ctx, after) {
		return err
	}
	return nil
}

// Find returns a snapshot that is early enough: the last such among the landmarks,
// or else the oldest. If even that is too late, the error is [ErrCompacted].
func Find(ctx context.Context, seg segment.Segment, landmarks []Landmark, early func(Landmark) bool) (*Snapshot, error) {
	for _, l := range slices.Backward(landmarks) {
		if !early(l) {
			continue
		}
		s, err := firstAfter(ctx, seg, l.Start)
		if err == nil && early(s.Landmark()) {
			return s, nil
		} else if err != nil && !errors.Is(err, segment.ErrTruncated) {
			return nil, err
		}
		break
	}
	s, err := Oldest(ctx, seg)
	if err != nil || early(s.Landmark()) {
		return s, err
	}
	advice := "runtime.Retain keeps more"
	if s.Format < 2 {
		advice += ", and needs //syncgen:state format=2"
	}
	return s, fmt.Errorf("%w: the oldest revision kept is %d, as of %s; %s",
		ErrCompacted, s.StateRevision(), time.Unix(0, s.Time).UTC().Format(time.RFC3339), advice)
}

// LoadAt returns the log from the last snapshot up to a revision, through that
// revision at least, or through the tail if it has fewer.
func LoadAt(ctx context.Context, seg segment.Segment, landmarks []Landmark, revision uint64) (*Image, error) {
	for {
		img, err := loadAt(ctx, seg, landmarks, revision)
		if !errors.Is(err, segment.ErrTruncated) {
			return img, err
		}
	}
}

func loadAt(ctx context.Context, seg segment.Segment, landmarks []Landmark, revision uint64) (*Image, error) {
	s, err := Find(ctx, seg, landmarks, func(l Landmark) bool { return l.Revision <= revision })
	if err != nil {
		return nil, err
	}
	tail, err := seg.Tail(ctx)
	if err != nil {
		return nil, err
	}
	img := NewImage(s)
	for e, err := range img.Cursor.Events(ctx, seg, tail) {
		if err != nil {
			return nil, err
		}
		if e.Snapshot == nil {
			img.Add(e)
		} else if e.Snapshot.Revision <= revision {
			img.Snapshot, img.spare = e.Snapshot, nil
			img.Batches = slices.DeleteFunc(img.Batches, func(b *Batch) bool { return !b.Unreported && b.End() <= e.Snapshot.Revision })
		}
		if img.Cursor.Revision > revision {
			break
		}
	}
	return img, nil
}

// RevisionAt returns the revision before the first update that is later than t. If
// that supposes unreported calls to succeed, it also returns the last batch of them.
// Unless through is 0, it takes the log to end with the ordered batch of that number.
func RevisionAt(ctx context.Context, seg segment.Segment, landmarks []Landmark, t time.Time, through uint64) (revision uint64, unreported *Batch, err error) {
	for {
		revision, unreported, err := revisionAt(ctx, seg, landmarks, t, through)
		if !errors.Is(err, segment.ErrTruncated) {
			return revision, unreported, err
		}
	}
}

func revisionAt(ctx context.Context, seg segment.Segment, landmarks []Landmark, t time.Time, through uint64) (uint64, *Batch, error) {
	later := func(nanos int64) bool { return time.Unix(0, nanos).After(t) }
	s, err := Find(ctx, seg, landmarks, func(l Landmark) bool { return !later(l.Time) || l.Revision == 0 })
	if err != nil {
		return 0, nil, err
	}
	tail, err := seg.Tail(ctx)
	if err != nil {
		return 0, nil, err
	}

	last, found := &Batch{Revision: s.StateRevision()}, false
	see := func(b *Batch) {
		if found = found || later(b.Time) || through != 0 && last.Number >= through; !found {
			last = b
		}
	}
	c, backlog := NewCursor(s)
	for _, b := range backlog {
		see(b)
	}
	for e, err := range c.Events(ctx, seg, tail) {
		switch {
		case err != nil:
			return 0, nil, err
		case e.Batch != nil:
			see(e.Batch)
		case e.Snapshot != nil && e.Snapshot.Rewrite:
			see(&Batch{Revision: e.Snapshot.Revision, Time: e.Snapshot.Time})
		}
		if found && !last.Unreported {
			break
		}
	}
	if last.Unreported {
		return last.End(), last, nil
	}
	return last.End(), nil, nil
}
