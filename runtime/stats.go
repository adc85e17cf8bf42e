package runtime

import (
	"github.com/syncgen/syncgen/internal/inspect"
	"github.com/syncgen/syncgen/runtime/internal/engine"
)

// Stats describes a handle and its log. Its fields are:
//
//	Revision          uint64     that of the local copy
//	Confirmed         time.Time  when the handle last knew that it had read the whole log
//	Commits           uint64     records that it has committed, each with one or more calls
//	Conflicts         uint64     records that it sent in vain, because the log had moved
//	LogUpdates        uint64     updates since the newest snapshot
//	LogBytes          uint64     their size
//	SnapshotBytes     uint64     the size of that snapshot
//	Compactions       uint64     those that the handle has finished
//	CompactionBlocked error      why it cannot compact, or nil
//	Divergences       uint64     times that one of its copies was found to be wrong
//	Format            int        the log's
//	Retention         Duration   what Retain has recorded in the log
//	OldestRevision    uint64     the oldest that the log is known to keep
//
// Unless a handle is [Manual], it confirms the log every few seconds, which suits a
// readiness probe.
type Stats = inspect.Stats

// A Monitor is told of one handle's events, through these fields:
//
//	Call   func(ctx context.Context, method string, took time.Duration, err error)
//	Commit func(calls int)
//	Close  func()
//
// Call follows each call that can write; method is an update's id, or "UpdateState",
// "Apply" or "Rewrite". Commit follows each record of calls that the handle commits, and
// Close the handle's Close. Each may be nil, must be quick and safe for concurrent use, and
// must not call the handle, except for its stats.
type Monitor = engine.Monitor

// WithMonitor reports what a handle does. attach is called once, when the handle has
// opened; stats is its [Synchronizer.Stats]. A handle can have several monitors.
// Package metrics is built on this.
func WithMonitor(attach func(name string, stats func() Stats) Monitor) Option {
	return func(o *engine.Options) error {
		if attach != nil {
			o.Monitors = append(o.Monitors, attach)
		}
		return nil
	}
}
