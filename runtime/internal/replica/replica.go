package replica

import (
	"context"
	"slices"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/patch"
	"github.com/syncgen/syncgen/internal/schema"
)

// A Condition says how a replica stands to the log that its cursor has read.
type Condition uint8

// The conditions.
const (
	// CaughtUp means that the committed copy has had every batch.
	CaughtUp Condition = iota
	// Behind means that batches are waiting: for [Replica.Advance], or for the report
	// on calls that this binary cannot run.
	Behind
	// Overdue means that such a report has not come in time. It may yet.
	Overdue
	// Blocked means that this binary cannot get past something in the log. A later
	// snapshot may be worth a Load.
	Blocked
	// Stale means that the copies may be wrong, and need a Load before they are used.
	Stale
)

// reportPatience is how long a replica waits for another binary's report. Any live
// process with that code has read the log by then, and has reported.
const reportPatience = 5 * time.Second

// A Replica follows a cursor with typed copies. Apart from View, it belongs to one
// goroutine at a time. Other packages read its exported fields, and never set them.
type Replica struct {
	View  *View
	Draft Draft

	Condition Condition
	// Err says why it is Overdue or Blocked, or was before it became Stale.
	Err error
	// Verdict says what this binary may do with the log.
	Verdict Verdict
	// Ledger has the outcomes that it has found and the log lacks.
	Ledger Ledger
	// Loads counts the times that the copies have been given up. Outcomes that were found
	// before one are never compared with their reports.
	Loads uint64

	cursor   *journal.Cursor
	copies   copies
	replayer replayer

	backlog []*journal.Batch // counted, and not yet taken in
	// awaited is the number of a batch whose report it has waited for, since awaitedAt.
	awaited   uint64
	awaitedAt time.Time
	// confirmed is a time through which the cursor is known to have read the log. A report
	// is overdue only by that clock, since a store that is down or lags may hold it.
	confirmed time.Time
}

// A Config describes a replica's surroundings.
type Config struct {
	// Limit is the store's, on the size of a record.
	Limit int
	// Reinterpret has it run, as a last resort, calls that were made by other code.
	Reinterpret bool
}

// New returns a replica that has no state until Load is called. It reads the cursor,
// and never moves it.
func New(p *Program, cursor *journal.Cursor, c Config) *Replica {
	r := &Replica{View: &View{program: p, copy: &instance{}}, cursor: cursor, Condition: Stale}
	r.copies = copies{program: p, view: r.View, committed: r.View.copy, trust: trust{standings: make([]standing, len(p.Mutators))}}
	r.Draft = Draft{trial: trial{copies: &r.copies}, limit: c.Limit}
	r.replayer = replayer{trial: trial{copies: &r.copies}, cursor: cursor, reinterpret: c.Reinterpret}
	return r
}

// Confirm notes that the cursor has read all that the log had at a time.
func (r *Replica) Confirm(at time.Time) { r.confirmed = at }

// Revision returns that of the committed copy.
func (r *Replica) Revision() uint64 { return r.copies.committed.revision }

// Reported returns the revision through which the committed copy's batches are reported.
func (r *Replica) Reported() uint64 {
	if len(r.Ledger) > 0 {
		return r.Ledger[0].found.Revision
	}
	return r.Revision()
}

// Awaits reports whether the replica is Behind on a record up to a number.
func (r *Replica) Awaits(number uint64) bool {
	return r.Condition == Behind && r.backlog[0].Number <= number
}

// Awaited says what a replica that is Behind cannot run.
func (r *Replica) Awaited() error { return r.replayer.unrunnable(r.backlog[0], false) }

// TakeFindings returns those since the last call.
func (r *Replica) TakeFindings() []Finding {
	findings := r.copies.findings
	r.copies.findings = nil
	return findings
}

// Invalidate makes the replica Stale.
func (r *Replica) Invalidate() {
	r.stop(Stale, r.Err)
	r.Loads++
}

// Block stops the replica at something that it cannot read.
func (r *Replica) Block(err error) { r.stop(Blocked, err) }

func (r *Replica) stop(condition Condition, err error) {
	r.Draft.takeBack()
	r.Condition, r.Err, r.backlog, r.Ledger, r.copies.working = condition, err, nil, nil, nil
}

// Load starts over from an image, whose cursor the caller has made the replica's own.
// Readers keep the old copy until the new one has had all the batches, and for good if
// that is blocked before it has got as far. Load returns only the error of ctx.
func (r *Replica) Load(ctx context.Context, img *journal.Image, now time.Time) error {
	r.Invalidate()
	r.Verdict = judge(r.cursor.Catalog, r.copies.program.Schema)
	if r.Verdict.Unusable != nil {
		r.Block(r.Verdict.Unusable)
		return nil
	}
	c, old := &r.copies, r.View.copy
	defer func() { c.committed = r.View.copy }()
	err := r.load(ctx, img.Snapshot, img.Batches, now)
	if err == nil && r.Condition == Blocked {
		// A value that this binary cannot hold is no obstacle if a later patch has removed it.
		if folded, rest := fold(img); folded != nil {
			err = r.load(ctx, folded, rest, now)
		}
	}
	if err != nil {
		r.Invalidate()
		return err
	}
	if c.committed.state != nil && (r.Condition != Blocked || c.committed.revision >= old.revision) {
		r.View.lock()
		r.View.copy = c.committed
		r.View.unlock()
	}
	return nil
}

