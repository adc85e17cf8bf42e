package coord_test

import (
	"context"
	"fmt"
	"iter"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/syncgen/syncgen/admin"
	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/coord"
	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/segment"
	"github.com/syncgen/syncgen/statetest"
)

func TestASilentHolderIsReplacedInTime(t *testing.T) {
	// The waiter's own TTL must not matter.
	for _, own := range []time.Duration{ttl / 10, ttl, 10 * ttl} {
		for phase := range time.Duration(5) {
			bubble(t, func(t *testing.T, store *memory.Store) {
				link := statetest.NewStore(store)
				a, b := join(t, link, "a"), join(t, store, "b", coord.TTL(own))
				first := lock(t, a, "k")
				waiter := queue(t.Context(), b, "k")
				time.Sleep(ttl + phase*ttl/20)
				link.Fail()
				cut := time.Now()

				<-first.Context().Done()
				is(t, context.Cause(first.Context()), coord.ErrLost)
				wantMembers(t, b, "a", "b")
				second := <-waiter
				if took := time.Since(cut); took > ttl*3/2 {
					t.Errorf("the handoff took %v", took)
				}
				rises(t, first.Token(), second.Token())
				wantMembers(t, b, "b")

				link.Recover()
				lock(t, a, "other")
				wantMembers(t, b, "b", "a")
				ok(t, first.Release(t.Context()))
				_, err := a.TryLock(t.Context(), "k")
				is(t, err, coord.ErrHeld)
			})
		}
	}
}

func TestAShortOutageCostsNothing(t *testing.T) {
	for name, begin := range outages {
		for _, ttl := range []time.Duration{200 * time.Millisecond, time.Second, 2 * time.Second, ttl} {
			t.Run(fmt.Sprint(name, " ", ttl), func(t *testing.T) {
				for phase := range time.Duration(20) {
					bubble(t, func(t *testing.T, store *memory.Store) {
						link := statetest.NewStore(store)
						a, b := join(t, link, "a", coord.TTL(ttl)), join(t, store, "b", coord.TTL(ttl))
						hold := lock(t, a, "k")
						time.Sleep(ttl + phase*ttl/80)
						begin(link)
						time.Sleep(ttl/2 - time.Millisecond)
						link.Recover()
						time.Sleep(2 * ttl)
						ok(t, hold.Context().Err())
						wantMembers(t, b, "a", "b")
					})
				}
			})
		}
	}
}

func TestTheFirstBackFromALongOutageEvictsNobody(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		early, late := statetest.NewStore(store), statetest.NewStore(store)
		b, a := join(t, late, "b"), join(t, early, "a")
		hold := lock(t, b, "k")
		first, second := queue(t.Context(), b, "k"), queue(t.Context(), a, "k")
		early.Fail()
		late.Fail()
		time.Sleep(3 * ttl)
		early.Recover()
		time.Sleep(ttl * 3 / 4)
		late.Recover()
		time.Sleep(2 * ttl)

		wantMembers(t, a, "b", "a")
		is(t, context.Cause(hold.Context()), coord.ErrLost)
		equal(t, len(first), 1) // The waiters have kept their places.
		equal(t, len(second), 0)
	})
}

func TestTimeWithoutContactDoesNotCount(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		early, late := statetest.NewStore(store), statetest.NewStore(store)
		join(t, late, "brief")
		patient := join(t, early, "patient", coord.TTL(100*ttl))
		early.Fail()
		late.Fail()
		time.Sleep(3 * ttl) // This is too short for the patient member to lapse.
		early.Recover()
		time.Sleep(ttl / 4)
		wantMembers(t, patient, "brief", "patient")
	})
}

func TestCloseHandsOverAtOnce(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		ctx, a, b := t.Context(), join(t, store, "a"), join(t, store, "b")
		hold := lock(t, a, "k")
		own, other := queue(ctx, a, "k"), queue(ctx, b, "k")
		began := time.Now()
		ok(t, a.Close())
		is(t, context.Cause(hold.Context()), coord.ErrClosed)
		equal(t, <-own, nil)
		rises(t, hold.Token(), (<-other).Token())
		equal(t, time.Since(began).Round(time.Second), 0)
		wantMembers(t, b, "b")

		ok(t, a.Close())
		ok(t, hold.Release(ctx))
		_, err := a.Lock(ctx, "l")
		is(t, err, coord.ErrClosed)
		is(t, a.Lead(ctx, "l", nil), coord.ErrClosed)
	})
}

func TestCloseDuringAnOutageSaysSo(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		link := statetest.NewStore(store)
		s := join(t, link, "a")
		link.Fail()
		is(t, s.Close(), statetest.ErrOutage)
	})
}

