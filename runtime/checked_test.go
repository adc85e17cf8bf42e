package runtime_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/test/faulty"
	"github.com/syncgen/syncgen/internal/test/shop"
	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/segment"
)

func double(n int) int { return 2 * n }

func TestDifferenceIsFoundAtItsRecord(t *testing.T) {
	for field, write := range map[string]shop.ShopUpdate{
		"Stock": shop.ShopPutUpdate{Item: 1, N: 1},
		"Queue": shop.ShopEnqueueUpdate{N: 1},
	} {
		for _, items := range []int{0, large} {
			t.Run(fmt.Sprint(field, "/", items), func(t *testing.T) {
				bubble(t, func(t *testing.T, store *memory.Store) {
					b := stocked(items)
					b.initial.Queue = make([]int, items)
					writer, other := b.open(t, store), build{}.hooked(double).open(t, store)
					put(t, writer, 0)
					ok(t, writer.Apply(t.Context(), write))

					is(t, other.Refresh(t.Context()), runtime.ErrDiverged, write.UpdateID(), "revision 2", field, "go generate")
					equal(t, [3]int{int(other.Revision()), other.InStock(1), len(other.State().Queue)}, [3]int{1, 0, items})
					definite(t, other.Push(t.Context(), 1), runtime.ErrDiverged)
					is(t, other.Compact(t.Context()), runtime.ErrDiverged)
					equal(t, other.Stats().Divergences, 1)
					equal(t, count(t, store, journal.KindRequest), 1)

					// The writer reads the request with its next call, and its version wins.
					ok(t, writer.Refresh(t.Context()))
					synctest.Wait()
					ok(t, other.Refresh(t.Context()))
					equal(t, other.Revision(), 2)
					equal(t, other.InStock(1), writer.InStock(1))
				})
			})
		}
	}
}

func TestChangedBody(t *testing.T) {
	harmless := build{}.rewritten("Put")
	doubling := harmless.hooked(double)
	// crash leaves a log with two calls of the old body, and nothing else.
	crash := func(t *testing.T, store *memory.Store, b build) {
		doomed, kill := mortal(store)
		old := b.open(t, doomed)
		put(t, old, 1)
		put(t, old, 2)
		kill()
	}

	for name, test := range map[string]func(*testing.T, *memory.Store){
		"that does the same is accepted": func(t *testing.T, store *memory.Store) {
			crash(t, store, stocked(large))
			equal(t, put(t, harmless.open(t, store), 1), 4)
		},
		"that does not is refused, in either format": func(t *testing.T, _ *memory.Store) {
			for format := range 2 {
				store := memory.New()
				crash(t, store, build{}.format(format+1))
				_, err := doubling.try(t.Context(), store)
				is(t, err, runtime.ErrDiverged, "Put at revision 1", "Stock", "new id", "Reinterpret")
				equal(t, openShop(t, store).InStock(0), 3)
			}
		},
		"that cannot be checked is refused": func(t *testing.T, store *memory.Store) {
			ok(t, stocked(large).open(t, store).Spread(t.Context(), 1, 1))
			_, err := build{}.rewritten("Spread").try(t.Context(), store, runtime.ReadOnly())
			is(t, err, runtime.ErrDiverged, "Spread", "too much")
		},
		"is carried through a rolling upgrade": func(t *testing.T, store *memory.Store) {
			old := openShop(t, store, runtime.Follow())
			put(t, old, 1)
			current := doubling.open(t, store, runtime.Follow())
			equal(t, put(t, current, 10), 21)
			time.Sleep(time.Second)
			equal(t, put(t, old, 100), 121)
			time.Sleep(time.Second)
			equal(t, current.InStock(0), 121)
		},
		"is carried through a stop and a start": func(t *testing.T, store *memory.Store) {
			old := openShop(t, store)
			put(t, old, 1)
			ok(t, old.Close())
			equal(t, count(t, store, journal.KindUpdates), 1)
			equal(t, put(t, doubling.open(t, store), 10), 21)
		},
		"is carried past a writer that comes and goes": func(t *testing.T, store *memory.Store) {
			old, current := openShop(t, store), doubling.open(t, store)
			put(t, old, 1)
			ok(t, old.Close())
			equal(t, put(t, current, 10), 21)
		},
		"is reinterpreted on request": func(t *testing.T, store *memory.Store) {
			crash(t, store, build{})
			equal(t, doubling.open(t, store, runtime.Reinterpret()).InStock(0), 6)
			equal(t, openShop(t, store).InStock(0), 6)
		},
		"that now fails is reinterpreted as nothing": func(t *testing.T, store *memory.Store) {
			old := openShop(t, store)
			put(t, old, 0)
			ok(t, old.Apply(t.Context(), shop.ShopPutUpdate{N: 3}, shop.ShopTakeUpdate{N: 2}))
			greedy := build{}.rewritten("Take").hooked(func(n int) int { return map[int]int{3: 3, 2: 4}[n] })
			s := greedy.open(t, store, runtime.Reinterpret())
			equal(t, [2]int{s.InStock(0), int(s.Revision())}, [2]int{3, 3})
			ok(t, old.Refresh(t.Context()))
			equal(t, old.InStock(0), 3)
		},
	} {
		t.Run(name, func(t *testing.T) { bubble(t, test) })
	}
}

