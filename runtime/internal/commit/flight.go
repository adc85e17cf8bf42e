package commit

import (
	"errors"
	"slices"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/retry"
	"github.com/syncgen/syncgen/runtime/segment"
)

// A Proposal is a record to commit.
type Proposal struct {
	// Record is conditional, and has its Link's revision set, or is ordered. It is
	// signed here, unless it ends an origin.
	Record *journal.Record
	// Start is when the attempt that made it began.
	Start time.Time
	// Orderable says that the calls of a conditional record could be ordered instead.
	Orderable bool
	// Rewrite says that the origin is one, and so must not be made twice.
	Rewrite bool
}

// A flight is a record on its way to the log.
type flight struct {
	record   *journal.Record
	proposal Proposal
	data     []byte
	mark     uint64           // the log's, when the record was made
	after    segment.Position // that a conditional record was last sent for
	at       segment.Position // of an ordered record, once that is known

	inDoubt bool
	unclear error // the answer that first raised a doubt
	pace    retry.Backoff
	counted bool
}

var errEvidenceGone = errors.New("the evidence was compacted away")

// Commit begins to commit a record, which was made from the log as the cursor has it.
func (w *Writer) Commit(now time.Time, p Proposal) Step {
	r := p.Record
	if r.Kind != journal.KindOrigin {
		w.Sign(r)
	}
	if r.Kind == journal.KindOrdered {
		r.Basis = w.cursor.Basis()
	} else {
		r.Link.Checksum = w.cursor.Checksum
	}
	data := r.Append(slices.Grow(w.buffer[:0], r.MaxSize()))
	if w.reuse && cap(data) <= maxKeptRecord {
		w.buffer = data
	}
	w.flight = flight{record: r, proposal: p, data: data, mark: w.cursor.Mark()}
	return w.send(now, Answer{})
}

// Abandon ends a commit in place of the step that would have raised a doubt.
func (w *Writer) Abandon() Step { return w.done(Abandoned, nil) }

// send sends a record of which no copy is under way. Records that change no state
// take a conditional record's position but leave it good, so it may be sent again.
func (w *Writer) send(now time.Time, a Answer) Step {
	f := &w.flight
	switch {
	case a.Err != nil || a.Moved:
		return w.done(Retry, a.Err)
	case w.heldBack(now, f.record.Kind == journal.KindOrdered) > 0:
		// What cannot be ordered must wait for every turn, or it would be sent again at once.
		w.rivalry.giveWay(now)
		w.rivalry.stubborn = w.rivalry.stubborn || !f.proposal.Orderable
		return w.done(Retry, nil)
	}
	if f.after != 0 {
		f.proposal.Start = now
	}
	f.inDoubt, f.after = true, w.cursor.Read
	w.owesReceipt = w.owesReceipt || f.record.Kind == journal.KindOrdered
	return w.step(f.transmission(), (*Writer).sent)
}

func (f *flight) transmission() Step {
	if f.record.Kind == journal.KindOrdered {
		return Step{Op: Exchange, Data: f.data}
	}
	return Step{Op: Append, After: f.after, Data: f.data}
}

func (w *Writer) sent(now time.Time, a Answer) Step {
	f := &w.flight
	switch {
	case a.At != 0:
		return w.landed(now, a)
	case !segment.Definite(a.Err):
		f.unclear = a.Err
		return w.resolve(now, Answer{})
	case !errors.Is(a.Err, segment.ErrConflict):
		return w.done(Failed, a.Err)
	}
	w.Conflicts++
	f.inDoubt = false
	return w.step(Step{Op: ReadPast, After: f.after}, (*Writer).conflicted)
}

// landed follows a send that has succeeded.
func (w *Writer) landed(now time.Time, a Answer) Step {
	if f := &w.flight; f.record.Kind == journal.KindOrdered {
		f.at, f.pace = a.At, retry.Backoff{}
		return w.resolve(now, Answer{Err: a.Err})
	}
	w.won()
	done := w.done(Appended, nil)
	done.At = a.At
	return done
}

