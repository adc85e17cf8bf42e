package shop

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"testing"

	"github.com/syncgen/syncgen/internal/test/release"
	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/segment"
)

const stored = "../../../internal/test/release/testdata/stored"

// A summary identifies the value of both states.
type summary struct {
	Shop, Shelf uint64 // the revisions
	Digest      string
}

func summarize(t *testing.T, shop Shop, shelf Shelf[string, Order], shopRevision, shelfRevision uint64) summary {
	t.Helper()
	shopBytes, err := ShopInitialUpdate{State: shop}.MarshalCBOR()
	must(t, err)
	shelfBytes, err := ShelfInitialUpdate[string, Order]{State: shelf}.MarshalCBOR()
	must(t, err)
	return summary{shopRevision, shelfRevision, fmt.Sprintf("%x", sha256.Sum256(append(shopBytes, shelfBytes...)))}
}

// open returns handles on both states, which must match a summary.
func open(t *testing.T, store segment.Store, want summary, option runtime.Option) (*SharedShop, *SharedShelf[string, Order]) {
	t.Helper()
	shop, err := OpenShop(t.Context(), store, "shop", Shop{}, option)
	must(t, err)
	t.Cleanup(func() { must(t, shop.Close()) })
	shelf, err := OpenShelf(t.Context(), store, "shelf", Shelf[string, Order]{}, option)
	must(t, err)
	t.Cleanup(func() { must(t, shelf.Close()) })
	if got := summarize(t, shop.State(), shelf.State(), shop.Revision(), shelf.Revision()); got != want {
		t.Fatalf("opened %+v, want %+v", got, want)
	}
	return shop, shelf
}

func TestFolder(t *testing.T) { check(t, release.OpenFolder(t, stored+"/folder")) }

func TestSavepoints(t *testing.T) { check(t, release.OpenSavepoints(t, stored)) }

func check(t *testing.T, store segment.Store) {
	t.Helper()
	ctx := t.Context()
	data, err := os.ReadFile(stored + "/summary.json")
	must(t, err)
	var want summary
	must(t, json.Unmarshal(data, &want))

	// Replaying the history needs the fingerprints that the log holds.
	reader, _ := open(t, store, want, runtime.ReadOnly())
	past, err := reader.StateAt(ctx, 51)
	if err != nil || past.Tickets != 6 {
		t.Errorf("revision 51 has %d tickets (%v), want 6", past.Tickets, err)
	}

	shop, shelf := open(t, store, want, runtime.MustExist())
	shopModel, shelfModel, order := shop.State(), shelf.State(), Order{Buyer: "cy", Item: "tea", N: 1}
	shopModel.Restock(2, "tea")
	must(t, shop.Restock(ctx, 2, "tea"))
	shelfModel.Put("all", order)
	_, err = shelf.Put(ctx, "all", order)
	must(t, err)
	want = summarize(t, shopModel, shelfModel, want.Shop+1, want.Shelf+1)
	open(t, store, want, runtime.ReadOnly())

	must(t, shop.Compact(ctx))
	must(t, shelf.Compact(ctx))
	shop, _ = open(t, store, want, runtime.MustExist())
	ticket, err := shop.Place(ctx, order)
	if err != nil || ticket != 7 {
		t.Errorf("the next ticket is %d (%v), want 7", ticket, err)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
