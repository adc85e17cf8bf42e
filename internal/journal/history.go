package journal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/syncgen/syncgen/internal/retry"
	"github.com/syncgen/syncgen/runtime/segment"
)

// A History reads a log forward from a snapshot. All that looks at the past goes
// through one: feeds, states at a revision, audits and the tools.
type History struct {
	// Start is the snapshot that it began at.
	Start *Snapshot
	// Cursor is as far as it has read, which may be beyond what it has yielded.
	Cursor Cursor

	seg segment.Segment
	// held are the batches that it has read and not yet yielded, and snapshot is an
	// event that is to follow the reported ones among them.
	held     []*Batch
	snapshot Event
}

// NewHistory returns a history that begins at a snapshot of the log.
func NewHistory(seg segment.Segment, start *Snapshot) *History {
	h := &History{Start: start, seg: seg}
	h.Cursor, h.held = NewCursor(start)
	return h
}

// History returns a history that goes on from the image's cursor. It completes the image's
// unreported batches in place.
func (img *Image) History(seg segment.Segment) *History {
	return &History{Start: img.Snapshot, Cursor: img.Cursor, seg: seg, held: slices.Clone(img.Cursor.Pending)}
}

// OpenHistory returns a history that begins early enough: at the last such among the
// landmarks, or else at the oldest snapshot. If even that is too late, it returns that
// history along with [ErrCompacted].
func OpenHistory(ctx context.Context, seg segment.Segment, landmarks []Landmark, early func(Landmark) bool) (*History, error) {
	for _, l := range slices.Backward(landmarks) {
		if !early(l) {
			continue
		}
		s, err := firstAfter(ctx, seg, l.Start)
		if err == nil && early(s.Landmark()) {
			return NewHistory(seg, s), nil
		} else if err != nil && !errors.Is(err, segment.ErrTruncated) {
			return nil, err
		}
		break
	}
	for {
		s, err := firstAfter(ctx, seg, 0)
		switch {
		case errors.Is(err, segment.ErrTruncated):
			continue
		case err != nil:
			return nil, err
		case !early(s.Landmark()):
			err = fmt.Errorf("%w: the oldest revision kept is %d, as of %s; runtime.Retain keeps more",
				ErrCompacted, s.StateRevision(), time.Unix(0, s.Time).UTC().Format(time.RFC3339))
		}
		return NewHistory(seg, s), err
	}
}

// Read reads on through a position. It yields each batch once it is reported, and each
// later snapshot after all the batches that it covers. An error ends the sequence. If
// it is the store's, or the loop stops early, another Read goes on from there.
func (h *History) Read(ctx context.Context, through segment.Position) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		if !h.flush(yield) {
			return
		}
		for e, err := range records(ctx, h.seg, h.Cursor.Read, through) {
			var event Event
			if err == nil {
				event, err = h.Cursor.Advance(e.at, &e.Record)
			}
			switch {
			case err != nil:
				yield(Event{}, err)
				return
			case event.Batch != nil:
				h.held = append(h.held, event.Batch)
			default:
				h.snapshot = event
			}
			if !h.flush(yield) {
				return
			}
		}
	}
}

// ReadToTail is Read through the log's tail as of the call.
func (h *History) ReadToTail(ctx context.Context) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		tail, err := h.seg.Tail(ctx)
		if err != nil {
			yield(Event{}, err)
			return
		}
		h.Read(ctx, tail)(yield)
	}
}

func (h *History) flush(yield func(Event, error) bool) (more bool) {
	for len(h.held) > 0 && !h.held[0].Unreported {
		b := h.held[0]
		h.held[0], h.held = nil, h.held[1:]
		if !yield(Event{Batch: b}, nil) {
			return false
		}
	}
	e := h.snapshot
	h.snapshot = Event{}
	return e == Event{} || yield(e, nil)
}

// Image returns the log from Start through a position. Nothing may have been read before.
func (h *History) Image(ctx context.Context, through segment.Position) (*Image, error) {
	img := &Image{Snapshot: h.Start}
	for e, err := range h.Read(ctx, through) {
		if err != nil {
			return nil, err
		}
		img.add(e)
	}
	return h.finish(img), nil
}

func (h *History) finish(img *Image) *Image {
	img.Batches, img.Cursor = append(img.Batches, h.held...), h.Cursor
	return img
}

