package coord_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/coord"
	"github.com/syncgen/syncgen/statetest"
)

func idle(ctx context.Context, _ int, _ uint64) error {
	<-ctx.Done()
	return ctx.Err()
}

func owners(t *testing.T, s *coord.Session) []coord.Holder {
	t.Helper()
	found, err := s.Owners(t.Context(), "g")
	ok(t, err)
	return found
}

func shares(owners []coord.Holder) map[string]int {
	count := map[string]int{}
	for _, owner := range owners {
		count[owner.Label]++
	}
	return count
}

func TestShardsAreBalancedWithTheFewestMoves(t *testing.T) {
	for _, n := range []int{1, 3, 7, 64} {
		bubble(t, func(t *testing.T, store *memory.Store) {
			observer, workers := join(t, store, "observer"), map[string]*coord.Session{}
			before := make([]coord.Holder, n)
			// Each step starts a worker, or closes it if it is running.
			for _, label := range []string{"a", "b", "c", "d", "e", "b", "a", "f", "e", "c", "f"} {
				if s := workers[label]; s != nil {
					ok(t, s.Close())
					delete(workers, label)
				} else {
					s := join(t, store, label)
					workers[label] = s
					start(func() error { return s.Shards(t.Context(), "g", n, idle) })
				}
				time.Sleep(time.Second)

				after, moved := owners(t, observer), 0
				for i := range after {
					if after[i] != before[i] {
						rises(t, before[i].Token, after[i].Token)
						moved++
					}
				}
				fewest := shares(before)[label]
				if workers[label] != nil {
					fewest = n / len(workers)
				}
				equal(t, moved, fewest)
				var loads []int
				for label := range workers {
					loads = append(loads, shares(after)[label])
				}
				if slices.Max(loads)-slices.Min(loads) > 1 {
					t.Fatalf("%d shards are split as %v", n, loads)
				}
				before = after
			}
		})
	}
}

func TestAShardMovesOnlyAfterItsFunctionHasReturned(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		a, b := join(t, store, "a"), join(t, store, "b")
		done := start(func() error {
			return a.Shards(expiring(t, 10*ttl), "g", 2, func(ctx context.Context, _ int, _ uint64) error {
				<-ctx.Done()
				time.Sleep(3 * ttl)
				if errors.Is(ctx.Err(), context.Canceled) {
					return errBroken // This is ignored, since the shard was moving.
				}
				return ctx.Err()
			})
		})
		start(func() error { return b.Shards(t.Context(), "g", 2, idle) })
		for _, step := range []struct {
			wait time.Duration
			want string
		}{{2 * ttl, "map[a:2]"}, {2 * ttl, "map[a:1 b:1]"}, {8 * ttl, "map[a:1 b:1]"}, {2 * ttl, "map[b:2]"}} {
			time.Sleep(step.wait)
			equal(t, fmt.Sprint(shares(owners(t, b))), step.want)
		}
		equal(t, <-done, context.DeadlineExceeded)
	})
}

func TestShardsStayPutThroughALongOutage(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		link := statetest.NewStore(store)
		var running atomic.Int64
		var s *coord.Session
		for _, label := range []string{"a", "b", "c"} {
			s = join(t, link, label)
			start(func() error {
				return s.Shards(t.Context(), "g", 12, func(ctx context.Context, _ int, _ uint64) error {
					running.Add(1)
					defer running.Add(-1)
					<-ctx.Done()
					return errBroken
				})
			})
		}
		time.Sleep(time.Second)
		before := owners(t, s)
		link.Fail()
		time.Sleep(2 * ttl)
		equal(t, running.Load(), 0)
		link.Recover()
		time.Sleep(ttl)
		equal(t, running.Load(), 12)
		for i, after := range owners(t, s) {
			equal(t, after.Member, before[i].Member)
			rises(t, before[i].Token, after.Token)
		}
	})
}

func TestShardsGoesOnAfterNilAndStopsAtAnError(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		s, began := join(t, store, "a"), time.Now()
		var tokens []uint64
		err := s.Shards(t.Context(), "g", 3, func(ctx context.Context, shard int, token uint64) error {
			if shard != 1 {
				return idle(ctx, shard, token)
			}
			tokens = append(tokens, token)
			if len(tokens) == 2 {
				return errBroken
			}
			return nil
		})
		equal(t, err, errBroken)
		equal(t, time.Since(began), time.Second)
		rises(t, tokens[0], tokens[1])
		equal(t, len(owners(t, s)), 0)
	})
}

func TestWorkersMustAgreeOnTheNumberOfShards(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		a, b := join(t, store, "a"), join(t, store, "b")
		done := start(func() error { return a.Shards(t.Context(), "g", 4, idle) })
		err := b.Shards(t.Context(), "g", 8, idle)
		is(t, err, coord.ErrMismatch)
		mentions(t, err, "4 shards, not 8")

		ok(t, a.Close())
		is(t, <-done, coord.ErrClosed)
		start(func() error { return b.Shards(t.Context(), "g", 8, idle) })
		time.Sleep(time.Second)
		equal(t, len(owners(t, b)), 8)
	})
}

func TestAStoppingWorkerKeepsOnlyTheShardsThatStillRun(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		a, b, stuck := join(t, store, "a"), join(t, store, "b"), make(chan struct{})
		done := start(func() error {
			return a.Shards(expiring(t, ttl), "g", 4, func(ctx context.Context, shard int, token uint64) error {
				if shard == 0 {
					<-stuck
				}
				return idle(ctx, shard, token)
			})
		})
		time.Sleep(2 * ttl)
		equal(t, fmt.Sprint(shares(owners(t, b))), "map[:3 a:1]")
		start(func() error { return b.Shards(t.Context(), "g", 4, idle) })
		time.Sleep(ttl)
		equal(t, fmt.Sprint(shares(owners(t, b))), "map[a:1 b:3]")
		close(stuck)
		equal(t, <-done, context.DeadlineExceeded)
		equal(t, fmt.Sprint(shares(owners(t, b))), "map[b:4]")
	})
}
