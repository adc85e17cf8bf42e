// Package bench measures syncgen beside its peers, in one run and on the same
// servers. "make bench" prints the figures of docs/performance.md, and their targets.
package bench

import (
	"errors"
	"strconv"
	"time"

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

// PutTimed sets a value from the clock, and so is not replayable.
//
//syncgen:update
func (t *Table) PutTimed(key string) { t.Rows[key] = time.Now().Format(time.RFC3339Nano) }

// Sweep sets a value and deletes those that are empty. Its footprint is the whole map.
//
//syncgen:update
func (t *Table) Sweep(key, value string) {
	t.Rows[key] = value
	for key, value := range t.Rows {
		if value == "" {
			delete(t.Rows, key)
		}
	}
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

// Swap exchanges an item for another, wherever it is. Its footprint is the whole list.
//
//syncgen:update
func (d *Depot) Swap(old, item string) {
	for i := range d.Queue {
		if d.Queue[i] == old {
			d.Queue[i] = item
		}
	}
}

// A Task is what a [Board] hands out.
type Task struct {
	Name string
	Runs int
}

// Board has tasks, and a queue of their ids.
//
//syncgen:state
type Board struct {
	Tasks map[string]*Task
	Queue []string
}

// RunNext counts a run of the task that heads the queue, and sends that to the back.
//
//syncgen:update
func (b *Board) RunNext() string {
	id := b.Queue[0]
	b.Tasks[id].Runs++
	b.Queue = append(b.Queue[1:], id)
	return id
}

// Directory is a map with a derived index of its values.
//
//syncgen:state
type Directory struct {
	Names map[string]string
	//syncgen:derived
	keys map[string]string
}

//syncgen:rebuild
func (d *Directory) index() {
	d.keys = make(map[string]string, len(d.Names))
	for key, name := range d.Names {
		d.keys[name] = key
	}
}

// Rename sets a name.
//
//syncgen:update
func (d *Directory) Rename(key, name string) {
	delete(d.keys, d.Names[key])
	d.Names[key], d.keys[name] = name, key
}

// Find returns the key of a name.
//
//syncgen:read
func (d *Directory) Find(name string) string { return d.keys[name] }
