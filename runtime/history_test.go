package runtime_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/test/bank"
	"github.com/syncgen/syncgen/internal/test/faulty"
	"github.com/syncgen/syncgen/internal/test/shop"
	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/segment"
)

var often = runtime.WithCompaction(runtime.Every(3))

// tick has a handle put one, then waits, n times.
func tick(t *testing.T, s *shop.SharedShop, n int, pause time.Duration) {
	t.Helper()
	for range n {
		_, err := s.Put(runtime.WithActor(t.Context(), "ann"), 0, 1)
		ok(t, err)
		time.Sleep(pause)
	}
}

func firstError[T any](seq iter.Seq2[T, error]) error {
	for _, err := range seq {
		return err
	}
	return nil
}

func TestEveryCompactorKeepsTheRetention(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		ctx, began := t.Context(), time.Now()
		a, b := openShop(t, store, runtime.Retain(time.Hour)), openShop(t, store, often)
		tick(t, b, 720, 10*time.Second) // two hours, and far more snapshots than landmarks
		for _, revision := range []uint64{360, 361, 500, 719, 720} {
			state, err := a.StateAt(ctx, revision)
			ok(t, err)
			equal(t, state.Stock[0], int(revision))
			at, err := a.RevisionAt(ctx, began.Add(time.Duration(revision)*10*time.Second-time.Second))
			ok(t, err)
			equal(t, at, revision)
		}

		oldest := a.Stats().OldestRevision
		atMost(t, "revisions kept beyond the hour", 360-oldest, 20)
		_, err := a.StateAt(ctx, oldest-1)
		is(t, err, runtime.ErrCompacted, fmt.Sprint("oldest revision kept is ", oldest))
		is(t, firstError(a.Changes(ctx, oldest-1)), runtime.ErrCompacted, fmt.Sprint(oldest))
		ok(t, firstError(a.Changes(ctx, oldest)))
		_, err = a.RevisionAt(ctx, began.Add(time.Minute))
		is(t, err, runtime.ErrCompacted)
		_, err = a.StateAt(ctx, 721)
		mentions(t, err, "no revision 721")
		mentions(t, firstError(a.Changes(ctx, 721)), "no revision 721")

		for _, shorter := range []time.Duration{0, time.Minute} {
			ok(t, openShop(t, store, runtime.Retain(shorter)).Compact(ctx))
			_, err = a.StateAt(ctx, 361)
			ok(t, err)
		}
		appendRecord(t, store, journal.Record{Kind: journal.KindRetain, Writer: journal.NewID(), Shorten: true})
		ok(t, b.Compact(ctx))
		equal(t, count(t, store, journal.KindUpdates), 0)
	})
}

func TestOpeningReadsNoHistory(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		s, read := openShop(t, store, runtime.Retain(24*time.Hour), often), 0
		counting := rewriting(store, func(r segment.Record) []byte { read++; return r.Data })
		tick(t, s, 300, time.Minute)
		for range 4 { // whatever kind of record is last
			tick(t, s, 1, time.Minute)
			read = 0
			equal(t, openShop(t, counting, runtime.ReadOnly(), runtime.Manual()).Revision(), s.Revision())
			atMost(t, "records read", read, 6)
		}
	})
}

// Once the retention has passed, neither the log nor a snapshot grows.
func TestRetainedLogStaysFlat(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		s := openShop(t, store, runtime.Retain(time.Hour), runtime.WithKeyLimits(time.Hour, 1<<20), runtime.WithCompaction(runtime.Every(5)))
		var sizes []int
		for hour := range 5 {
			for i := range 400 {
				_, err := s.Put(runtime.WithIdempotencyKey(t.Context(), fmt.Sprint(hour, i)), 0, 0)
				ok(t, err)
				time.Sleep(9 * time.Second)
			}
			size := 0
			for _, r := range records(t, store) {
				size += r.Size
			}
			sizes = append(sizes, size)
		}
		atMost(t, "the log's size", sizes[4], sizes[2]*11/10)
	})
}

