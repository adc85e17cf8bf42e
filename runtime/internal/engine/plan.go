package engine

import (
	"slices"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/runtime/internal/replica"
	"github.com/syncgen/syncgen/runtime/segment"
)

// A plan says what a compaction's snapshot holds beside the state, and what it lets go.
type plan struct {
	// base is the newest snapshot so far, and head describes the log at position.
	base     *journal.Snapshot
	head     journal.Snapshot
	position segment.Position
	// truncates says that the compaction goes on to drop the records through a position.
	truncates bool
	through   segment.Position
	// unreported, if not 0, is the number of the last ordered record that it covers, whose
	// outcome the log does not have.
	unreported uint64
}

// newPlan plans a snapshot of a copy that has caught up with a cursor. The copy is at a
// revision, and has found the ledger's outcomes. landmarks are the earlier snapshots to keep.
func newPlan(cursor *journal.Cursor, revision uint64, ledger replica.Ledger, landmarks []journal.Landmark, truncate bool) plan {
	// The cursor's Position, never its Read: parts of this snapshot or of a newer one
	// may lie between the two.
	p := plan{base: cursor.Base, position: cursor.Position, truncates: truncate}
	head := &p.head
	head.Header = cursor.CloneHeader()
	head.Revision, head.Catalog = revision, head.Catalog.Trimmed()
	for b := range ledger.Batches {
		head.Keys.AddAll(b)
		p.unreported = b.Number
	}
	head.Landmarks = slices.DeleteFunc(landmarks, func(l journal.Landmark) bool { return l.Start == p.position })
	if truncate {
		p.through = journal.Through(head.Landmarks, p.position)
	}
	return p
}

// stored reports whether the log has this very snapshot, from a binary with a schema. Another
// handle may have written it, and not have truncated.
func (p *plan) stored(schema journal.SchemaID) bool {
	base := p.base
	dropsHistory := base.Retention > 0 && len(base.Landmarks) > len(p.head.Landmarks)
	return base.Position == p.position && !base.Origin && base.Schema.ID == schema && !dropsHistory
}
