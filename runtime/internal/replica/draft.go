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

var (
	// errUnfit fails a call in an ordered draft, and so sends it to a conditional one.
	errUnfit   = errors.New("the call is too large to be ordered")
	errSpoiled = errors.New("the draft has to be made again")
)

// A Draft is the record that this process is putting together. Its calls run on the
// working copy, a transaction at a time: Add for each step, and then End or Undo.
//
// A conditional draft goes to the log with its patches. An ordered one only shows that
// its calls succeed for now: they are undone, and run again at their place.
type Draft struct {
	// Record holds the calls until Clear, even if the copies have had to give up what they did.
	// Its sender signs it, which is how the replica knows it when the cursor has counted it.
	Record journal.Record
	// Full says that further transactions should wait for the next record.
	Full bool

	trial trial
	limit int // the store's, on a record
	args  []byte
	size  int  // of the calls that have ended their transactions
	steps int  // the size of those that have not
	start mark // of the current transaction

	// decoded holds a conditional draft's patches. It is empty once they have been taken back.
	decoded patchList
	// callers are an ordered draft's calls, and answered says that they have the results of
	// their run at their place.
	callers  []*Call
	answered bool
	// sharing says that calls with large footprints may yet go unsaved, and share a patch.
	sharing bool
	// spoiled says that all has been undone, and that the results so far are void.
	spoiled bool

	encoder wire.Encoder
	decoder wire.Decoder
}

// A mark is a place in a draft.
type mark struct{ calls, args, patches int }

// Begin starts on a record of a kind, whose calls have a time in their stamps. The draft
// must be clear.
func (d *Draft) Begin(kind journal.Kind, nanos int64) {
	// A draft is spoiled if a call fails after writing among others that it shares a patch
	// with. So the next copies every footprint, and that cannot happen again.
	d.sharing, d.spoiled, d.Full = kind == journal.KindUpdates && !d.spoiled, false, false
	b, schema := &d.Record.Batch, d.trial.program.Schema.ID
	d.Record.Kind, b.Schema, b.PatchedBy = kind, schema, schema
	b.Revision, b.Time = d.trial.committed.revision, nanos
	d.trial.begin(nil, nanos)
}

func (d *Draft) ordered() bool { return d.Record.Kind == journal.KindOrdered }
func (d *Draft) len() int      { return len(d.Record.Batch.Calls) }

// is reports whether a batch in the log is the draft's.
func (d *Draft) is(b *journal.Batch) bool {
	return d.Record.Writer != 0 && b.Writer == d.Record.Writer && b.Seq == d.Record.Seq
}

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
func (d *Draft) Add(caller *Call, actor string, scope Scope) (err error) {
	c, args := *caller, len(d.args)
	logged := journal.Call{ID: bytesOf(c.Mutator.ID), Actor: bytesOf(actor)}
	err = d.encode(&c, &logged)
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
	d.Record.Batch.Calls, d.steps = append(d.Record.Batch.Calls, logged), d.steps+logged.Size()
	if d.ordered() {
		d.callers = append(d.callers, caller)
	}
	return nil
}

// encode stores a call's arguments in logged, and has the call use a copy of them unless they
// are plain.
func (d *Draft) encode(c *Call, logged *journal.Call) error {
	m, first := c.Mutator, len(d.args)
	room := d.limit - journal.Overhead - d.steps - logged.Size()

	d.encoder.Reset(d.args)
	d.encoder.Limit(first + max(room, 1))
	c.Update.EncodeArgs(&d.encoder)
	args, err := d.encoder.Result()
	d.encoder.Reset(nil)
	switch {
	case err == nil && len(args)-first > room, err != nil && errors.Is(err, wire.ErrOverLimit):
		return fmt.Errorf("%w: with %s the transaction takes more than the %d bytes that the store allows; split it into several calls",
			segment.ErrTooLarge, m.ID, d.limit)
	case err != nil:
		return fmt.Errorf("cannot store the arguments of %s: %w", m.ID, err)
	}
	d.args, logged.Args = args, args[first:]
	if !m.Plain || c.Untyped {
		c.Update, err = m.DecodeArgs(&d.decoder, logged.Args)
		d.decoder.Reset(nil)
	}
	if err != nil {
		return fmt.Errorf("the arguments of %s would not read back: %w", m.ID, err)
	}
	return nil
}

