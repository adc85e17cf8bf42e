// Package shop is a copy of internal/test/release/shop outside syncgen's own module, so
// that its mutators have the fingerprints that they would have in a user's program.
package shop

import (
	"errors"
	"math/big"
	"net/netip"
	"net/url"
	"slices"
	"time"

	"github.com/syncgen/syncgen/runtime"
)

// ErrStock refuses an order.
var ErrStock = errors.New("out of stock")

// Stall is the first version of Shop.
//
//syncgen:state id=shop
type Stall struct{ Items []string }

// Offer adds one of an item.
//
//syncgen:update
func (s *Stall) Offer(item string) { s.Items = append(s.Items, item) }

//syncgen:migrate
func grow(old Stall) (Shop, error) {
	s := Shop{Stock: map[string]int{}, Buyers: map[string]*Buyer{}}
	for _, item := range old.Items {
		s.Stock[item]++
	}
	return s, nil
}

// A Speed is how fast an order is shipped.
type Speed int8

// The speeds.
const (
	Slow Speed = iota
	Fast
)

// An Order is what a buyer asks for.
type Order struct {
	Buyer, Item string
	N           int
	Speed       Speed
	Patience    time.Duration
	From        netip.Addr
	Callback    *url.URL
	Note        []byte `cbor:"note"`
}

// A Job is an order that has been accepted.
type Job struct {
	Order
	Ticket uint64
	At     time.Time
}

// A Buyer sums up one buyer's orders.
type Buyer struct {
	Orders int
	Items  map[string]int
}

// A Shop takes orders and ships them.
//
//syncgen:state id=shop version=2
//syncgen:dropped Sign
type Shop struct {
	Stock   map[string]int
	Buyers  map[string]*Buyer
	Queue   []Job
	Tickets uint64
	Takings big.Int
	Home    url.URL
	Rating  float64
	shipped int
}

// Restock adds n of each item.
//
//syncgen:update
func (s *Shop) Restock(n int, items ...string) {
	for _, item := range items {
		s.Stock[item] += n
	}
}

// Place returns the order's ticket. It writes before it checks.
//
//syncgen:update id=order
func (s *Shop) Place(at runtime.Stamp, o Order) (uint64, error) {
	s.Tickets++
	if s.Buyers[o.Buyer] == nil {
		s.Buyers[o.Buyer] = &Buyer{Items: map[string]int{}}
	}
	s.Buyers[o.Buyer].Orders++
	s.Buyers[o.Buyer].Items[o.Item] += o.N
	if s.Stock[o.Item] -= o.N; s.Stock[o.Item] < 0 {
		return 0, ErrStock
	}
	s.Queue = append(s.Queue, Job{o, s.Tickets, at.Time})
	return s.Tickets, nil
}

// Ship takes the oldest job off the queue.
//
//syncgen:update
func (s *Shop) Ship() (Job, bool) {
	if len(s.Queue) == 0 {
		return Job{}, false
	}
	job := s.Queue[0]
	s.Queue = s.Queue[1:]
	s.shipped++
	s.Takings.Add(&s.Takings, new(big.Int).Lsh(big.NewInt(int64(job.N)), 70))
	return job, true
}

// Move sets the shop's address and rating.
//
//syncgen:update
func (s *Shop) Move(home url.URL, rating float64) { s.Home, s.Rating = home, rating }

// Shut empties the stock.
//
//syncgen:update retired
func (s *Shop) Shut() { clear(s.Stock) }

// Waiting counts the jobs in the queue.
//
//syncgen:read
func (s *Shop) Waiting() int { return len(s.Queue) }

// Items lists the items, sorted.
//
//syncgen:read
func (s *Shop) Items() []string {
	var items []string
	for item := range s.Stock {
		items = append(items, item)
	}
	slices.Sort(items)
	return items
}

// A Shelf is a generic state.
//
//syncgen:state
type Shelf[K comparable, V any] struct{ Rows map[K][]V }

// Put adds a value to a row, and returns the length of that row.
//
//syncgen:update
func (s *Shelf[K, V]) Put(key K, value V) int {
	s.Rows[key] = append(s.Rows[key], value)
	return len(s.Rows[key])
}
