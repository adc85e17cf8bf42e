package runtime_test

import (
	"context"
	"iter"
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

func TestOneOfRacingOpenersWins(t *testing.T) {
	store := &faulty.Store{Store: memory.New(), Limit: 128}
	var seen [8]int
	var wg sync.WaitGroup
	for i := range seen {
		wg.Go(func() {
			b, err := bank.OpenBank(t.Context(), store, name, bank.Bank{Balances: map[int]int{0: i + 1}})
			if err != nil {
				t.Error(err)
				return
			}
			defer b.Close()
			seen[i] = b.Balance(0)
		})
	}
	wg.Wait()
	for _, balance := range seen {
		equal(t, balance, stored(t, store))
	}
	equal(t, count(t, store, journal.KindOrigin), 1)
}

func TestSlowOpenerLosesToAStateInUse(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		g := newGate(store, journal.KindOrigin)
		g.Limit = 128
		slow := start(func() (int, error) {
			b, err := bank.OpenBank(t.Context(), g, name, bank.Bank{Balances: map[int]int{0: 100}})
			if err != nil {
				return 0, err
			}
			return b.Balance(0), b.Close()
		})
		deposit(t, openBank(t, store), 1)
		g.open()
		equal(t, <-slow, result{value: 1})
		equal(t, stored(t, store), 1)
	})
}

func TestInitialStateIsCopied(t *testing.T) {
	initial := bank.Bank{Balances: map[int]int{0: 1}}
	b, err := bank.OpenBank(t.Context(), memory.New(), name, initial)
	ok(t, err)
	defer b.Close()
	initial.Balances[0] = 2
	equal(t, deposit(t, b, 10), 11)
	equal(t, initial.Balances[0], 2)
	equal(t, initial.Applied == nil, true)
}

func TestReadOnlyNeverWrites(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		for _, s := range []segment.Store{store, &faulty.Store{Store: store}} { // with and without Find
			_, err := bank.OpenBank(t.Context(), s, name, bank.Bank{}, runtime.ReadOnly())
			is(t, err, runtime.ErrNotFound, name)
		}
		names, err := store.List(t.Context())
		ok(t, err)
		equal(t, len(names), 0)

		writer := openBank(t, store)
		reader := openBank(t, store, runtime.ReadOnly())
		deposit(t, writer, 5)
		_, err = reader.Deposit(t.Context(), 0, 0, 1)
		definite(t, err, runtime.ErrReadOnly)
		is(t, reader.Compact(t.Context()), runtime.ErrReadOnly)
		var balance int
		ok(t, reader.UpdateState(t.Context(), func(tx *bank.BankTx) error { balance = tx.Balance(0); return nil }))
		equal(t, balance, 5)
		_, err = upgrade(t.Context(), store, runtime.ReadOnly(), runtime.Migrate())
		is(t, err, runtime.ErrIncompatible)
		equal(t, len(records(t, store)), 2)
	})
}

func TestBadOptionsAreNamed(t *testing.T) {
	for want, opts := range map[string][]runtime.Option{
		`"Depsit"`:   {runtime.WithCompaction(runtime.AnyOf(runtime.EveryOf("Depsit", 1)))},
		"at least 1": {runtime.WithCompaction(runtime.Every(0))},
		"is nil":     {runtime.WithCompaction(runtime.AnyOf(nil))},
	} {
		_, err := bank.OpenBank(t.Context(), memory.New(), name, bank.Bank{}, opts...)
		mentions(t, err, want)
	}
}

func TestOpeningContextDoesNotOutliveTheOpening(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		ctx, cancel := context.WithCancel(t.Context())
		follower, err := bank.OpenBank(ctx, store, name, bank.Bank{}, runtime.Follow())
		ok(t, err)
		defer follower.Close()
		cancel()
		deposit(t, openBank(t, store), 3)
		time.Sleep(time.Millisecond)
		equal(t, follower.Balance(0), 3)
	})
}

func TestMissingStartIsNeverAFreshStart(t *testing.T) {
	for _, through := range []segment.Position{1, 2, 3, 4} { // the initial state, and up to all updates
		bubble(t, func(t *testing.T, store *memory.Store) {
			b := openBank(t, store)
			for range 3 {
				deposit(t, b, 1)
			}
			ok(t, rawLog(t, store).Truncate(t.Context(), through))
			before := len(records(t, store))
			_, err := bank.OpenBank(t.Context(), store, name, bank.Bank{})
			is(t, err, runtime.ErrCorrupt, "savepoint")
			equal(t, len(records(t, store)), before)
		})
	}
}

