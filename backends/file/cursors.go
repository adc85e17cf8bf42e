package file

import (
	"sync"

	"github.com/syncgen/syncgen/runtime/segment"
)

// cursors remembers places up to which a handle knows the log to be durable. A
// read that starts at one of them need not scan its file from the beginning.
type cursors struct {
	mu       sync.Mutex
	furthest cursor
	recent   [16]cursor // indexed by position, modulo the length
}

func (c *cursors) remember(at cursor) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.recent[at.position%segment.Position(len(c.recent))] = at
	if at.position > c.furthest.position {
		c.furthest = at
	}
}

func (c *cursors) find(position segment.Position) (cursor, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	at := c.recent[position%segment.Position(len(c.recent))]
	return at, at.position == position
}

// atLeast returns at, or the furthest place known if that lies beyond it.
func (c *cursors) atLeast(at cursor) cursor {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.furthest.position > at.position {
		return c.furthest
	}
	return at
}
