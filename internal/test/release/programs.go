package release

import (
	"context"
	"errors"
	"io"
	"maps"
	"testing"

	"github.com/syncgen/syncgen/internal/test/release/shop"
	"github.com/syncgen/syncgen/runtime"
)

// checkStall ends by migrating the state.
func (s sample) checkStall(ctx context.Context, t *testing.T) {
	t.Helper()
	checkLife(ctx, t, s, program[shop.Stall]{
		open: func(opts ...runtime.Option) (*runtime.Synchronizer[shop.Stall], func() error) {
			h, err := shop.OpenStall(ctx, s.store, s.name, shop.Stall{}, opts...)
			must(t, err)
			closeLater(t, h)
			return h.Synchronizer, func() error { return h.Offer(ctx, "rye") }
		},
		model: func(s *shop.Stall) uint64 {
			s.Offer("rye")
			return 1
		},
	})
	want := map[string]int{"tea": 2, "jam": 1, "rye": 2}
	if got := s.openShop(ctx, t, runtime.Migrate()).State().Stock; !maps.Equal(got, want) {
		t.Errorf("the migration gave the stock %v, want %v", got, want)
	}
}

func (s sample) checkShelf(ctx context.Context, t *testing.T) {
	t.Helper()
	type shelf = shop.Shelf[string, shop.Order]
	checkLife(ctx, t, s, program[shelf]{
		open: func(opts ...runtime.Option) (*runtime.Synchronizer[shelf], func() error) {
			h, err := shop.OpenShelf(ctx, s.store, s.name, shelf{}, opts...)
			must(t, err)
			closeLater(t, h)
			return h.Synchronizer, func() error {
				_, err := h.Put(ctx, "small", shop.TeaFor("eve", 3))
				return err
			}
		},
		model: func(s *shelf) uint64 {
			s.Put("small", shop.TeaFor("eve", 3))
			return 1
		},
	})
}

func (s sample) checkShop(ctx context.Context, t *testing.T) {
	t.Helper()
	checkLife(ctx, t, s, program[shop.Shop]{
		open: func(opts ...runtime.Option) (*runtime.Synchronizer[shop.Shop], func() error) {
			h := s.openShop(ctx, t, opts...)
			return h.Synchronizer, func() error {
				if err := h.Restock(ctx, 7, "tea", "figs"); err != nil {
					return err
				}
				return h.UpdateState(ctx, func(tx *shop.ShopTx) error {
					tx.Ship()
					tx.Restock(1, "jam")
					return nil
				})
			}
		},
		model: func(s *shop.Shop) uint64 {
			s.Restock(7, "tea", "figs")
			s.Ship()
			s.Restock(1, "jam")
			return 3
		},
		checkKeys: func() { s.checkKeys(ctx, t) },
	})
}

// checkKeys repeats each stored call that has an idempotency key, through a new handle.
func (s sample) checkKeys(ctx context.Context, t *testing.T) {
	t.Helper()
	h := s.openShop(ctx, t, runtime.MustExist())
	keyed := func(key string) context.Context { return runtime.WithIdempotencyKey(ctx, key) }
	checkOrder := func(key string, packs int, ticket uint64) {
		t.Helper()
		got, err := h.Place(keyed(key), shop.TeaFor("dee", packs))
		if err != nil || got != ticket {
			t.Errorf("repeating the order with the key %q gave the ticket %d (%v), want %d", key, got, err, ticket)
		}
		_, err = h.Place(keyed(key), shop.TeaFor("eve", packs))
		if !errors.Is(err, runtime.ErrKeyReused) {
			t.Errorf("another order with the key %q gave %v, want ErrKeyReused", key, err)
		}
	}
	switch s.name {
	case "upgraded":
		checkOrder("upgraded", 1, 5)
	case "history":
		checkOrder("early", 1, 3)
		checkOrder("late", 2, 6)
		must(t, h.Apply(keyed("apply"), shop.ShopRestockUpdate{N: 2, Items: []string{"tea"}}, shop.ShopShipUpdate{}))
		err := h.UpdateState(keyed("transaction"), func(*shop.ShopTx) error { return errors.New("it ran again") })
		if !errors.Is(err, runtime.ErrRepeated) {
			t.Errorf("repeating the transaction gave %v, want ErrRepeated", err)
		}
	}
	must(t, h.Close())
}

func (s sample) openShop(ctx context.Context, t *testing.T, opts ...runtime.Option) *shop.SharedShop {
	t.Helper()
	h, err := shop.OpenShop(ctx, s.store, s.name, shop.Shop{}, opts...)
	must(t, err)
	closeLater(t, h)
	return h
}

func closeLater(t *testing.T, handle io.Closer) {
	t.Helper()
	t.Cleanup(func() { must(t, handle.Close()) })
}