func TestWriterKeepsWhatItsCallerWasTold(t *testing.T) {
	for format := range 2 {
		bubble(t, func(t *testing.T, store *memory.Store) {
			var log diary
			runs := 0
			doomed, kill := mortal(store)
			s := build{}.format(format+1).hooked(func(int) int { runs++; return runs }).open(t, doomed, log.option())
			told := put(t, s, 0)
			equal(t, s.InStock(0), told)
			equal(t, log.count("not deterministic"), 1)
			if kill(); format+1 == 2 { // Nobody can replay it, so a snapshot came before the answer.
				equal(t, openShop(t, store).InStock(0), told)
			}
		})
	}
}

func TestSparesDoNotPileUp(t *testing.T) {
	store := memory.New()
	for range 30 {
		s := stocked(2000).open(t, store)
		put(t, s, 1)
		ok(t, s.Close())
		atMost(t, "spares", count(t, store, journal.KindSpare), 4)
	}
	equal(t, openShop(t, store).InStock(0), 30)
}

func TestOpenHeedsItsDeadlineWhileItReplays(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		ok(t, openShop(t, store).UpdateState(t.Context(), func(tx *shop.ShopTx) error {
			for range 1000 {
				tx.Put(0, 1)
			}
			return nil
		}))
		began := time.Now()
		_, err := build{}.hooked(func(n int) int { time.Sleep(10 * time.Millisecond); return n }).try(expiring(t, time.Second), store)
		is(t, err, context.DeadlineExceeded)
		atMost(t, "the wait", time.Since(began), time.Second+10*time.Millisecond)
	})
}

func TestRequestIsServedByALaterOpener(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		put(t, openShop(t, store), 1)
		appendRecord(t, store, journal.Record{Kind: journal.KindRequest, Compact: true})
		openShop(t, store, never)
		synctest.Wait()
		equal(t, count(t, store, journal.KindUpdates), 0)
	})
}

func TestOwedSnapshotOutlastsAFailure(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		openShop(t, store)
		var refuse atomic.Bool
		flaky := &faulty.Store{Store: store, OnAppend: func(ctx context.Context, seg segment.Segment, after segment.Position, data []byte) (segment.Position, error) {
			if kindOf(data) == journal.KindPart && refuse.Swap(false) {
				return 0, segment.ErrRejected
			}
			return seg.Append(ctx, after, data)
		}}
		runs := 0
		s := build{}.hooked(func(n int) int { runs++; return n + runs }).open(t, flaky, runtime.Follow())
		refuse.Store(true)
		told := put(t, s, 1)
		time.Sleep(time.Hour)
		ok(t, s.Refresh(t.Context()))
		fresh, err := build{}.try(t.Context(), store)
		ok(t, err)
		defer fresh.Close()
		equal(t, fresh.InStock(0), told)
	})
}

func TestOwedSnapshotOutlastsAnOutdatedJob(t *testing.T) {
	for _, second := range []bool{false, true} {
		t.Run(fmt.Sprint("second divergence ", second), func(t *testing.T) {
			bubble(t, func(t *testing.T, store *memory.Store) {
				g := newGate(store, journal.KindNotice)
				doomed, kill := mortal(store)
				var random atomic.Bool
				runs := 0
				s := stocked(30_000).hooked(func(n int) int {
					if !random.Load() {
						return n
					}
					runs++
					return n + runs
				}).open(t, g, never, runtime.Follow())
				dead := openShop(t, doomed, never)
				acquaint(t, s, dead)
				synctest.Wait()
				basis := load(t, store).Cursor.Basis()
				all := records(t, store)
				late := all[len(all)-1]
				equal(t, late.Kind, journal.KindOrdered)
				kill()
				random.Store(true)
				done := start(func() (int, error) { return s.Put(t.Context(), 0, 1) })
				if second { // The dead writer's last call was on its way.
					late.Seq, late.Basis, late.Report = late.Seq+1, basis, journal.Report{}
					appendRecord(t, store, late)
					synctest.Wait()
				}
				g.open()
				told := <-done
				ok(t, told.err)
				time.Sleep(time.Hour)
				fresh, err := build{}.try(t.Context(), store)
				ok(t, err)
				defer fresh.Close()
				equal(t, fresh.InStock(0), told.value)
			})
		})
	}
}
