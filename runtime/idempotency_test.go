package runtime_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/test/shop"
	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/wire"
)

func TestIdempotencyKey(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		key := func(key string) context.Context { return runtime.WithIdempotencyKey(t.Context(), key) }
		a := openShop(t, store)
		is(t, a.Take(key("refused"), 0, 1), shop.ErrSoldOut)
		stock, err := a.Put(key("put"), 0, 5)
		equal(t, result{stock, err}, result{value: 5})
		ok(t, a.Take(key("refused"), 0, 1))
		runs := 0
		transaction := func(tx *shop.ShopTx) error { runs++; tx.Put(0, 10); return nil }
		ok(t, a.UpdateState(key("tx"), transaction))
		ok(t, a.Apply(key("apply"), shop.ShopPutUpdate{N: 100}))

		for range 2 { // from the records, and from a snapshot
			b := openShop(t, store)
			stock, err = b.Put(key("put"), 0, 5)
			equal(t, result{stock, err}, result{value: 5})
			ok(t, b.Take(key("refused"), 0, 1))
			ok(t, b.Apply(key("apply"), shop.ShopPutUpdate{N: 100}))
			is(t, b.UpdateState(key("tx"), transaction), runtime.ErrRepeated, "revision 3")
			_, err = b.Put(key("put"), 0, 6)
			is(t, err, runtime.ErrKeyReused)
			is(t, b.Take(key("put"), 0, 5), runtime.ErrKeyReused)
			is(t, b.UpdateState(key("put"), transaction), runtime.ErrKeyReused)
			equal(t, [3]int{runs, b.InStock(0), int(b.Revision())}, [3]int{1, 114, 4})
			time.Sleep(11 * time.Hour)
			ok(t, b.Compact(t.Context()))
		}
		time.Sleep(3 * time.Hour)
		stock, err = a.Put(key("put"), 0, 5)
		equal(t, result{stock, err}, result{value: 119})
	})
}

func TestOneKeyTwiceInABatchHappensOnce(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		g := newGate(store, journal.KindUpdates)
		s, once := openShop(t, g), runtime.WithIdempotencyKey(t.Context(), "k")
		start(func() (int, error) { return s.Put(t.Context(), 0, 1) })
		first := start(func() (int, error) { return s.Put(once, 0, 10) })
		second := start(func() (int, error) { return s.Put(once, 0, 10) })
		g.open()
		equal(t, [2]result{<-first, <-second}, [2]result{{value: 11}, {value: 11}})
		equal(t, s.Revision(), 2)
	})
}

func TestKeysAreRefusedRatherThanForgotten(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		s := openShop(t, store, runtime.WithKeyLimits(time.Hour, 640))
		push := func(i int) error { return s.Push(runtime.WithIdempotencyKey(t.Context(), fmt.Sprint(i)), 1) }
		for i := range 10 {
			ok(t, push(i))
		}
		definite(t, push(10), runtime.ErrTooManyKeys)
		ok(t, push(0))
		ok(t, s.Push(t.Context(), 1))
		equal(t, s.Revision(), 11)
		time.Sleep(time.Hour + time.Second)
		ok(t, push(10))
	})
}

func TestExpiredKeysAreForgottenBehindALongerOne(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		ok(t, openShop(t, store).Push(runtime.WithIdempotencyKey(t.Context(), "for a day"), 1))
		s := openShop(t, store, runtime.WithKeyLimits(time.Minute, 640))
		for i := range 30 {
			ok(t, s.Push(runtime.WithIdempotencyKey(t.Context(), fmt.Sprint(i)), 0))
			time.Sleep(10 * time.Second)
		}
	})
}

// widerPut is Put as a binary encodes it that has added a parameter, and does not use it yet.
type widerPut struct{ shop.ShopPutUpdate }

func (u widerPut) EncodeArgs(e *wire.Encoder) {
	e.Args(3)
	for _, n := range []int{u.Item, u.N, 0} {
		wire.EncodeInt(e, &n)
	}
}

func TestRepeatByAnotherBinaryIsNotTakenForAReusedKey(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		ctx, u := runtime.WithIdempotencyKey(t.Context(), "order 1"), shop.ShopPutUpdate{N: 5}
		ok(t, openShop(t, store).Apply(ctx, u))
		newer := build{}.with(func(s *runtime.Schema[shop.Shop]) {
			s.Description = strings.Replace(s.Description, "Put(int64, int64)", "Put(int64, int64, int64)", 1)
		}).open(t, store)
		ok(t, newer.Apply(ctx, u))
		is(t, newer.Apply(ctx, widerPut{u}), runtime.ErrRepeated, "another binary")
		is(t, newer.Apply(ctx, shop.ShopTakeUpdate{N: 5}), runtime.ErrKeyReused)
		equal(t, newer.InStock(0), 5)
	})
}

func TestRepeatDoesNotReturnResultsThatItCannotRead(t *testing.T) {
	storedAs := func(field string) build {
		return build{}.mutator("Put", func(m *runtime.Mutator[shop.Shop]) {
			m.Body = runtime.BodyOf[shop.Shop, shop.ShopPutUpdate](nil, func(e *wire.Encoder, n *int) {
				e.Struct(1)
				wire.EncodeInt(e.Field(field), n)
			}, func(d *wire.Decoder, n *int) {
				fields := d.Struct()
				wire.DecodeInt(fields.Field(field), n)
				fields.End()
			})
		})
	}
	bubble(t, func(t *testing.T, store *memory.Store) {
		ctx := runtime.WithIdempotencyKey(t.Context(), "order 1")
		for range 2 {
			stock, err := storedAs("Stock").open(t, store).Put(ctx, 0, 5)
			equal(t, result{stock, err}, result{value: 5})
		}
		_, err := storedAs("Left").open(t, store).Put(ctx, 0, 5)
		is(t, err, runtime.ErrRepeated, "cannot read")
	})
}

func TestKeyReusedAfterAnUnrelatedDeploy(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		ctx := runtime.WithIdempotencyKey(t.Context(), "k")
		_, err := openShop(t, store).Put(ctx, 0, 1)
		ok(t, err)
		_, err = build{}.rewritten("Take").open(t, store).Put(ctx, 5, 500)
		is(t, err, runtime.ErrKeyReused)
	})
}
