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
	"github.com/syncgen/syncgen/internal/test/bank/newer"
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
	store := &faulty.Store{Store: memory.New(), Limit: 128}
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
		equal(t, b.Revision(), uint64(r.value)+1)
	})
}

func TestAnyNewOpenerFinishesAfterACrash(t *testing.T) {
	for appends := 1; ; appends++ {
		crashed := false
		bubble(t, func(t *testing.T, store *memory.Store) {
			old := openBank(t, store)
			deposit(t, old, 1)
			left := appends
			_, err := upgrade(t.Context(), &faulty.Store{Store: store, Limit: 128,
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
		g.Limit = 128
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

func TestOlderBinaryNeverSkipsOrErases(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		ctx := t.Context()
		old := openBank(t, store, runtime.Follow(), runtime.WithCompaction(runtime.Every(3)))
		deposit(t, old, 5)
		_, err := old.Transfer(ctx, 0, 0, 1, 4)
		ok(t, err)

		var log diary
		current, err := newer.OpenBank(ctx, store, name, newer.Bank{}, log.option())
		ok(t, err)
		defer current.Close()
		equal(t, log.count("fingerprint"), 1)
		equal(t, count(t, store, journal.KindSchema), 0)
		_, err = current.Deposit(ctx, 0, 0, 1)
		ok(t, err)
		equal(t, current.Stats().LogUpdates, 1) // the rest went into a snapshot first
		time.Sleep(time.Second)

		_, err = current.Gift(ctx, 7, 0, 10)
		ok(t, err)
		is(t, old.WaitUntil(ctx, func(*bank.Bank) bool { return false }), runtime.ErrNewerSchema, "Gift")
		equal(t, old.Balance(0), 2)

		ok(t, current.Compact(ctx))
		time.Sleep(time.Second)
		ok(t, old.Err())
		for range 5 {
			deposit(t, old, 1)
		}
		is(t, old.Compact(ctx), runtime.ErrNewerSchema, "Gifts")
		is(t, old.Stats().CompactionBlocked, runtime.ErrNewerSchema, "Gifts")
		equal(t, count(t, store, journal.KindUpdates), 5)

		_, err = upgrade(ctx, store, runtime.Migrate())
		is(t, err, runtime.ErrNewerSchema, "Gifts")
	})
}