func TestChangesHaveNoGap(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		ctx := t.Context()
		var down atomic.Bool
		reader := openShop(t, checked(store, func(context.Context) error {
			if down.Load() {
				return errNetwork
			}
			return nil
		}), runtime.Retain(time.Hour))
		a, b := openShop(t, store, often), openShop(t, store, often)
		tick(t, a, 10, 0)

		next, stop := iter.Pull2(reader.Changes(ctx, 4))
		defer stop()
		revision := uint64(4)
		expect := func(n int) {
			t.Helper()
			for range n {
				c, err, _ := next()
				ok(t, err)
				revision++
				equal(t, [4]any{c.Revision, c.State == nil, c.Update, c.Actor}, [4]any{revision, true, shop.ShopPutUpdate{N: 1}, "ann"})
			}
		}
		expect(6)     // from the log
		for range 5 { // as they come, most of them unreported
			tick(t, b, 1, 0)
			tick(t, a, 1, 0)
			expect(2)
		}

		// The consumer falls more than its buffer behind, and the store fails as it resumes.
		const many = 100_000
		ok(t, a.UpdateState(runtime.WithActor(ctx, "ann"), func(tx *shop.ShopTx) error {
			for range many {
				tx.Put(0, 1)
			}
			return nil
		}))
		tick(t, b, 5, time.Second)
		down.Store(true)
		time.AfterFunc(time.Minute, func() { down.Store(false) })
		expect(many + 5)

		ok(t, b.Rewrite(runtime.WithActor(ctx, "bob"), func(s *shop.Shop) error { s.Left = 9; return nil }))
		tick(t, a, 1, 0)
		c, err, _ := next()
		ok(t, err)
		revision++
		equal(t, [3]any{c.Revision, c.State.Left, c.Actor}, [3]any{revision, 9, "bob"})
		expect(1)
	})
}

func TestPromptConsumerNeedsNoRetention(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		s := openShop(t, store, runtime.WithCompaction(runtime.Every(1)))
		seen := start(func() (n int, _ error) {
			for c, err := range s.Changes(t.Context(), 0) {
				if n++; err != nil || c.Revision == 21 {
					return n, err
				}
			}
			return n, nil
		})
		tick(t, s, 10, time.Second)
		ok(t, s.Rewrite(t.Context(), func(*shop.Shop) error { return nil }))
		synctest.Wait()
		tick(t, s, 10, time.Second)
		equal(t, <-seen, result{value: 21})
	})
}

func TestHistoryIsRightOrAClearError(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		ctx, old := t.Context(), openShop(t, store, runtime.Retain(time.Hour))
		ok(t, old.Apply(ctx, shop.ShopPutUpdate{N: 1}, shop.ShopPutUpdate{N: 10}))
		ok(t, old.Compact(ctx))
		for _, s := range []*shop.SharedShop{old, build{}.rewritten("Put").hooked(double).open(t, store)} {
			_, err := s.StateAt(ctx, 1) // within a transaction
			mentions(t, err, "the nearest are 0 and 2")
			state, err := s.StateAt(ctx, 2)
			ok(t, err)
			equal(t, state.Stock[0], 11)
		}
	})
}

func TestHistoryBeforeAMigrationIsAClearError(t *testing.T) {
	bubble(t, func(t *testing.T, mem *memory.Store) {
		store := &faulty.Store{Store: mem, OnTruncate: func(context.Context, segment.Segment, segment.Position) error { return nil }}
		ctx, old := t.Context(), openBank(t, store)
		deposit(t, old, 1)
		deposit(t, old, 1)
		equal(t, upgraded(t, store, runtime.Migrate()), 102)
		b, err := bank.OpenBank2(ctx, store, name, bank.Bank2{})
		ok(t, err)
		defer b.Close()
		_, err = b.StateAt(ctx, 2)
		is(t, err, runtime.ErrIncompatible, "version 1")
		is(t, firstError(b.Changes(ctx, 1)), runtime.ErrIncompatible, "version 1")
		state, err := b.StateAt(ctx, 3) // The migration takes a revision.
		ok(t, err)
		equal(t, state.Balances["0"], 2)
		next, stop := iter.Pull2(b.Changes(ctx, 2))
		defer stop()
		c, err, _ := next()
		ok(t, err)
		equal(t, [2]int{int(c.Revision), c.State.Balances["0"]}, [2]int{3, 2})
	})
}

func TestWaitRevisionCostsNothingIfTheCopyIsThere(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		var calls atomic.Int64
		a, b := openShop(t, store), openShop(t, checked(store, func(context.Context) error { calls.Add(1); return nil }))
		done := start(func() (int, error) { return 0, b.WaitRevision(t.Context(), 2) })
		tick(t, a, 1, time.Second)
		equal(t, len(done), 0)
		tick(t, a, 1, time.Second)
		ok(t, (<-done).err)
		calls.Store(0)
		ok(t, b.WaitRevision(t.Context(), 2))
		synctest.Wait()
		equal(t, calls.Load(), 0)
	})
}

