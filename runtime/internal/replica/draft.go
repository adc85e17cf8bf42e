package replica

import (
	"errors"
	"fmt"
	"time"
	"unsafe"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/runtime/internal/typed"
	"github.com/syncgen/syncgen/runtime/segment"
	"github.com/syncgen/syncgen/runtime/wire"
)

// errUnfit fails a call in an ordered draft, and so sends it to a conditional one.
var errUnfit = errors.New("the call is too large to be ordered")

// A Draft is the batch that this process is putting together. Its calls run on the
// working copy, a transaction at a time: Add for each step, and then End or Undo.
//
// A conditional draft goes to the log with its patches. An ordered one only shows that
// its calls succeed for now: they are undone, and run again at their place.
type Draft struct {
	trial   trial
	ordered bool
	limit   int // the store's, on a record

	batch   journal.Batch
	args    []byte
	size    int       // of the calls that have ended their transactions
	steps   int       // the size of those that have not
	decoded patchList // the batch's patches
	start   mark      // of the current transaction

	// sharing says that calls with large footprints may yet go unsaved, and share a patch.
	sharing bool
	// spoiled says that all has been undone, and that the results so far are void.
	spoiled bool
	// ahead says that the working copy holds what the calls did.
	ahead bool
	// closed says that a rewrite has the draft to itself.
	closed bool

	encoder wire.Encoder
	decoder wire.Decoder
}

// A mark is a place in a draft.
type mark struct{ calls, args, patches int }

// Begin starts an empty draft, for a store with a limit on its records.
func (d *Draft) Begin(now time.Time, limit int, ordered bool) {
	d.Discard()
	if cap(d.args) > maxKept {
		d.args = nil
	}
	// A draft is spoiled if a call fails after writing among others that it shares a patch
	// with. So the next copies every footprint, and that cannot happen again.
	d.sharing, d.spoiled = !ordered && !d.spoiled, false
	d.ordered, d.limit = ordered, limit
	d.batch = journal.Batch{Schema: d.trial.program.Schema.ID, PatchedBy: d.trial.program.Schema.ID, Time: now.UnixNano(), Calls: d.batch.Calls}
	d.trial.begin(nil, d.batch.Time)
}

// Len returns the number of calls.
func (d *Draft) Len() int { return len(d.batch.Calls) }

// Full reports whether further transactions should wait for the next record.
func (d *Draft) Full() bool { return d.size > d.limit/2 || d.closed || d.spoiled }

// Wrote reports whether the current transaction has any calls.
func (d *Draft) Wrote() bool { return d.Len() > d.start.calls }

// Large reports whether a mutator's calls should go first, where they can share a patch.
func (d *Draft) Large(m *Mutator) bool { return d.trial.trust.of(m).large }

// Orderable reports whether a mutator's calls may go into an ordered draft. Those of one
// with a wrong footprint may not: another process could trust that, and report too little.
func (d *Draft) Orderable(m *Mutator) bool {
	s := d.trial.trust.of(m)
	return m.Replayable && !s.large && !s.diverged && !s.blamed
}

// A Scope says how much of a draft a call is.
type Scope uint8

// The scopes.
const (
	Step        Scope = iota // one of a transaction's calls
	Transaction              // a whole transaction
	Record                   // all that the draft will hold
)

// Add runs a call in the current transaction. The mutator gets the values that other
// processes would decode. A call that fails leaves no trace, and its error is a [*Refusal]
// if it is the mutator's own.
func (d *Draft) Add(c Call, actor string, scope Scope) (err error) {
	args := len(d.args)
	logged, err := d.encode(&c, actor)
	if err == nil {
		d.trial.on, err = d.trial.work()
	}
	if err == nil {
		err = d.run(&c, scope)
	}
	if err != nil {
		d.args = d.args[:min(args, len(d.args))]
		return err
	}
	d.batch.Calls, d.steps, d.ahead = append(d.batch.Calls, logged), d.steps+logged.Size(), true
	return nil
}

