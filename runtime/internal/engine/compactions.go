package engine

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// compactions shows a handle's compactions to goroutines other than the driver. It is safe
// for concurrent use.
type compactions struct {
	health *health
	// running is the one under way, and overdue one that a caller is to wait for.
	running, overdue atomic.Pointer[compaction]

	mu      sync.Mutex
	lastErr error
}

// awaitOverdue has a caller whose write has succeeded wait for a compaction that must
// not be left to chance.
func (c *compactions) awaitOverdue(ctx context.Context) {
	if c.overdue.Load() == nil {
		return
	}
	if job := c.overdue.Swap(nil); job != nil {
		select {
		case <-job.done:
		case <-ctx.Done():
		}
	}
}

// noteFailure records why the state cannot be compacted, or that it can.
func (c *compactions) noteFailure(err error) {
	c.mu.Lock()
	was := c.lastErr
	c.lastErr = err
	c.mu.Unlock()
	if err != nil && was == nil {
		c.health.logger.Warn("syncgen: the log cannot be compacted", "error", err)
	}
}

// failure returns what noteFailure has recorded.
func (c *compactions) failure() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.lastErr
}

// closeGrace is how long finish waits for a store that gives no answer.
const closeGrace = 3 * time.Second

// finish waits for the compaction under way, and any that follows it, for as long as the
// store answers. It reports whether they ended.
func (c *compactions) finish() bool {
	life := c.health.life
	for job := c.running.Load(); job != nil && life.Err() == nil; job = c.running.Load() {
		before := job.steps.Load()
		select {
		case <-job.done:
		case <-life.Done():
		case <-time.After(closeGrace):
			if waiting := before%2 == 1; waiting && job.steps.Load() == before {
				return false
			}
		}
	}
	return life.Err() == nil
}
