// Package bench measures syncgen beside its peers, in one run and on the same
// servers. "make bench" prints the table in docs/performance.md.
package bench

import (
	"errors"
	"strconv"

	"github.com/syncgen/syncgen/runtime"
)

//go:generate go tool syncgen

var (
	// ErrTaken refuses a claim.
	ErrTaken = errors.New("taken")

	// ErrShort refuses a transfer.
	ErrShort = errors.New("not enough money")
)

// Table is a map of strings.
//
//syncgen:state
type Table struct {
	Rows map[string]string
}

// Put sets a value and returns the old one.
//
//syncgen:update
func (t *Table) Put(key, value string) string {
	old := t.Rows[key]
	t.Rows[key] = value
	return old
}

// Claim sets a value unless there is one. It writes first, so that each refusal
// takes a rollback.
//
//syncgen:update
func (t *Table) Claim(key, value string) error {
	if t.Put(key, value) != "" {
		return ErrTaken
	}
	return nil
}

// PutNumbered sets a value whose key it computes.
//
//syncgen:update
func (t *Table) PutNumbered(n int, value string) { t.Rows["n"+strconv.Itoa(n)] = value }

// PutStamped sets a value whose key comes from the revision.
//
//syncgen:update
func (t *Table) PutStamped(stamp runtime.Stamp, value string) {
	t.Rows["r"+strconv.FormatUint(stamp.Revision%100, 10)] = value
}

// Get returns a value.
//
//syncgen:read
func (t *Table) Get(key string) string { return t.Rows[key] }

// Tally is a counter.
//
//syncgen:state
type Tally struct{ N int64 }

// Add adds to the counter, and returns its new value.
//
//syncgen:update
func (t *Tally) Add(n int64) int64 {
	t.N += n
	return t.N
}

// Bank is a row of accounts.
//
//syncgen:state
type Bank struct{ Balances []int64 }

// Transfer moves money, if there is enough.
//
//syncgen:update
func (b *Bank) Transfer(from, to int, amount int64) error {
	if b.Balances[from] < amount {
		return ErrShort
	}
	b.Balances[from] -= amount
	b.Balances[to] += amount
	return nil
}

// Depot has a map of maps, and a queue.
//
//syncgen:state
type Depot struct {
	Shelves map[string]map[string]string
	Queue   []string
}

// Shelve sets a value on a shelf that exists.
//
//syncgen:update
func (d *Depot) Shelve(shelf, key, value string) { d.Shelves[shelf][key] = value }

// Push adds to the end of the queue.
//
//syncgen:update
func (d *Depot) Push(item string) { d.Queue = append(d.Queue, item) }

// Pop takes from the front of a queue that is not empty.
//
//syncgen:update
func (d *Depot) Pop() string {
	item := d.Queue[0]
	d.Queue = d.Queue[1:]
	return item
}