// encode stores a call's arguments, and has it use a copy of them unless they are plain.
func (d *Draft) encode(c *Call, actor string) (journal.Call, error) {
	m, first := c.Mutator, len(d.args)
	logged := journal.Call{ID: bytesOf(m.ID), Actor: bytesOf(actor)}
	room := d.limit - journal.Overhead - d.steps - logged.Size()

	d.encoder.Reset(d.args)
	d.encoder.Limit(first + max(room, 1))
	c.Update.EncodeArgs(&d.encoder)
	args, err := d.encoder.Result()
	d.encoder.Reset(nil)
	switch {
	case errors.Is(err, wire.ErrOverLimit), err == nil && len(args)-first > room:
		return logged, fmt.Errorf("%w: with %s the transaction takes more than the %d bytes that the store allows; split it into several calls",
			segment.ErrTooLarge, m.ID, d.limit)
	case err != nil:
		return logged, fmt.Errorf("cannot store the arguments of %s: %w", m.ID, err)
	}
	d.args, logged.Args = args, args[first:]
	if d.ordered && d.size+logged.Size()+journal.Overhead > d.limit {
		return logged, errUnfit
	}
	if !m.Plain || c.Untyped {
		c.Update, err = m.DecodeArgs(&d.decoder, logged.Args)
		d.decoder.Reset(nil)
	}
	if err != nil {
		return logged, fmt.Errorf("the arguments of %s would not read back: %w", m.ID, err)
	}
	return logged, nil
}

