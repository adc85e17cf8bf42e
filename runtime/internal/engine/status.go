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

// publishStatus sums up the loop's state.
func (l *loop) publishStatus() {
	e, r := l.engine, &l.reader
	blocked, base, log := r.replica.Err(), r.cursor.Base, l.compactor.log()
	oldest := base.StateRevision()
	if len(base.Landmarks) > 0 {
		oldest = base.Landmarks[0].Revision
	}
	var awaited error
	if r.replica.Condition() == replica.Behind {
		awaited = r.replica.Awaited()
	}

	e.status.mu.Lock()
	newlyBlocked := blocked != nil && e.status.summary.blocked == nil && e.status.summary.base != nil
	e.status.summary = summary{blocked: blocked, awaited: awaited, base: base, stats: inspect.Stats{
		Revision: r.replica.Revision(), Confirmed: r.confirmed, Commits: r.writer.Commits, Conflicts: r.writer.Conflicts,
		LogUpdates: log.Updates, LogBytes: log.Bytes, SnapshotBytes: log.SnapshotBytes,
		Compactions: l.compactor.finished, CompactionBlocked: r.replica.Verdict().Lossy, Divergences: r.divergences,
		Format: r.cursor.Format, Retention: r.cursor.Retention, OldestRevision: oldest,
	}}
	e.status.mu.Unlock()

	if newlyBlocked && !e.opts.migrating {
		e.opts.Logger.Warn("syncgen: the local copy cannot follow the log", "error", blocked)
	}
	if newlyBlocked {
		e.hub.wake()
	}
}
