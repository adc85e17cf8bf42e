package engine

import (
	"time"

	"github.com/syncgen/syncgen/runtime/internal/commit"
	"github.com/syncgen/syncgen/runtime/internal/replica"
)

// write makes one attempt at the requests that are no tasks. It tries them one after
// another on the working copy, and commits their calls as one record. Each has seen the
// writes of those before it, so no result leaves until that record counts.
//
// An outcome of [commit.Failed] is for all those requests. It finishes the others itself.
func (l *loop) write() commit.Outcome {
	if l.round.awaits(l.mustCatchUp) {
		if o := l.answer(); o.Status != commit.Done {
			return o
		}
	}
	start := time.Now()
	mode := l.chooseMode(start)
	switch sound := l.drafter.try(mode, start); {
	case !sound:
		l.orderedLast = !l.orderedLast // The retry must have the same mode, to learn from what spoiled this draft.
		return commit.Retry(nil)
	case len(l.round.writers) == 0 && mode == ordered:
		return commit.Retry(nil)
	case len(l.round.writers) == 0:
		return l.answer()
	}
	if o := l.sender.introduce(); o.Status != commit.Done {
		return l.fail(o)
	}
	if o := l.sender.commitDraft(start, l.drafter.allOrderable()); o.Status != commit.Done {
		return l.fail(o)
	}
	l.compactor.afterCommit()
	l.engine.monitors.commit(len(l.drafter.draft.Record.Batch.Calls))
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
	some, others := l.round.awaits(l.drafter.orderable), l.round.awaits(l.drafter.needsCondition)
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
	v := &r.replica.Verdict
	return r.replica.Condition == replica.CaughtUp && !v.MustRecord && v.Lossy == nil && !r.cursor.Base.Legacy() && r.refusesWrites() == nil
}

// mustCatchUp reports whether a request is not worth trying on the copy as it is. A rewrite
// is too costly to be tried on the off chance.
func (l *loop) mustCatchUp(w *work) bool {
	return !w.confirmed && (w.rewrite != nil || w.mayWrite() && l.reader.replica.Condition > replica.Behind)
}

// reply follows a record that counts.
func (l *loop) reply(mode mode) {
	for _, r := range l.round.requests {
		w := &r.Work
		switch {
		case w.task != nil || r.Finished():
		case w.wrote && mode == ordered && w.call.Err == replica.ErrResultsLost: //nolint:errorlint // A mutator's own error may wrap anything.
			r.Finish(outcomeUnknown(w.call.Err))
		case w.wrote && mode == ordered:
			r.Finish(w.call.Err)
		case w.ran && mode != ordered:
			r.Finish(w.err)
		case !w.mayWrite() && l.reader.replica.Condition == replica.CaughtUp:
			r.Finish(nil)
		default:
			// It arrived before the record was sent, and the cursor has had all up to that.
			w.confirm(l.reader.cursor.Count)
		}
	}
}

// fail follows a record that is not known to count. Only its writers can fail: the other
// results rest on writes that did not happen, or may not have.
func (l *loop) fail(o commit.Outcome) commit.Outcome {
	if o.Status == commit.Again {
		return o
	}
	for _, r := range l.round.writers {
		r.Finish(errorOf(o))
	}
	return commit.Outcome{}
}

// answer finishes the requests that have written nothing. A result stands if it comes from
// a state at least as new as the tail was after the request arrived.
func (l *loop) answer() commit.Outcome {
	r := &l.reader
	l.finishCurrent(true)
	// The writer keeps its turn while a task, or a call that was left for the next record, may need it.
	if !l.round.awaits(func(w *work) bool { return !w.ran }) {
		l.sender.withdraw()
	}
	if !l.round.awaits(func(w *work) bool { return w.ran && !w.confirmed || l.mustCatchUp(w) }) {
		if l.round.awaits(func(w *work) bool { return w.ran }) {
			return commit.Retry(r.awaitReport())
		}
		return commit.Outcome{}
	}

	moves := r.moves
	if err := r.confirm(); err != nil {
		return commit.Of(err)
	}
	for _, q := range l.round.requests {
		q.Work.confirm(r.cursor.Count)
	}
	l.finishCurrent(r.moves == moves)
	return commit.Outcome{}
}

// finishCurrent finishes the requests for which the copy is new enough. unmoved says that
// it is the one that they have run on.
func (l *loop) finishCurrent(unmoved bool) {
	copies := l.reader.replica
	for _, r := range l.round.requests {
		w := &r.Work
		switch {
		case w.task != nil || r.Finished() || !w.confirmed || copies.Awaits(w.through) || copies.Condition == replica.Stale:
		case copies.Err != nil:
			r.Finish(copies.Err)
		case !w.mayWrite():
			r.Finish(nil)
		case w.ran && unmoved:
			r.Finish(w.err)
		}
	}
}
