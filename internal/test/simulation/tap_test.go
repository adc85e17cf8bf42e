package simulation

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/patch"
	"github.com/syncgen/syncgen/internal/test/simulation/vault"
	"github.com/syncgen/syncgen/internal/test/simulation/vault/third"
	"github.com/syncgen/syncgen/runtime/segment"
)

// An untyped is a state as a tool has it, which only applies patches.
type untyped struct {
	// value is nil after a call of an old format, which has no patch.
	value    *patch.Value
	version  int
	revision uint64
}

func newUntyped(s *journal.Snapshot) (*untyped, error) {
	value, err := patch.Parse(s.Schema.State.Type, s.State)
	return &untyped{value, s.Schema.State.Version, s.StateRevision()}, err
}

func (u *untyped) apply(b *journal.Batch, catalog journal.Catalog) error {
	if b.Legacy || u.value == nil {
		u.value = nil
		return nil
	}
	for revision, call := range b.Updates {
		fits, err := u.value.Apply(catalog.Type(b.PatchedBy), call.Patch)
		if err != nil || !fits {
			return errors.Join(fmt.Errorf("the patch of revision %d does not apply", revision), err)
		}
	}
	u.revision = b.End()
	return nil
}

// seeUntyped takes the state for a sighting, if it is known.
func (w *world) seeUntyped(source string, u *untyped) {
	if u.value != nil {
		w.seeStored(source, u.version, u.revision, u.value.Append(nil))
	}
}

// seeStored takes an encoded state for a sighting.
func (w *world) seeStored(source string, version int, revision uint64, data []byte) {
	var state look
	var err error
	if version == 2 {
		var stored vault.Vault2InitialUpdate
		err = stored.UnmarshalCBOR(data)
		state = lookAtVersion2(&stored.State)
	} else {
		var stored third.VaultInitialUpdate // It has all the fields.
		err = stored.UnmarshalCBOR(data)
		stored.State.Updates = len(stored.State.Books.Ops)
		state = lookAtThird(&stored.State)
	}
	if err != nil {
		w.t.Errorf("%s: %v", source, err)
		return
	}
	w.seeReported(source, revision, state)
}

// A tap follows the server's log as a tool without the state's Go types would. It never
// misses a record, and takes its state from no snapshot but an origin.
type tap struct {
	w      *world
	cursor journal.Cursor
	state  *untyped

	batches []*journal.Batch
	landed  []time.Time // for each of them
	// reported is how many of them the state has had.
	reported int

	// overdueAt is the last time at which a batch had been unreported for five seconds, and
	// upgradedAt the time at which the log left an old format.
	overdueAt, upgradedAt time.Time
}

// patience is how long a binary waits for the report on calls of other code.
const patience = 5 * time.Second

func newTap(w *world, contents log) *tap {
	img, err := journal.Load(context.Background(), contents)
	if err != nil {
		w.t.Errorf("the first origin: %v", err)
		return nil
	}
	t := &tap{w: w, cursor: img.Cursor}
	t.startAt(img.Snapshot)
	return t
}

func (t *tap) startAt(origin *journal.Snapshot) {
	var err error
	if t.state, err = newUntyped(origin); err != nil {
		t.w.t.Errorf("an origin: %v", err)
	}
}

// take moves past a record. duplicate says that a copy of it has landed before.
func (t *tap) take(at segment.Position, r *journal.Record, duplicate bool) {
	w, format, catalog := t.w, t.cursor.Format, t.cursor.Catalog
	e, err := t.cursor.Advance(at, r)
	if err != nil {
		w.t.Errorf("the log cannot be followed: %v", err)
		return
	}
	if r.Kind != journal.KindOrigin { // That may begin another version.
		catalog = t.cursor.Catalog
	}
	if e.Batch != nil {
		t.batches, t.landed = append(t.batches, e.Batch), append(t.landed, time.Now())
	}
	for ; t.reported < len(t.batches) && !t.batches[t.reported].Unreported; t.reported++ {
		t.applyNext(catalog)
	}
	if s := e.Snapshot; s != nil {
		w.seeStored(fmt.Sprint("the snapshot at ", at), s.Schema.State.Version, s.Revision, s.State)
		if s.Origin {
			w.seeUntyped("the patches before an origin", t.state)
			t.startAt(s)
		}
	}
	if r.Format < format && format == journal.Format && (e.Batch != nil || t.cursor.HasTurn(r.Writer)) {
		w.t.Errorf("a record of format %d has taken effect after the upgrade", r.Format)
	}
	if format != t.cursor.Format {
		t.upgradedAt = time.Now()
	}
	t.count(r, e, format, duplicate)
}