// bytesOf returns the bytes of s, which nobody may change.
func bytesOf(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

func (d *Draft) run(c *Call, scope Scope) error {
	t, standing := &d.trial, d.trial.trust.of(c.Mutator)
	revision := t.committed.revision + uint64(d.len()) + 1
	undo, err := t.prepare(c, revision, false)
	if err != nil {
		return err
	}
	alone := scope == Record && d.sharing
	undo.Footprint.Widened = d.mayWiden(standing, alone)
	if undo.Footprint.Widened && alone {
		return d.runUnsaved(c, revision)
	}
	saved := t.patcher.Save(undo, t.on.state.Struct(), t.trust.saveLimit())
	standing.large = !saved
	switch {
	case !saved && d.ordered():
		return errUnfit
	case !saved && scope != Step && d.sharing:
		return d.runUnsaved(c, revision)
	}
	// To make the shared patch may change values that have just been saved, by bringing them to
	// their stored form. Then they have to be saved again.
	saved = saved && !d.sharesPatch()
	d.endSharing()
	if d.spoiled {
		return errSpoiled
	}
	if !saved {
		t.patcher.Save(undo, t.on.state.Struct(), 0)
	}
	err = d.call(c, revision)
	switch {
	case err == nil:
		return t.keep(c)
	case d.wroteNothing(c, err):
		t.forget(d.len())
	default:
		t.undo(d.len())
	}
	return err
}

// call runs the call that has been prepared. Unless its footprint has been widened, the mutator
// becomes a suspect until the next check, even if it ends the goroutine.
func (d *Draft) call(c *Call, revision uint64) error {
	t, succeeded := &d.trial, false
	defer func() {
		if !t.last().Footprint.Widened {
			t.trust.ran(c.Mutator, succeeded, !succeeded)
		}
	}()
	err := t.run(c, revision)
	succeeded = err == nil
	return err
}

// wroteNothing reports whether the last call, which has failed with err, is known to have
// left the state alone.
func (d *Draft) wroteNothing(c *Call, err error) bool {
	_, refused := err.(*Refusal) //nolint:errorlint // A panic's value may be anything.
	return refused && c.Mutator.FailsClean && !d.trial.trust.of(c.Mutator).blamed && !d.trial.last().Footprint.Widened
}

// mayWiden reports whether a call may take the whole state as its footprint, which leaves
// nothing to check. That is the cheaper way if the state is a few words, or if it is small
// and the call is alone in the record: the check would compare it whole anyway.
func (d *Draft) mayWiden(s *standing, alone bool) bool {
	t := &d.trial
	switch {
	case d.ordered() || t.program.Rebuild != nil:
		// Others may run the call in place of its patch, and must get the same bytes from its footprint.
		return false
	case len(t.trust.suspects) > 0 || t.view.exposed.Load():
		// The patch would take in whatever an unchecked call or a reader has left behind.
		return false
	}
	return s.succeeded && !s.large && (t.trust.small && alone || t.patcher.Tiny())
}

// runUnsaved runs a call that is to share a patch with those before it.
func (d *Draft) runUnsaved(c *Call, revision uint64) error {
	t := &d.trial
	t.unsaved++
	err := d.call(c, revision)
	switch {
	case err == nil:
	case d.wroteNothing(c, err) && t.trust.unchecked:
		// A check is due, and a shared patch would absorb whatever this refusal has written after
		// all. So the draft is made again without one. The call may then be left for a later record,
		// where its failure has to count as its first again.
		d.spoil()
		t.trust.of(c.Mutator).failed = false
	case d.wroteNothing(c, err):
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

// End ends the current transaction, under an idempotency key if that is not nil, and reports
// whether it has any calls. After an error the caller must undo it.
func (d *Draft) End(key *journal.Key) (wrote bool, _ error) {
	if d.len() == d.start.calls {
		return false, nil
	}
	last := &d.Record.Batch.Calls[d.len()-1]
	d.steps -= last.Size()
	last.End, last.Key = journal.EndsTransaction, key
	switch {
	case d.ordered() && d.size+d.steps+last.Size()+journal.Overhead > d.limit:
		return false, errUnfit
	case d.ordered() || d.sharesPatch():
	default:
		if err := d.endPatch(); err != nil {
			return false, err
		}
	}
	d.size, d.steps = d.size+d.steps+last.Size(), 0
	d.start = mark{d.len(), len(d.args), len(d.trial.patches)}
	d.Full = d.size > d.limit/2 || len(last.ID) == 0 // A rewrite has the draft to itself.
	return true, nil
}

// endPatch gives the last call all the patches that have been made since the last one
// that has any. It makes sure that every reader can apply them.
func (d *Draft) endPatch() error {
	t, last := &d.trial, &d.Record.Batch.Calls[d.len()-1]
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
	if d.len() > d.start.calls && d.sharesPatch() && d.start.calls > 0 {
		d.spoil()
		return
	}
	d.trial.undo(d.start.calls)
	d.cut(d.start)
}

// cut forgets the calls after a mark.
func (d *Draft) cut(to mark) {
	if d.trial.patcher != nil {
		_ = d.trial.patcher.EndTransaction() // Its patches, whole or not, no longer count.
	}
	calls := d.Record.Batch.Calls
	clear(calls[to.calls:])
	d.Record.Batch.Calls, d.args, d.trial.patches = calls[:to.calls], d.args[:to.args], d.trial.patches[:to.patches]
	d.start, d.steps = to, 0
	if len(d.callers) > to.calls {
		clear(d.callers[to.calls:])
		d.callers = d.callers[:to.calls]
	}
}

// takeBack undoes what the calls did. The record stays, since it may be in flight.
func (d *Draft) takeBack() {
	d.trial.undo(0)
	d.decoded.drop()
}

func (d *Draft) spoil() {
	d.takeBack()
	d.cut(mark{})
	d.size, d.spoiled, d.Full = 0, true, true
}

// Clear takes back what has not been committed, and forgets the record.
func (d *Draft) Clear() {
	if d.Record.Kind == 0 {
		return
	}
	d.takeBack()
	d.cut(mark{})
	calls := d.Record.Batch.Calls
	d.Record = journal.Record{}
	d.Record.Batch.Calls, d.size, d.answered = calls, 0, false
	if cap(d.args) > maxKept || cap(d.trial.patches) > maxKept || cap(d.trial.undos) > maxKeptCalls {
		*d = Draft{trial: trial{copies: d.trial.copies}, limit: d.limit, spoiled: d.spoiled}
	}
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
	logged := journal.Call{Actor: bytesOf(actor), Args: bytesOf(noArgs)}
	d.Record.Batch.Calls, d.steps = append(d.Record.Batch.Calls, logged), logged.Size()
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
	if d.ordered() {
		t.undo(0)
	}
	return !d.spoiled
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
