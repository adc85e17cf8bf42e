package shop

import (
	"net/netip"
	"net/url"
	"time"
)

// TeaFor returns an order for n packs of tea, with every field set. The stored
// idempotency keys hold a hash of such orders.
func TeaFor(buyer string, n int) Order {
	return Order{
		Buyer: buyer, Item: "tea", N: n, Speed: Fast, Patience: time.Minute,
		From:     netip.MustParseAddr("192.0.2.1"),
		Callback: &url.URL{Scheme: "https", Host: "example.com", Path: "/" + buyer},
		Note:     []byte{0xff, byte(n)},
	}
}
