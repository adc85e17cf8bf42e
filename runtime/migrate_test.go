package runtime_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/test/bank"
	"github.com/syncgen/syncgen/internal/test/faulty"
	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/segment"
)

// upgrade opens version 2, deposits 100 and returns the balance.
func upgrade(ctx context.Context, store segment.Store, opts ...runtime.Option) (int, error) {
	b, err := bank.OpenBank2(ctx, store, name, bank.Bank2{}, append(opts, quiet)...)
	if err != nil {
		return 0, err
	}
	defer b.Close()
	return b.Deposit(ctx, 0, 0, 100)
}

func upgraded(t *testing.T, store segment.Store, opts ...runtime.Option) int {
	t.Helper()
	balance, err := upgrade(t.Context(), store, opts...)
	ok(t, err)
	return balance
}

func beforeMigration(t *testing.T, hook func() error) {
	bank.BeforeMigration = hook
	t.Cleanup(func() { bank.BeforeMigration = nil })
}

func TestRacingMigratorsMigrateOnce(t *testing.T) {
	store := &faulty.Store{Store: memory.New(), Limit: 160}
	old := openBank(t, store)
	deposit(t, old, 1)
	var wg sync.WaitGroup
	for range 6 {
		wg.Go(func() {
			if _, err := upgrade(t.Context(), store, runtime.Migrate()); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	equal(t, upgraded(t, store), 701)
	equal(t, count(t, store, journal.KindOrigin), 1)
	_, err := old.Deposit(t.Context(), 0, 0, 1)
	definite(t, err, runtime.ErrNewerSchema)
	equal(t, old.Balance(0), 1)
}

func TestBusyOldWritersCannotStarveAMigration(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		old := openBank(t, distant(store, time.Millisecond))
		acknowledged := start(func() (n int, err error) {
			for ; ; n++ {
				if _, err = old.Deposit(t.Context(), 0, 0, 1); err != nil {
					return n, err
				}
			}
		})
		beforeMigration(t, func() error { time.Sleep(time.Second); return nil })
		balance := upgraded(t, distant(store, 10*time.Millisecond), runtime.Migrate())
		r := <-acknowledged
		definite(t, r.err, runtime.ErrNewerSchema)
		equal(t, balance, r.value+100)

		b, err := bank.OpenBank2(t.Context(), store, name, bank.Bank2{})
		ok(t, err)
		defer b.Close()
		equal(t, b.Revision(), uint64(r.value)+2) // with the migration
	})
}

func TestAnyNewOpenerFinishesAfterACrash(t *testing.T) {
	for appends := 1; ; appends++ {
		crashed := false
		bubble(t, func(t *testing.T, store *memory.Store) {
			old := openBank(t, store)
			deposit(t, old, 1)
			left := appends
			_, err := upgrade(t.Context(), &faulty.Store{Store: store, Limit: 160,
				OnAppend: func(ctx context.Context, seg segment.Segment, after segment.Position, data []byte) (segment.Position, error) {
					if left--; left < 0 {
						return 0, segment.ErrClosed
					}
					return seg.Append(ctx, after, data)
				}}, runtime.Migrate())
			if crashed = err != nil; !crashed {
				return
			}
			_, err = old.Deposit(t.Context(), 0, 0, 1)
			definite(t, err, runtime.ErrNewerSchema)
			_, err = bank.OpenBank(t.Context(), store, name, bank.Bank{})
			is(t, err, runtime.ErrNewerSchema)
			equal(t, upgraded(t, store), 101)
		})
		if !crashed {
			return
		}
	}
}

func TestFailedMigrationLeavesTheOldVersionWorking(t *testing.T) {
	errBad := errors.New("bad data")
	for _, c := range []struct{ failingRun, seals int }{{1, 0}, {2, 2}} {
		bubble(t, func(t *testing.T, store *memory.Store) {
			old := openBank(t, store)
			runs := 0
			beforeMigration(t, func() error {
				if runs++; runs == c.failingRun {
					panic(errBad)
				}
				return nil
			})
			_, err := upgrade(t.Context(), store, runtime.Migrate())
			is(t, err, errBad, "version 1")
			equal(t, count(t, store, journal.KindSeal), c.seals)
			equal(t, deposit(t, old, 1), 1)
			_, err = upgrade(t.Context(), store)
			is(t, err, runtime.ErrIncompatible, "Migrate()")
		})
	}
}

func TestMigratorWarnsOfTheStoreButNotOfItself(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		deposit(t, openBank(t, store), 1)
		var log diary
		failures := 2
		b, err := bank.OpenBank2(t.Context(), &faulty.Store{Store: store,
			OnAppend: func(ctx context.Context, seg segment.Segment, after segment.Position, data []byte) (segment.Position, error) {
				if failures--; failures >= 0 {
					return 0, errNetwork
				}
				return seg.Append(ctx, after, data)
			}}, name, bank.Bank2{}, runtime.Migrate(), log.option())
		ok(t, err)
		defer b.Close()
		equal(t, log.count("the store is failing"), 1)
		equal(t, log.count("cannot follow"), 0)
	})
}

// While one migrator dawdles, another fails and unseals, and an old writer writes.
func TestMigrationStartsOverIfTheLogChanged(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		old := openBank(t, store)
		g := newGate(store, journal.KindPart)
		g.Limit = 160
		slow := start(func() (int, error) { return upgrade(t.Context(), g, runtime.Migrate()) })

		beforeMigration(t, func() error { return errNetwork })
		_, err := upgrade(t.Context(), store)
		is(t, err, errNetwork)
		bank.BeforeMigration = nil
		deposit(t, old, 1)

		g.open()
		equal(t, <-slow, result{value: 101})
	})
}
