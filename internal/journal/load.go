package journal

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/syncgen/syncgen/internal/retry"
	"github.com/syncgen/syncgen/runtime/segment"
)

// ErrNoRecords means that a log has a tail but has yielded no record for long.
// Either it has lost them all, or the store lags badly.
var ErrNoRecords = errors.New("the log has a tail but no record; restore a savepoint")

// How long a log may yield no record before that is suspect, and before it is
// taken to be so. A leader that is cut off can serve stale reads for 9 s.
const (
	suspicion = time.Second
	patience  = 15 * time.Second
)

// Load reads a log from its newest snapshot through a tail that is no older than
// the call. It rides out lag and truncation, but returns the store's other errors.
func Load(ctx context.Context, seg segment.Segment) (*Image, error) {
	return load(ctx, seg, true, new(time.Time))
}

// Reload is [Load] for a reader that has fallen behind the start of the log. It
// saves a round trip if that reader knows of no retention.
func Reload(ctx context.Context, seg segment.Segment, was *Cursor) (*Image, error) {
	return load(ctx, seg, was.Retention > 0, new(time.Time))
}

// LoadPatiently is [Load], retried while the store fails.
func LoadPatiently(ctx context.Context, seg segment.Segment) (img *Image, err error) {
	var newer error
	var emptySince time.Time // It outlasts a failure, or a lossy link would keep the patience from running out.
	err = retry.Do(ctx, func() (err error) {
		img, err = load(ctx, seg, true, &emptySince)
		if errors.Is(err, ErrNewer) {
			newer, err = err, nil
		}
		return err
	})
	if newer != nil {
		return nil, newer
	}
	return img, err
}