// After the opener has first asked for the tail, a compaction leaves only a slow
// compactor's old snapshot before it. Reads lag, and show one record at a time.
func TestLoadTakesTheTailAfterItsFirstRecord(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		g := newGate(store, journal.KindPart)
		fast, slow := openBank(t, store), openBank(t, g)
		deposit(t, slow, 1)
		done := startCompact(t, slow)
		deposit(t, fast, 10)
		g.open()
		ok(t, (<-done).err)

		compact := sync.OnceFunc(func() { ok(t, fast.Compact(t.Context())) })
		equal(t, stored(t, &faulty.Store{
			Store: store,
			OnRead: func(ctx context.Context, seg segment.Segment, after segment.Position) iter.Seq2[segment.Record, error] {
				compact()
				return func(yield func(segment.Record, error) bool) {
					for r, err := range seg.Read(ctx, after) {
						yield(r, err)
						return
					}
				}
			},
		}), 11)
	})
}

func TestLagIsNotCorruption(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		var until time.Time
		lagging := &faulty.Store{Store: store, OnRead: func(ctx context.Context, seg segment.Segment, after segment.Position) iter.Seq2[segment.Record, error] {
			if after == 0 && time.Now().Before(until) {
				return func(func(segment.Record, error) bool) {}
			}
			return seg.Read(ctx, after)
		}}
		writer, reader := openBank(t, store), openBank(t, lagging, runtime.Manual())
		deposit(t, writer, 1)
		ok(t, writer.Compact(t.Context()))
		until = time.Now().Add(10 * time.Second)
		equal(t, stored(t, lagging), 1)
		until = time.Now().Add(time.Hour)
		ok(t, reader.Refresh(t.Context()))
		equal(t, reader.Balance(0), 1)
	})
}

func TestForeignRecordStopsTheHandle(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		b := openBank(t, store)
		deposit(t, b, 1)
		_, err := rawLog(t, store).Append(t.Context(), segment.Any, []byte("not a record"))
		ok(t, err)
		_, err = b.Deposit(t.Context(), 0, 0, 1)
		definite(t, err, runtime.ErrCorrupt)
		is(t, b.Err(), runtime.ErrCorrupt, "position 3")
		equal(t, b.Balance(0), 1)
	})
}

func TestDeletedStateStopsTheHandle(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		old := openBank(t, store)
		deposit(t, old, 1)
		ok(t, store.Delete(t.Context(), name))
		openBank(t, store)
		_, err := old.Deposit(t.Context(), 0, 0, 1)
		definite(t, err, runtime.ErrNotFound)
		is(t, old.Err(), segment.ErrGone)
		equal(t, stored(t, store), 0)
	})
}

// A failover promotes a replica that lacks the last record.
func TestLostTailIsNoticed(t *testing.T) {
	for _, writesSince := range []int{0, 1, 2} {
		bubble(t, func(t *testing.T, primary *memory.Store) {
			replica := memory.New()
			current := rawLog(t, primary)
			b := openBank(t, &faulty.Store{
				Store: primary,
				OnAppend: func(ctx context.Context, _ segment.Segment, after segment.Position, data []byte) (segment.Position, error) {
					return current.Append(ctx, after, data)
				},
				OnRead: func(ctx context.Context, _ segment.Segment, after segment.Position) iter.Seq2[segment.Record, error] {
					return current.Read(ctx, after)
				},
				OnTail: func(ctx context.Context, _ segment.Segment) (segment.Position, error) { return current.Tail(ctx) },
			})
			for r, err := range current.Read(t.Context(), 0) {
				ok(t, err)
				_, err = rawLog(t, replica).Append(t.Context(), segment.Any, r.Data)
				ok(t, err)
			}
			deposit(t, b, 1)
			for range writesSince {
				deposit(t, openBank(t, replica), 10)
			}

			current = rawLog(t, replica)
			_, err := b.Deposit(t.Context(), 0, 0, 1)
			if writesSince == 1 {
				// The position is taken again, so only the chain can tell.
				is(t, b.Compact(t.Context()), runtime.ErrCorrupt, "failover")
				_, err = bank.OpenBank(t.Context(), replica, name, bank.Bank{})
				is(t, err, runtime.ErrCorrupt, "failover")
				return
			}
			is(t, err, runtime.ErrCorrupt, "failover")
			equal(t, stored(t, replica), 10*writesSince)
		})
	}
}
