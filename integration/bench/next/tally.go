// Package next is the benchmarks' counter one release later, with a changed body and
// a new field.
package next

//go:generate go tool syncgen

// Tally is a counter that also counts its calls.
//
//syncgen:state
type Tally struct{ N, Calls int64 }

// Add adds to the counter, and returns its new value.
//
//syncgen:update
func (t *Tally) Add(n int64) int64 {
	t.Calls++
	t.N += n
	return t.N
}
