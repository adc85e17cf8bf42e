package engine

import (
	"sync"

	"github.com/syncgen/syncgen/internal/inspect"
	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/runtime/internal/replica"
)

// A summary is what the driver tells other goroutines after a round.
type summary struct {
	stats inspect.Stats
	// blocked says why the local copy cannot follow the log, and awaited whose report it
	// is waiting for, if it is.
	blocked, awaited error
	base             *journal.Snapshot // the newest, without its bytes
}

// status holds the latest summary.
type status struct {
	mu      sync.Mutex
	summary summary
}

func (s *status) get() summary {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.summary
}

// publish sums up the loop's state, and tells of a copy that has newly stopped following the log.
func (s *status) publish(r *reader, compactions uint64) {
	var awaited error
	if r.replica.Condition == replica.Behind {
		awaited = r.replica.Awaited()
	}

	s.mu.Lock()
	sum, stats := &s.summary, &s.summary.stats
	newlyBlocked := r.replica.Err != nil && sum.blocked == nil && sum.base != nil
	if base := r.cursor.Base; base != sum.base {
		sum.base, stats.SnapshotBytes, stats.OldestRevision = base, uint64(base.Size), base.Kept()[0].Revision
	}
	sum.blocked, sum.awaited = r.replica.Err, awaited
	stats.Revision, stats.Confirmed, stats.Divergences = r.replica.Revision(), r.confirmed, r.divergences
	stats.Commits, stats.Conflicts = r.writer.Commits, r.writer.Conflicts
	stats.LogUpdates, stats.LogBytes = r.cursor.Growth()
	stats.Format, stats.Retention = r.cursor.Format, r.cursor.Retention
	stats.Compactions, stats.CompactionBlocked = compactions, r.replica.Verdict.Lossy
	s.mu.Unlock()

	if newlyBlocked && !r.engine.opts.migrating {
		r.engine.opts.Logger.Warn("syncgen: the local copy cannot follow the log", "error", r.replica.Err)
	}
	if newlyBlocked {
		r.engine.hub.wake()
	}
}
