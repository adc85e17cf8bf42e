package replica

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/runtime/wire"
)

// A replayer takes the copies past logged batches.
type replayer struct {
	trial       trial
	cursor      *journal.Cursor
	reinterpret bool
	// differed holds the mutators whose calls, when run in place of their patches, gave others.
	differed []*Mutator
	// unchecked says that a batch has been run on the working copy since the last check.
	unchecked bool

	decoded patchList
	decoder wire.Decoder
}

// apply applies a batch's patches to the committed copy and, if both is set, to the
// working copy too. decoded has them already, or is nil. After an error nothing has changed.
func (r *replayer) apply(b *journal.Batch, decoded *patchList, both bool) error {
	c := r.trial.copies
	if decoded == nil {
		decoded = &r.decoded
		if err := r.decode(b); err != nil {
			return err
		}
	}
	fit := r.commit(b, decoded)
	c.grew(b)
	// A newer binary's snapshot may have emptied a field that the patch's writer still had.
	if !fit && !slices.ContainsFunc(r.cursor.Catalog, func(s journal.Schema) bool { return c.program.LosesFieldsTo(s.State) }) {
		c.findings = append(c.findings, Finding{
			Message: "a patch does not fit the state, and part of it is left out; its writer's copy or this one has diverged from the log",
			Updates: updateIDs(b), Revision: b.Revision + 1,
		})
	}
	if !both || c.working == nil {
		return nil
	}
	if r.decode(b) != nil {
		c.working = nil
	} else {
		r.decoded.apply(c.program, c.working, r.rerun(c.working, b))
	}
	return nil
}

func (r *replayer) commit(b *journal.Batch, decoded *patchList) (fit bool) {
	c := r.trial.copies
	c.lock()
	defer c.unlock()
	fit = decoded.apply(c.program, c.committed, r.rerun(c.committed, b))
	c.committed.revision = b.End()
	return fit
}

func (r *replayer) decode(b *journal.Batch) error {
	for revision, call := range b.Updates {
		if call.End != journal.EndsPatch {
			continue
		}
		if err := r.decoded.add(r.trial.patcher, call.Patch); err != nil {
			r.decoded.drop()
			return unreadable(fmt.Sprint("what was written at revision ", revision), err)
		}
	}
	return nil
}

// reruns reports whether calls may be run in place of their patches. A mutator's first
// call may not until it has been checked, since it would do the same to both copies.
func (r *replayer) reruns() bool {
	t := &r.trial
	return t.program.Rebuild != nil && !t.trust.small && !t.trust.unchecked
}

// rerun spares a large copy the rebuilding of its derived fields, which a patch would
// leave stale. It runs a batch's calls in place of their patches, for as long as that is
// cheap, and returns how many patches that has covered.
func (r *replayer) rerun(on *instance, b *journal.Batch) (patches int) {
	t := &r.trial
	if !r.reruns() || on.stale || t.loading() {
		return 0
	}
	defer func() {
		t.undo(0)
		_ = t.patcher.EndTransaction() // Their writer has judged these calls.
	}()
	t.begin(on, b.Time)
	for revision, logged := range b.Updates {
		if !r.sameCode(b, logged) || logged.End == journal.EndsTransaction {
			break
		}
		call, err := r.decodeCall(logged, nil)
		if err != nil || t.trust.of(call.Mutator).diverged {
			break
		}
		undo, err := t.prepare(&call, revision-b.Shift, false)
		if err != nil || !t.patcher.Save(undo, on.state.Struct(), maxSaved) || t.run(&call, revision-b.Shift) != nil || t.keep(&call) != nil {
			break
		}
		if logged.End != journal.EndsPatch {
			continue
		}
		// If the patch is not the log's, a reload follows. Until then a replayable call's effect stays:
		// its footprint must be wrong, so an undo would be partial. Any other call is undone, and the
		// log's patch applied.
		if !bytes.Equal(t.patches, logged.Patch) {
			r.differed = append(r.differed, call.Mutator)
			if !call.Mutator.Replayable {
				break
			}
		}
		t.forget(0)
		t.patches = t.patches[:0]
		patches++
	}
	return patches
}

