package runtime_test

import (
	"context"
	"errors"
	goruntime "runtime"
	"strings"
	"testing"
	"time"

	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/internal/test/depot"
	"github.com/syncgen/syncgen/internal/test/faulty"
	"github.com/syncgen/syncgen/internal/test/shop"
	"github.com/syncgen/syncgen/runtime"
)

func TestHugeArgumentIsRefusedAtTheLimit(t *testing.T) {
	d, err := depot.OpenDepot(t.Context(), &faulty.Store{Store: memory.New(), Limit: 1 << 20}, name, &depot.Depot{})
	ok(t, err)
	defer d.Close()
	huge := strings.Repeat("x", 100<<20)
	many := make([]string, 10_000)
	for i := range many {
		many[i] = huge[:10_000]
	}
	for _, ctx := range []context.Context{t.Context(), runtime.WithIdempotencyKey(t.Context(), "k")} {
		for _, items := range [][]string{{huge}, many} {
			bytes := allocated(func() { definite(t, d.Clear(ctx, items...), runtime.ErrTooLarge) })
			atMost(t, "bytes", bytes, uint64(len(huge)/4))
		}
	}
}

func TestHugeTransactionLeavesNoMemoryInUse(t *testing.T) {
	heap := func() int {
		var stats goruntime.MemStats
		goruntime.GC()
		goruntime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	s := openShop(t, memory.New())
	before := heap()
	ok(t, s.UpdateState(t.Context(), func(tx *shop.ShopTx) error {
		for range 20_000 {
			tx.Put(0, 1)
		}
		return nil
	}))
	ok(t, s.Compact(t.Context()))
	equal(t, put(t, s, 1), 20_001)
	atMost(t, "the bytes that stay", uint64(max(heap()-before, 0)), 4<<20) // The steps took 20 MB.
}

func TestErrorsQuoteOnlyTheStartOfAHugeName(t *testing.T) {
	huge := strings.Repeat("é", 1<<20)
	_, err := shop.OpenShop(t.Context(), memory.New(), huge, shop.Shop{}, runtime.MustExist())
	atMost(t, "the message's length", len(err.Error()), 2000)

	s, ctx := openShop(t, memory.New()), runtime.WithIdempotencyKey(t.Context(), huge)
	ok(t, s.Push(ctx, 1))
	err = s.Push(ctx, 2)
	is(t, err, runtime.ErrKeyReused, "éé…")
	atMost(t, "the message's length", len(err.Error()), 2000)
}

func TestMonitorIsToldOfARefusedRewrite(t *testing.T) {
	var told error
	s := openShop(t, memory.New(), runtime.WithMonitor(func(string, func() runtime.Stats) runtime.Monitor {
		return runtime.Monitor{Call: func(_ context.Context, _ string, _ time.Duration, err error) { told = err }}
	}))
	errUnwanted := errors.New("unwanted")
	equal(t, s.Rewrite(t.Context(), func(*shop.Shop) error { return errUnwanted }), errUnwanted)
	equal(t, told, errUnwanted)
}
