package commit

import (
	"cmp"
	"slices"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/runtime/segment"
)

// This file has the waits between two attempts, and the requests for turns.

// Unhindered reports whether an attempt can start without [Writer.Await].
func (w *Writer) Unhindered() bool {
	return w.contention.losses == 0 && len(w.cursor.Turns) == 0 && w.line.expired == 0
}

// Losing reports whether the writer has lost, or given way, since it last won.
func (w *Writer) Losing() bool { return w.contention.losses > 0 }

// GiveWay notes an attempt that could not be made, which counts as a loss.
func (w *Writer) GiveWay(now time.Time) { w.contention.giveWay(now) }

// Await begins one of the waits on the way to the next attempt. They end with [Done] if
// none is left. orderable says that its calls can be ordered, and blocked that another
// binary's are yet to be reported.
func (w *Writer) Await(now time.Time, orderable, blocked bool) Step {
	c := &w.contention
	left := w.heldBack(now, orderable)
	if w.line.expired != 0 && !c.mayHaveTurn {
		// Otherwise each new handle would wait out the same requests again.
		return w.step(Step{Op: Append, After: segment.Any, Data: w.turnRecord(0, now)}, (*Writer).look)
	}
	if left > 0 || blocked {
		c.giveWay(now)
		c.blocked = c.blocked || blocked
		w.pause = nextLook(now.Sub(c.since))
		if left > 0 {
			w.pause = min(left, nextLook(now.Sub(w.line.headSince)))
		}
		if orderable && w.Ordered(now) && !blocked {
			return w.sleepAndLook(now, Answer{})
		}
		return w.askForTurn(now, Answer{}, (*Writer).sleepAndLook)
	}

	// Attempts that keep losing only slow the winner down, so back off until it
	// is time to ask. The pause goes by measured time, so a fake clock sees none.
	if c.losses < 2 || c.rested || w.Ordered(now) || w.cursor.HasTurn(w.id) {
		return w.end(Outcome{})
	}
	c.rested, w.pause = true, c.backoff(now)
	if w.pause <= 0 && c.patienceLeft(now) > 0 {
		return w.end(Outcome{})
	}
	return w.step(Step{Op: Sleep, Pause: max(w.pause, 0)}, (*Writer).backedOff)
}

func (w *Writer) backedOff(now time.Time, a Answer) Step {
	if a.Err != nil {
		return w.end(Retry(a.Err))
	}
	return w.askForTurn(now, a, (*Writer).look)
}

// sleepAndLook polls. [segment.Segment.Wait] would subscribe to the log, and the news
// of every later record, sent to every loser, would slow the winner.
func (w *Writer) sleepAndLook(_ time.Time, a Answer) Step {
	if a.Err != nil {
		return w.end(Retry(a.Err))
	}
	return w.step(Step{Op: Sleep, Pause: w.pause}, (*Writer).look)
}

func (w *Writer) look(_ time.Time, a Answer) Step {
	if a.Err != nil {
		return w.end(Retry(a.Err))
	}
	return w.step(Step{Op: Read}, func(w *Writer, _ time.Time, a Answer) Step { return w.end(Retry(a.Err)) })
}

// FirstTurn returns the first request for a turn that has not expired, and how long
// to wait before looking again. That is 0 if there is none.
func (w *Writer) FirstTurn(now time.Time) (journal.Turn, time.Duration) {
	first, left := w.line.first(w.cursor, now)
	return first, min(left, nextLook(now.Sub(w.line.headSince)))
}

// heldBack returns how much longer the writer must wait for another's turn. Ordered
// calls wait only for the requests that were open when they began to, and so need no turn
// of their own. If they asked for one, a line once formed would never end.
func (w *Writer) heldBack(now time.Time, orderable bool) time.Duration {
	first, left := w.line.first(w.cursor, now)
	if left == 0 || first.Writer == w.id {
		return 0
	}
	c := &w.contention
	c.meetings, c.metAt, c.yieldsThrough = max(c.meetings, contended), now, cmp.Or(c.yieldsThrough, w.cursor.Read)
	if orderable && w.Ordered(now) && first.Position > c.yieldsThrough {
		return 0
	}
	return left
}

// askForTurn appends a request if it is time to, reads the log through it, and resumes.
func (w *Writer) askForTurn(now time.Time, a Answer, resume continuation) Step {
	c := &w.contention
	if a.Unwanted || c.patienceLeft(now) > 0 || w.cursor.HasTurn(w.id) || c.askedAt > w.cursor.Read {
		return resume(w, now, a)
	}
	w.resume, c.asking, c.mayHaveTurn = resume, c.nextTurn(), true
	return w.step(Step{Op: Append, After: segment.Any, Data: w.turnRecord(c.asking, now)}, (*Writer).asked)
}

// asked goes on even if the request has failed, since the write may not need it.
func (w *Writer) asked(_ time.Time, a Answer) Step {
	if c := &w.contention; a.Err == nil {
		c.asked, c.askedAt = c.asking, a.At
	}
	return w.step(Step{Op: Read}, w.resume)
}

func (w *Writer) turnRecord(duration time.Duration, now time.Time) []byte {
	// Others skip a request that looks long dead, so a clock that is behind borrows theirs.
	turn := journal.Turn{Duration: duration, AskedAt: max(w.line.wall(now), w.contention.theirTime), Schema: w.schema, Expired: w.line.expired}
	w.line.expired = 0
	r := journal.Record{Kind: journal.KindTurn, Turn: turn}
	w.sign(&r)
	return r.Encode()
}

// Waiting reports whether the writer has anything to withdraw: it is losing, or the log may hold
// an open request of its.
func (w *Writer) Waiting() bool { return w.Losing() || w.contention.mayHaveTurn }

// Withdraw ends the writer's wish to write. It returns the record, if one is needed,
// that frees the others from waiting for it. If that is lost, the request expires.
func (w *Writer) Withdraw(now time.Time) []byte {
	asked := w.contention.mayHaveTurn
	w.contention.streak = streak{}
	if !asked {
		return nil
	}
	w.cursor.Turns = slices.DeleteFunc(w.cursor.Turns, func(t journal.Turn) bool { return t.Writer == w.id })
	return w.turnRecord(0, now)
}