// sameCode reports whether this binary is known to run a call as its writer's does. For a
// legacy call, all that the log knows is the fingerprint of the mutator's body.
func (r *replayer) sameCode(b *journal.Batch, logged *journal.Call) bool {
	own, m := &r.trial.program.Schema, r.trial.program.Mutators[string(logged.ID)]
	if m == nil || !m.Verified || !m.Pure && !b.Legacy {
		return false
	}
	if b.Schema == own.ID {
		return true
	}
	writer := r.cursor.Catalog.Find(b.Schema)
	switch {
	case writer == nil:
		return false
	case b.Legacy:
		theirs := writer.State.Update(m.ID)
		return theirs != nil && theirs.Fingerprint == own.State.Update(m.ID).Fingerprint
	}
	return writer.Code(m.ID).Body == own.Code(m.ID).Body
}

// unrunnable says why this binary must not run a batch, unless it may run calls of any code.
func (r *replayer) unrunnable(b *journal.Batch, anyCode bool) error {
	for revision, logged := range b.Updates {
		if anyCode || r.sameCode(b, logged) && (b.Legacy || r.trial.program.Mutators[string(logged.ID)].Replayable) {
			continue
		}
		if b.Legacy && !b.Unreported {
			return fmt.Errorf("%w: revision %d was logged by an earlier release as a call of %s, and this binary has other code for that; "+
				"first write once with a build whose mutators are unchanged, which upgrades the log, or open with runtime.Reinterpret() "+
				"to accept what the call does now", ErrDiverged, revision, logged.ID)
		}
		return fmt.Errorf("%w: revision %d calls %s, this binary has other code for that, and no process has recorded what the call did; "+
			"start the old binary once. Or else open with runtime.Reinterpret(), or mark the call with 'syncctl fail', "+
			"either of which can undo what its caller was told", ErrDiverged, revision, logged.ID)
	}
	return nil
}

// run runs a batch that has no patches, and returns a copy with the outcomes that it has
// found. If the batch is this process's own, the results go to its calls.
func (r *replayer) run(b *journal.Batch, own []*Call) (*journal.Batch, error) {
	t := &r.trial
	if t.working == nil && own == nil && (b.Legacy || !t.trust.small) {
		return r.runInPlace(b)
	}
	working, err := t.work()
	if err != nil {
		return nil, err
	}
	found, err := r.runOn(working, b, own)
	if err != nil {
		t.undo(0)
		return nil, err
	}
	t.forget(0)
	// If the calls are rerun on the committed copy, a stray write reaches both copies and a comparison
	// shows nothing. The check is then left to the next draft.
	r.unchecked = r.unchecked || !r.reruns()
	return found, r.apply(found, nil, false)
}

// check compares the copies, if that is due after the batches that have been run. Those have
// left the working copy with all that their calls did, and the committed one with their
// patches. See [copies.judge] for its result.
func (r *replayer) check(now time.Time) (sound bool) {
	c, unchecked := r.trial.copies, r.unchecked
	r.unchecked = false
	return !unchecked || c.working == nil || !c.trust.due(now) || c.judge(now, c.agree())
}

// runInPlace runs a batch on the committed copy, so that a process that only reads
// needs no other.
func (r *replayer) runInPlace(b *journal.Batch) (found *journal.Batch, err error) {
	t := &r.trial
	defer func() {
		if found != nil {
			t.grew(found)
		}
	}()
	t.lock()
	defer t.unlock()
	if found, err = r.runOn(t.committed, b, nil); err != nil {
		t.undo(0)
		if t.loading() {
			t.committed.state = nil
		}
		return nil, err
	}
	t.forget(0)
	t.committed.revision = found.End()
	return found, nil
}

