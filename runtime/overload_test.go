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

// Each transaction takes a millisecond, and many more callers want one than can have it in time.
func TestUsefulWorkStaysNearCapacityUnderOverload(t *testing.T) {
	const patience, length = 50 * time.Millisecond, 3 * time.Second
	deadline := func(ctx context.Context) (context.Context, context.CancelFunc) {
		return context.WithTimeout(ctx, patience)
	}
	cancellation := func(ctx context.Context) (context.Context, context.CancelFunc) {
		ctx, cancel := context.WithCancel(ctx)
		timer := time.AfterFunc(patience, cancel)
		return ctx, func() { timer.Stop(); cancel() }
	}
	for name, c := range map[string]struct {
		callers   int
		roundTrip time.Duration
		limit     func(context.Context) (context.Context, context.CancelFunc)
		percent   int64 // of the milliseconds that must yield a commit
	}{
		"deadlines":                   {64, 0, deadline, 90},
		"twenty times too many":       {1000, 0, deadline, 90},
		"a distant store":             {200, 5 * time.Millisecond, deadline, 70},
		"cancellations":               {200, 0, cancellation, 90},
		"cancellations at a distance": {200, 5 * time.Millisecond, cancellation, 70},
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T, mem *memory.Store) {
				var store segment.Store = mem
				if c.roundTrip > 0 {
					store = away(mem, c.roundTrip)
				}
				s := openShop(t, store)
				var committed, unknown atomic.Int64
				var wg sync.WaitGroup
				end := time.Now().Add(length)
				for i := range c.callers {
					wg.Go(func() {
						for time.Sleep(time.Duration(i) * patience / time.Duration(c.callers)); time.Now().Before(end); {
							ctx, cancel := c.limit(t.Context())
							err := s.UpdateState(ctx, func(tx *shop.ShopTx) error {
								time.Sleep(time.Millisecond)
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
				time.Sleep(time.Second)
				began := time.Now()
				_, err := s.Put(t.Context(), 1, 1)
				ok(t, err)
				atMost(t, "the wait of a call without a deadline", time.Since(began), 4*patience)
				wg.Wait()

				ok(t, s.Refresh(t.Context()))
				atMost(t, "the least that must commit", length.Milliseconds()*c.percent/100, committed.Load())
				atMost(t, "the calls that returned nil", committed.Load(), int64(s.InStock(0)))
				atMost(t, "the calls that happened", int64(s.InStock(0)), committed.Load()+unknown.Load())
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
		var committed, unknown atomic.Int64
		var wg sync.WaitGroup
		end := time.Now().Add(3 * time.Second)
		for i := range callers {
			wg.Go(func() {
				for time.Sleep(time.Duration(i) * patience / callers); time.Now().Before(end); {
					ctx, cancel := context.WithTimeout(t.Context(), patience)
					err := shops[i%handles].UpdateState(ctx, func(tx *shop.ShopTx) error {
						time.Sleep(200 * time.Microsecond)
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
		wg.Wait()
		atMost(t, "the least that must commit", 1000, committed.Load())
		atMost(t, "the unknown outcomes", unknown.Load(), committed.Load()/50)
	})
}
