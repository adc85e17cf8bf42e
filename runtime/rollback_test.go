package runtime_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	goruntime "runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/test/shop"
	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/wire"
)

func allocated(fn func()) uint64 {
	var before, after goruntime.MemStats
	goruntime.ReadMemStats(&before)
	fn()
	goruntime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

// Under a fake clock, no comparison falls due by the passing of time.
func TestConflictCostsWhatItTouches(t *testing.T) { bubble(t, testConflictCopies) }

func testConflictCopies(t *testing.T, store *memory.Store) {
	b := stocked(large)
	b.initial.Queue, b.initial.Nest = make([]int, large), map[string]map[int]int{"a": maps.Clone(b.initial.Stock)}
	s, rival := b.open(t, store, never), openShop(t, store, never)
	for name, step := range map[string]func(*shop.ShopTx, int){
		"a queue":        func(tx *shop.ShopTx, _ int) { tx.Dequeue() },
		"a nested map":   func(tx *shop.ShopTx, i int) { tx.Nestle("a", i) },
		"a computed key": func(tx *shop.ShopTx, i int) { tx.Spread(i, 1) },
	} {
		cost := func(steps int) uint64 {
			ok(t, rival.UpdateState(t.Context(), func(tx *shop.ShopTx) error { tx.Put(0, 1); return nil }))
			conflicts := s.Stats().Conflicts
			defer func() { equal(t, s.Stats().Conflicts, conflicts+1) }()
			return allocated(func() {
				ok(t, s.UpdateState(t.Context(), func(tx *shop.ShopTx) error {
					for i := range steps {
						step(tx, i)
					}
					return nil
				}))
			})
		}
		cost(1)                                                   // The first use of a mutator is compared whole.
		atMost(t, name+": the bytes for a step", cost(1), 20_000) // A copy of the queue takes 800,000.
		atMost(t, name+": the bytes for each of many", cost(200)/200, 20_000)
	}
}

func TestManyFailuresInABatchTakeLinearTime(t *testing.T) {
	const n = 400
	errUnwanted := errors.New("unwanted")
	failing := func(tx *shop.ShopTx, i int) error { tx.Put(i%8, 1); _ = tx.Take(i%8, 1000); return nil }
	for _, items := range []int{0, large} {
		for name, c := range map[string]struct {
			transactions, steps int
			step                func(*shop.ShopTx, int) error
			stock               int
		}{
			"one transaction":   {1, n, failing, n},
			"many transactions": {n, 1, failing, n},
			"every other one fails whole": {n, 1, func(tx *shop.ShopTx, i int) error {
				if _ = failing(tx, i); i%2 == 0 {
					return errUnwanted
				}
				return nil
			}, n / 2},
		} {
			t.Run(fmt.Sprint(name, "/", items), func(t *testing.T) {
				bubble(t, func(t *testing.T, store *memory.Store) {
					runs, g := 0, newGate(store, journal.KindUpdates)
					s := stocked(items).hooked(func(n int) int { runs++; return n }).open(t, g, never)
					results := []<-chan result{start(func() (int, error) { return s.Put(t.Context(), 8, 1) })}
					for i := range c.transactions {
						results = append(results, start(func() (int, error) {
							return 0, s.UpdateState(t.Context(), func(tx *shop.ShopTx) (err error) {
								for j := 0; j < c.steps && err == nil; j++ {
									err = c.step(tx, i+j)
								}
								return err
							})
						}))
					}
					g.open()
					for _, r := range results {
						if err := (<-r).err; !errors.Is(err, errUnwanted) {
							ok(t, err)
						}
					}
					stock := 0
					for item := range 8 {
						stock += s.InStock(item)
					}
					equal(t, stock, c.stock)
					atMost(t, "runs of mutators", runs, 25*n) // Running all again each time takes 80,000.
				})
			})
		}
	}
}

// The generated code claims too much, as after an edit that nobody has generated for.
func TestStaleFootprintGivesNoWrongAnswer(t *testing.T) {
	for name, spoil := range map[string]func(*runtime.Mutator[shop.Shop]){
		"fails clean": func(m *runtime.Mutator[shop.Shop]) { m.FailsClean = true },
		"footprint": func(m *runtime.Mutator[shop.Shop]) {
			m.Footprint = func(*wire.Footprint, shop.ShopUpdate, *shop.Shop, runtime.Stamp) {}
		},
	} {
		for _, items := range []int{0, 20_000, large} {
			t.Run(fmt.Sprint(name, "/", items), func(t *testing.T) {
				var log diary
				store := memory.New()
				s := stocked(items).mutator("Take", spoil).open(t, store, log.option())
				for i := range 3 {
					is(t, s.Take(t.Context(), 0, 100), shop.ErrSoldOut)
					ok(t, s.UpdateState(t.Context(), func(tx *shop.ShopTx) error {
						tx.Put(0, 1)
						is(t, tx.Take(0, 100), shop.ErrSoldOut)
						equal(t, tx.Put(0, 1), 2*i+2)
						return nil
					}))
				}
				equal(t, log.count("run go generate again"), 1)
				equal(t, log.count("updates=[Take]"), 1)
				equal(t, s.Stats().Divergences, 1)
				equal(t, openShop(t, store).InStock(0), 6)
			})
		}
	}
}

func TestTraceOfAnAbandonedTransactionIsNotCommitted(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		s := build{}.mutator("Take", func(m *runtime.Mutator[shop.Shop]) { m.FailsClean = true }).open(t, store)
		put(t, s, 1)
		go func() {
			_ = s.UpdateState(t.Context(), func(tx *shop.ShopTx) error {
				_ = tx.Take(0, 100)
				goruntime.Goexit()
				return nil
			})
		}()
		synctest.Wait()
		equal(t, put(t, s, 1), 2)
	})
}

