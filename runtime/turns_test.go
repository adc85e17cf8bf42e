package runtime_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/runtime/internal/bank"
	"github.com/syncgen/syncgen/runtime/internal/faulty"
	"github.com/syncgen/syncgen/runtime/segment"
)

// distant returns a store whose appends take some time to arrive.
func distant(store segment.Store, delay time.Duration) *faulty.Store {
	return &faulty.Store{Store: store, OnAppend: func(ctx context.Context, seg segment.Segment, after segment.Position, data []byte) (segment.Position, error) {
		time.Sleep(delay)
		return seg.Append(ctx, after, data)
	}}
}

// hammer writes to account 1 without a pause until the returned function is called.
func hammer(t *testing.T, writers ...*bank.SharedBank) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var wg sync.WaitGroup
	for _, b := range writers {
		wg.Go(func() {
			for ctx.Err() == nil {
				_, _ = b.Deposit(ctx, 0, 1, 1)
			}
		})
	}
	return func() { cancel(); wg.Wait() }
}

// within fails the test if a call does not succeed in some fake time.
func within(t *testing.T, limit time.Duration, call func(context.Context) error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), limit)
	defer cancel()
	ok(t, call(ctx))
}

func TestDistantWriterDoesNotStarve(t *testing.T) {
	for _, delay := range []time.Duration{2 * time.Millisecond, 100 * time.Millisecond} {
		bubble(t, func(t *testing.T, store *memory.Store) {
			near := distant(store, time.Millisecond)
			far := openBank(t, distant(store, delay))
			defer hammer(t, openBank(t, near), openBank(t, near), openBank(t, near))()
			for range 10 {
				within(t, 100*time.Millisecond+5*delay, func(ctx context.Context) error {
					_, err := far.Deposit(ctx, 0, 0, 1)
					return err
				})
			}
		})
	}
}

func TestTurnGrowsUntilItIsLongEnough(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		slow := openBank(t, store)
		defer hammer(t, openBank(t, distant(store, time.Millisecond)))()
		think := time.Millisecond
		within(t, 10*time.Second, func(ctx context.Context) error {
			return slow.UpdateState(ctx, func(tx *bank.BankTx) error {
				think = min(10*think, time.Second)
				time.Sleep(think)
				tx.Deposit(0, 0, 1)
				return nil
			})
		})
	})
}

func TestTurnsOfDeadWritersExpireOnce(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		b := openBank(t, store)
		for writer := range uint64(2) {
			turn := journal.Record{Kind: journal.KindTurn, Identity: records(t, store)[0].Identity, Writer: writer + 1, Turn: time.Second}
			ok(t, journal.AppendAny(t.Context(), rawLog(t, store), &turn))
		}
		began := time.Now()
		deposit(t, b, 1)
		equal(t, time.Since(began), 2*time.Second)
		deposit(t, openBank(t, store), 1)
		equal(t, time.Since(began), 2*time.Second)
	})
}

func TestWriterAndCompactorBothGetThrough(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		near := distant(store, time.Millisecond)
		writer := openBank(t, distant(store, 3*time.Millisecond), never)
		_, err := writer.SetMemo(t.Context(), make([]byte, 100_000))
		ok(t, err)
		near.Limit = 200 // over 800 parts
		compactor := openBank(t, near, never)
		done := start(func() (int, error) { return 0, compactor.Compact(t.Context()) })
		for len(done) == 0 {
			within(t, 100*time.Millisecond, func(ctx context.Context) error {
				_, err := writer.Deposit(ctx, 0, 0, 1)
				return err
			})
		}
		ok(t, (<-done).err)
	})
}

func TestRecordsThatChangeNothingCauseNoRerun(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		b := openBank(t, store)
		ok(t, openBank(t, store).Compact(t.Context()))
		runs := 0
		ok(t, b.UpdateState(t.Context(), func(tx *bank.BankTx) error { runs++; tx.Deposit(0, 0, 1); return nil }))
		equal(t, runs, 1)
		equal(t, b.Stats().Conflicts, 1)
	})
}
