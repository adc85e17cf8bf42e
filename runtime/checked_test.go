package runtime_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/test/shop"
	"github.com/syncgen/syncgen/runtime"
)

func double(n int) int { return 2 * n }

func TestOpenHeedsItsDeadlineWhileItReplays(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		ok(t, openShop(t, store).UpdateState(t.Context(), func(tx *shop.ShopTx) error {
			for range 1000 {
				tx.Put(0, 1)
			}
			return nil
		}))
		began := time.Now()
		_, err := build{}.hooked(func(n int) int { time.Sleep(10 * time.Millisecond); return n }).try(expiring(t, time.Second), store)
		is(t, err, context.DeadlineExceeded)
		atMost(t, "the wait", time.Since(began), time.Second+10*time.Millisecond)
	})
}

func TestRequestIsServedByALaterOpener(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		put(t, openShop(t, store), 1)
		appendRecord(t, store, journal.Record{Kind: journal.KindRequest, Compact: true})
		openShop(t, store, never)
		synctest.Wait()
		equal(t, count(t, store, journal.KindUpdates), 0)
	})
}

