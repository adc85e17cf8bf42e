package runtime

import (
	"context"
	"time"
)

// WithMonitor reports what a handle does. attach is called once, when the handle has
// opened; stats is its [Synchronizer.Stats]. A handle can have several monitors.
// Package metrics is built on this.
func WithMonitor(attach func(name string, stats func() Stats) Monitor) Option {
	return func(o *options) {
		if attach != nil {
			*o.monitors = append(*o.monitors, attach)
		}
	}
}

// A Monitor is told of one handle's events. Each function may be nil, must be quick and
// safe for concurrent use, and must not call the handle, except for its stats.
type Monitor struct {
	// Call follows each call that can write. method is an update's id, or
	// "UpdateState", "Apply" or "Rewrite".
	Call func(ctx context.Context, method string, took time.Duration, err error)
	// Commit follows each record of calls that the handle commits.
	Commit func(calls int)
	// Close follows the handle's Close.
	Close func()
}

// monitors are those of one handle. Only the opener sets them.
type monitors []Monitor

func (ms monitors) call(ctx context.Context, method string, took time.Duration, err error) {
	for _, m := range ms {
		if m.Call != nil {
			m.Call(ctx, method, took, err)
		}
	}
}

func (ms monitors) commit(calls int) {
	for _, m := range ms {
		if m.Commit != nil {
			m.Commit(calls)
		}
	}
}

func (ms monitors) close() {
	for _, m := range ms {
		if m.Close != nil {
			m.Close()
		}
	}
}
