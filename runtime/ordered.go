package runtime

import (
	"cmp"
	"errors"

	"github.com/syncgen/syncgen/runtime/internal/commit"
	"github.com/syncgen/syncgen/runtime/internal/queue"
	"github.com/syncgen/syncgen/runtime/internal/session"
)

// maxRehearsals is how often a call may fail in a rehearsal and then succeed on the
// working copy, before it stays conditional and so waits for a turn if need be.
const maxRehearsals = 3

// orderable reports whether a request can go into an ordered record. One with an
// idempotency key cannot: whether it counts would depend on typed outcomes.
func orderable(r *request) bool {
	w := &r.Work
	return w.call != nil && !w.exact && w.rehearsals < maxRehearsals && (w.label == nil || w.label.key == "")
}

func needsCondition(r *request) bool { return mayWrite(r) && !orderable(r) }

// mayOrder reports whether the handle is fit to send ordered records. One that has ever
// diverged is not: another process may report its calls first, and its version must win.
func (d *driver) mayOrder() bool {
	return d.Replica.Level() && d.Replica.Divergences() == 0 && !d.Replica.Verdict().MustRecord &&
		!d.compactor.OwesBeforeWriting() && d.refusesWrites(nil) == nil
}

var errResultsGone = errors.New("the call is in the log, but its results were compacted away")

// serveOrdered tries mutator calls on the rehearsal copy, appends those that succeed
// wherever the log then ends, and gives each the result of its run at that place. A
// call that fails in the rehearsal is not logged, and runs exactly in a later round.
func (d *driver) serveOrdered() session.Result {
	draft, start := &d.Replica.Draft, d.beginDraft(true)
	for _, r := range d.callers.batch {
		if !r.Open() || !orderable(r) {
			continue
		}
		if !queue.Admit(&d.window, r) || d.run(r) {
			break
		}
		if w := &r.Work; w.wrote {
			d.bodies = append(d.bodies, w.call.run)
		} else if w.ran {
			w.exact, w.rehearsals = true, w.rehearsals+1
		}
		if draft.Spoiled() != nil {
			for _, r := range d.callers.writers {
				r.Work.exact = true
			}
			return again
		}
	}
	if draft.Len() == 0 {
		return again
	}

	done := d.send(commit.Proposal{Record: d.DraftRecord(true), Start: start, Orderable: true}, d.bodies)
	if d.Writer.OwesReceipt() {
		d.scheduleReceipt()
	}
	if done.Outcome != commit.Counted {
		return d.fail(done)
	}
	results, err := d.AwaitResults()
	if results == nil {
		return d.fail(commit.Step{Outcome: commit.Unknown, Err: cmp.Or(err, errResultsGone)})
	}
	for i, r := range d.callers.writers {
		r.Finish(d.explain(results[i]))
	}

	// The others arrived before the record was sent, and the replica has had all up to it.
	for _, r := range d.callers.batch {
		if r.Work.confirmed = true; r.Work.task == nil && !mayWrite(r) && d.Replica.Level() {
			r.Finish(nil)
		}
	}
	return session.Result{}
}