func TestADeletedStateEndsTheSession(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		s := join(t, store, "a")
		hold := lock(t, s, "k")
		ok(t, store.Delete(t.Context(), "app"))
		<-hold.Context().Done()
		is(t, context.Cause(hold.Context()), runtime.ErrNotFound)
		_, err := s.Lock(t.Context(), "k")
		is(t, err, runtime.ErrNotFound)
	})
}

func TestARestoreNeitherLowersTokensNorDoublesHolders(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		ctx, link := t.Context(), statetest.NewStore(store)
		a := join(t, store, "a", coord.With(runtime.Retain(time.Hour)))
		b := join(t, link, "b")
		old := lock(t, a, "released since")
		ok(t, old.Release(ctx))
		hold := lock(t, b, "k")
		link.Fail() // b will not hear of the restore.
		wantMembers(t, a, "a", "b")

		var out strings.Builder
		ok(t, admin.Run(ctx, a.Handle(), []string{"restore", "-y", "-at", fmt.Sprint(old.Token())}, nil, &out))
		holders, err := a.Holders(ctx, "released since")
		ok(t, err)
		equal(t, len(holders), 0)
		next, err := a.TryLock(ctx, "k")
		ok(t, err)
		is(t, context.Cause(hold.Context()), coord.ErrLost)
		rises(t, hold.Token(), next.Token())
		rises(t, old.Token(), lock(t, a, "released since").Token())
	})
}

func TestListingAndWatching(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		ctx, a, b := t.Context(), join(t, store, "a"), join(t, store, "b")
		memberA := coord.Member{ID: a.ID(), Label: "a"}
		holders, stopHolders := iter.Pull2(b.WatchHolders(ctx, "k"))
		defer stopHolders()
		members, stopMembers := iter.Pull2(b.WatchMembers(ctx))
		defer stopMembers()
		owners, stopOwners := iter.Pull2(b.WatchOwners(ctx, "g"))
		defer stopOwners()
		pull(t, holders, 0)
		pull(t, owners, 0)
		equal(t, pull(t, members, 2)[0], memberA)

		hold := lock(t, a, "k")
		queue(ctx, a, "k") // A waiter is no holder.
		equal(t, pull(t, holders, 1)[0], coord.Holder{Member: memberA, Token: hold.Token()})
		start(func() error { return a.Shards(ctx, "g", 3, idle) })
		equal(t, pull(t, owners, 3)[2].Member, memberA)

		ok(t, a.Close())
		pull(t, holders, 0)
		pull(t, owners, 0)
		pull(t, members, 1)
		ok(t, b.Close())
		_, err, _ := holders()
		is(t, err, coord.ErrClosed)
	})
}

func pull[T any](t *testing.T, next func() ([]T, error, bool), length int) []T {
	t.Helper()
	found, err, _ := next()
	ok(t, err)
	equal(t, len(found), length)
	return found
}

// A waitCounter counts how often the log is waited on, which is how a handle follows it.
type waitCounter struct {
	segment.Store
	waits atomic.Int64
}

func (w *waitCounter) Open(ctx context.Context, name string) (segment.Segment, error) {
	seg, err := w.Store.Open(ctx, name)
	return countedSegment{seg, w}, err
}

type countedSegment struct {
	segment.Segment
	counter *waitCounter
}

func (s countedSegment) Wait(ctx context.Context, after segment.Position) error {
	s.counter.waits.Add(1)
	return s.Segment.Wait(ctx, after)
}

func TestIdleSessionsOnlyBeat(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		const sessions, holds = 10, 5
		var calls atomic.Int64
		counter := &waitCounter{Store: store}
		monitor := runtime.WithMonitor(func(string, func() runtime.Stats) runtime.Monitor {
			return runtime.Monitor{Call: func(context.Context, string, time.Duration, error) { calls.Add(1) }}
		})
		for i := range sessions {
			s := join(t, counter, "idle", coord.With(monitor))
			for j := range holds {
				lock(t, s, fmt.Sprint(i, "/", j))
			}
		}
		time.Sleep(ttl / 8)
		calls.Store(0)
		counter.waits.Store(0)
		time.Sleep(5 * ttl)
		equal(t, calls.Load(), sessions*5*4)
		if waits := counter.waits.Load(); waits > calls.Load() {
			t.Errorf("%d heartbeats caused %d waits on the log", calls.Load(), waits)
		}
	})
}

func TestAnOperatorCannotCallTheStatesMethods(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		s := join(t, store, "a")
		var out strings.Builder
		mentions(t, admin.Run(t.Context(), s.Handle(), []string{"call", "Leave", s.ID()}, nil, &out), "no method")
		ok(t, admin.Run(t.Context(), s.Handle(), []string{"log"}, nil, &out))
		if !strings.Contains(out.String(), `Join("`+s.ID()+`", "a", 10s)`) {
			t.Errorf("the log is %s", &out)
		}
	})
}
