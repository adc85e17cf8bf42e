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

// remote returns a store whose every call takes a round trip, a read too: it sees
// the log as it was half way.
func remote(store segment.Store, roundTrip time.Duration) *faulty.Store {
	s := checked(store, func(context.Context) error { time.Sleep(roundTrip); return nil })
	s.OnRead = func(ctx context.Context, seg segment.Segment, after segment.Position) iter.Seq2[segment.Record, error] {
		return func(yield func(segment.Record, error) bool) {
			time.Sleep(roundTrip / 2)
			var page []func() bool
			for r, err := range seg.Read(ctx, after) {
				page = append(page, func() bool { return yield(r, err) })
			}
			time.Sleep(roundTrip / 2)
			for _, deliver := range page {
				if !deliver() {
					return
				}
			}
		}
	}
	return s
}

func depositWithin(t *testing.T, b *bank.SharedBank, limit time.Duration) {
	t.Helper()
	_, err := b.Deposit(expiring(t, limit), 0, 0, 1)
	ok(t, err)
}

// turnOf returns a request for a turn by a writer with the log's latest schema.
func turnOf(t *testing.T, store segment.Store, d time.Duration) journal.Turn {
	catalog := load(t, store).Cursor.Catalog
	return journal.Turn{Duration: d, AskedAt: time.Now().UnixNano(), Schema: catalog[len(catalog)-1].ID}
}

// turnsAsked counts the requests in the log, but not their withdrawals.
func turnsAsked(t *testing.T, store segment.Store) (n int) {
	for _, r := range records(t, store) {
		if r.Kind == journal.KindTurn && r.Turn.Duration > 0 {
			n++
		}
	}
	return n
}

func TestCompactionsDoNotStarveADistantProcess(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		defer hammer(t, openBank(t, distant(store, time.Millisecond), runtime.WithCompaction(runtime.Every(5))))()
		time.Sleep(100 * time.Millisecond)
		far, err := bank.OpenBank(expiring(t, time.Second), remote(store, 20*time.Millisecond), name, bank.Bank{})
		ok(t, err)
		defer far.Close()
		for range 5 {
			depositWithin(t, far, time.Second)
			ok(t, far.Refresh(expiring(t, time.Second)))
		}
	})
}

func TestNobodyWaitsForATurnThatIsNotWanted(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		near, far := openBank(t, store), openBank(t, distant(store, 800*time.Millisecond))
		for _, patience := range []time.Duration{400 * time.Millisecond, 1200 * time.Millisecond} { // before it asks, and while
			gone := start(func() (int, error) { return 0, far.Apply(expiring(t, patience), bank.BankDepositUpdate{N: 1}) })
			deposit(t, near, 1)
			is(t, (<-gone).err, context.DeadlineExceeded)
			time.Sleep(3 * time.Second)
			depositWithin(t, near, time.Nanosecond)
		}
		equal(t, count(t, store, journal.KindTurn), 2) // the request, and its withdrawal

		dead := journal.Record{Kind: journal.KindTurn, Identity: records(t, store)[0].Identity, Writer: 1, Turn: journal.Turn{Duration: time.Minute, AskedAt: time.Now().UnixNano()}}
		ok(t, journal.AppendAny(t.Context(), rawLog(t, store), &dead))
		time.Sleep(time.Hour)
		depositWithin(t, near, time.Nanosecond)
	})
}

func TestDistantWriterDoesNotStarve(t *testing.T) {
	for _, delay := range []time.Duration{2 * time.Millisecond, 100 * time.Millisecond} {
		bubble(t, func(t *testing.T, store *memory.Store) {
			near := distant(store, time.Millisecond)
			far := openBank(t, distant(store, delay))
			defer hammer(t, openBank(t, near), openBank(t, near), openBank(t, near))()
			for range 10 {
				// At worst: two losses, a void record, the request, a loss to what was in flight, and the win.
				depositWithin(t, far, 100*time.Millisecond+6*delay)
			}
		})
	}
}

func TestTurnGrowsUntilItIsLongEnough(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		slow := openBank(t, store)
		defer hammer(t, openBank(t, distant(store, time.Millisecond)))()
		think := time.Millisecond
		ok(t, slow.UpdateState(expiring(t, 10*time.Second), func(tx *bank.BankTx) error {
			think = min(10*think, time.Second)
			time.Sleep(think)
			tx.Deposit(0, 0, 1)
			return nil
		}))
	})
}

func TestTurnsOfDeadWritersExpireOnce(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		b := openBank(t, store)
		for writer := range uint64(2) {
			turn := journal.Record{Kind: journal.KindTurn, Identity: records(t, store)[0].Identity, Writer: writer + 1, Turn: journal.Turn{Duration: time.Second, AskedAt: time.Now().UnixNano()}}
			ok(t, journal.AppendAny(t.Context(), rawLog(t, store), &turn))
		}
		began := time.Now()
		deposit(t, b, 1)
		equal(t, time.Since(began), 2*time.Second)
		deposit(t, openBank(t, store), 1)
		equal(t, time.Since(began), 2*time.Second)
	})
}

// Contended writers send no conditional record, which would end the request for everyone.
func TestTurnOfADeadWriterIsNotWaitedOutByEachNewHandle(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		a, b := openShop(t, store, never), openShop(t, store, never)
		acquaint(t, a, b)
		appendRecord(t, store, journal.Record{Kind: journal.KindTurn, Writer: 1, Turn: turnOf(t, store, time.Second)})
		began, conditional := time.Now(), count(t, store, journal.KindUpdates)
		ok(t, a.Refresh(t.Context()))
		put(t, a, 1)
		equal(t, time.Since(began), time.Second)
		equal(t, count(t, store, journal.KindUpdates), conditional)
		put(t, openShop(t, store), 1)
		equal(t, time.Since(began), time.Second)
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
			depositWithin(t, writer, 100*time.Millisecond)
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
