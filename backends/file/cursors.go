package file

import (
	"slices"
	"sync"

	"github.com/syncgen/syncgen/runtime/segment"
)

// cursors remembers places up to which a handle knows the log to be durable. A
// read that starts at one of them need not scan its file from the beginning.
type cursors struct {
	mu       sync.Mutex
	furthest cursor
	recent   [16]cursor
	oldest   int // the index in recent to overwrite next
}

func (c *cursors) remember(at cursor) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !slices.Contains(c.recent[:], at) {
		c.recent[c.oldest], c.oldest = at, (c.oldest+1)%len(c.recent)
	}
	if at.position > c.furthest.position {
		c.furthest = at
	}
}

func (c *cursors) find(position segment.Position) (cursor, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, at := range c.recent {
		if at.position == position {
			return at, true
		}
	}
	return cursor{}, false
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