func load(ctx context.Context, seg segment.Segment, hinted bool, emptySince *time.Time) (*Image, error) {
	tail, err := seg.Tail(ctx)
	if err != nil || tail == 0 {
		return &Image{}, err
	}
	var start segment.Position
	if hinted && tail > 1 {
		if start, err = Hint(ctx, seg, tail); err != nil {
			return nil, err
		}
	}
	for ; ; start = 0 {
		img, err := (&loader{seg: seg, start: start, read: start, emptySince: emptySince}).load(ctx, tail)
		if !errors.Is(err, segment.ErrTruncated) {
			return img, err
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
	}
}

// Hint returns the hint of the record at the tail, or 0 if there is none.
func Hint(ctx context.Context, seg segment.Segment, tail segment.Position) (segment.Position, error) {
	for stored, err := range seg.Read(ctx, tail-1) {
		if err != nil && !errors.Is(err, segment.ErrTruncated) {
			return 0, err
		}
		r, _ := Parse(stored) // the load meets a fault again, and reports it
		if r.Hint >= stored.Position {
			break // It was on its way when the store went back.
		}
		return r.Hint, nil
	}
	return 0, nil
}

// longLag is the pause between reads from which it is worth asking whether they lag at all.
const longLag = 100 * time.Millisecond

// AwaitLag paces reads that have yet to reach a position that the log has had. If the
// log has lost that position they never will, and the error says so.
func AwaitLag(ctx context.Context, seg segment.Segment, pace *retry.Backoff, position segment.Position) error {
	pause := pace.Next()
	if err := retry.Sleep(ctx, pause); err != nil || pause < longLag {
		return err
	}
	tail, err := seg.Tail(ctx)
	if err == nil && tail < position {
		return WentBack("it ends at position %d, and has had %d", tail, position)
	}
	return err
}

type entry struct {
	at segment.Position
	Record
	newer error // why the record could not be parsed
}

// A loader is one attempt to read a log after start.
type loader struct {
	seg          segment.Segment
	start, first segment.Position // first is that of the first record read
	read         segment.Position
	readChecksum uint32
	emptySince   *time.Time // when reads began to yield no record at all, or zero

	parts   assembler
	newest  *attempt
	whole   segment.Position // where newest became whole
	entries []*entry         // all but parts, after newest
	born    bool             // there is more than parts of unfinished origins
}

func (l *loader) load(ctx context.Context, tail segment.Position) (*Image, error) {
	// A busy log is truncated again within a distant reader's round trip, so what
	// one read brings is used if it shows that nothing is missing from it.
	if err := l.readThrough(ctx, tail); err != nil {
		return nil, err
	}
	img, imgErr := l.image()
	if imgErr == nil && l.gapless() {
		return img, nil
	}

	// Otherwise a truncation since the first tail may have taken records, for the
	// sake of a snapshot that has not been read yet. It lies before this tail.
	tail, err := l.seg.Tail(ctx)
	if err != nil {
		return nil, err
	}
	if tail <= l.read {
		return img, imgErr
	}
	if err := l.readThrough(ctx, tail); err != nil {
		return nil, err
	}
	return l.image()
}

// readThrough reads at least through tail.
func (l *loader) readThrough(ctx context.Context, tail segment.Position) error {
	var pace retry.Backoff
	for {
		for stored, err := range l.seg.Read(ctx, l.read) {
			if err != nil {
				return err
			}
			*l.emptySince = time.Time{}
			r, err := Parse(stored)
			if err != nil && !errors.Is(err, ErrNewer) {
				return err
			}
			l.add(&entry{stored.Position, r, err})
			if l.read >= tail && l.gapless() {
				break
			}
		}
		if l.read >= tail {
			return nil
		}
		if l.emptySince.IsZero() {
			*l.emptySince = time.Now()
		}
		err := AwaitLag(ctx, l.seg, &pace, tail)
		switch waited := time.Since(*l.emptySince); {
		case l.read == 0 && waited >= patience:
			return corrupt(ErrNoRecords)
		case l.read == 0 && waited >= suspicion && ctx.Err() != nil:
			return retry.Explain(err, corrupt(ErrNoRecords))
		case err != nil:
			return err
		}
	}
}

// add takes in the next record, and forgets those that a newer snapshot covers.
func (l *loader) add(e *entry) {
	l.read, l.readChecksum = e.at, e.Checksum
	if l.first == 0 {
		l.first, l.parts = e.at, assembler{}
	}
	l.born = l.born || e.Kind != KindPart || e.Part.Describes != 0
	if e.Kind != KindPart {
		l.entries = append(l.entries, e)
	}
	if e.Kind != KindPart && e.Kind != KindOrigin {
		return
	}
	whole := l.parts.add(e.at, &e.Record)
	if whole != nil && (l.newest == nil || whole.describes >= l.newest.describes) {
		l.newest, l.whole = whole, e.at
		l.entries = slices.DeleteFunc(l.entries, func(e *entry) bool { return e.at <= whole.describes })
	}
}

// gapless reports whether no counted record can lie between the newest snapshot and
// the first record that was read, provided that the chain is whole. Only a
// conditional record can vouch for that: an ordered one does not name its predecessor.
func (l *loader) gapless() bool {
	if l.newest == nil {
		return false
	}
	return l.newest.describes >= l.first || l.start != 0 && l.newest.describes >= l.start ||
		slices.ContainsFunc(l.entries, func(e *entry) bool { return e.newer == nil && e.Kind.Conditional() })
}

// image follows the log from the newest snapshot.
func (l *loader) image() (*Image, error) {
	if !l.born {
		return &Image{Cursor: Cursor{Read: l.read}}, nil
	}
	if i := slices.IndexFunc(l.entries, func(e *entry) bool { return e.newer != nil }); i >= 0 {
		return nil, l.entries[i].newer
	}
	if l.newest == nil {
		return nil, corrupt(fmt.Errorf("the log's start is missing: there is no whole snapshot in positions %d to %d; "+
			"restore a savepoint", l.first, l.read))
	}
	s, err := l.newest.snapshot()
	if err != nil {
		return nil, err
	}

	img := NewImage(s)
	c := &img.Cursor
	for _, e := range l.entries {
		if e.Kind == KindRequest && e.at < l.whole {
			continue // the snapshot has answered it
		}
		r := e.Record // The cursor completes its batch in place, and a load may try again.
		r.Batch.Calls = slices.Clone(r.Batch.Calls)
		event, err := c.Advance(e.at, &r)
		if err != nil {
			return nil, &BreakError{Before: img, err: err}
		}
		img.add(event)
	}
	c.Read, c.readChecksum, c.parts = l.read, l.readChecksum, l.parts
	c.Since.Untruncated = l.first <= Through(s.Landmarks, s.Start)
	c.parts.prune(s.Position, c.Position)
	return img, nil
}
