package coord

import (
	"context"
	"time"
)

// A clock is a process's own. Its readings are only ever subtracted from each other.
// The simulation gives each session one that is set wrong, drifts and freezes its timers.
type clock interface {
	Now() time.Time
	AfterFunc(d time.Duration, f func()) *time.Timer
}

type systemClock struct{}

func (systemClock) Now() time.Time                                  { return time.Now() }
func (systemClock) AfterFunc(d time.Duration, f func()) *time.Timer { return time.AfterFunc(d, f) }

// sleep waits for d, or until ctx ends.
func sleep(ctx context.Context, c clock, d time.Duration) {
	woken := make(chan struct{})
	timer := c.AfterFunc(d, func() { close(woken) })
	defer timer.Stop()
	select {
	case <-woken:
	case <-ctx.Done():
	}
}
