// Package counter is the smallest shared state: one number that any process can
// add to. The program in cmd/counter races several processes on it.
package counter

//go:generate go tool syncgen

// Counter is a number.
//
//syncgen:state
type Counter struct {
	N int64
}

// Add adds n and returns the new total.
//
//syncgen:update
func (c *Counter) Add(n int64) int64 {
	c.N += n
	return c.N
}

// Value returns the total.
//
//syncgen:read
func (c *Counter) Value() int64 { return c.N }
