package timeline

import (
	"context"
	"iter"
	"slices"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/patch"
	"github.com/syncgen/syncgen/internal/render"
)

// An Entry is a step of a state's history, from the revision before First to Last.
type Entry struct {
	Kind        Kind
	First, Last uint64
	// Time is by its writer's clock, in UTC. It is zero for a gap.
	Time time.Time
	// Calls are those of one transaction, or of several that were stored with one patch.
	// A migration has one without a name, which gives its actor.
	Calls []Call
	// From and To are the versions around a migration. From is 0 if the log has lost it.
	From, To int

	// Changes are set if the query asks for them. Unknown says why they are not known, if
	// so: it is [ErrLegacy] or [ErrUnreported]. The revisions of unreported calls hold
	// only if all of them succeed.
	Changes []render.Difference
	Unknown error
	// More is set if Changes are so many that they are only the first. It yields any others,
	// once, and only before the next entry is read.
	More iter.Seq[render.Difference]

	// ops are the operations of a transaction's patch, if the log has that.
	ops iter.Seq2[patch.Op, error]
}

// AllChanges yields Changes, and then what More does.
func (e *Entry) AllChanges(yield func(render.Difference) bool) {
	for _, d := range e.Changes {
		if !yield(d) {
			return
		}
	}
	if e.More != nil {
		e.More(yield)
	}
}

// A Kind is a kind of entry.
type Kind uint8

// The kinds.
const (
	Transaction Kind = iota
	Migration
	// A Gap stands for revisions that the log no longer holds.
	Gap
)

// A Call is one logged call.
type Call struct {
	Revision uint64
	// Name is the mutator's id, and is empty for a rewrite.
	Name, Actor string
	// Args are for [render.Args], with Params, which is nil if the log has forgotten their types.
	Args   []byte
	Params []render.Type
}

// A Query selects entries.
type Query struct {
	// After is the revision after which they begin. They end with the one that holds
	// Through or, if that is 0, where the log ended when it was opened.
	After, Through uint64
	// Path leaves out the entries that are known not to change that part, and the changes
	// outside it. Unless it is empty, it implies Changes.
	Path    render.Path
	Changes bool
	// Follow goes on with new entries until the context ends, with its error. It rides out
	// the store's failures, and tells Trouble of the first of each run of them.
	Follow  bool
	Trouble func(error)
	// Idle is called when a follower has caught up and is about to wait.
	Idle func()
}

// Start returns the revision after which the log's entries begin.
func (l *Log) Start() uint64 {
	s := l.Image.Cursor.Base
	switch {
	case len(s.Landmarks) > 0 && l.Image.Cursor.Retention > 0:
		return l.Oldest()
	case s.TakesRevision:
		return s.Revision - 1
	}
	return s.StateRevision()
}

// Latest returns the last n entries that a query selects, newest first. It reads back from
// one retained snapshot to the one before, and no further than it must.
func (l *Log) Latest(ctx context.Context, q Query, n int) ([]Entry, error) {
	starts := []uint64{q.After}
	for _, landmark := range l.Image.Cursor.Landmarks() {
		if landmark.Revision > starts[len(starts)-1] && (q.Through == 0 || landmark.Revision < q.Through) {
			starts = append(starts, landmark.Revision)
		}
	}
	var latest []Entry
	for i := len(starts) - 1; i >= 0 && len(latest) < n; i-- {
		q.After = starts[i]
		var found []Entry
		for e, err := range l.Entries(ctx, q) {
			if err != nil {
				return nil, err
			}
			found = append(found, e)
			found = found[max(len(found)-(n-len(latest)), 0):]
		}
		slices.Reverse(found)
		latest, q.Through = append(latest, found...), starts[i]
	}
	return latest, nil
}

// Pending returns the entry of an unreported call, or the zero Entry if no such call has that revision.
func (l *Log) Pending(revision uint64) Entry {
	for _, b := range l.Image.Cursor.Pending {
		for piece := range b.Patches {
			if piece.End() == revision {
				return l.typing(l.Image.Snapshot, l.Image.Cursor.Catalog).entry(piece)
			}
		}
	}
	return Entry{}
}

// entry describes a piece of a batch, but for its changes.
func (t *typing) entry(piece *journal.Batch) Entry {
	e := Entry{First: piece.Revision + 1, Last: piece.End(), Time: piece.When()}
	for revision, call := range piece.Updates {
		name := string(call.ID)
		e.Calls = append(e.Calls, Call{revision, name, string(call.Actor), call.Args, t.params(piece, name)})
	}
	switch {
	case piece.Unreported:
		e.Unknown = ErrUnreported
	case piece.Legacy:
		e.Unknown = ErrLegacy
	default:
		e.ops = patch.Ops(t.writer(piece), patchOf(piece))
	}
	return e
}
