package journal

import (
	"context"
	"errors"
	"iter"
	"testing"
	"testing/synctest"
	"time"

	"github.com/syncgen/syncgen/runtime/segment"
)

func TestWhichOrderedRecordsCount(t *testing.T) {
	others := func(n int, schema SchemaID) func(*chain, *Record) {
		return func(c *chain, _ *Record) {
			for range n {
				c.add(c.calls(2, schema, 0))
			}
		}
	}
	keyed := func(own, other KeyID) func(*chain, *Record) {
		return func(c *chain, r *Record) {
			between := c.calls(2, 1, 0)
			r.Batch.Calls[0].Key, between.Batch.Calls[1].Key = &Key{ID: own}, &Key{ID: other}
			c.add(between)
		}
	}
	for name, test := range map[string]struct {
		// meanwhile happens between the making of a record of schema 1 and its landing.
		meanwhile func(c *chain, r *Record)
		counts    bool
	}{
		"at its basis":         {others(0, 1), true},
		"at the greatest age":  {others(MaxAge, 1), true},
		"too old":              {others(MaxAge+1, 1), false},
		"after another schema": {others(1, 2), false},
		"after another schema and its own": {func(c *chain, r *Record) {
			others(1, 2)(c, r)
			others(1, 1)(c, r)
		}, false},
		"after a seal":                       {func(c *chain, _ *Record) { c.add(c.sign(2, Record{Kind: KindSeal, Seal: 2})) }, false},
		"after a veto":                       {func(c *chain, _ *Record) { c.add(c.sign(2, Record{Kind: KindVeto})) }, false},
		"after conditional calls":            {func(c *chain, _ *Record) { c.add(c.updates(2, 0, EndsPatch)) }, true},
		"after another key":                  {keyed(KeyID{1, 2, 3, 4}, KeyID{1, 2, 3, 5}), true},
		"after a key that begins as its own": {keyed(KeyID{1, 2, 3, 4, 5}, KeyID{1, 2, 3, 4, 6}), false},
		"after itself":                       {func(c *chain, r *Record) { c.add(*r) }, false},
		"after its writer's next": {func(c *chain, r *Record) {
			c.add(*r)
			c.add(c.calls(1, 1, 0))
		}, false},
		"from another history":             {func(_ *chain, r *Record) { r.Basis.Checksum++ }, false},
		"from further on in another one":   {func(_ *chain, r *Record) { r.Basis.Count++ }, false},
		"from further back in another one": {func(c *chain, r *Record) { r.Basis.Checksum++; others(1, 1)(c, r) }, false},
	} {
		t.Run(name, func(t *testing.T) {
			for _, restart := range []bool{false, true} {
				c := newChain(t)
				c.add(c.receipt(2, c.add(c.calls(2, 1, 0))))
				r := c.calls(1, 1, 0)
				test.meanwhile(c, &r)
				if restart {
					c.restart()
				}
				if counts := c.add(r) != nil; counts != test.counts {
					t.Errorf("from a snapshot: %v; counts: %v", restart, counts)
				}
			}
		})
	}
}

func TestStampIsRaisedOnlyToTheTimesSinceItsBasis(t *testing.T) {
	c := newChain(t)
	c.add(c.calls(2, 1, 1000))
	r := c.calls(1, 1, 10)
	c.add(c.calls(3, 1, 20))
	if got := c.add(r).Time; got != 20 {
		t.Errorf("the stamp has the time %d, want 20", got)
	}
}

func TestFirstReportFromThisHistoryWins(t *testing.T) {
	c := newChain(t)
	first, second := c.add(c.calls(1, 1, 0)), c.add(c.calls(2, 1, 0))
	foreign := c.receipt(3, first)
	foreign.Basis.Checksum++
	c.add(foreign)
	c.add(c.receipt(1, first, 1))
	c.add(c.receipt(2, first, 0, 1))
	if c.Revision != 1 || first.Calls[0].Failed || !first.Calls[1].Failed || !second.Unreported || second.Revision != 1 {
		t.Errorf("at revision %d, the batches are %+v and %+v", c.Revision, first, second)
	}
	if _, err := c.try(c.sign(1, Record{Kind: KindSeal})); !errors.Is(err, segment.ErrCorrupt) {
		t.Errorf("a conditional record after an unreported one gave %v", err)
	}
}

func TestOrderedRecordIsHeldUntilItsWritersNext(t *testing.T) {
	c := newChain(t)
	r := c.calls(1, 1, 0)
	c.add(r)
	at := c.Position
	c.add(r)
	c.restart()
	if held := c.Writers.OldestHeld(0, 0); held != at {
		t.Errorf("after a duplicate and a snapshot, position %d is held, want %d", held, at)
	}
	c.add(c.sign(1, Record{Kind: KindReceipt}))
	if held := c.Writers.OldestHeld(0, 0); held != 0 {
		t.Errorf("after a receipt, position %d is held", held)
	}
}

