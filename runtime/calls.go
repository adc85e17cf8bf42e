package runtime

import (
	"cmp"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/runtime/internal/commit"
	"github.com/syncgen/syncgen/runtime/internal/queue"
	"github.com/syncgen/syncgen/runtime/internal/replica"
	"github.com/syncgen/syncgen/runtime/internal/session"
)

// again asks for another round.
var again = session.Result{Again: true}

// serveCalls makes one attempt at the requests that are no tasks. A writer in company
// sends its mutator calls as an ordered record, and serves the rest in every other round.
func (d *driver) serveCalls() session.Result {
	inCompany := d.Writer.Ordered() && d.mayOrder()
	if !d.Writer.InCompany() {
		d.Replica.Draft.EndRehearsal()
	}
	var some, others bool
	for _, r := range d.callers.batch {
		if r.Work.task == nil && r.Open() {
			some, others = some || inCompany && orderable(r), others || needsCondition(r)
		}
	}
	if d.orderedLast = some && (!others || !d.orderedLast); d.orderedLast {
		return d.serveOrdered()
	}
	return d.serveConditional(inCompany)
}

// beginDraft starts a record.
func (d *driver) beginDraft(ordered bool) (start time.Time) {
	const reportBytes = 64 // is plenty for the outcome of most records
	start = time.Now()
	d.window.Begin(start)
	d.Replica.Draft.Begin(start, replica.Room{
		Limit: d.Log.MaxRecordSize(), Overhead: journal.Overhead(d.Cursor.Format), Reserved: reportBytes * (len(d.Cursor.Pending) + d.Cursor.Format - 1),
	}, ordered)
	for _, r := range d.callers.batch {
		r.Work.ran, r.Work.wrote = false, false
	}
	return start
}

// serveConditional runs transactions one after another on the working copy, and commits
// their updates as one record. Each saw the writes of those before it, so no result
// leaves until that record has committed. With inCompany it leaves out what can be ordered.
func (d *driver) serveConditional(inCompany bool) session.Result {
	draft, start := &d.Replica.Draft, d.beginDraft(false)
	full, drifted, allOrderable := false, false, true
	for _, r := range d.callers.batch {
		w := &r.Work
		switch {
		case w.task != nil || !r.Open():
		case d.Replica.Stall() != nil || !mayWrite(r):
			w.ran, w.err = true, named(d.name, d.Replica.Stall())
		case full || inCompany && orderable(r):
		case !queue.Admit(&d.window, r):
			full = true
		default:
			if full = d.run(r); w.wrote {
				drifted, w.exact = drifted || w.exact, false
				allOrderable = allOrderable && orderable(r)
			}
		}
	}
	switch {
	case draft.Spoiled() != nil:
		return session.Result{Err: draft.Spoiled()}
	case draft.Len() == 0:
		return d.serveReads()
	case drifted:
		draft.Drifted()
	}
	if ready, result := d.prepareToWrite(); !ready {
		return result
	}
	record := d.DraftRecord(false)
	if record == nil { // The report does not fit beside the calls.
		draft.Discard()
		_, result := d.Settle()
		return result
	}

	done := d.send(commit.Proposal{Record: record, Start: start, Orderable: allOrderable}, nil)
	if !done.Committed() {
		return d.fail(done)
	}
	for _, r := range d.callers.batch {
		if r.Work.ran {
			r.Finish(r.Work.err)
		}
	}
	return session.Result{}
}

// prepareToWrite does what has to come before a draft is sent. If there is anything,
// it discards the draft, whose calls then run again.
func (d *driver) prepareToWrite() (ready bool, _ session.Result) {
	switch {
	case d.Replica.Verdict().MustRecord:
		d.Replica.Draft.Discard()
		return false, d.recordSchema()
	case d.Replica.Level() && !d.compactor.OwesBeforeWriting():
		return true, session.Result{}
	}
	d.Replica.Draft.Discard()
	if settled, result := d.Settle(); !settled {
		return false, result
	}
	d.compactor.PayBeforeWriting()
	return false, again
}

// recordSchema tells the log about this binary, so that older ones stop compacting.
// It then owes the log a snapshot.
func (d *driver) recordSchema() session.Result {
	record := journal.Record{Kind: journal.KindSchema, Schema: d.Program.Schema, Supersedes: d.Replica.Verdict().Supersedes}
	d.compactor.SchemaRecorded() // now, since the record may land without an answer that says so
	result := d.Announce(&record)
	if errors.Is(result.Err, ErrTooLarge) {
		result.Err = fmt.Errorf("this binary's schema takes %d bytes and must fit in one record: %w", record.Size, result.Err)
	}
	return result
}