// LoadAt returns the log from the last snapshot up to a revision, through that
// revision at least, or through the tail if it has fewer.
func LoadAt(ctx context.Context, seg segment.Segment, landmarks []Landmark, revision uint64) (*Image, error) {
	early := func(l Landmark) bool { return l.Revision <= revision }
	return overHistory(ctx, seg, landmarks, early, func(h *History) (*Image, error) {
		img := &Image{Snapshot: h.Start}
		for e, err := range h.ReadToTail(ctx) {
			switch s := e.state(); {
			case err != nil:
				return nil, err
			case s == nil:
				img.add(e)
			case s.Revision <= revision:
				img.startAt(s)
			}
			if h.Cursor.Revision > revision {
				break
			}
		}
		return h.finish(img), nil
	})
}

// RevisionAt returns the revision before the first update that is later than t. If the
// log ends with unreported batches that are not, it also returns the last of those, and
// the revision supposes that their calls succeed.
func RevisionAt(ctx context.Context, seg segment.Segment, landmarks []Landmark, t time.Time) (revision uint64, unreported *Batch, err error) {
	later := func(nanos int64) bool { return time.Unix(0, nanos).After(t) }
	early := func(l Landmark) bool { return !later(l.Time) || l.Revision == 0 }
	last, err := overHistory(ctx, seg, landmarks, early, func(h *History) (*Batch, error) {
		last := &Batch{Revision: h.Start.StateRevision()}
		for e, err := range h.ReadToTail(ctx) {
			next := e.Batch
			if e.Snapshot != nil && e.Snapshot.TakesRevision {
				next = &Batch{Revision: e.Snapshot.Revision, Time: e.Snapshot.Time}
			}
			switch {
			case err != nil:
				return nil, err
			case next == nil:
			case later(next.Time):
				return last, nil
			default:
				last = next
			}
		}
		for i := 0; i < len(h.held) && !later(h.held[i].Time); i++ {
			last = h.held[i]
		}
		return last, nil
	})
	switch {
	case err != nil:
		return 0, nil, err
	case last.Unreported:
		return last.End(), last, nil
	}
	return last.End(), nil, nil
}

// overHistory calls read on a history that begins early enough, and again on a new one
// each time that a compaction overtakes it.
func overHistory[T any](ctx context.Context, seg segment.Segment, landmarks []Landmark, early func(Landmark) bool, read func(*History) (*T, error)) (*T, error) {
	for {
		h, err := OpenHistory(ctx, seg, landmarks, early)
		if err != nil {
			return nil, err
		}
		if result, err := read(h); !errors.Is(err, segment.ErrTruncated) {
			return result, err
		}
	}
}

// state returns the snapshot or spare that the event holds, or nil.
func (e Event) state() *Snapshot {
	if e.spare != nil {
		return e.spare
	}
	return e.Snapshot
}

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
				after, pace = e.at, retry.Backoff{}
				if !yield(e, err) || err != nil || after >= through {
					return
				}
			}
		}
	}
}

// firstAfter returns the oldest snapshot that needs only records after a position. That is
// the first to be completed, unless a slow compactor has finished an older one later.
func firstAfter(ctx context.Context, seg segment.Segment, start segment.Position) (oldest *Snapshot, _ error) {
	parts := assembler{}
	var first segment.Position // of the records
	for read := start; oldest == nil; {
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
			read, first = e.at, cmp.Or(first, e.at)
			if e.Kind != KindPart && e.Kind != KindOrigin {
				continue
			}
			whole := parts.add(e.at, &e.Record)
			if whole == nil || whole.describes < start || oldest != nil && whole.describes >= oldest.Position {
				continue
			}
			// A slow compactor's snapshot can outlive the records that follow it.
			err := probe(ctx, seg, whole.describes)
			if errors.Is(err, segment.ErrTruncated) {
				continue
			} else if err != nil {
				return nil, err
			}
			oldest, err = whole.snapshot()
			if err != nil || oldest.Start < first {
				return oldest, err
			}
		}
	}
	return oldest, nil
}

// PollEvery is how often a reader asks for the tail. With the second that a shared poll may take,
// it is up to date within five. This is also the net for a wake-up that the store has failed to send.
const PollEvery = 3 * time.Second

// Await is [segment.Segment.Wait] for a follower that has no handle to poll for it. It
// returns nil after [PollEvery] at the latest.
func Await(ctx context.Context, seg segment.Segment, after segment.Position) error {
	bounded, cancel := context.WithTimeout(ctx, PollEvery)
	defer cancel()
	err := seg.Wait(bounded, after)
	if errors.Is(err, context.DeadlineExceeded) && bounded.Err() != nil {
		return ctx.Err()
	}
	return err
}

// probe returns the error that a read after a position begins with, if any.
func probe(ctx context.Context, seg segment.Segment, after segment.Position) error {
	for _, err := range seg.Read(ctx, after) {
		return err
	}
	return nil
}
