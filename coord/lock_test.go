package coord_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/coord"
	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/statetest"
)

func TestWaitersAreServedInOrder(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		a, b := join(t, store, "a"), join(t, store, "b")
		hold := lock(t, a, "k")
		var waiters []<-chan *coord.Hold
		for _, s := range []*coord.Session{b, a, b, b, a} {
			waiters = append(waiters, queue(t.Context(), s, "k"))
		}
		for _, waiter := range waiters {
			time.Sleep(ttl)
			equal(t, len(waiter), 0)
			ok(t, hold.Release(t.Context()))
			is(t, hold.Context().Err(), context.Canceled)
			next := <-waiter
			rises(t, hold.Token(), next.Token())
			ok(t, hold.Release(t.Context())) // A second release must not touch the next holder.
			hold = next
		}
	})
}

func TestAHoldOutlivesTheContextOfItsWait(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		s := join(t, store, "a")
		hold, err := s.Lock(expiring(t, time.Second), "k")
		ok(t, err)
		time.Sleep(3 * ttl)
		ok(t, hold.Context().Err())
		_, err = s.TryLock(t.Context(), "k")
		is(t, err, coord.ErrHeld)
	})
}

func TestSemaphore(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		ctx, a, b := t.Context(), join(t, store, "a"), join(t, store, "b")
		first, err := a.Acquire(ctx, "k", 2)
		ok(t, err)
		second, err := b.Acquire(ctx, "k", 2)
		ok(t, err)
		rises(t, first.Token(), second.Token())
		_, err = b.Acquire(expiring(t, ttl), "k", 2)
		is(t, err, context.DeadlineExceeded)
		_, err = b.Acquire(ctx, "k", 3)
		is(t, err, coord.ErrMismatch)
		_, err = b.Lock(ctx, "k")
		mentions(t, err, "limit of 2, not 1")

		ok(t, second.Release(ctx))
		third, err := b.Acquire(ctx, "k", 2)
		ok(t, err)
		ok(t, first.Release(ctx))
		ok(t, third.Release(ctx))
		rises(t, third.Token(), lock(t, a, "k").Token()) // A key that nobody uses has no limit.
	})
}

func TestAWaiterThatGivesUpKeepsNoPlace(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		a, b := join(t, store, "a"), join(t, store, "b")
		hold := lock(t, a, "k")
		_, err := b.Lock(expiring(t, time.Second), "k")
		is(t, err, context.DeadlineExceeded)
		ok(t, hold.Release(t.Context()))
		_, err = a.TryLock(t.Context(), "k")
		ok(t, err)
	})
}

var outages = map[string]func(*statetest.Store){
	"refused":      (*statetest.Store).Fail,
	"lost request": (*statetest.Store).LoseRequest,
	"lost reply":   (*statetest.Store).LoseReply,
}

func TestACallThatTimesOutKeepsNoPlace(t *testing.T) {
	for name, begin := range outages {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T, store *memory.Store) {
				link := statetest.NewStore(store)
				a, b := join(t, link, "a"), join(t, store, "b")
				kept, released := lock(t, a, "kept"), lock(t, a, "released")
				begin(link)
				began := time.Now()
				_, err := a.Lock(expiring(t, time.Second), "k")
				is(t, err, context.DeadlineExceeded)
				is(t, released.Release(expiring(t, time.Second)), context.DeadlineExceeded)
				equal(t, time.Since(began).Round(time.Second), 2*time.Second)

				link.Recover()
				time.Sleep(ttl)
				for _, key := range []string{"k", "released"} {
					_, err = b.TryLock(t.Context(), key)
					ok(t, err)
				}
				ok(t, kept.Context().Err())
			})
		})
	}
}

func TestACallersIdempotencyKeyIsLeftAlone(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		s, ctx := join(t, store, "a"), runtime.WithIdempotencyKey(t.Context(), "request")
		for _, key := range []string{"k", "l"} {
			_, err := s.Lock(ctx, key)
			ok(t, err)
		}
	})
}

func TestBadArguments(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		ctx, s := t.Context(), join(t, store, "a")
		_, err := coord.Join(ctx, store, "app", coord.TTL(10))
		mentions(t, err, "TTL must be at least 10ms, not 10ns")
		_, err = coord.Join(ctx, store, "app", coord.As(""))
		mentions(t, err, "label must have")
		_, err = s.Lock(ctx, strings.Repeat("k", 1025))
		mentions(t, err, "1 to 1024 bytes, not 1025")
		_, err = s.Acquire(ctx, "k", 0)
		mentions(t, err, "at least 1, not 0")
		mentions(t, s.Lead(ctx, "", nil), "key must have")
		mentions(t, s.Shards(ctx, "", 1, nil), "name must have")
		mentions(t, s.Shards(ctx, "g", 0, nil), "1 to 4096 shards, not 0")
		mentions(t, s.Shards(ctx, "g", 4097, nil), "not 4097")
	})
}

func TestProgramsThatExitWhenRefusedOutlastTheDead(t *testing.T) {
	for name, try := range map[string]func(context.Context, *coord.Session) error{
		"TryLock": func(ctx context.Context, s *coord.Session) error {
			_, err := s.TryLock(ctx, "k")
			return err
		},
		"another limit": func(ctx context.Context, s *coord.Session) error {
			_, err := s.Acquire(ctx, "k", 2)
			return err
		},
		"more shards": func(ctx context.Context, s *coord.Session) error {
			err := s.Shards(ctx, "g", 8, func(context.Context, int, uint64) error { return errBroken })
			if errors.Is(err, errBroken) {
				return nil
			}
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T, store *memory.Store) {
				link := statetest.NewStore(store)
				holder := join(t, link, "holder")
				lock(t, holder, "k")
				start(func() error { return holder.Shards(t.Context(), "g", 4, idle) })
				once := func() (took time.Duration, err error) {
					time.Sleep(2 * ttl)
					s, began := join(t, store, "cron"), time.Now()
					defer s.Close()
					err = try(t.Context(), s)
					return time.Since(began), err
				}
				if took, err := once(); err == nil || took > ttl/10 {
					t.Fatalf("beside a live holder, got %v after %v", err, took)
				}
				link.Fail()
				if took, err := once(); err != nil || took < ttl || took > ttl*3/2 {
					t.Fatalf("beside a dead holder, got %v after %v", err, took)
				}
			})
		})
	}
}