// send commits the draft's record.
func (d *driver) send(p commit.Proposal, bodies []replica.Body) commit.Step {
	calls, sent := p.Record.Batch.Count, p.Start
	if len(d.callers.batch) > 1 {
		sent = time.Now()
	}
	done := d.Commit(p, bodies, &d.callers)
	switch done.Outcome {
	case commit.Appended, commit.Counted:
		d.window.Committed(d.Now().Sub(sent))
		d.compactor.Committed(d.Now())
		d.monitors.commit(calls)
	case commit.Abandoned:
		d.window.Voided(sent)
	default:
	}
	return done
}

// fail acts on a record that is not known to have counted. Only its writers can fail.
// The other results rest on writes that did not happen, or may not have.
func (d *driver) fail(done commit.Step) session.Result {
	result := session.Retry(done)
	if result.Again {
		return result
	}
	if done.Outcome == commit.Unknown {
		result.Err = outcomeUnknown(result.Err)
	}
	d.finishCalls(d.callers.writers, named(d.name, result.Err))
	return session.Result{}
}

// serveReads answers a batch that wrote nothing. An answer stands if it comes
// from a state at least as new as the tail was after the request arrived.
func (d *driver) serveReads() session.Result {
	batch := d.callers.batch
	for _, r := range batch {
		if r.Work.ran && r.Work.confirmed {
			r.Finish(r.Work.err)
		}
	}
	// A task may be losing, and so may a call that was left for the next record.
	if !slices.ContainsFunc(batch, func(r *request) bool { return r.Open() && !r.Work.ran }) {
		d.Withdraw()
	}
	if !slices.ContainsFunc(batch, func(r *request) bool { return r.Work.ran && !r.Finished() }) {
		return session.Result{}
	}
	changes := d.Replica.Changes()
	if err := d.Confirm(); err != nil {
		return session.FromStore(err)
	}
	for _, r := range batch {
		if r.Work.confirmed = true; r.Work.ran && d.Replica.Changes() == changes {
			r.Finish(r.Work.err)
		}
	}
	return session.Result{}
}

// run runs one request on the draft, and undoes it if it fails. It reports whether the
// request has to wait for the next record.
func (d *driver) run(r *request) (full bool) {
	if !r.Enter() {
		return false
	}
	defer r.Exit()
	w, draft := &r.Work, &d.Replica.Draft
	draft.Start()
	w.err = d.once(w, func() error {
		if w.call != nil {
			return d.runCall(w)
		}
		return d.runTx(r)
	})
	full = w.err != nil && errors.Is(w.err, replica.ErrFull)
	if w.ran = !full && r.Open(); w.err != nil || !w.ran {
		draft.Undo()
	}
	if w.wrote = draft.Wrote(); w.wrote {
		d.callers.writers = append(d.callers.writers, r)
	}
	return full
}

func (d *driver) runCall(w *work) error {
	u := w.call.update()
	if err := d.refusesWrites(w.label); err != nil {
		return named(d.name, fmt.Errorf("%s: %w", u.UpdateID(), err))
	}
	return d.explain(d.Replica.Draft.Add(u, true, w.label.who(), w.call.run))
}

// explain returns the error for a call's caller.
func (d *driver) explain(r replica.Result) error {
	if r.Refused {
		return r.Err
	}
	return named(d.name, r.Err)
}

// refusesWrites says why nothing can be logged with that label, or is nil.
func (d *driver) refusesWrites(l *label) error {
	switch {
	case d.opts.readOnly:
		return ErrReadOnly
	case d.Cursor.Sealed != 0:
		return replica.Sealed(d.Cursor.Sealed)
	case l.who() != "" && d.Cursor.Format < 2:
		return needsFormat2("runtime.WithActor")
	}
	return nil
}

func (d *driver) runTx(r *request) error {
	// Each attempt has its own, so that one that is kept is of no use in a later attempt.
	tx := &transaction{driver: d, label: r.Work.label}
	defer func() { tx.driver = nil }()
	err := d.protect(r, func() error { return r.Work.tx(tx) })
	return cmp.Or(tx.aborted, err)
}

// protect runs a caller's function, and returns its panic as an error. If the function
// ends the driver's goroutine, as t.Fatal does, the request fails.
func (d *driver) protect(r *request, fn func() error) (err error) {
	returned := false
	defer func() {
		if v := recover(); v != nil {
			err = named(d.name, &PanicError{Value: v, Stack: debug.Stack()})
		} else if !returned {
			r.Finish(named(d.name, &PanicError{Value: "runtime.Goexit in a transaction or a rewrite", Stack: debug.Stack()}))
		}
	}()
	err = fn()
	returned = true
	return err
}
