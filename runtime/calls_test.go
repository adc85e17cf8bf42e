package runtime_test

import (
	"context"
	"errors"
	goruntime "runtime"
	"testing"
	"time"

	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/test/bank"
	"github.com/syncgen/syncgen/internal/test/faulty"
	"github.com/syncgen/syncgen/runtime"
)

func TestQueuedCallsShareARecordAndFailAlone(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		g := newGate(store, journal.KindUpdates)
		b, ctx := openBank(t, g), t.Context()
		cancelled, cancel := context.WithCancel(ctx)
		first := startDeposit(ctx, b, 1)
		second := startDeposit(ctx, b, 10)
		refused := start(func() (int, error) { return b.Transfer(ctx, 0, 0, 1, 1000) })
		panicked := start(func() (int, error) { return 0, b.Divide(ctx, 0, 0) })
		gone := startDeposit(cancelled, b, 1000)
		third := startDeposit(ctx, b, 100)
		cancel()
		definite(t, (<-gone).err, context.Canceled)
		equal(t, b.Balance(0), 0)

		g.step()
		equal(t, <-first, result{value: 1})
		equal(t, len(second)+len(refused)+len(panicked)+len(third), 0) // their record is not in yet
		equal(t, b.Balance(0), 1)
		g.step()
		equal(t, <-second, result{value: 11})
		equal(t, <-refused, result{err: bank.ErrFunds})
		p, isPanic := errors.AsType[*runtime.PanicError]((<-panicked).err)
		equal(t, isPanic && len(p.Stack) > 0, true)
		equal(t, <-third, result{value: 111})
		equal(t, count(t, store, journal.KindUpdates), 2)
		equal(t, len(b.State().Balances), 1)
		equal(t, b.Revision(), 3)
	})
}

func TestCallTakenOutOfABatchLeavesNoTrace(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		g := newGate(store, journal.KindUpdates)
		b, ctx := openBank(t, g), t.Context()
		cancelled, cancel := context.WithCancel(ctx)
		first := startDeposit(ctx, b, 1)
		gone := startDeposit(cancelled, b, 1000)
		later := start(func() (balance int, err error) {
			err = b.UpdateState(ctx, func(tx *bank.BankTx) error {
				cancel() // the call before this one has already run
				time.Sleep(time.Millisecond)
				balance = tx.Deposit(0, 0, 10)
				return nil
			})
			return balance, err
		})
		g.open()
		equal(t, <-first, result{value: 1})
		definite(t, (<-gone).err, context.Canceled)
		equal(t, <-later, result{value: 11})
		equal(t, stored(t, store), 11)
	})
}

func TestCallerStaysWhileItsFunctionRuns(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		b := openBank(t, &faulty.Store{Store: store})
		ctx, cancel := context.WithCancel(t.Context())
		finished := false
		err := b.UpdateState(ctx, func(tx *bank.BankTx) error {
			tx.Deposit(0, 0, 1)
			cancel()
			time.Sleep(time.Second)
			finished = true
			return nil
		})
		definite(t, err, context.Canceled)
		equal(t, finished, true)
		equal(t, deposit(t, b, 5), 5)
	})
}

func TestStaleAnswersAreConfirmed(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		a, stale := openBank(t, store), openBank(t, store)
		deposit(t, a, 10)
		left, err := stale.Transfer(t.Context(), 0, 0, 1, 4)
		equal(t, result{left, err}, result{value: 6})

		runs, balance := 0, 0
		read := func(tx *bank.BankTx) error { runs++; balance = tx.Balance(1); return nil }
		ok(t, a.UpdateState(t.Context(), read))
		equal(t, [2]int{runs, balance}, [2]int{2, 4})
		ok(t, a.UpdateState(t.Context(), read))
		equal(t, runs, 3)
	})
}

func TestBatchSpillsIntoFurtherRecords(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		g := newGate(store, journal.KindUpdates)
		g.Limit = 256
		b := openBank(t, g)
		var results []<-chan result
		for range 20 {
			results = append(results, startDeposit(t.Context(), b, 1))
		}
		g.open()
		for i, r := range results {
			equal(t, <-r, result{value: i + 1})
		}
		if n := count(t, store, journal.KindUpdates); n <= 2 || n >= 20 {
			t.Errorf("20 calls took %d records", n)
		}

		err := b.UpdateState(t.Context(), func(tx *bank.BankTx) error {
			for range 20 {
				tx.Deposit(0, 0, 1)
			}
			return nil
		})
		definite(t, err, runtime.ErrTooLarge)
		equal(t, deposit(t, b, 1), 21)
	})
}