func (w *Writer) conflicted(now time.Time, a Answer) Step {
	f := &w.flight
	switch {
	case f.counted: // A client library that resends by itself has lost to its own first send.
		w.won()
		return w.done(Counted, nil)
	case a.Err != nil:
		return w.done(Retry, a.Err)
	}
	w.rivalry.lose(f.proposal.Start, now, f.proposal.Orderable)
	switch {
	case w.cursor.Read == f.after: // The winner's record is still in flight.
		return w.done(Retry, segment.ErrConflict)
	case a.Moved && w.Ordered():
		return w.done(Retry, nil)
	}
	return w.askForTurn(now, a, (*Writer).send)
}

// resolve asks the log what became of a record that may be in it, and otherwise
// takes the next step towards finding out.
func (w *Writer) resolve(now time.Time, a Answer) Step {
	f := &w.flight
	r := f.record
	ordered := r.Kind == journal.KindOrdered
	outcome := journal.Absent // Whoever commits no calls looks at the log's effect instead.
	switch {
	case f.counted:
		outcome = journal.Landed
	case f.proposal.Rewrite:
		outcome = w.cursor.Writers.Outcome(r.Writer, 0, f.mark)
	case ordered || r.Kind == journal.KindUpdates:
		outcome = w.cursor.Writers.Outcome(r.Writer, r.Seq, f.mark)
	}
	passed := w.cursor.Read > f.after
	if ordered {
		passed = !w.cursor.Admits(r.Basis, r.Batch.Schema)
	}

	switch {
	case outcome == journal.Landed:
		w.won()
		return w.done(Counted, nil)
	case retry.Fatal(a.Err) || errors.Is(a.Err, journal.ErrNewer):
		return w.done(Unknown, retry.Explain(a.Err, f.unclear))
	case outcome == journal.Unknown:
		return w.done(Unknown, retry.Explain(errEvidenceGone, f.unclear))
	case passed && ordered:
		w.Conflicts++
		w.rivalry.void(f.proposal.Start, now)
		return w.done(Retry, nil)
	case passed:
		w.rivalry.giveWay(now)
		return w.done(Retry, nil)
	case f.at != 0 && w.cursor.Read >= f.at:
		return w.done(Unknown, journal.WentBack("the record appended at position %d is not in it", f.at))
	}
	return w.step(Step{Op: Sleep, Pause: f.pace.Next()}, (*Writer).paced)
}

func (w *Writer) paced(_ time.Time, a Answer) Step {
	switch f := &w.flight; {
	case a.Err != nil:
		return w.done(Unknown, retry.Explain(a.Err, f.unclear))
	case f.at != 0:
		f.after = w.cursor.Read
		return w.step(Step{Op: ReadPast, After: f.after}, (*Writer).sought)
	default:
		return w.step(f.transmission(), (*Writer).resent)
	}
}

// sought follows a read towards an ordered record that has landed. One that has got no
// further has found the log's tail before it.
func (w *Writer) sought(now time.Time, a Answer) Step {
	if f := &w.flight; a.Err == nil && w.cursor.Read == f.after {
		return w.done(Unknown, journal.WentBack("it ends before position %d, where a record was appended", f.at))
	}
	return w.resolve(now, a)
}

func (w *Writer) resent(now time.Time, a Answer) Step {
	switch {
	case a.At != 0:
		return w.landed(now, a)
	case errors.Is(a.Err, segment.ErrConflict):
		return w.step(Step{Op: ReadPast, After: w.flight.after}, (*Writer).resolve)
	case retry.Fatal(a.Err):
		return w.resolve(now, a)
	}
	return w.step(Step{Op: Peek}, (*Writer).resolve)
}

func (w *Writer) won() {
	w.Commits++
	w.owesReceipt = w.owesReceipt && w.flight.record.Kind != journal.KindUpdates
	w.rivalry.win(w.flight.record.Kind == journal.KindOrdered)
}