func (t *tap) applyNext(catalog journal.Catalog) {
	w, b := t.w, t.batches[t.reported]
	if err := t.state.apply(b, catalog); err != nil {
		w.t.Errorf("a reader without types: %v", err)
	}
	w.hearBatch("the whole log", b)
	waited := time.Since(t.landed[t.reported])
	if waited >= patience {
		t.overdueAt = time.Now()
	}
	if waited > time.Second && w.calm() && !b.Legacy {
		w.t.Errorf("record %d was unreported for %v", b.Number, waited)
	}

	w.counts.note(reportedByOther, !b.Legacy && b.PatchedBy != b.Schema)
	for _, call := range b.Calls {
		w.counts.note(orderedFailed, call.Failed)
		w.counts.note(vetoed, call.Vetoed)
		w.counts.note(orderedKeyed, b.Number != 0 && call.Key != nil)
		w.counts.note(sharedPatch, b.Number == 0 && !b.Legacy && call.End == journal.EndsTransaction)
	}
}

// count notes what has become of a record. format is the log's before it.
func (t *tap) count(r *journal.Record, e journal.Event, format int, duplicate bool) {
	w, c := t.w, &t.w.counts
	if r.Format < journal.Format {
		c.note(oldRecordVoid, format == journal.Format)
		return
	}
	ordered := r.Kind == journal.KindOrdered
	c.note(conditionalRecord, r.Kind == journal.KindUpdates)
	c.note(spilledUpdates, r.Kind == journal.KindUpdates && r.Spill != 0)
	c.note(spilledReceipt, r.Kind == journal.KindReceipt && r.Spill != 0)
	c.note(orderedExchanged, ordered && e.Batch != nil && w.exchanger)
	c.note(orderedAppended, ordered && e.Batch != nil && !w.exchanger)
	c.note(orderedMixed, ordered && e.Batch != nil && len(t.cursor.Catalog) > 1)
	c.note(orderedLarge, ordered && e.Batch != nil && (w.size == heavy || w.size == manyPapers))
	c.note(orderedDuplicate, ordered && duplicate)
	c.note(orderedVoid, ordered && !duplicate && e.Batch == nil)
	c.note(turnAsked, r.Kind == journal.KindTurn)
	c.note(migrated, e.Snapshot != nil && e.Snapshot.TakesRevision)
	c.note(upgradedFrom1, r.Kind == journal.KindOrigin && format == 1)
	c.note(upgradedFrom2, r.Kind == journal.KindOrigin && format == 2)
}

// overdueSince reports whether a report has been overdue at any time since start.
func (t *tap) overdueSince(start time.Time) bool {
	return !t.overdueAt.Before(start) || t.reported < len(t.batches) && time.Since(t.landed[t.reported]) >= patience
}

// oldSince reports whether the log has had an old format at any time since start.
func (t *tap) oldSince(start time.Time) bool {
	return t.cursor.Format < journal.Format || !t.upgradedAt.Before(start)
}

// inside reports whether a revision lies inside a transaction, or among calls that share a patch.
func (t *tap) inside(revision uint64) bool {
	return slices.ContainsFunc(t.batches, func(b *journal.Batch) bool {
		if revision <= b.Revision || revision >= b.End() {
			return false
		}
		_, err := b.Through(revision)
		return err != nil
	})
}

// hearBatch takes in what a reader without Go types makes of a reported batch.
func (w *world) hearBatch(source string, b *journal.Batch) {
	for revision, call := range b.Updates {
		if len(call.ID) > 0 { // A rewrite does not name its operation.
			w.witness.hear(claim{source, change{revision: revision, op: opOf(call), time: b.When(), actor: string(call.Actor)}, true})
		}
	}
}

// opOf returns a call's first argument.
func opOf(call *journal.Call) int {
	in := cbor.NewReader(call.Args)
	in.Array()
	return int(in.Int())
}

func opsOf(b *journal.Batch) (ops []int) {
	for i := range b.Calls {
		ops = append(ops, opOf(&b.Calls[i]))
	}
	return ops
}
