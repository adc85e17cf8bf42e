package shop

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"time"

	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/segment"
)

// A Clerk has a handle on each state.
type Clerk struct {
	Shop  *SharedShop
	Shelf *SharedShelf[string, Order]
}

// Found creates the first version of the shop, at revision 2.
func Found(ctx context.Context, store segment.Store) error {
	stall, err := OpenStall(ctx, store, "shop", Stall{})
	if err != nil {
		return err
	}
	return errors.Join(stall.Offer(ctx, "tea"), stall.Offer(ctx, "jam"), stall.Close())
}

// Hire opens both states. It creates or migrates them if need be.
func Hire(ctx context.Context, store segment.Store, opts ...runtime.Option) (c Clerk, err error) {
	if c.Shop, err = OpenShop(ctx, store, "shop", Shop{}, append(opts, runtime.Migrate())...); err != nil {
		return c, err
	}
	c.Shelf, err = OpenShelf(ctx, store, "shelf", Shelf[string, Order]{}, opts...)
	return c, err
}

// Close closes both handles.
func (c Clerk) Close() error { return errors.Join(c.Shop.Close(), c.Shelf.Close()) }

// A Tally is what a clerk was told of its calls.
type Tally struct {
	Updates, Refusals int // of the shop
	Tickets           []uint64
	Rows              []int // the results of Put
}

// Serve makes one round of calls: single ones, a transaction and ready-made updates.
func (c Clerk) Serve(ctx context.Context, buyer string, round int, t *Tally) error {
	home := url.URL{Scheme: "https", Host: "example.com", Path: fmt.Sprint("/", buyer, "/", round), RawQuery: "a=b"}
	order := Order{
		Buyer: buyer, Item: []string{"tea", "jam"}[round%2], N: 1 + round%3*1000, Speed: Speed(round % 2),
		Patience: time.Minute, From: netip.MustParseAddr("192.0.2.1"), Callback: &home, Note: []byte{0xff, byte(round)},
	}
	if err := c.Shop.Restock(ctx, 2, "tea", "jam"); err != nil {
		return err
	}
	t.Updates++

	switch ticket, err := c.Shop.Place(ctx, order); {
	case errors.Is(err, ErrStock):
		t.Refusals++
	case err != nil:
		return err
	default:
		t.Updates, t.Tickets = t.Updates+1, append(t.Tickets, ticket)
	}

	var steps int
	err := c.Shop.UpdateState(ctx, func(tx *ShopTx) error {
		for steps = 0; tx.Waiting() > 2; steps++ {
			tx.Ship()
		}
		return nil
	})
	if err != nil {
		return err
	}
	if err := c.Shop.Apply(ctx, ShopMoveUpdate{home, float64(round) / 3}, ShopRestockUpdate{N: 1, Items: []string{buyer}}); err != nil {
		return err
	}
	t.Updates += steps + 2

	row, err := c.Shelf.Put(ctx, "all", order)
	t.Rows = append(t.Rows, row)
	return err
}

// A Summary identifies the value of both states.
type Summary struct {
	Shop, Shelf uint64 // the revisions
	Digest      string
}

// Summarize catches up, and digests the states as they would be stored.
func (c Clerk) Summarize(ctx context.Context) (Summary, error) {
	if err := errors.Join(c.Shop.Refresh(ctx), c.Shelf.Refresh(ctx)); err != nil {
		return Summary{}, err
	}
	shop, shopErr := ShopInitialUpdate{c.Shop.State()}.MarshalCBOR()
	shelf, shelfErr := ShelfInitialUpdate[string, Order]{c.Shelf.State()}.MarshalCBOR()
	digest := fmt.Sprintf("%x", sha256.Sum256(append(shop, shelf...)))
	return Summary{c.Shop.Revision(), c.Shelf.Revision(), digest}, errors.Join(shopErr, shelfErr)
}