func TestRewrite(t *testing.T) {
	bubble(t, func(t *testing.T, mem *memory.Store) {
		var sends []send
		store := scripted(mem, &sends).(*faulty.Store)
		store.Limit = 1000
		ctx, s, other := t.Context(), openShop(t, store), openShop(t, mem)
		next, stop := iter.Pull2(other.Watch(ctx))
		defer stop()
		_, _, _ = next()

		errUnwanted := errors.New("unwanted")
		equal(t, s.Rewrite(ctx, func(s *shop.Shop) error { s.Left = 1; return errUnwanted }), errUnwanted)
		_, isPanic := errors.AsType[*runtime.PanicError](s.Rewrite(ctx, func(*shop.Shop) error { panic("no") }))
		equal(t, isPanic, true)
		mentions(t, s.Rewrite(ctx, func(s *shop.Shop) error { s.Top = new(shop.Node); s.Top.Next = s.Top; return nil }), "Top.Next")
		equal(t, s.Revision(), 0)

		// It takes many records, loses a race, and then loses a reply.
		runs := 0
		ok(t, s.Rewrite(ctx, func(s *shop.Shop) error {
			if runs++; runs == 1 {
				put(t, other, 5)
			}
			s.Queue, s.Stock[0] = make([]int, 5000), s.Stock[0]*10
			return nil
		}))
		sends = []send{loseReply(func() { put(t, other, 1); ok(t, other.Compact(ctx)) })}
		once := runtime.WithIdempotencyKey(ctx, "clear")
		empty := func(s *shop.Shop) error { *s = shop.Shop{Left: s.Stock[0]}; return nil }
		ok(t, s.Rewrite(once, empty))
		is(t, other.Rewrite(once, empty), runtime.ErrRepeated)
		equal(t, [4]int{runs, int(s.Revision()), s.State().Left, s.InStock(0)}, [4]int{2, 4, 50, 1})
		for _, rewritten := range []bool{false, true} {
			c, err, _ := next()
			ok(t, err)
			equal(t, c.State != nil, rewritten)
		}
	})
}

func TestRewriteThatCloseInterruptsSaysSo(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		g := newGate(store, journal.KindSpill)
		openShop(t, store)
		g.Limit = 2000
		s := openShop(t, g)
		done := start(func() (int, error) {
			return 0, s.Rewrite(t.Context(), func(s *shop.Shop) error { s.Queue = make([]int, 5000); return nil })
		})
		ok(t, s.Close())
		definite(t, (<-done).err, runtime.ErrClosed)
	})
}

func TestNeverKeepsHistoryAcrossADeploy(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		put(t, openShop(t, store, never), 1)
		next := build{}.rewritten("Take").open(t, store, never)
		put(t, next, 1)
		time.Sleep(time.Second)
		_, err := next.StateAt(t.Context(), 0)
		ok(t, err)
	})
}

func TestRevisionAtOfTheFutureOnABusyLog(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		busy, stop := context.WithCancel(t.Context())
		var writers sync.WaitGroup
		for range 3 {
			s := openShop(t, away(store, 10*time.Millisecond), never)
			writers.Go(func() {
				for busy.Err() == nil {
					_, _ = s.Put(busy, 0, 1)
				}
			})
		}
		reader := openShop(t, away(store, 10*time.Millisecond), runtime.ReadOnly())
		time.Sleep(time.Second)
		before := reader.Revision()
		revision, err := reader.RevisionAt(expiring(t, 5*time.Second), time.Now().Add(time.Hour))
		stop()
		writers.Wait()
		ok(t, err)
		atMost(t, "at least", before+1, revision)
	})
}

func TestRewriteBehindAFailedTransactionIsSeenByLaterCalls(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		g, ctx := newGate(store, journal.KindUpdates), t.Context()
		s := stocked(large).open(t, g, never)
		rewrite := func() (int, error) {
			return 0, s.Rewrite(ctx, func(s *shop.Shop) error { s.Stock[0] += 100; return nil })
		}
		start(func() (int, error) { return s.Put(ctx, 0, 1) })
		start(rewrite)
		// This has to wait for the record after that rewrite's, which is also that of the next.
		start(func() (int, error) {
			return 0, s.UpdateState(ctx, func(tx *shop.ShopTx) error { tx.Put(0, 1); return shop.ErrSoldOut })
		})
		g.step()
		last := start(rewrite)
		g.open()
		ok(t, (<-last).err)
		equal(t, put(t, s, 1), 202)
	})
}

func TestStreamOfRewritesHoldsUpNoCall(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		s, ctx := openShop(t, away(store, 4*time.Millisecond)), expiring(t, time.Second)
		var wg sync.WaitGroup
		defer wg.Wait()
		wg.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(time.Millisecond) {
				wg.Go(func() { _ = s.Rewrite(ctx, func(*shop.Shop) error { return shop.ErrSoldOut }) })
			}
		})
		time.Sleep(10 * time.Millisecond)
		_, err := s.Put(expiring(t, 100*time.Millisecond), 0, 1)
		ok(t, err)
	})
}
