package commit

import (
	"cmp"
	"slices"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/runtime/segment"
)

// maxKeptRecord bounds the buffer that one huge record leaves behind.
const maxKeptRecord = 256 << 10

// A Writer is one handle's identity in the log, and all that it knows of its rivals.
// It reads the cursor, and takes expired turns out of it.
type Writer struct {
	// Commits counts the records that it has committed, and Conflicts those that
	// found that the log had moved.
	Commits, Conflicts uint64

	cursor  *journal.Cursor
	id, seq uint64
	reuse   bool
	buffer  []byte

	flight  flight
	line    line
	rivalry rivalry
	// owesReceipt says that the last record that it has sent is an ordered one.
	owesReceipt bool
	// lastOrdered is the number of its last ordered record that has counted.
	lastOrdered uint64

	// then takes the answer to the step under way, and resume goes on after a
	// request for a turn.
	then, resume continuation
	pause        time.Duration
}

type continuation func(w *Writer, now time.Time, a Answer) Step

// NewWriter returns a writer with a new, random id. If reuse is set, the store is
// done with a record's bytes as soon as its Append has returned, for whatever reason.
func NewWriter(cursor *journal.Cursor, id uint64, reuse bool) *Writer {
	return &Writer{cursor: cursor, id: id, reuse: reuse}
}

// ID returns the writer's id.
func (w *Writer) ID() uint64 { return w.id }

// Next returns the step that follows an answer.
func (w *Writer) Next(now time.Time, a Answer) Step { return w.then(w, now, a) }

func (w *Writer) step(s Step, then continuation) Step {
	w.then, s.InDoubt = then, w.flight.inDoubt
	return s
}

func (w *Writer) done(outcome Outcome, err error) Step {
	w.then, w.flight = nil, flight{}
	return Step{Outcome: outcome, Err: err, InDoubt: outcome == Appended || outcome == Counted || outcome == Unknown}
}

// Sign makes r this writer's next record.
func (w *Writer) Sign(r *journal.Record) {
	w.cursor.Address(r)
	w.seq++
	r.Writer, r.Seq = w.id, w.seq
}

// Receipt returns a receipt that carries a report, which may be empty.
func (w *Writer) Receipt(report journal.Report) []byte {
	r := journal.Record{Kind: journal.KindReceipt, Basis: w.cursor.Basis(), Report: report}
	w.Sign(&r)
	return r.Encode()
}

// Receipted notes that the writer's receipts are in the log.
func (w *Writer) Receipted() { w.owesReceipt = false }

// OwesReceipt reports whether the log has yet to hear that the writer has read its
// latest ordered record. Until it does, compactors keep that record.
func (w *Writer) OwesReceipt() bool { return w.owesReceipt }

// ReportDue reports whether the next ordered record is to carry a report. Among many
// writers, the reports of records that are in flight together say almost the same,
// so only one in several carries any.
func (w *Writer) ReportDue() bool {
	const few, oneIn = 4, 8
	n := len(w.cursor.Pending)
	return n <= few || n > journal.MaxAge/2 || w.lastOrdered%oneIn == 0
}

// Ordered reports whether mutator calls are now to be sent as ordered records.
func (w *Writer) Ordered() bool { return w.cursor.Format > 1 && w.rivalry.prefersOrder() }

// InCompany reports whether the writer has lately met others.
func (w *Writer) InCompany() bool { return w.rivalry.meetings >= company }

// Saw takes note of a record that the cursor has just passed, and of what it brought.
func (w *Writer) Saw(r *journal.Record, e journal.Event, now time.Time) {
	f := &w.flight
	switch {
	case f.record != nil && r.Writer == f.record.Writer && r.Seq == f.record.Seq:
		if f.counted = f.counted || r.Kind.Conditional() || e.Batch != nil; e.Batch != nil && e.Batch.Number != 0 {
			w.lastOrdered = e.Batch.Number
		}
	case r.Writer == w.id:
	case e.Batch != nil:
		w.rivalry.meet(e.Batch)
	case r.Kind == journal.KindPart && r.Part.Describes == 0:
		w.line.renew(now) // Whoever has the turn is using it for a rewrite.
	}
}

// Skipped notes that the cursor has jumped over other writers' batches.
func (w *Writer) Skipped() { w.rivalry.met = true }

// CaughtUp notes that the cursor has read all that the store offered.
func (w *Writer) CaughtUp(now time.Time) { w.line.caughtUp(w.cursor, now) }

// FirstTurn returns the first request for a turn that has not expired, and how long
// to wait before looking again. That is 0 if there is none.
func (w *Writer) FirstTurn(now time.Time) (journal.Turn, time.Duration) {
	first, left := w.line.first(w.cursor, now)
	return first, min(left, nextLook(now.Sub(w.line.headSince)))
}

// Unhindered reports whether an attempt can start without [Writer.Await].
func (w *Writer) Unhindered() bool { return w.rivalry.losses == 0 && len(w.cursor.Turns) == 0 }

// Losing reports whether the writer has lost, or given way, since it last won.
func (w *Writer) Losing() bool { return w.rivalry.losses > 0 }

// GiveWay notes an attempt that could not be made, which counts as a loss.
func (w *Writer) GiveWay(now time.Time) { w.rivalry.giveWay(now) }

