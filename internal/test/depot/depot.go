// Package depot holds a state with the types that operators meet, for the tests of
// the tools that show and make up its values.
package depot

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/syncgen/syncgen/runtime"
)

//go:generate go tool syncgen

// ErrStock refuses to take more than there is.
var ErrStock = errors.New("too few")

// A Shape is a [Box] or a [Ball].
type Shape interface{ Volume() int }

// A Box may hold another shape.
type Box struct {
	Side   int
	Keeps  time.Duration
	Inside Shape
}

// A Ball is its radius.
type Ball int

// Volume implements [Shape].
func (b *Box) Volume() int { return b.Side * b.Side * b.Side }

// Volume implements [Shape].
func (b Ball) Volume() int { return 4 * int(b*b*b) }

// A Route leads to another depot.
type Route struct {
	Host    netip.Addr
	Timeout time.Duration
	Extra   json.RawMessage
	since   time.Time
}

// Depot has a field of each kind that is not plain data, too.
//
//syncgen:state
type Depot struct {
	mu     sync.Mutex
	Stock  map[string]int
	Routes []Route
	Shapes map[string]Shape
	Note   any
	//syncgen:local
	Limit int
	//syncgen:derived
	total int
}

//syncgen:rebuild
func (d *Depot) count() {
	d.total = 0
	for _, n := range d.Stock {
		d.total += n
	}
}

// Add returns the item's new stock.
//
//syncgen:update
func (d *Depot) Add(item string, n int) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.Stock[item]+n < 0 {
		return 0, fmt.Errorf("%s: %w", item, ErrStock)
	}
	d.Stock[item] += n
	d.total += n
	return d.Stock[item], nil
}

// Clear sets items aside.
//
//syncgen:update id=clear
func (d *Depot) Clear(items ...string) {
	for _, item := range items {
		d.total -= d.Stock[item]
		delete(d.Stock, item)
	}
}

// Connect adds a route.
//
//syncgen:update
func (d *Depot) Connect(at runtime.Stamp, route Route) {
	route.since = at.Time
	d.Routes = append(d.Routes, route)
}

// Pack stores a shape.
//
//syncgen:update
func (d *Depot) Pack(name string, shape Shape) { d.Shapes[name] = shape }

//syncgen:update
func (d *Depot) annotate(note any) { d.Note = note }

// Shape returns a shape, if there is one of that name.
//
//syncgen:read
func (d *Depot) Shape(name string) (Shape, bool) { return d.Shapes[name], d.Shapes[name] != nil }

// Room is how much more the depot can take.
//
//syncgen:read
func (d *Depot) Room() int { return d.Limit - d.total }

// Each calls visit for each item.
//
//syncgen:read
func (d *Depot) Each(visit func(item string)) {
	for _, item := range slices.Sorted(maps.Keys(d.Stock)) {
		visit(item)
	}
}
