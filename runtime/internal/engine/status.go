package engine

import (
	"sync"
	"time"

	"github.com/syncgen/syncgen/internal/inspect"
	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/runtime/internal/replica"
)

// A summary is what the driver tells other goroutines after a round.
type summary struct {
	// blocked says why the local copy cannot follow the log, and awaited whose report it
	// is waiting for, if it is. lossy says why this binary cannot compact.
	blocked, awaited, lossy error

	base      *journal.Snapshot // the newest, without its bytes
	growth    journal.Growth
	format    int
	retention time.Duration

	revision                                     uint64
	confirmed                                    time.Time
	commits, conflicts, compactions, divergences uint64
}

func (s *summary) stats() inspect.Stats {
	return inspect.Stats{
		Revision: s.revision, Confirmed: s.confirmed, Commits: s.commits, Conflicts: s.conflicts,
		LogUpdates: s.growth.Updates, LogBytes: s.growth.Bytes, SnapshotBytes: uint64(s.base.Size),
		Compactions: s.compactions, CompactionBlocked: s.lossy, Divergences: s.divergences,
		Format: s.format, Retention: s.retention, OldestRevision: s.base.Kept()[0].Revision,
	}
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
	sum := &s.summary
	newlyBlocked := r.replica.Err != nil && sum.blocked == nil && sum.base != nil
	sum.blocked, sum.awaited, sum.lossy = r.replica.Err, awaited, r.replica.Verdict.Lossy
	sum.base, sum.growth, sum.format, sum.retention = r.cursor.Base, r.cursor.Growth(), r.cursor.Format, r.cursor.Retention
	sum.revision, sum.confirmed = r.replica.Revision(), r.confirmed
	sum.commits, sum.conflicts, sum.compactions, sum.divergences = r.writer.Commits, r.writer.Conflicts, compactions, r.divergences
	s.mu.Unlock()

	if newlyBlocked && !r.engine.opts.migrating {
		r.engine.opts.Logger.Warn("syncgen: the local copy cannot follow the log", "error", r.replica.Err)
	}
	if newlyBlocked {
		r.engine.hub.wake()
	}
}
