package runtime_test

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/test/bank"
	"github.com/syncgen/syncgen/internal/test/faulty"
	"github.com/syncgen/syncgen/internal/test/shop"
	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/segment"
	"github.com/syncgen/syncgen/runtime/wire"
)

func openUnruly(t *testing.T, store segment.Store, padding int, opts ...runtime.Option) *bank.SharedUnruly {
	t.Helper()
	u, err := bank.OpenUnruly(t.Context(), store, name, bank.Unruly{Padding: make([]byte, padding)}, append([]runtime.Option{quiet}, opts...)...)
	ok(t, err)
	t.Cleanup(func() { ok(t, u.Close()) })
	return u
}

// withoutLoads returns a store that cannot be read from its start while down is set.
func withoutLoads(store segment.Store, down *atomic.Bool) segment.Store {
	return &faulty.Store{Store: store, OnRead: failingReads(func(_ context.Context, after segment.Position) error {
		if after == 0 && down.Load() {
			return errNetwork
		}
		return nil
	})}
}

// meddle writes to a handle's committed copy, as no reader should.
func meddle(u *bank.SharedUnruly) { u.View(func(u *bank.Unruly) { u.N = 5 }) }

func TestDivergedCopyIsReportedAndReplaced(t *testing.T) {
	for _, padding := range []int{0, 2 << 20} { // audited at once, and in the background
		for _, stepsSince := range []int{0, 2} {
			bubble(t, func(t *testing.T, store *memory.Store) {
				var log diary
				g := newGate(store, journal.KindPart)
				b := openUnruly(t, store, padding, log.option())
				a := openUnruly(t, g, 0)
				bank.Skew = 1
				ok(t, a.Drift(t.Context()))
				ok(t, b.Refresh(t.Context()))
				meddle(b)

				done := start(func() (int, error) { return 0, a.Compact(t.Context()) })
				for range stepsSince {
					ok(t, b.Step(t.Context()))
				}
				g.open()
				ok(t, (<-done).err)
				ok(t, b.Refresh(t.Context()))
				synctest.Wait()
				equal(t, [2]int{b.State().N, b.State().M}, [2]int{1, stepsSince})
				equal(t, log.count("diverged from a snapshot"), 1)

				ok(t, a.Step(t.Context()))
				ok(t, b.Refresh(t.Context()))
				ok(t, a.Compact(t.Context()))
				ok(t, b.Refresh(t.Context()))
				synctest.Wait()
				equal(t, log.count("diverged from a snapshot"), 1)
			})
		}
	}
}

func TestOthersTakeWhatACallDidAndDoNotRunIt(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		a, b := openUnruly(t, store, 0), openUnruly(t, store, 0)
		bank.Skew = 1
		ok(t, a.Apply(t.Context(), bank.UnrulyStepUpdate{}, bank.UnrulyDriftUpdate{}))
		bank.Skew = -1 // with which it would fail
		ok(t, b.Step(t.Context()))
		for _, u := range []*bank.SharedUnruly{b, openUnruly(t, store, 0)} {
			equal(t, [3]int{u.State().N, u.State().M, int(u.Revision())}, [3]int{1, 2, 3})
		}
	})
}

func TestCallThatWouldLeaveNoTreeFails(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		u := openUnruly(t, store, 0)
		is(t, u.Tie(t.Context(), false), wire.ErrShared, "Left", "Right")
		mentions(t, u.Tie(t.Context(), true), "Left.Next")
		ok(t, u.UpdateState(t.Context(), func(tx *bank.UnrulyTx) error {
			equal(t, tx.State().Left, nil)
			tx.Step()
			return nil
		}))
		equal(t, u.Revision(), 1)
		ok(t, u.Compact(t.Context()))

		node := new(bank.Node)
		_, err := bank.OpenUnruly(t.Context(), store, "other", bank.Unruly{Left: node, Right: node})
		is(t, err, wire.ErrShared, "Left", "Right")
	})
}

func TestNothingRunsOnACopyKnownToBeWrong(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		var down atomic.Bool
		a, b := openUnruly(t, store, 0), openUnruly(t, withoutLoads(store, &down), 0)
		bank.Skew = 1
		ok(t, a.Drift(t.Context()))
		ok(t, b.Refresh(t.Context()))
		meddle(b)
		ok(t, a.Compact(t.Context()))

		down.Store(true)
		is(t, b.Refresh(expiring(t, time.Second)), context.DeadlineExceeded)
		definite(t, b.Step(expiring(t, time.Second)), context.DeadlineExceeded)
		time.AfterFunc(time.Minute, func() { down.Store(false) })
		var seen int
		ok(t, b.UpdateState(t.Context(), func(tx *bank.UnrulyTx) error { seen = tx.State().N; tx.Step(); return nil }))
		equal(t, seen, 1)
	})
}

// An index that is rebuilt from a map differs between copies, and so may a call that reads it.
func TestCallThatDependsOnAnIndexHasOneOutcome(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		var log diary
		runs := 0
		indexed := stocked(20_000).hooked(func(int) int { runs++; return runs }).
			with(func(s *runtime.Schema[shop.Shop]) { s.Rebuild = func(*shop.Shop) {} }).
			mutator("Put", func(m *runtime.Mutator[shop.Shop]) { m.NeverOrdered = true })
		s, follower := indexed.open(t, store, log.option()), indexed.open(t, store, log.option())
		for range 3 {
			stock := put(t, s, 0)
			equal(t, s.InStock(0), stock)
			ok(t, follower.Refresh(t.Context()))
			equal(t, follower.InStock(0), stock)
		}
		equal(t, log.count("ERROR"), 0)
	})
}

// A follower that has once seen a large state goes on running calls in place of their patches.
func TestPatchDoesNotDependOnTheSizeOfTheState(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		var log diary
		ctx := t.Context()
		indexed := stocked(20_000).with(func(s *runtime.Schema[shop.Shop]) { s.Rebuild = func(*shop.Shop) {} })
		s, follower := indexed.open(t, store, never), indexed.open(t, store, log.option())
		ok(t, s.Rewrite(ctx, func(s *shop.Shop) error {
			s.Stock, s.Queue = nil, make([]int, 10)
			return nil
		}))
		for range 3 {
			ok(t, follower.Refresh(ctx))
			equal(t, follower.InStock(0), 0) // The read rebuilds its index.
			_, err := s.Dequeue(ctx)         // Only its footprint tells which of the equal elements has gone.
			ok(t, err)
		}
		ok(t, follower.Refresh(ctx))
		equal(t, log.count("ERROR"), 0)
	})
}

func TestChangeMadeInAViewIsNotCommitted(t *testing.T) {
	cut := func(s *shop.Shop) { s.Queue = s.Queue[1:] }
	for name, view := range map[string]func(*shop.SharedShop) error{
		"handle": func(s *shop.SharedShop) error { s.View(cut); return nil },
		"transaction": func(s *shop.SharedShop) error {
			return s.UpdateState(t.Context(), func(tx *shop.ShopTx) error { tx.View(cut); return nil })
		},
	} {
		t.Run(name, func(t *testing.T) {
			var log diary
			store := memory.New()
			s := build{initial: shop.Shop{Queue: []int{1, 2, 3}}}.open(t, store, log.option())
			put(t, s, 1)
			ok(t, view(s))
			equal(t, put(t, s, 1), 2)
			equal(t, len(openShop(t, store).State().Queue), 3)
			equal(t, log.count("ERROR"), 1)
		})
	}
}
