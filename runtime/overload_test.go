package runtime_test

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/internal/test/shop"
	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/segment"
)

// A callLimit ends a call's context after some time.
type callLimit func(context.Context, time.Duration) (context.Context, context.CancelFunc)

func withCancellation(ctx context.Context, after time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	timer := time.AfterFunc(after, cancel)
	return ctx, func() { timer.Stop(); cancel() }
}

// A crowd is callers who each make one slow transaction after another, and give up on those that take too long.
type crowd struct {
	callers                int
	patience, length, work time.Duration
	limit                  callLimit
}

// start spreads the callers over some handles. wait returns once they have all left.
func (c crowd) start(t *testing.T, shops ...*shop.SharedShop) (wait func() (committed, unknown int64)) {
	var committed, unknown atomic.Int64
	var wg sync.WaitGroup
	end := time.Now().Add(c.length)
	for i := range c.callers {
		wg.Go(func() {
			for time.Sleep(time.Duration(i) * c.patience / time.Duration(c.callers)); time.Now().Before(end); {
				ctx, cancel := c.limit(t.Context(), c.patience)
				err := shops[i%len(shops)].UpdateState(ctx, func(tx *shop.ShopTx) error {
					time.Sleep(c.work)
					tx.Put(0, 1)
					return nil
				})
				if cancel(); err == nil {
					committed.Add(1)
				} else if errors.Is(err, runtime.ErrOutcomeUnknown) {
					unknown.Add(1)
				}
			}
		})
	}
	return func() (int64, int64) {
		wg.Wait()
		return committed.Load(), unknown.Load()
	}
}

// Each transaction takes a millisecond, and many more callers want one than can have it in time.
func TestUsefulWorkStaysNearCapacityUnderOverload(t *testing.T) {
	const patience, length = 50 * time.Millisecond, 3 * time.Second
	for name, c := range map[string]struct {
		callers   int
		roundTrip time.Duration
		limit     callLimit
		percent   int64 // of the milliseconds that must yield a commit
	}{
		"deadlines":                   {64, 0, context.WithTimeout, 90},
		"twenty times too many":       {1000, 0, context.WithTimeout, 90},
		"a distant store":             {200, 5 * time.Millisecond, context.WithTimeout, 70},
		"cancellations":               {200, 0, withCancellation, 90},
		"cancellations at a distance": {200, 5 * time.Millisecond, withCancellation, 70},
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T, mem *memory.Store) {
				var store segment.Store = mem
				if c.roundTrip > 0 {
					store = away(mem, c.roundTrip)
				}
				s := openShop(t, store)
				wait := crowd{callers: c.callers, patience: patience, length: length, work: time.Millisecond, limit: c.limit}.start(t, s)
				time.Sleep(time.Second)
				began := time.Now()
				_, err := s.Put(t.Context(), 1, 1)
				ok(t, err)
				atMost(t, "the wait of a call without a deadline", time.Since(began), 4*patience)
				committed, unknown := wait()

				ok(t, s.Refresh(t.Context()))
				atMost(t, "the least that must commit", length.Milliseconds()*c.percent/100, committed)
				atMost(t, "the calls that returned nil", committed, int64(s.InStock(0)))
				atMost(t, "the calls that happened", int64(s.InStock(0)), committed+unknown)
			})
		})
	}
}

// A writer that loses races sends its record late, and has no commit yet to tell it how slow the store is.
func TestUnknownOutcomesAreRareAmongOverloadedRivals(t *testing.T) {
	const handles, callers, patience = 4, 512, 100 * time.Millisecond
	bubble(t, func(t *testing.T, mem *memory.Store) {
		var shops []*shop.SharedShop
		for range handles {
			shops = append(shops, openShop(t, away(mem, 20*time.Millisecond), never))
		}
		wait := crowd{callers: callers, patience: patience, length: 3 * time.Second, work: 200 * time.Microsecond, limit: context.WithTimeout}.start(t, shops...)
		committed, unknown := wait()
		atMost(t, "the least that must commit", 1000, committed)
		atMost(t, "the unknown outcomes", unknown, committed/50)
	})
}
