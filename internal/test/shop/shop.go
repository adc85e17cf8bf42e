// Package shop holds a state for the runtime's tests. Each handle can be
// given a hook, and so stand for a process whose code is slow, counted or different.
package shop

import (
	"errors"
	"time"

	"github.com/syncgen/syncgen/runtime"
)

//go:generate go tool syncgen

// ErrSoldOut refuses a sale.
var ErrSoldOut = errors.New("sold out")

// Shop has a field for each kind of footprint.
//
//syncgen:state
type Shop struct {
	Left int
	Last time.Time
	Back bool // a stamp's time has gone back

	Stock map[int]int
	Queue []int
	Nest  map[string]map[int]int
	Top   *Node

	// Hook, if set, is given the number that Put or Take is about to use, and returns another.
	//
	//syncgen:local
	Hook func(n int) int
}

// A Node is a link in a list.
type Node struct{ Next *Node }

// Schema returns the generated schema, for tests to spoil.
func Schema() *runtime.Schema[Shop] { return shopCodec{}.schema() }

func (s *Shop) hook(n int) int {
	if s.Hook == nil {
		return n
	}
	return s.Hook(n)
}

// Buy sells one of what is left, and returns its revision. It writes before it checks.
//
//syncgen:update
func (s *Shop) Buy(at runtime.Stamp) (uint64, error) {
	if s.Left--; s.Left < 0 {
		return 0, ErrSoldOut
	}
	s.Back, s.Last = s.Back || at.Time.Before(s.Last), at.Time
	return at.Revision, nil
}

// Put adds to an item's stock, and returns that.
//
//syncgen:update
func (s *Shop) Put(item, n int) int {
	s.Stock[item] += s.hook(n)
	return s.Stock[item]
}

// Take takes from an item's stock. It writes before it checks.
//
//syncgen:update
func (s *Shop) Take(item, n int) error {
	if s.Stock[item] -= s.hook(n); s.Stock[item] < 0 {
		return ErrSoldOut
	}
	return nil
}

// Spread adds to the stock of an item that it computes.
//
//syncgen:update
func (s *Shop) Spread(item, n int) { s.Stock[item*item%1000] += s.hook(n) }

// Enqueue appends to the queue.
//
//syncgen:update
func (s *Shop) Enqueue(n int) { s.Queue = append(s.Queue, s.hook(n)) }

// Dequeue takes the queue's first.
//
//syncgen:update
func (s *Shop) Dequeue() int {
	first := s.Queue[0]
	s.Queue = s.Queue[1:]
	return first
}

// Nestle writes in a nested map.
//
//syncgen:update
func (s *Shop) Nestle(outer string, inner int) { s.Nest[outer][inner]++ }

// Push lengthens the list by n, or shortens it by one if n is 0.
//
//syncgen:update
func (s *Shop) Push(n int) {
	if n == 0 && s.Top != nil {
		s.Top = s.Top.Next
		return
	}
	//syncgen:allow each node is new
	for range n {
		s.Top = &Node{s.Top}
	}
}

// InStock returns an item's stock.
//
//syncgen:read
func (s *Shop) InStock(item int) int { return s.Stock[item] }
