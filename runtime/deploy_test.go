package runtime_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/test/bank"
	"github.com/syncgen/syncgen/internal/test/bank/newer"
	"github.com/syncgen/syncgen/internal/test/shop"
	"github.com/syncgen/syncgen/runtime"
)

func double(n int) int { return 2 * n }

// A fleet is busy processes that each add 1, or whatever their build makes of that.
type fleet struct {
	t     *testing.T
	store *memory.Store
	wg    sync.WaitGroup

	mu      sync.Mutex
	told    []int // the stock that each caller was told of
	longest time.Duration
}

// start runs a process until the returned function stops it, with or without a Close.
func (f *fleet) start(b build) (stop func(killed bool)) {
	store, kill := mortal(away(f.store, 2*time.Millisecond))
	s := b.open(f.t, store)
	running, cancel := context.WithCancel(f.t.Context())
	done := make(chan struct{})
	f.wg.Go(func() {
		defer close(done)
		for running.Err() == nil {
			began := time.Now()
			stock, err := s.Put(f.t.Context(), 0, 1)
			if err != nil {
				f.t.Error(err)
				return
			}
			f.mu.Lock()
			f.told, f.longest = append(f.told, stock), max(f.longest, time.Since(began))
			f.mu.Unlock()
		}
	})
	return func(killed bool) {
		cancel()
		<-done
		if killed {
			kill()
		} else {
			ok(f.t, s.Close())
		}
	}
}

func TestRollingDeployFailsAndDelaysNoCall(t *testing.T) {
	for _, killed := range []bool{false, true} {
		bubble(t, func(t *testing.T, store *memory.Store) {
			f := &fleet{t: t, store: store}
			old, changed := build{}, build{}.rewritten("Put").hooked(double)
			var stops [4]func(bool)
			for _, b := range []build{old, changed, old} { // The last is a rollback.
				for i, stop := range stops {
					if stop != nil {
						stop(killed)
					}
					stops[i] = f.start(b)
					time.Sleep(200 * time.Millisecond)
				}
				time.Sleep(1500 * time.Millisecond)
			}
			for _, stop := range stops {
				stop(false)
			}
			atMost(t, "the longest call", f.longest, time.Second-1)

			// Each call has added 1 or 2 to what the one before it was told.
			slices.Sort(f.told)
			added := map[int]int{}
			for i, stock := range f.told[1:] {
				added[stock-f.told[i]]++
			}
			equal(t, added[1]+added[2], len(f.told)-1)
			atMost(t, "calls of the new code, at least", 1000, added[2])
			equal(t, openShop(t, store).InStock(0), slices.Max(f.told))
		})
	}
}

func TestMutatorThatIsNotReplayableRunsOnlyForItsCaller(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		var wg sync.WaitGroup
		for own := range 4 {
			s := build{}.unreplayable("Put").hooked(func(n int) int {
				if n != own {
					t.Errorf("process %d has run a call of process %d", own, n)
				}
				return n
			}).open(t, away(store, 2*time.Millisecond), never)
			wg.Go(func() {
				for range 100 {
					if _, err := s.Put(expiring(t, time.Second), 0, own); err != nil {
						t.Error(err)
					}
				}
			})
		}
		wg.Wait()
		equal(t, count(t, store, journal.KindOrdered), 0)
		s := openShop(t, store)
		equal(t, [2]int{s.InStock(0), int(s.Revision())}, [2]int{600, 400}) // A call that adds 0 is logged too.
	})
}

func TestOlderBinaryGoesOnAndErasesNothing(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		ctx := t.Context()
		old := openBank(t, store, runtime.Follow(), runtime.WithCompaction(runtime.Every(3)))
		deposit(t, old, 5)

		var log diary
		current, err := newer.OpenBank(ctx, store, name, newer.Bank{}, log.option())
		ok(t, err)
		defer current.Close()
		equal(t, count(t, store, journal.KindSchema), 0) // It has not written yet.
		_, err = current.Gift(ctx, 7, 0, 10)
		ok(t, err)
		synctest.Wait()
		ok(t, old.Err())
		equal(t, old.Balance(0), 15)

		for range 5 {
			deposit(t, old, 1)
		}
		is(t, old.Compact(ctx), runtime.ErrNewerSchema, "Gifts")
		is(t, old.Stats().CompactionBlocked, runtime.ErrNewerSchema, "Gifts")
		equal(t, count(t, store, journal.KindUpdates), 7)
		ok(t, current.Compact(ctx))
		equal(t, [2]int{current.Balance(0), current.State().Gifts[7]}, [2]int{20, 1})
		equal(t, log.count("level="), 0)

		_, err = upgrade(ctx, store, runtime.Migrate())
		is(t, err, runtime.ErrNewerSchema, "Gifts")
	})
}

