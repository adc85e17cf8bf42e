package journal

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func (c *chain) retain(d time.Duration, shorten bool) Record {
	return c.sign(9, Record{Kind: KindRetain, Retention: d, Shorten: shorten})
}

func TestLongestRetentionHoldsUntilShortened(t *testing.T) {
	c := newChain(t)
	for _, step := range []struct {
		asked, want time.Duration
		shorten     bool
	}{{asked: 5, want: 5}, {asked: 3, want: 5}, {asked: 8, want: 8}, {asked: 2, want: 2, shorten: true}, {asked: 0, want: 0, shorten: true}} {
		// The snapshot was made before the record, and lands after it.
		slow := c.snapshot()
		c.add(c.retain(step.asked, step.shorten), slow)
		if got := c.load().Cursor.Retention; got != step.want {
			t.Fatalf("after %+v the retention is %d", step, got)
		}
		c.add(c.updates(1, 0, EndsPatch))
		c.restart()
	}
}

func TestLandmarksAreBoundedAndKeepTheOldest(t *testing.T) {
	c := newChain(t)
	c.add(c.retain(time.Hour, false))
	for range 3 * maxLandmarks {
		c.now++
		c.add(c.updates(1, c.now, EndsPatch))
		c.add(c.snapshot())
	}
	if got := c.load().Snapshot.Landmarks; len(got) != maxLandmarks || got[0].Revision != 0 {
		t.Errorf("the landmarks are %v", got)
	}
}

// events describes what a history yields up to the tail.
func events(t *testing.T, h *History) (texts []string) {
	for e, err := range h.ReadToTail(t.Context()) {
		if must(e, err).Batch != nil {
			texts = append(texts, fmt.Sprint("batch to ", e.Batch.End()))
		} else {
			texts = append(texts, fmt.Sprint("snapshot at ", e.state().Revision))
		}
	}
	return texts
}

func TestHistoryYieldsOnlyReportedBatches(t *testing.T) {
	c := newChain(t)
	h := NewHistory(c.seg, c.load().Snapshot)
	expect := func(want ...string) {
		t.Helper()
		if got := events(t, h); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	c.add(c.updates(1, 0, EndsPatch))
	slow := c.snapshot()
	first := c.add(c.calls(1, 1, 0))
	c.add(c.calls(2, 1, 0), slow)
	expect("batch to 1", "snapshot at 1")
	c.add(c.receipt(1, first, 0))
	expect("batch to 2")
	c.add(c.origin(true)...)
	expect("batch to 4", "snapshot at 5")
	expect()
}

// newPast returns a log with ten revisions, at the times 10 to 100, and a snapshot after
// every third. The first snapshot's records have been truncated away.
func newPast(t *testing.T) *chain {
	c := newChain(t)
	c.add(c.retain(65, false))
	for revision := range 10 {
		c.now += 10
		c.add(c.updates(1, c.now, EndsPatch))
		if (revision+1)%3 == 0 {
			c.add(c.snapshot())
		}
	}
	if err := c.seg.Truncate(t.Context(), Through(c.Keep(c.now, 0), 0)); err != nil {
		t.Fatal(err)
	}
	return c
}

func TestLoadAtStartsFromTheLastSnapshotBefore(t *testing.T) {
	c := newPast(t)
	for _, landmarks := range [][]Landmark{c.Landmarks(), nil} {
		for revision := uint64(3); revision <= 10; revision++ {
			s := must(must(LoadAt(t.Context(), c.seg, landmarks, revision)).SavepointAt(revision))
			if s.StateRevision() != revision/3*3 || s.Revision != revision || s.check() != nil {
				t.Errorf("for revision %d it leads from %d to %d", revision, s.StateRevision(), s.Revision)
			}
		}
		_, err := LoadAt(t.Context(), c.seg, landmarks, 2)
		if !errors.Is(err, ErrCompacted) || !strings.Contains(err.Error(), "oldest revision kept is 3") {
			t.Errorf("before the oldest snapshot: %v", err)
		}
	}
}

func TestRevisionAtATime(t *testing.T) {
	c := newPast(t)
	pending := c.add(c.calls(1, 1, 110))
	for nanos, want := range map[int64]uint64{30: 3, 49: 4, 50: 5, 95: 9, 109: 10, 110: 12} {
		got, unreported, err := RevisionAt(t.Context(), c.seg, c.Landmarks(), time.Unix(0, nanos))
		if err != nil || got != want || (unreported != nil) != (want == pending.End()) {
			t.Errorf("at %d: got %d, %v, %v, want %d", nanos, got, unreported, err, want)
		}
	}
	if _, _, err := RevisionAt(t.Context(), c.seg, c.Landmarks(), time.Unix(0, 29)); !errors.Is(err, ErrCompacted) {
		t.Errorf("before the oldest snapshot: %v", err)
	}
}

func TestSavepointStopsOnlyWhereAPatchEnds(t *testing.T) {
	c := newChain(t)
	r := c.updates(1, 0, EndsPatch, EndsNothing, EndsTransaction, EndsPatch)
	r.Batch.Calls[0].Key, r.Batch.Calls[3].Key = &Key{ID: KeyID{1}}, &Key{ID: KeyID{2}}
	c.add(r)
	c.add(c.receipt(1, c.add(c.calls(1, 1, 0)), 0))
	c.add(c.calls(1, 1, 0))
	for revision, keys := range map[uint64]int{0: 0, 1: 1, 4: 2, 5: 2, 6: 2, 7: 2} {
		s := must(ParseSavepoint(AppendSavepoint(nil, must(c.load().SavepointAt(revision)))))
		if got := NewImage(s).Cursor; got.Head() != revision || len(got.Keys.list) != keys {
			t.Errorf("at revision %d it has the head %d and the keys %+v", revision, got.Head(), got.Keys.list)
		}
	}
	for _, revision := range []uint64{2, 3} {
		if _, err := c.load().SavepointAt(revision); !errors.Is(err, ErrInside) || !strings.Contains(err.Error(), "nearest are 1 and 4") {
			t.Errorf("at revision %d: %v", revision, err)
		}
	}
}

func TestImportRaisesRevisionsAndAwaitsItsReports(t *testing.T) {
	c := newChain(t)
	r := c.updates(1, 0, EndsPatch)
	r.Batch.Calls[0].Key = &Key{ID: KeyID{1}}
	c.add(r)
	c.add(c.calls(1, 1, 0))
	const jump = 1 << 40
	s, seg := c.load().Savepoint().Reissued(time.UnixMicro(jump)), newSegment(t)
	if err := Import(t.Context(), seg, s, nil); err != nil {
		t.Fatal(err)
	}
	if err := Import(t.Context(), seg, s, nil); !errors.Is(err, ErrExists) {
		t.Errorf("a second import gave %v", err)
	}

	imported := &chain{Cursor: must(Load(t.Context(), seg)).Cursor, t: t, seg: seg}
	pending := imported.Pending[0]
	imported.add(imported.receipt(1, pending, 0))
	imported.load()
	key := imported.Keys.Find(KeyID{1}, Expiry{})
	if imported.Identity == c.Identity || imported.Revision != jump+2 || pending.Shift != jump || key == nil || key.Revision != jump+1 {
		t.Errorf("the import is %+v, with the batch %+v", imported.Header, pending)
	}
}

func TestAwaitEndsWithoutAWakeUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		seg, start := newSegment(t), time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), PollEvery+time.Second)
		defer cancel()
		if err := Await(ctx, seg, 0); err != nil || time.Since(start) != PollEvery {
			t.Errorf("got %v after %v", err, time.Since(start))
		}
		if err := Await(ctx, seg, 0); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("at the caller's deadline: %v", err)
		}
	})
}