// load makes a new committed copy, which readers do not see.
func (r *Replica) load(ctx context.Context, s *journal.Snapshot, batches []*journal.Batch, now time.Time) error {
	c := &r.copies
	state, err := c.program.Load(s.State)
	if err != nil {
		r.Block(err)
		return nil
	}
	c.committed = &instance{state: state, revision: s.StateRevision()}
	c.patcher = c.program.newPatcher()
	c.trust.setSize(len(s.State))
	if r.Verdict.Lossy != nil {
		c.patcher.NoteState(s.Schema.State.Type, s.State)
	}
	r.Condition, r.Err = CaughtUp, nil
	for _, b := range batches {
		r.Push(b)
	}
	for more := true; more && ctx.Err() == nil; {
		_, more = r.Advance(now)
	}
	return ctx.Err()
}

// fold applies an image's patches without Go types. It returns a snapshot that has only
// the state after them, and the batches that are left; or nil if there is no patch.
func fold(img *journal.Image) (*journal.Snapshot, []*journal.Batch) {
	n := slices.IndexFunc(img.Batches, func(b *journal.Batch) bool { return b.Unreported || b.Legacy })
	if n < 0 {
		n = len(img.Batches)
	}
	if n == 0 {
		return nil, nil
	}
	value, err := patch.Parse(img.Snapshot.Schema.State.Type, img.Snapshot.State)
	for _, b := range img.Batches[:n] {
		for _, call := range b.Updates {
			if err == nil {
				_, err = value.Apply(img.Cursor.Catalog.Type(b.PatchedBy), call.Patch)
			}
		}
	}
	if err != nil {
		return nil, nil
	}
	// Its fields may be those of several schemas, so it has none.
	s := &journal.Snapshot{State: value.Append(nil), Schema: journal.Schema{State: new(schema.State)}}
	s.Revision = img.Batches[n-1].End()
	return s, img.Batches[n:]
}

// Push takes in a batch that the cursor has counted. It waits for Advance, so that a
// report or a veto in the same read is known by then.
func (r *Replica) Push(b *journal.Batch) {
	if r.Condition < Blocked {
		r.backlog, r.Condition = append(r.backlog, b), max(r.Condition, Behind)
	}
}

// Next returns the batch that the next Advance would apply to the committed copy by its
// patches, if there is one.
func (r *Replica) Next() *journal.Batch {
	if len(r.Ledger) > 0 || len(r.backlog) == 0 || r.backlog[0].Unreported {
		return nil
	}
	return r.backlog[0]
}

// Advance takes one step towards the cursor, if it can. It returns the batch, if there is
// one, that has now both been reported and reached the committed copy. Those come in order.
func (r *Replica) Advance(now time.Time) (final *journal.Batch, more bool) {
	reported := len(r.Ledger) > 0 && !r.Ledger[0].logged.Unreported
	if !reported && len(r.backlog) > 0 {
		if final, more = r.takeNext(now); more {
			return final, true
		}
	}
	// One check serves a run of batches, and comes before any use is made of their outcomes.
	if !r.replayer.check(now) {
		r.Draft.answered = false
		r.Invalidate()
	} else if reported {
		return r.reconcile()
	}
	return nil, false
}

// takeNext is Advance for the first batch of the backlog.
func (r *Replica) takeNext(now time.Time) (final *journal.Batch, more bool) {
	b := r.backlog[0]
	found, err := r.pass(b, now)
	switch differed := r.replayer.differed; {
	case differed != nil:
		r.replayer.differed = nil
		r.diverge(differed, b.Revision+1)
		return nil, false
	case err == nil:
	case b.Unreported && !b.Legacy && r.replayer.unrunnable(b, false) != nil:
		if r.overdue(b, now) {
			r.Condition, r.Err = Overdue, err
		}
		return nil, false
	default:
		r.Block(err)
		return nil, false
	}

	r.backlog[0], r.Condition, r.Err = nil, Behind, nil
	if len(r.backlog) > 1 {
		r.backlog = r.backlog[1:]
	} else {
		r.backlog, r.Condition = r.backlog[:0], CaughtUp
	}
	if found != nil {
		r.Ledger = append(r.Ledger, entry{logged: b, found: found})
		return nil, true
	}
	return b, true
}