func TestKeepsTheLastSnapshotBeforeWhatIsNeeded(t *testing.T) {
	c := Cursor{Base: &Snapshot{Start: 30, Time: 300, Landmarks: []Landmark{{Start: 10, Time: 100}, {Start: 20, Time: 200}}}}
	if kept := c.Keep(1000, 25); kept[0].Start != 20 {
		t.Errorf("for a record at 25 it keeps %v", kept)
	}
	c.Retention = 750
	if kept := c.Keep(1000, 0); kept[0].Start != 20 {
		t.Errorf("for the time since 250 it keeps %v", kept)
	}
}

// forks returns two histories of equal length that part at their first record.
func forks(t *testing.T) (a, b *chain) {
	a, b = newChain(t), newChain(t)
	a.add(a.receipt(1, a.add(a.calls(1, 1, 0))))
	b.add(b.receipt(2, b.add(b.calls(2, 1, 0))))
	return a, b
}

func TestAnotherHistoryIsNoticed(t *testing.T) {
	a, b := forks(t)
	for stored, err := range b.seg.Read(t.Context(), a.After()) {
		if err != nil {
			t.Fatal(err)
		}
		if err := a.Recognize(stored); !errors.Is(err, segment.ErrCorrupt) {
			t.Errorf("its record in the place of the last one gave %v", err)
		}
	}
	part := b.snapshot()
	b.add(b.calls(2, 1, 0))
	if err := b.Continues(&a.Cursor); !errors.Is(err, segment.ErrCorrupt) {
		t.Errorf("its cursor gave %v", err)
	}
	a.add(a.calls(1, 1, 0))
	if _, err := a.try(part); !errors.Is(err, segment.ErrCorrupt) {
		t.Errorf("its snapshot gave %v", err)
	}
}

// A part that is on its way while the store goes back lands before the position that it describes.
func TestPartOfALostHistoryIsIgnored(t *testing.T) {
	lost, c := forks(t)
	lost.Retention = 1
	for range 5 {
		lost.add(lost.receipt(1, lost.add(lost.calls(1, 1, 0))))
	}
	c.add(lost.snapshot())
	img, err := Load(t.Context(), c.seg)
	if err != nil || img.Snapshot == nil || img.Cursor.Link != c.Link {
		t.Errorf("got %+v, %v", img, err)
	}
}

// An earlyTail is a segment whose first tail is from a while ago.
type earlyTail struct {
	segment.Segment
	tail segment.Position
}

func (s *earlyTail) Tail(ctx context.Context) (segment.Position, error) {
	if tail := s.tail; tail != 0 {
		s.tail = 0
		return tail, nil
	}
	return s.Segment.Tail(ctx)
}

// A slow compactor's snapshot outlives the records after it. An ordered record does not show that.
func TestOrderedRecordDoesNotVouchForALoad(t *testing.T) {
	c := newChain(t)
	old := c.snapshot()
	c.add(c.receipt(1, c.add(c.calls(1, 1, 0))))
	newest := c.snapshot()
	c.add(old)
	c.add(c.calls(1, 1, 0))
	early := &earlyTail{c.seg, c.Read}
	c.add(newest)
	if err := c.seg.Truncate(t.Context(), newest.Part.Describes); err != nil {
		t.Fatal(err)
	}
	if img, err := Load(t.Context(), early); err != nil || img.Cursor.Head() != c.Head() {
		t.Errorf("got %+v, %v, want revision %d", img, err, c.Head())
	}
}

// A lossy is a segment that fails every fifth read.
type lossy struct {
	segment.Segment
	reads int
}

func (s *lossy) Read(ctx context.Context, after segment.Position) iter.Seq2[segment.Record, error] {
	if s.reads++; s.reads%5 == 0 {
		return func(yield func(segment.Record, error) bool) { yield(segment.Record{}, errors.New("connection reset")) }
	}
	return s.Segment.Read(ctx, after)
}

func TestLogWithoutRecordsIsNoticedOverALossyLink(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newChain(t)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if err := c.seg.Truncate(ctx, c.Read); err != nil {
			t.Fatal(err)
		}
		if _, err := LoadPatiently(ctx, &lossy{Segment: c.seg}); !errors.Is(err, ErrNoRecords) || ctx.Err() != nil {
			t.Errorf("got %v", err)
		}
		if _, err := LoadAt(ctx, c.seg, nil, 0); !errors.Is(err, ErrNoRecords) {
			t.Errorf("a reader of history got %v", err)
		}
	})
}