func TestKeysExpire(t *testing.T) {
	var keys Keys
	for i, expires := range []int64{10, 1000, 20, 30} {
		keys.Add(Key{ID: KeyID{byte(i)}, Made: int64(i), Expires: expires * int64(time.Second)})
	}
	at := func(seconds int64) Expiry { return Expiry{Now: seconds * int64(time.Second)} }
	if keys.Find(KeyID{2}, at(20)) == nil || keys.Find(KeyID{2}, at(21)) != nil {
		t.Error("a key does not last just until it expires")
	}
	if keys.Find(KeyID{1}, Expiry{Now: 7, Life: 5}) != nil {
		t.Error("a shorter life does not end a key")
	}

	copied := keys.clone()
	keys.Add(Key{ID: KeyID{0}, Expires: int64(time.Hour)})
	if keys.Expire(at(25)); len(keys.list) != 4 || keys.Find(KeyID{0}, at(25)) == nil {
		t.Errorf("a key that was used again has gone with its first use: %+v", keys.list)
	}
	if keys.Sweep(at(25)); len(keys.list) != 3 || keys.Size() != 3*new(Key).Size() {
		t.Errorf("a sweep has left %+v", keys.list)
	}
	if len(copied.list) != 4 || copied.Find(KeyID{0}, at(25)) != nil {
		t.Errorf("a copy has become %+v", copied.list)
	}
}

func TestHistoryBeginsAtTheOldestSnapshotEvenIfThatLandedLast(t *testing.T) {
	c := newChain(t)
	c.add(c.updates(1, 0, EndsPatch))
	slow, through := c.snapshot(), c.Position
	c.add(c.updates(1, 0, EndsPatch))
	c.add(c.snapshot(), slow)
	must(0, c.seg.Truncate(t.Context(), through))
	h := must(OpenHistory(t.Context(), c.seg, c.Landmarks(), func(l Landmark) bool { return l.Revision <= 1 }))
	if h.Start.Revision != 1 {
		t.Errorf("it begins at revision %d", h.Start.Revision)
	}
}