func TestStrayWriteOfACallThatEndsItsGoroutineIsNotCommitted(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		s := build{}.mutator("Take", func(m *runtime.Mutator[shop.Shop]) {
			m.Footprint = func(*wire.Footprint, runtime.Update[shop.Shop], *shop.Shop, runtime.Stamp) {}
		}).open(t, store)
		put(t, s, 1)
		go func() {
			_, _ = runtime.Call(t.Context(), s.Synchronizer, shop.ShopTakeUpdate{},
				func(_ shop.ShopTakeUpdate, _ context.Context, state *shop.Shop, _ runtime.Stamp) (struct{}, error) {
					state.Stock[0] = 100
					goruntime.Goexit()
					return struct{}{}, nil
				})
		}()
		synctest.Wait()
		equal(t, put(t, s, 1), 2)
	})
}

// The first rollbacks are sound, and many more follow than can be compared.
func TestLateTraceInASmallStateGivesNoWrongAnswer(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		s := stocked(1000).mutator("Take", func(m *runtime.Mutator[shop.Shop]) { m.FailsClean = true }).open(t, store)
		put(t, s, -1)
		for range 30 {
			is(t, s.Take(t.Context(), 0, 0), shop.ErrSoldOut) // which writes what is there
		}
		is(t, s.Take(t.Context(), 0, 100), shop.ErrSoldOut)
		equal(t, put(t, s, 2), 1)
	})
}

func TestLargeCallsThatFailGetThroughBesideOrderedOnes(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		whole := stocked(20_000).mutator("Take", func(m *runtime.Mutator[shop.Shop]) { m.Footprint = nil })
		s, rival := whole.open(t, away(store, 2*time.Millisecond), never), whole.open(t, away(store, 2*time.Millisecond), never)
		ok(t, s.Take(t.Context(), -1, 1))
		ctx, cancel := context.WithCancel(t.Context())
		var wg sync.WaitGroup
		defer wg.Wait()
		defer cancel()
		for _, writer := range []*shop.SharedShop{s, rival} {
			wg.Go(func() {
				for ; ctx.Err() == nil; time.Sleep(time.Millisecond) {
					wg.Go(func() { _, _ = writer.Put(ctx, 1, 1) })
				}
			})
		}
		time.Sleep(100 * time.Millisecond)
		patient := expiring(t, 200*time.Millisecond)
		succeeds := start(func() (int, error) { return 0, s.Take(patient, -1, 1) })
		is(t, s.Take(patient, 0, 1), shop.ErrSoldOut) // It spoils the patch that the two would share.
		ok(t, (<-succeeds).err)
	})
}

// To keep an index current, an ordered call runs on both copies, and comparing those shows nothing.
func TestFirstOrderedCallIsCheckedInAStateWithAnIndex(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		var log diary
		stale := stocked(20_000).with(func(s *runtime.Schema[shop.Shop]) { s.Rebuild = func(*shop.Shop) {} }).
			mutator("Take", func(m *runtime.Mutator[shop.Shop]) {
				m.Footprint = func(*wire.Footprint, shop.ShopUpdate, *shop.Shop, runtime.Stamp) {}
			})
		// In its caller's process the call writes nothing, so it passes the check there.
		a, b := stale.hooked(func(n int) int { return n % 5 }).open(t, store), stale.open(t, store, log.option())
		acquaint(t, a, b)
		b.InStock(-2) // The read rebuilds its index.
		ok(t, a.Take(t.Context(), -2, 5))
		ok(t, b.Refresh(t.Context()))
		equal(t, log.count("run go generate again"), 1)
	})
}