// runOn runs a batch's calls on a copy, and leaves those that succeed in the trial.
func (r *replayer) runOn(on *instance, b *journal.Batch, own []*Call) (*journal.Batch, error) {
	t := &r.trial
	t.begin(on, b.Time)
	// No writer has checked a legacy call's footprint, so neither an undo nor a patch may rest on it.
	distrust := b.Legacy && (b.Unreported || on == t.working)
	found := new(*b)
	found.Revision, found.PatchedBy, found.Calls = t.committed.revision, b.Schema, slices.Clone(b.Calls)
	// The same code has the same fields, and the log may not know this binary's schema yet.
	if r.unrunnable(b, false) != nil {
		found.PatchedBy = t.program.Schema.ID
	}
	revision := found.Revision
	for i := range found.Calls {
		logged := &found.Calls[i]
		var caller *Call
		if own != nil {
			caller = own[i]
			caller.Err = errVetoed
		}
		// Only its own caller needs a failed call to be run, for the sake of its error.
		if logged.Vetoed || logged.Failed && caller == nil {
			continue
		}
		// A copy that is not fit for the call says nothing of its outcome.
		if err := t.ready(on); err != nil {
			return nil, err
		}
		decided := !b.Unreported && caller == nil
		err := r.runCall(logged, caller, revision+1-b.Shift, decided && !r.reinterpret, distrust)
		if caller != nil {
			caller.Err = err
		}
		if err != nil && decided && !r.reinterpret {
			return nil, fmt.Errorf("%w: the call of %s at revision %d succeeded when it was logged and now fails (%s); "+
				"open with runtime.Reinterpret() to go on without it", ErrDiverged, logged.ID, revision+1, err.Error())
		}
		logged.Failed = err != nil && !decided
		if !logged.Failed {
			revision++
		}
	}
	_ = t.patcher.EndTransaction() // No call is ordered by a binary that lacks fields.
	return found, nil
}

// runCall runs one call, and gives it its patch and its key's results. sure says that the
// call is known to have succeeded, and distrust that its footprint is not to be relied on.
func (r *replayer) runCall(logged *journal.Call, caller *Call, revision uint64, sure, distrust bool) error {
	t := &r.trial
	logged.Patch = nil
	call, err := r.decodeCall(logged, caller)
	if err != nil {
		return err
	}
	undo, err := t.prepare(&call, revision, distrust)
	if err != nil {
		return err
	}
	// A copy that is still being loaded is thrown away if such a call fails. That spares a
	// long legacy log the copying of a large footprint for each call.
	if sure && t.on == t.committed && t.loading() && !t.patcher.Save(undo, t.on.state.Struct(), maxSaved) {
		defer t.forget(0)
		return t.run(&call, revision)
	}

	first := len(t.patches)
	t.patcher.Save(undo, t.on.state.Struct(), 0)
	err = t.run(&call, revision)
	if t.on == t.working && !distrust {
		t.trust.ran(call.Mutator, err == nil, false)
	}
	if err != nil {
		// Readers see the patches before any check, so a call is undone even if it is said to write nothing first.
		t.undo(len(t.undos) - 1)
		return err
	}
	if err := t.keep(&call); err != nil {
		return err
	}
	if logged.Key != nil {
		key := *logged.Key
		if key.Results, err = call.Body.Results(); err != nil && !sure {
			t.undo(len(t.undos) - 1)
			t.patches = t.patches[:first]
			return fmt.Errorf("cannot remember the results of %s: %w", logged.ID, err)
		}
		logged.Key = &key
	}
	logged.End, logged.Patch = journal.EndsPatch, bytes.Clone(t.patches[first:])
	return nil
}

// decodeCall makes a logged call ready to run, for its caller if that is not nil.
func (r *replayer) decodeCall(logged *journal.Call, caller *Call) (Call, error) {
	m := r.trial.program.Mutators[string(logged.ID)]
	if m == nil {
		return Call{}, fmt.Errorf("this binary has no update %s", logged.ID)
	}
	if caller != nil && m.Plain {
		return *caller, nil
	}
	u, err := m.DecodeArgs(&r.decoder, logged.Args)
	r.decoder.Reset(nil) // which lets go of the record
	if err != nil {
		return Call{}, unreadable(fmt.Sprint("the arguments of ", m.ID), err)
	}
	if caller != nil {
		return Call{Ctx: caller.Ctx, Mutator: m, Update: u, Body: caller.Body}, nil
	}
	return Call{Ctx: context.Background(), Mutator: m, Update: u, Body: m.NewBody()}, nil
}

// updateIDs returns the ids of a batch's calls, each once.
func updateIDs(b *journal.Batch) (ids []string) {
	for i := range b.Calls {
		if id := string(b.Calls[i].ID); !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids
}
