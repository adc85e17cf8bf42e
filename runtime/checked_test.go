package runtime_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/internal/journal"
)

func TestOpenHeedsItsDeadlineWhileItReplays(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		tick(t, openShop(t, store, never), 1000, 0)
		began := time.Now()
		_, err := build{}.slowToPatch(10*time.Millisecond).try(expiring(t, time.Second), store)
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
