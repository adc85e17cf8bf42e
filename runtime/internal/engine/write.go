package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/syncgen/syncgen/internal/retry"
	"github.com/syncgen/syncgen/runtime/internal/commit"
	"github.com/syncgen/syncgen/runtime/internal/replica"
)

// write makes one attempt at the requests that are no tasks. It tries them one after
// another on the working copy, and commits their calls as one record. Each has seen the
// writes of those before it, so no result leaves until that record counts.
//
// An outcome of [commit.Failed] is for all those requests. It finishes the others itself.
func (l *loop) write() commit.Outcome {
	if slices.ContainsFunc(l.batch, l.mustCatchUp) {
		if o := l.answer(); o.Status != commit.Done {
			return o
		}
	}
	r, d, start := &l.reader, &l.drafter, time.Now()
	mode := l.chooseMode(start)
	if sound := d.try(l.batch, mode, start); !sound {
		l.orderedLast = !l.orderedLast // The same calls go next, while the draft knows what spoiled it.
		return commit.Retry(nil)
	}
	switch {
	case len(d.writers) == 0 && mode == ordered:
		return commit.Retry(nil)
	case len(d.writers) == 0:
		return l.answer()
	}
	if o := l.sender.introduce(); o.Status != commit.Done {
		return l.fail(o)
	}

	calls, sent := d.draft.Len(), start
	if len(l.batch) > 1 {
		sent = time.Now()
	}
	o := l.sender.commitDraft(mode, start)
	if o.Status == commit.Done && mode == ordered {
		o = l.awaitResults()
	}
	if o.Status != commit.Done {
		return l.fail(o)
	}
	d.window.Committed(r.now.Sub(sent))
	l.compactor.afterCommit()
	l.engine.monitors.commit(calls)
	l.reply(mode)
	return commit.Outcome{}
}

// A mode says which calls a record is for, and how it is appended.
type mode uint8

const (
	conditional mode = iota // all calls
	unorderable             // conditional, for the calls that cannot be ordered
	ordered
)

// chooseMode has a contended writer order what it can, and serve the rest in every other round.
func (l *loop) chooseMode(now time.Time) mode {
	if !l.mayOrder(now) {
		return conditional
	}
	some := slices.ContainsFunc(l.batch, func(r *request) bool { return r.Open() && l.drafter.orderable(r) })
	others := slices.ContainsFunc(l.batch, l.drafter.needsCondition)
	l.orderedLast = some && (!others || !l.orderedLast)
	if l.orderedLast {
		return ordered
	}
	return unorderable
}

// mayOrder reports whether the handle is to send ordered records.
func (l *loop) mayOrder(now time.Time) bool {
	r := &l.reader
	if !r.writer.Ordered(now) {
		return false
	}
	v := r.replica.Verdict()
	return r.replica.Condition() == replica.CaughtUp && !v.MustRecord && v.Lossy == nil && !r.cursor.Base.Legacy() && r.refusesWrites() == nil
}

// mustCatchUp reports whether a request is not worth trying on the copy as it is. A rewrite
// is too costly to be tried on the off chance.
func (l *loop) mustCatchUp(r *request) bool {
	w := &r.Work
	return !w.confirmed && (w.rewrite != nil || w.mayWrite() && l.reader.replica.Condition() > replica.Behind) && r.Open()
}

// awaitResults follows an ordered record that counts. It has run by now, unless the copies
// have to be loaded again first.
func (l *loop) awaitResults() commit.Outcome {
	r := &l.reader
	for pace := (retry.Backoff{}); r.replica.Expecting() && r.replica.Condition() == replica.Stale; {
		_ = pace.Sleep(r.ctx) // A handle that has stopped fails the read.
		if o := commit.Of(r.catchUp()); o.Status == commit.Failed || r.ctx.Err() != nil {
			return commit.Outcome{Status: commit.Unknown, Err: cmp.Or(context.Cause(r.ctx), o.Err)}
		}
	}
	if r.replica.Expecting() {
		return commit.Outcome{Status: commit.Unknown, Err: cmp.Or(r.replica.Err(), errResultsGone)}
	}
	return commit.Outcome{}
}

var errResultsGone = errors.New("the call is in the log, but its results were compacted away")

// reply follows a record that counts.
func (l *loop) reply(mode mode) {
	for _, r := range l.batch {
		w := &r.Work
		switch {
		case w.task != nil || r.Finished():
		case w.wrote && mode == ordered && w.call.Err == replica.ErrResultsLost: //nolint:errorlint // A mutator's own error may wrap anything.
			r.Finish(outcomeUnknown(w.call.Err))
		case w.wrote && mode == ordered:
			r.Finish(w.call.Err)
		case w.ran && mode != ordered:
			r.Finish(w.err)
		case !w.mayWrite() && l.reader.replica.Condition() == replica.CaughtUp:
			r.Finish(nil)
		default:
			// It arrived before the record was sent, and the cursor has had all up to that.
			l.confirm(w)
		}
	}
}

// fail follows a record that is not known to count. Only its writers can fail: the other
// results rest on writes that did not happen, or may not have.
func (l *loop) fail(o commit.Outcome) commit.Outcome {
	if o.Status == commit.Again {
		return o
	}
	for _, r := range l.drafter.writers {
		r.Finish(errorOf(o))
	}
	return commit.Outcome{}
}

// answer finishes the requests that have written nothing. A result stands if it comes from
// a state at least as new as the tail was after the request arrived.
func (l *loop) answer() commit.Outcome {
	r := &l.reader
	l.finishCurrent(true)
	// A task may be losing, and so may a call that was left for the next record.
	if !slices.ContainsFunc(l.batch, func(r *request) bool { return r.Open() && !r.Work.ran }) {
		l.sender.withdraw()
	}
	if !slices.ContainsFunc(l.batch, func(r *request) bool { return unconfirmed(r) && (r.Work.ran || l.mustCatchUp(r)) }) {
		if slices.ContainsFunc(l.batch, func(q *request) bool { return q.Open() && q.Work.ran }) {
			return commit.Retry(r.awaitReport())
		}
		return commit.Outcome{}
	}

	moves := r.moves
	if err := r.confirm(); err != nil {
		return commit.Of(err)
	}
	for _, q := range l.batch {
		l.confirm(&q.Work)
	}
	l.finishCurrent(r.moves == moves)
	return commit.Outcome{}
}

func unconfirmed(r *request) bool { return r.Work.task == nil && !r.Work.confirmed && r.Open() }

func (l *loop) confirm(w *work) {
	if !w.confirmed {
		w.confirmed, w.through = true, l.reader.cursor.Count
	}
}

// finishCurrent finishes the requests for which the copy is new enough. unmoved says that
// it is the one that they have run on.
func (l *loop) finishCurrent(unmoved bool) {
	copies := l.reader.replica
	for _, r := range l.batch {
		w := &r.Work
		switch {
		case w.task != nil || r.Finished() || !w.confirmed || copies.Awaits(w.through) || copies.Condition() == replica.Stale:
		case copies.Err() != nil:
			r.Finish(copies.Err())
		case !w.mayWrite():
			r.Finish(nil)
		case w.ran && unmoved:
			r.Finish(w.err)
		}
	}
}
