package runtime_test

import (
	"bytes"
	"context"
	"regexp"
	goruntime "runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/internal/test/faulty"
	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/segment"
)

func TestHandleThatOnlyReadsCatchesUp(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		goroutines := goroutinesInBubble()
		writer, reader, readOnly := openShop(t, store), openShop(t, store), openShop(t, store, runtime.ReadOnly())
		manual := openShop(t, store, runtime.Manual())
		for stock := 1; stock < 10; stock++ {
			time.Sleep(time.Duration(stock) * 700 * time.Millisecond)
			put(t, writer, 1)
			time.Sleep(5 * time.Second)
			equal(t, [3]int{reader.InStock(0), readOnly.InStock(0), manual.InStock(0)}, [3]int{stock, stock, 0})
		}
		equal(t, goroutinesInBubble(), goroutines)
		ok(t, manual.Refresh(t.Context()))
		equal(t, manual.InStock(0), 9)
		openShop(t, store, runtime.Follow())
		equal(t, goroutinesInBubble(), goroutines+1)
	})
}

// goroutinesInBubble counts those of the caller's bubble, once it is idle. The process's own
// count also has the collector's cleanups, and goroutines that have just ended.
func goroutinesInBubble() int {
	synctest.Wait()
	stacks := make([]byte, 1<<20)
	stacks = stacks[:goruntime.Stack(stacks, true)]
	return bytes.Count(stacks, regexp.MustCompile(`synctest bubble \d+\]`).Find(stacks)) // The caller's comes first.
}

func TestHandleThatOnlyReadsNoticesAnOutage(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		began := time.Now()
		reader := openShop(t, checked(store, func(context.Context) error {
			if since := time.Since(began); since > 0 && since < time.Minute {
				return errNetwork
			}
			return nil
		}))
		put(t, openShop(t, store), 1)
		time.Sleep(5 * time.Second)
		is(t, reader.Err(), errNetwork)
		time.Sleep(time.Minute)
		ok(t, reader.Err())
		equal(t, reader.InStock(0), 1)
	})
}

func TestIdleHandleJumpsOverRetainedHistory(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		const missed = 20_000
		read := 0
		writer := openShop(t, store, runtime.Retain(time.Hour))
		idle := openShop(t, rewriting(store, func(r segment.Record) []byte { read++; return r.Data }), runtime.Manual())
		for range missed {
			put(t, writer, 1)
			synctest.Wait()
		}
		equal(t, put(t, idle, 1), missed+1)
		atMost(t, "records read", read, missed/8)
	})
}

func TestHandleKeepsUpAfterAReloadWasRefused(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		var refusing atomic.Bool
		a := openUnruly(t, store, 0)
		b := openUnruly(t, &faulty.Store{Store: store, OnRead: failingReads(func(_ context.Context, after segment.Position) error {
			if after == 0 && refusing.Load() {
				return segment.ErrRejected
			}
			return nil
		})}, 0)
		ok(t, a.Step(t.Context()))
		ok(t, b.Refresh(t.Context()))
		meddle(b)
		ok(t, a.Compact(t.Context()))

		refusing.Store(true)
		is(t, b.Refresh(t.Context()), segment.ErrRejected)
		time.Sleep(time.Minute)
		is(t, b.Refresh(expiring(t, time.Minute)), segment.ErrRejected)
		refusing.Store(false)
		ok(t, a.Step(t.Context()))
		time.Sleep(time.Minute)
		equal(t, [2]int{b.State().N, b.State().M}, [2]int{0, 2})
	})
}
