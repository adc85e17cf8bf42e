package engine

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/runtime/internal/queue"
	"github.com/syncgen/syncgen/runtime/internal/replica"
	"github.com/syncgen/syncgen/runtime/internal/typed"
)

// maxTries is how often a call may fail in an ordered draft and then succeed in a
// conditional one, before it stays conditional and so waits for a turn if need be.
const maxTries = 3

// A drafter runs a round's requests on the replica's draft.
type drafter struct {
	round  *round
	reader *reader
	draft  *replica.Draft
	keys   keyring
}

// orderable reports whether some work can go into an ordered record.
func (d *drafter) orderable(w *work) bool {
	return w.call.Mutator != nil && !w.mustBeConditional && w.tries < maxTries && d.draft.Orderable(w.call.Mutator)
}

func (d *drafter) needsCondition(w *work) bool { return w.mayWrite() && !d.orderable(w) }

// allOrderable reports whether all the draft's calls could.
func (d *drafter) allOrderable() bool {
	return !slices.ContainsFunc(d.round.writers, func(r *request) bool { return !d.orderable(&r.Work) })
}

// try makes a draft of those requests that suit a mode and fit in a record. It reports
// false if their results are void, and they are all to be tried again.
func (d *drafter) try(mode mode, now time.Time) (sound bool) {
	kind := journal.KindUpdates
	if mode == ordered {
		kind = journal.KindOrdered
	}
	d.draft.Begin(kind, d.reader.engine.opts.wall(now))
	d.round.window.Begin(now, mode == ordered)
	full := false
	for _, first := range [...]bool{true, false} {
		for _, r := range d.round.requests {
			w := &r.Work
			switch {
			case w.task != nil || w.ran || d.goesFirst(w) != first || !r.Open():
			case !w.mayWrite() || d.reader.replica.Err != nil:
				w.ran = mode != ordered
			case mode != conditional && d.orderable(w) != (mode == ordered):
			case full || w.rewrite != nil && len(d.round.writers) > 0 || !queue.Admit(&d.round.window, r):
				full, w.passedOver = full || r.Open(), w.passedOver || !first
			default:
				d.run(r, mode, now)
				full = d.draft.Full
			}
		}
	}
	return d.draft.Finish(now)
}

// goesFirst reports whether some work belongs at the start of a record. Calls with large
// footprints can share a patch only there.
func (d *drafter) goesFirst(w *work) bool {
	return w.passedOver || w.rewrite != nil || w.call.Mutator != nil && d.draft.Large(w.call.Mutator)
}

// run runs one request as a transaction of the draft, and undoes it if it fails.
func (d *drafter) run(r *request, mode mode, now time.Time) {
	if !r.Enter() {
		return
	}
	defer r.Exit()
	w := &r.Work
	d.round.running = r
	w.wrote, w.err = d.transact(r, mode, now)
	d.round.running = nil
	if w.err != nil {
		d.draft.Undo()
	}
	w.ran, w.mustBeConditional = true, false
	switch {
	case w.wrote:
		d.round.writers = append(d.round.writers, r)
	case mode == ordered:
		// Its failure may rest on calls that will not come before it in the log.
		w.mustBeConditional = true
		w.tries++
	}
}

func (d *drafter) transact(r *request, mode mode, now time.Time) (wrote bool, err error) {
	w := &r.Work
	var key *journal.Key
	if w.label != nil && w.label.key != "" {
		key, err = d.keys.check(w, now)
		if key == nil {
			return false, err
		}
	}
	switch {
	case w.tx != nil:
		err = d.runTx(r)
	case w.rewrite != nil:
		err = d.runRewrite(w)
	case len(d.round.requests) == 1:
		err = d.add(&w.call, w.label, replica.Record)
	default:
		err = d.add(&w.call, w.label, replica.Transaction)
	}
	if err != nil {
		return false, err
	}
	if err := r.Context().Err(); err != nil { // Its caller has been told that it has not happened.
		return false, &queue.Left{Err: err}
	}
	if key != nil && w.call.Body != nil && mode != ordered {
		if key.Results, err = w.call.Body.Results(); err != nil {
			return false, fmt.Errorf("cannot remember the results of %s: %w", w.call.Mutator.ID, err)
		}
	}
	return d.draft.End(key)
}

// add adds a call to the current transaction.
func (d *drafter) add(c *replica.Call, l *label, scope replica.Scope) error {
	if err := d.reader.refusesWrites(); err != nil {
		return fmt.Errorf("%s: %w", c.Mutator.ID, err)
	}
	return d.draft.Add(c, l.who(), scope)
}

func (d *drafter) runTx(r *request) error {
	// Each attempt has its own, so that one that is kept is of no use in a later attempt.
	tx := &Tx{drafter: d, ctx: r.Context(), label: r.Work.label}
	defer func() { tx.drafter = nil }()
	err := protect(func() error { return r.Work.tx(tx) })
	return cmp.Or(tx.aborted, err)
}

func (d *drafter) runRewrite(w *work) error {
	if err := d.reader.refusesWrites(); err != nil {
		return err
	}
	return d.draft.Rewrite(w.label.who(), func(state typed.State) error {
		return protect(func() error { return w.rewrite(state) })
	})
}

// protect runs a caller's function. It returns its error as a refusal, and its panic as an error.
func protect(fn func() error) (err error) {
	defer replica.Catch(&err)
	if err := fn(); err != nil {
		return &replica.Refusal{Err: err}
	}
	return nil
}