// pass takes the copies past a batch: by its patches, or else by running it. If the log
// may yet say otherwise, it returns the batch with the outcomes that it has found.
func (r *Replica) pass(b *journal.Batch, now time.Time) (found *journal.Batch, err error) {
	d := &r.Draft
	if d.is(b) && len(d.decoded.decoded) > 0 {
		ahead := len(d.trial.undos) > 0 // A check or a rewrite leaves the working copy without the calls.
		d.trial.forget(0)
		return nil, r.replayer.apply(b, &d.decoded, !ahead)
	}
	d.takeBack()

	switch {
	case d.is(b) && r.Expecting(): // Its callers need their results, whatever the log knows.
		found, err = r.replayer.run(b, d.callers)
		d.answered = err == nil
		return found, err
	case !b.Unreported && !b.Legacy:
		if r.Verdict.Lossy != nil {
			for _, call := range b.Updates {
				r.copies.patcher.NotePatch(r.cursor.Catalog.Type(b.PatchedBy), call.Patch)
			}
		}
		return nil, r.replayer.apply(b, nil, true)
	}
	if err := r.replayer.unrunnable(b, r.replayer.reinterpret && (b.Legacy || r.overdue(b, now))); err != nil {
		return nil, err
	}
	found, err = r.replayer.run(b, nil)
	if !b.Unreported {
		return nil, err
	}
	return found, err
}

// overdue reports whether the report on a batch has been awaited for too long. Once one
// has, so have those on the batches that follow it, until it comes.
func (r *Replica) overdue(b *journal.Batch, now time.Time) bool {
	if r.replayer.unrunnable(b, false) == nil {
		return false
	}
	if pending := r.cursor.Pending; r.awaitedAt.IsZero() || len(pending) == 0 || pending[0].Number > r.awaited {
		r.awaited, r.awaitedAt = b.Number, now
	}
	return r.confirmed.Sub(r.awaitedAt) >= reportPatience
}

// reconcile compares the oldest outcome that was found here with its report.
func (r *Replica) reconcile() (final *journal.Batch, more bool) {
	e := r.Ledger[0]
	r.Ledger[0], r.Ledger = entry{}, r.Ledger[1:]
	differing := e.differences()
	if len(differing) == 0 {
		return e.logged, true
	}

	var mutators []*Mutator
	for _, i := range differing {
		logged := &e.logged.Calls[i]
		if r.Draft.is(e.logged) {
			r.Draft.callers[i].Err = contradicted(logged)
		}
		if m := r.copies.program.Mutators[string(logged.ID)]; m != nil && !logged.Vetoed {
			mutators = append(mutators, m)
		}
	}
	r.diverge(mutators, e.logged.Revision+1)
	return nil, false
}

// diverge gives up the copies, since calls of some mutators had other outcomes than the log's.
func (r *Replica) diverge(mutators []*Mutator, revision uint64) {
	var ids []string
	for _, m := range mutators {
		r.copies.trust.of(m).diverged = true
		if expected := m.Pure && !m.Replayable; !expected && !slices.Contains(ids, m.ID) {
			ids = append(ids, m.ID)
		}
	}
	if len(ids) > 0 {
		r.copies.findings = append(r.copies.findings, Finding{
			Message: "another process has got another outcome from a call, so the local copy is made afresh from the log; " +
				"the mutator is not deterministic or its footprint is wrong, and this handle orders it no more",
			Updates: ids, Revision: revision,
		})
	}
	r.Invalidate()
}

// OnCatalog follows a record that has changed the catalog.
func (r *Replica) OnCatalog() {
	was := r.Verdict
	r.Verdict = judge(r.cursor.Catalog, r.copies.program.Schema)
	switch {
	case r.Verdict.Unusable != nil:
		r.Block(r.Verdict.Unusable)
	case was.Unusable != nil, was.Lossy != nil && r.Verdict.Lossy == nil:
		r.Invalidate()
	}
}

// OnVeto follows a veto. That may have taken away a call that the copies have had, or
// the one that has blocked them.
func (r *Replica) OnVeto() {
	if r.Condition == Blocked || r.Ledger.hasVetoed() {
		r.Invalidate()
	}
}

// OnSnapshot follows a snapshot that is no origin.
func (r *Replica) OnSnapshot(s *journal.Snapshot) {
	if r.Condition == Blocked && r.Verdict.Unusable == nil {
		r.Invalidate()
	}
	if t := &r.copies.trust; !t.small {
		t.size = len(s.State)
	}
}

// Expecting reports whether ordered calls have been sent, and are waiting for their results.
func (r *Replica) Expecting() bool {
	return r.Draft.ordered() && r.Draft.Record.Writer != 0 && !r.Draft.answered
}

// Covers reports whether a snapshot covers those calls, so that their results can be had
// only from an earlier one.
func (r *Replica) Covers(s *journal.Snapshot) bool {
	return r.Expecting() && s.Writers.Fate(r.Draft.Record.Writer, r.Draft.Record.Seq, 0) == journal.Landed
}

// Rest gives up the working copy.
func (r *Replica) Rest() { r.copies.working = nil }
