package coord

import (
	"context"
	"sync"
	"time"
)

// A lease is one unbroken stretch of time in which a session knows that it cannot have
// been evicted. Heartbeats extend it, but once it has ended it stays so.
type lease struct {
	clock clock

	mu       sync.Mutex
	deadline time.Time
	timer    *time.Timer
	cause    error // why it has ended, or nil
	bound    map[*leaseContext]context.CancelCauseFunc
}

func newLease(c clock, deadline time.Time) *lease {
	l := &lease{clock: c, bound: map[*leaseContext]context.CancelCauseFunc{}}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.deadline = deadline
	l.setTimer()
	return l
}

// setTimer sets a timer for the deadline, which sets another if that has moved.
func (l *lease) setTimer() {
	l.timer = l.clock.AfterFunc(l.deadline.Sub(l.clock.Now()), func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.liveLocked() {
			l.setTimer()
		}
	})
}

// live reports whether the lease still runs, and ends it if its time is up.
func (l *lease) live() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.liveLocked()
}

func (l *lease) liveLocked() bool {
	if !l.clock.Now().Before(l.deadline) {
		l.endLocked(ErrLost)
	}
	return l.cause == nil
}

// extend moves the deadline, and reports whether that came in time.
func (l *lease) extend(deadline time.Time) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.liveLocked() {
		return false
	}
	if deadline.After(l.deadline) {
		l.deadline = deadline
	}
	return true
}

func (l *lease) remaining() time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.deadline.Sub(l.clock.Now())
}

// end returns once every context that is bound to the lease has ended.
func (l *lease) end(cause error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.endLocked(cause)
}

func (l *lease) endLocked(cause error) {
	if l.cause != nil {
		return
	}
	l.cause = cause
	l.timer.Stop()
	for _, cancel := range l.bound {
		cancel(cause)
	}
}

// bind returns a context that ends with parent or with the lease.
func (l *lease) bind(parent context.Context) (context.Context, context.CancelFunc) {
	inner, cancel := context.WithCancelCause(parent)
	ctx := &leaseContext{inner, l}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.bound[ctx] = cancel
	if !l.liveLocked() {
		cancel(l.cause)
	}
	return ctx, func() {
		cancel(nil)
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.bound, ctx)
	}
}

// A leaseContext reads the clock when asked for its error. A process that wakes from
// a long pause thus learns the truth at once, although its timers have yet to fire.
type leaseContext struct {
	context.Context
	lease *lease
}

func (c *leaseContext) Err() error {
	c.lease.live()
	return c.Context.Err()
}