// Outrun notes that others have added to the log faster than the writer could prepare
// an attempt, which counts as a loss of one.
func (w *Writer) Outrun(now time.Time) { w.rivalry.lose(now, now, false) }

// Await begins one of the waits on the way to the next attempt, or returns [Ready].
// orderable says that its calls can be ordered, and blocked that another binary's are
// yet to be reported.
func (w *Writer) Await(now time.Time, orderable, blocked bool) Step {
	r := &w.rivalry
	if left := w.heldBack(now, orderable); left > 0 || blocked {
		r.giveWay(now)
		if w.pause = nextLook(now.Sub(r.since)); left > 0 {
			w.pause = min(left, nextLook(now.Sub(w.line.headSince)))
		}
		if orderable && w.Ordered() && !blocked {
			return w.sleepAndLook(now, Answer{})
		}
		return w.askForTurn(now, Answer{}, (*Writer).sleepAndLook)
	}

	// Attempts that keep losing only slow the winner down, so back off until it
	// is time to ask. The pause goes by measured time, so a fake clock sees none.
	if r.losses < 2 || r.rested || w.Ordered() || w.cursor.HasTurn(w.id) {
		return w.done(Ready, nil)
	}
	if r.rested, w.pause = true, r.backoff(now); w.pause <= 0 && r.patienceLeft(now) > 0 {
		return w.done(Ready, nil)
	}
	return w.step(Step{Op: Sleep, Pause: max(w.pause, 0)}, (*Writer).backedOff)
}

func (w *Writer) backedOff(now time.Time, a Answer) Step {
	if a.Err != nil {
		return w.done(Retry, a.Err)
	}
	return w.askForTurn(now, a, (*Writer).look)
}

// sleepAndLook polls. [segment.Segment.Wait] would subscribe to the log, and the news
// of every later record, sent to every loser, would slow the winner.
func (w *Writer) sleepAndLook(_ time.Time, a Answer) Step {
	if a.Err != nil {
		return w.done(Retry, a.Err)
	}
	return w.step(Step{Op: Sleep, Pause: w.pause}, (*Writer).look)
}

func (w *Writer) look(_ time.Time, a Answer) Step {
	if a.Err != nil {
		return w.done(Retry, a.Err)
	}
	return w.step(Step{Op: Read}, func(w *Writer, _ time.Time, a Answer) Step { return w.done(Retry, a.Err) })
}

// heldBack returns how much longer the writer must wait for another's turn. Ordered
// calls wait only for the requests that were open when they began to, and so need no turn
// of their own. If they asked for one, a line once formed would never end.
func (w *Writer) heldBack(now time.Time, orderable bool) time.Duration {
	first, left := w.line.first(w.cursor, now)
	if left == 0 || first.Writer == w.id {
		return 0
	}
	r := &w.rivalry
	r.meetings, r.yieldsThrough = max(r.meetings, company), cmp.Or(r.yieldsThrough, w.cursor.Read)
	if orderable && w.Ordered() && first.Position > r.yieldsThrough {
		return 0
	}
	return left
}

// askForTurn appends a request if it is time to, reads the log through it, and resumes.
func (w *Writer) askForTurn(now time.Time, a Answer, resume continuation) Step {
	r := &w.rivalry
	if a.Unwanted || r.patienceLeft(now) > 0 || w.cursor.HasTurn(w.id) || r.askedAt > w.cursor.Read {
		return resume(w, now, a)
	}
	w.resume, r.asking, r.mayHaveTurn = resume, r.nextTurn(), true
	return w.step(Step{Op: Append, After: segment.Any, Data: w.turnRecord(r.asking, now)}, (*Writer).asked)
}

// asked goes on even if the request has failed, since the write may not need it.
func (w *Writer) asked(_ time.Time, a Answer) Step {
	if r := &w.rivalry; a.Err == nil {
		r.asked, r.askedAt = r.asking, a.At
	}
	return w.step(Step{Op: Read}, w.resume)
}

func (w *Writer) turnRecord(duration time.Duration, now time.Time) []byte {
	// Others skip a request that looks long dead, so a clock that is behind borrows theirs.
	r := journal.Record{Kind: journal.KindTurn, Turn: duration, AskedAt: max(now.UnixNano(), w.rivalry.theirTime)}
	w.Sign(&r)
	return r.Encode()
}

// HasAsked reports whether the log may hold an open request of the writer's.
func (w *Writer) HasAsked() bool { return w.rivalry.mayHaveTurn }

// Withdraw ends the writer's wish to write. It returns the record, if one is needed,
// that frees the others from waiting for it. If that is lost, the request expires.
func (w *Writer) Withdraw(now time.Time) []byte {
	asked := w.rivalry.mayHaveTurn
	if w.rivalry.streak = (streak{}); !asked {
		return nil
	}
	w.cursor.Turns = slices.DeleteFunc(w.cursor.Turns, func(t journal.Turn) bool { return t.Writer == w.id })
	return w.turnRecord(0, now)
}

// Rest notes that the writer has nothing to write. It must not have asked for a turn.
func (w *Writer) Rest() { w.rivalry.streak = streak{} }