func TestRecoveredPanicStillFailsTheTransaction(t *testing.T) {
	b := openBank(t, memory.New())
	err := b.UpdateState(t.Context(), func(tx *bank.BankTx) error {
		defer func() { _ = recover() }()
		tx.Deposit(0, 0, 5)
		tx.Divide(0, 0)
		return nil
	})
	_, isPanic := errors.AsType[*runtime.PanicError](err)
	equal(t, isPanic, true)
	equal(t, deposit(t, b, 1), 1)
}

func TestGoexitInATransactionSparesTheHandle(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		exit := func(tx *bank.BankTx) error { tx.Deposit(0, 0, 100); goruntime.Goexit(); return nil }
		direct, indirect := openBank(t, store), openBank(t, &faulty.Store{Store: store})
		start(func() (int, error) { return 0, direct.UpdateState(t.Context(), exit) })
		equal(t, deposit(t, direct, 1), 1)
		mentions(t, indirect.UpdateState(t.Context(), exit), "Goexit")
		equal(t, deposit(t, indirect, 1), 2)
	})
}

func TestLeakedTransactionPanics(t *testing.T) {
	b := openBank(t, memory.New())
	var leaked *bank.BankTx
	ok(t, b.UpdateState(t.Context(), func(tx *bank.BankTx) error { leaked = tx; return nil }))
	defer func() { equal(t, recover(), "syncgen: a transaction was used after its function returned") }()
	leaked.Deposit(0, 0, 1)
}

func TestApplyTakesValuesAndPointers(t *testing.T) {
	b := openBank(t, memory.New())
	memo := []byte("a")
	ok(t, b.Apply(t.Context(), bank.BankDepositUpdate{N: 1}, &bank.BankDepositUpdate{N: 2}, bank.BankSetMemoUpdate{Memo: memo}))
	memo[0] = 'b'
	mentions(t, b.Apply(t.Context(), bank.BankDepositUpdate{N: 4}, nil), "nil update")
	ok(t, b.UpdateState(t.Context(), func(tx *bank.BankTx) error {
		equal(t, string(tx.State().Memo), "a")
		return nil
	}))
	equal(t, b.Balance(0), 3)
}

func TestStampIsThatOfTheAttemptThatCommits(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		g := newGate(store, journal.KindUpdates)
		slow, fast := openBank(t, g), openBank(t, store)
		var at runtime.Stamp
		done := start(func() (_ int, err error) { at, err = slow.SetMemo(t.Context(), nil); return 0, err })
		time.Sleep(time.Millisecond)
		deposit(t, fast, 1)
		g.open()
		ok(t, (<-done).err)
		equal(t, at, runtime.Stamp{Time: time.Now().UTC(), Revision: 2})
	})
}

func TestClosedHandleRefusesWritesAndKeepsItsReads(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		g := newGate(store, journal.KindUpdates)
		deposit(t, openBank(t, store), 1)
		b := openBank(t, g, runtime.Follow())
		inFlight, queued := startDeposit(t.Context(), b, 10), startDeposit(t.Context(), b, 100)
		ok(t, b.Close())
		is(t, (<-inFlight).err, runtime.ErrOutcomeUnknown)
		definite(t, (<-queued).err, runtime.ErrClosed)
		definite(t, b.Refresh(t.Context()), runtime.ErrClosed)
		is(t, b.Err(), runtime.ErrClosed)
		equal(t, b.Balance(0), 1)
		equal(t, stored(t, store), 1)
	})
}

func TestUpdateAllocatesLittle(t *testing.T) {
	b := openBank(t, memory.New())
	if n := testing.AllocsPerRun(5000, func() { deposit(t, b, 1) }); n > 4 {
		t.Errorf("an update allocates %v times", n)
	}
	ok(t, b.Close()) // or a compaction's allocations might be counted
	equal(t, testing.AllocsPerRun(100, func() { b.Balance(0) }), 0)
}
