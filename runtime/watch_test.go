package runtime_test

import (
	"context"
	"encoding/binary"
	"hash/crc32"
	"iter"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/test/bank"
	"github.com/syncgen/syncgen/internal/test/faulty"
	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/segment"
)

func TestWatchRebuildsTheState(t *testing.T) {
	store := memory.New()
	writer, watcher := openBank(t, store, runtime.WithCompaction(runtime.Every(50))), openBank(t, store)
	const total = 2000
	done := make(chan error)
	go func() {
		var err error
		for i := 0; i < total && err == nil; i++ {
			_, err = writer.Deposit(t.Context(), i, 0, 1)
		}
		done <- err
	}()

	var state *bank.Bank
	var revision uint64
	for c, err := range watcher.Watch(t.Context()) {
		ok(t, err)
		if c.State != nil {
			state = c.State
		} else {
			equal(t, c.Revision, revision+1)
			ok(t, c.Update.ApplyTo(state, runtime.Stamp{Time: c.Time, Revision: c.Revision}))
		}
		revision = c.Revision
		equal(t, state.Balances[0], int(revision))
		if revision == total {
			break
		}
	}
	ok(t, <-done)
}

func TestSlowConsumerGetsTheWholeStateAgain(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		b := openBank(t, store)
		next, stop := iter.Pull2(b.Watch(t.Context()))
		defer stop()
		_, _, _ = next()

		_, err := b.SetMemo(t.Context(), []byte("a"))
		ok(t, err)
		c, _, _ := next()
		equal(t, c.Time, time.Now().UTC())
		c.Update.(bank.BankSetMemoUpdate).Memo[0] = 'b'
		equal(t, string(b.State().Memo), "a")

		for range 5 {
			_, err := b.SetMemo(t.Context(), make([]byte, 500_000))
			ok(t, err)
		}
		c, _, _ = next()
		equal(t, c.State != nil && c.Revision == 6, true)
	})
}

func TestWatchingEndsWithTheReason(t *testing.T) {
	type ender func(*bank.SharedBank, *memory.Store, context.CancelFunc) error
	for want, end := range map[error]ender{
		context.Canceled:  func(_ *bank.SharedBank, _ *memory.Store, cancel context.CancelFunc) error { cancel(); return nil },
		runtime.ErrClosed: func(b *bank.SharedBank, _ *memory.Store, _ context.CancelFunc) error { return b.Close() },
		runtime.ErrNotFound: func(_ *bank.SharedBank, s *memory.Store, _ context.CancelFunc) error {
			return s.Delete(t.Context(), name)
		},
	} {
		bubble(t, func(t *testing.T, store *memory.Store) {
			b := openBank(t, store)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			waiting := start(func() (int, error) { return 0, b.WaitUntil(ctx, func(*bank.Bank) bool { return false }) })
			watching := start(func() (n int, last error) {
				for _, last = range b.Watch(ctx) {
					n++
				}
				return n, last
			})
			ok(t, end(b, store, cancel))
			is(t, (<-waiting).err, want)
			r := <-watching
			is(t, r.err, want)
			equal(t, r.value, 2)
		})
	}
}

func TestFollowingStopsWithTheLastWatcher(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		a, b := openBank(t, store), openBank(t, store, runtime.Manual())
		done := start(func() (int, error) {
			return 0, b.WaitUntil(t.Context(), func(s *bank.Bank) bool { return s.Balances[0] == 1 })
		})
		deposit(t, a, 1)
		ok(t, (<-done).err)
		synctest.Wait()
		deposit(t, a, 1)
		time.Sleep(time.Minute)
		equal(t, b.Balance(0), 1)
	})
}

func TestFollowerSurvivesAnyKindOfWait(t *testing.T) {
	for name, wait := range map[string]func(context.Context) error{
		"never wakes":  func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() },
		"never waits":  func(context.Context) error { return nil },
		"always fails": func(context.Context) error { return errNetwork },
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T, store *memory.Store) {
				b := openBank(t, &faulty.Store{
					Store:  store,
					OnWait: func(ctx context.Context, _ segment.Segment, _ segment.Position) error { return wait(ctx) },
				}, runtime.Follow())
				time.Sleep(time.Minute)
				deposit(t, openBank(t, store), 1)
				time.Sleep(6 * time.Second)
				equal(t, b.Balance(0), 1)
				equal(t, time.Since(b.Stats().Confirmed) < 6*time.Second, true)
			})
		})
	}
}

func TestWatchOfABlockedHandleEndsWhileACallIsUnreported(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		unreported(t, store)
		s := openShop(t, store, runtime.ReadOnly())
		data := (&journal.Record{Kind: journal.KindNotice}).Encode()
		data = slices.Clone(data[:len(data)-5])
		data[2] = 23 // the kind
		data = binary.BigEndian.AppendUint32(append(data, 0x1a), crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)))
		_, err := rawLog(t, store).Append(t.Context(), segment.Any, data)
		ok(t, err)
		is(t, s.Refresh(t.Context()), runtime.ErrNewerSchema)
		for _, err := range s.Watch(expiring(t, time.Minute)) {
			is(t, err, runtime.ErrNewerSchema)
		}
	})
}