// bytesOf returns the bytes of s, which nobody may change.
func bytesOf(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

func (d *Draft) run(c *Call, scope Scope) error {
	t := &d.trial
	revision := t.committed.revision + uint64(d.Len()) + 1
	undo, err := t.prepare(c, revision)
	if err != nil {
		return err
	}
	if scope == Record && d.mayWiden(c.Mutator) {
		undo.Footprint.Widened = true
		return d.runUnsaved(c, revision)
	}
	saved := t.patcher.Save(undo, t.on.state.Struct(), t.trust.saveLimit())
	t.trust.of(c.Mutator).large = !saved
	switch {
	case !saved && d.ordered:
		return errUnfit
	case !saved && scope != Step && d.sharing:
		return d.runUnsaved(c, revision)
	}
	// Making the shared patch may bring values to their stored form, after they were saved.
	saved = saved && !d.sharesPatch()
	d.endSharing()
	if d.spoiled {
		return errSpoiled
	}
	if !saved {
		t.patcher.Save(undo, t.on.state.Struct(), 0)
	}
	return t.runSaved(c, undo, revision)
}

// mayWiden reports whether a call that is alone in the draft may take the whole state as its
// footprint. A small one has to be compared whole anyway, and that can give the patch too.
func (d *Draft) mayWiden(m *Mutator) bool {
	t, standing := &d.trial, d.trial.trust.of(m)
	switch {
	case t.program.Rebuild != nil:
		// Others may run the call in place of its patch, and must get the same bytes from its footprint.
		return false
	case len(t.trust.suspects) > 0, t.view.exposed.Load():
		// The patch would take in whatever an unchecked call or a reader has left behind.
		return false
	}
	return d.sharing && t.trust.small && standing.succeeded && !standing.large
}

var errSpoiled = errors.New("the draft has to be made again")

// runUnsaved runs a call that is to share a patch with those before it.
func (d *Draft) runUnsaved(c *Call, revision uint64) error {
	t := &d.trial
	t.unsaved++
	err := t.run(c, revision)
	switch {
	case err == nil:
	case t.wroteNothing(c, err) && t.trust.unchecked:
		// Had it written after all, a shared patch would hide that from the check. The next draft
		// may have no room for it, so its first failure is still to come.
		d.spoil()
		t.trust.of(c.Mutator).failed = false
	case t.wroteNothing(c, err):
		t.forget(t.unsaved - 1)
	case t.unsaved == 1:
		t.undo(0)
	default:
		d.spoil()
	}
	return err
}

// sharesPatch reports whether all the calls so far are waiting for one patch.
func (d *Draft) sharesPatch() bool { return d.sharing && d.trial.unsaved > 0 }

// endSharing makes the patch of the unsaved calls, against the committed copy.
func (d *Draft) endSharing() {
	t, shared := &d.trial, d.sharesPatch()
	d.sharing = false
	if !shared {
		return
	}
	patches, err := t.diffUnsaved(t.patches)
	if err == nil {
		t.patches = patches
		err = d.endPatch()
	}
	if err != nil { // Which of the calls is at fault shows when each has its own patch.
		d.spoil()
	}
	d.start.patches = len(t.patches)
}

// End ends a transaction that has calls, under an idempotency key if that is not nil.
// After an error the caller must undo it.
func (d *Draft) End(key *journal.Key) error {
	last := &d.batch.Calls[d.Len()-1]
	last.End, last.Key = journal.EndsTransaction, key
	size := d.size
	for i := range d.batch.Calls[d.start.calls:] {
		size += d.batch.Calls[d.start.calls+i].Size()
	}
	switch {
	case d.ordered && size+journal.Overhead > d.limit:
		return errUnfit
	case d.ordered || d.sharesPatch():
	default:
		if err := d.endPatch(); err != nil {
			return err
		}
	}
	d.size, d.steps = size+len(last.Patch), 0
	d.start = mark{d.Len(), len(d.args), len(d.trial.patches)}
	return nil
}

// endPatch gives the last call all the patches that have been made since the last one
// that has any. It makes sure that every reader can apply them.
func (d *Draft) endPatch() error {
	t, last := &d.trial, &d.batch.Calls[d.Len()-1]
	if err := t.patcher.EndTransaction(); err != nil {
		return fmt.Errorf("%w: %w; leave this call to a newer binary", journal.ErrNewer, err)
	}
	patch := t.patches[d.start.patches:]
	if err := d.decoded.add(t.patcher, patch); err != nil {
		return fmt.Errorf("what the call wrote would not read back: %w", err)
	}
	last.End, last.Patch = journal.EndsPatch, patch
	return nil
}

// Undo takes back the current transaction.
func (d *Draft) Undo() {
	if d.Wrote() && d.sharesPatch() && d.start.calls > 0 {
		d.spoil()
		return
	}
	d.undo(d.start)
}

// Discard takes back the whole draft.
func (d *Draft) Discard() {
	d.undo(mark{})
	d.decoded.drop()
	d.start, d.size = mark{}, 0
	d.batch.Writer = 0
}

func (d *Draft) undo(to mark) {
	t := &d.trial
	if len(t.undos) > to.calls {
		t.undo(to.calls)
	}
	if t.patcher != nil {
		_ = t.patcher.EndTransaction() // Its patches, whole or not, no longer count.
	}
	clear(d.batch.Calls[to.calls:])
	d.batch.Calls, d.args, t.patches = d.batch.Calls[:to.calls], d.args[:to.args], t.patches[:to.patches]
	d.steps, d.ahead, d.closed = 0, d.ahead && to.calls > 0, false
}

func (d *Draft) spoil() {
	d.Discard()
	d.spoiled = true
}

// Rewrite is Add for a call with no name, whose footprint is the whole state. It must be
// the draft's first, and is its last. change works on a copy of its own, since it may
// leave the caller's memory in it.
func (d *Draft) Rewrite(actor string, change func(state typed.State) error) error {
	t := &d.trial
	state, _, err := t.view.Copy()
	if err != nil {
		return err
	}
	if err := t.program.keepingMaps(state, change); err != nil {
		return err
	}
	var whole wire.Undo
	whole.Footprint.Add()
	whole.Footprint.CheckTree()
	t.view.hold()
	patches, err := t.patcher.DiffFrom(t.patches, []*wire.Undo{&whole}, t.committed.state.Struct(), state.Struct())
	t.view.release()
	if err != nil {
		return fmt.Errorf("cannot store the state: %w", err)
	}
	t.patches = patches
	// Nobody could read a state on which the rebuild method fails.
	if err := t.program.Complete(state); err != nil {
		return err
	}
	const noArgs = "\x80"
	d.batch.Calls = append(d.batch.Calls, journal.Call{Actor: bytesOf(actor), Args: bytesOf(noArgs)})
	d.closed = true
	return nil
}

// Finish completes the draft, and checks its footprints if that is due. If it reports
// false, all the results since Begin are void, and the draft is to be made again.
func (d *Draft) Finish(now time.Time) (sound bool) {
	t := &d.trial
	d.endSharing()
	due := !d.spoiled && t.working != nil && t.trust.due(now)
	if due && !t.check(now) {
		d.spoil()
	}
	if due || d.ordered {
		t.undo(0)
		d.ahead = false
	}
	return !d.spoiled
}

// Batch returns the calls for a record. It is valid until the draft changes.
func (d *Draft) Batch() *journal.Batch { return &d.batch }

// FindKey returns the draft's key with an id, or nil, and the size of all its keys.
func (d *Draft) FindKey(id journal.KeyID) (found *journal.Key, size int) {
	for i := range d.batch.Calls {
		key := d.batch.Calls[i].Key
		if key == nil {
			continue
		}
		size += key.Size()
		if key.ID == id {
			found = new(*key)
			found.Revision = d.trial.committed.revision + uint64(i) + 1
		}
	}
	return found, size
}

// Read calls fn on the state with the draft's calls. It panics as [View.Read] does.
func (d *Draft) Read(fn func(state typed.State)) {
	t := &d.trial
	if t.working == nil {
		t.view.Read(fn)
		return
	}
	if err := t.ready(t.working); err != nil {
		panic(err)
	}
	t.view.expose()
	t.program.look(t.working.state, fn)
}

// Copy returns a deep copy of the state with the draft's calls.
func (d *Draft) Copy() (typed.State, error) {
	t := &d.trial
	if t.working != nil {
		return t.program.Copy(t.working.state)
	}
	state, _, err := t.view.Copy()
	return state, err
}
