package engine

import (
	"context"
	"log/slog"
	"time"

	"github.com/syncgen/syncgen/internal/inspect"
	"github.com/syncgen/syncgen/internal/journal"
)

// Options are those of package runtime, which documents them.
type Options struct {
	Follow, Manual, ReadOnly, MustExist, Migrate, Reinterpret bool

	Policy Policy
	// NeverCompact says that the policy is never due, and DefaultPolicy that the user has
	// not chosen it.
	NeverCompact, DefaultPolicy bool

	Logger   *slog.Logger
	Monitors []func(name string, stats func() inspect.Stats) Monitor

	Retention time.Duration
	// KeyLife is 0 unless the user has given one.
	KeyLife  time.Duration
	KeyBytes int

	// Skew is added to the clock where the log's times are written or judged. Only the
	// simulation sets it, whose processes share one clock.
	Skew time.Duration

	// migrating marks the handle on the stored version that a migration works through. It
	// is meant to be left behind by the log.
	migrating bool
}

// wall returns a time as this process writes it in the log, in nanoseconds since 1970.
func (o *Options) wall(t time.Time) int64 { return t.UnixNano() + int64(o.Skew) }

// expiry says which idempotency keys the handle may forget. Only a life that the user has given
// also shortens those of other handles' keys.
func (o *Options) expiry(now time.Time) journal.Expiry {
	return journal.Expiry{Now: now.UnixNano(), Life: o.KeyLife}
}

// A Policy decides when a handle compacts the log.
type Policy interface {
	// Due is asked after each record that the handle commits, so it must be
	// quick. If it says yes, the handle compacts in the background.
	Due(log Log) bool
}

// A Log describes what has been logged since the newest snapshot, by all
// processes together.
type Log struct {
	// Updates counts the updates, and Bytes is the size of their records and patches.
	Updates, Bytes uint64
	// SnapshotBytes is the size of that snapshot.
	SnapshotBytes uint64
	// ReplayTime is how long this handle took to apply the updates.
	ReplayTime time.Duration
	// Count returns the number of updates with an id. It is valid only while
	// [Policy.Due] runs.
	Count func(updateID string) uint64
}

// A Monitor is told of one handle's events.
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