func TestConsumerFollowsWhatItCannotRun(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		ctx := t.Context()
		old := openBank(t, store, never)
		current, err := newer.OpenBank(ctx, store, name, newer.Bank{}, never)
		ok(t, err)
		defer current.Close()
		ok(t, current.Apply(ctx, newer.BankDepositUpdate{N: 5}, newer.BankTransferUpdate{To: 1, N: 1}))
		_, err = current.Gift(ctx, 7, 0, 10)
		ok(t, err)
		deposit(t, old, 100)

		own := bank.Bank{}
		var balances []int
		for c, err := range old.Changes(ctx, 0) {
			ok(t, errors.Join(err, c.ApplyTo(&own)))
			equal(t, c.EndsTransaction, c.Revision != 1)
			equal(t, c.State != nil, c.Revision == 3) // The old binary has no Gift.
			if c.EndsTransaction {
				balances = append(balances, own.Balances[0])
			}
			if c.Revision == 4 {
				break
			}
		}
		equal(t, [3]int(balances), [3]int{4, 14, 114})
	})
}

func TestPatchOfAnySizeCommits(t *testing.T) {
	for _, contended := range []bool{false, true} {
		bubble(t, func(t *testing.T, store *memory.Store) {
			small := distant(store, 0)
			small.Limit = 1000
			a, b := openShop(t, small, never), openShop(t, small, never)
			if contended {
				acquaint(t, a, b)
			}
			ok(t, a.Push(t.Context(), 2000))
			time.Sleep(time.Second)
			atMost(t, "parts, at least", 10, count(t, store, journal.KindSpill))
			for _, s := range []*shop.SharedShop{b, build{}.rewritten("Push").open(t, store)} {
				ok(t, s.Refresh(t.Context()))
				nodes := 0
				for n := s.State().Top; n != nil; n = n.Next {
					nodes++
				}
				equal(t, nodes, 2000)
			}
		})
	}
}

func TestAnswerIsNotFromBeforeAReport(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		a, b := openShop(t, store), openShop(t, store)
		other := build{}.rewritten("Put").open(t, store, runtime.ReadOnly())
		acquaint(t, a, b)
		put(t, a, 7)
		is(t, other.Refresh(expiring(t, time.Millisecond)), context.DeadlineExceeded) // It has the call, but no report.
		synctest.Wait()
		time.Sleep(time.Second)
		var seen int
		ok(t, other.UpdateState(t.Context(), func(tx *shop.ShopTx) error { seen = tx.InStock(0); return nil }))
		equal(t, seen, 7)
	})
}

func TestLogKnowsTheSchemaOfEachOfItsRecords(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		const deploys = 20
		var shops []*shop.SharedShop
		for i := range deploys {
			s := build{}.mutator("Put", func(m *runtime.Mutator[shop.Shop]) { m.Code = fmt.Sprint("release ", i) }).open(t, store, never)
			put(t, s, 1)
			shops = append(shops, s)
		}
		for _, kept := range []int{deploys, 10} {
			img := load(t, store)
			equal(t, len(img.Cursor.Catalog), kept)
			for _, b := range img.Batches {
				equal(t, img.Cursor.Catalog.Find(b.Schema) != nil, true)
			}
			ok(t, shops[deploys-1].Compact(t.Context()))
			put(t, shops[0], 1) // whose schema the snapshot has dropped
		}
	})
}

func TestLogKnowsTheSchemaOfARecordThatRacesWithASnapshot(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		gate := newGate(store, journal.KindPart)
		var shops []*shop.SharedShop
		for i := range 20 {
			s := build{}.mutator("Put", func(m *runtime.Mutator[shop.Shop]) { m.Code = fmt.Sprint("release ", i) }).open(t, gate, never)
			put(t, s, 1)
			shops = append(shops, s)
		}
		compacted := start(func() (int, error) { return 0, shops[19].Compact(t.Context()) })
		put(t, shops[0], 1)
		gate.open()
		ok(t, (<-compacted).err)
		img := load(t, store)
		equal(t, len(img.Batches), 1)
		equal(t, img.Cursor.Catalog.Find(img.Batches[0].Schema) != nil, true)
	})
}
