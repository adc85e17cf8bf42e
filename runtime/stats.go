package runtime

import (
	"errors"
	"sync"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
)

// Stats describes a handle and its log.
type Stats struct {
	// Revision is that of the local copy.
	Revision uint64
	// Confirmed is when the handle last knew that it had read the whole log. A
	// handle that follows confirms it every few seconds, which suits a
	// readiness probe.
	Confirmed time.Time
	// Commits counts the records that the handle has committed, each with one
	// or more calls, and Conflicts those that it sent in vain because the log had moved.
	Commits, Conflicts uint64
	// LogUpdates and LogBytes measure the log since the newest snapshot, and
	// SnapshotBytes that snapshot.
	LogUpdates, LogBytes, SnapshotBytes uint64
	// Compactions counts those that the handle has finished.
	Compactions uint64
	// CompactionBlocked says why the handle cannot compact, or is nil.
	CompactionBlocked error
	// Divergences counts the times that one of the handle's copies was found to
	// differ from what it should be. It stays 0 unless a mutator is at fault.
	Divergences uint64

	// Format is the log's: 1 or 2.
	Format int
	// Retention is what [Retain] has recorded in the log, and OldestRevision the
	// oldest that the log is known to keep.
	Retention      time.Duration
	OldestRevision uint64
}

// A report is what the driver tells other goroutines after a round.
type report struct {
	stats Stats
	stall error
	base  *journal.Snapshot // the newest, without its bytes
}

// status holds the latest report.
type status struct {
	mu     sync.Mutex
	report report
}

func (s *status) get() report {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.report
}

func (s *core) Stats() Stats {
	stats := s.status.get().stats
	if stats.CompactionBlocked == nil {
		stats.CompactionBlocked = s.driver.compactor.Failure()
	}
	stats.CompactionBlocked = named(s.name, stats.CompactionBlocked)
	return stats
}

// report publishes the driver's figures.
func (d *driver) report() {
	stall := d.Replica.Stall()
	if stall != nil && !d.stalled && d.opened.Load() {
		d.Config.Logger.Warn("syncgen: the local copy cannot follow the log", "error", stall)
		if errors.Is(stall, ErrDiverged) {
			d.stalls++
		}
	}
	d.stalled = stall != nil

	log, base := d.compactor.Log(), d.Cursor.Base
	_, revision := d.Replica.Committed()
	oldest := base.StateRevision()
	if len(base.Landmarks) > 0 {
		oldest = base.Landmarks[0].Revision
	}
	d.status.mu.Lock()
	d.status.report = report{stall: stall, base: base, stats: Stats{
		Revision: revision, Confirmed: d.Confirmed, Commits: d.Writer.Commits, Conflicts: d.Writer.Conflicts,
		LogUpdates: log.Updates, LogBytes: log.Bytes, SnapshotBytes: log.SnapshotBytes,
		Compactions: d.compactor.Finished, CompactionBlocked: d.Replica.Verdict().Lossy,
		Divergences: d.Replica.Divergences() + d.stalls,
		Format:      d.Cursor.Format, Retention: d.Cursor.Retention, OldestRevision: oldest,
	}}
	d.status.mu.Unlock()
	if stall != nil {
		d.hub.Wake()
	}
}
