package commit

import (
	"errors"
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
	// Parts are those of an origin, but for the last.
	Parts []journal.Record
	// Start is when the attempt that made it began.
	Start time.Time
	// Orderable says that the calls of a conditional record could be ordered instead.
	Orderable bool
}

// A flight is a record on its way to the log.
type flight struct {
	Proposal
	data  []byte
	count uint64           // the chain's, when the record was made
	after segment.Position // that a conditional record was last sent for
	at    segment.Position // of an ordered record, once that is known

	inDoubt bool
	unclear error // the answer that first raised a doubt
	pace    retry.Backoff
	counted bool
}

func (f *flight) ordered() bool { return f.Record.Kind == journal.KindOrdered }

func (f *flight) transmission() Step {
	if f.ordered() {
		return Step{Op: Exchange, Data: f.data}
	}
	return Step{Op: Append, After: f.after, Data: f.data}
}

var errEvidenceGone = errors.New("the evidence was compacted away")

// Commit begins to commit a record, which was made from the log as the cursor has it.
// A conditional record that is too large goes in parts.
func (w *Writer) Commit(p Proposal) Step {
	r := p.Record
	if r.Kind != journal.KindOrigin {
		w.sign(r)
	}
	if r.Kind == journal.KindOrdered {
		r.Basis = w.cursor.Basis()
	} else {
		r.Link.Checksum = w.cursor.Checksum
	}
	w.flight = flight{Proposal: p, data: w.encode(r), count: w.cursor.Count}
	f := &w.flight
	if len(f.data) > w.limit && r.Kind != journal.KindOrdered {
		var err error
		if f.Parts, err = r.SpillBody(w.limit); err != nil {
			return w.end(Fail(err))
		}
		f.data = r.Encode()
	}
	if len(f.Parts) > 0 {
		return w.sendPart(p.Start, Answer{})
	}
	return w.send(p.Start, Answer{})
}

// sendPart appends the first of the parts that are left. One that lands twice does no harm.
func (w *Writer) sendPart(_ time.Time, a Answer) Step {
	if a.Err != nil || a.Unwanted {
		return w.end(Retry(a.Err))
	}
	return w.step(Step{Op: Append, After: segment.Any, Data: w.flight.Parts[0].Encode()}, (*Writer).sentPart)
}

func (w *Writer) sentPart(now time.Time, a Answer) Step {
	f := &w.flight
	switch {
	case retry.Permanent(a.Err):
		return w.end(Fail(a.Err))
	case a.Err != nil:
		return w.step(Step{Op: Sleep, Pause: f.pace.Next()}, (*Writer).sendPart)
	case len(f.Parts) > 1:
		f.Parts, f.pace = f.Parts[1:], retry.Backoff{}
		return w.sendPart(now, a)
	}
	f.Parts, f.pace = nil, retry.Backoff{}
	return w.step(Step{Op: ReadPast, After: a.At - 1}, (*Writer).readParts)
}

func (w *Writer) readParts(now time.Time, a Answer) Step {
	if a.Err == nil && a.Moved {
		w.contention.lose(w.flight.Start, now, false)
		return w.askForTurn(now, a, (*Writer).send)
	}
	return w.send(now, a)
}

// send sends a record of which no copy is under way. Records that change no state
// take a conditional record's position but leave it good, so it may be sent again.
func (w *Writer) send(now time.Time, a Answer) Step {
	f := &w.flight
	switch {
	case a.Err != nil || a.Moved || a.Unwanted:
		return w.end(Retry(a.Err))
	case len(w.cursor.Turns) > 0 && w.heldBack(now, f.ordered()) > 0:
		// What cannot be ordered must wait for every turn, or it would be sent again at once.
		w.contention.giveWay(now)
		w.contention.conditionalOnly = w.contention.conditionalOnly || !f.Orderable
		return w.end(Retry(nil))
	}
	if f.after != 0 {
		f.Start = now
	}
	f.inDoubt, f.after = true, w.cursor.Read
	w.owesReceipt = w.owesReceipt || f.ordered()
	return w.step(f.transmission(), (*Writer).sent)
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
		return w.end(Fail(a.Err))
	}
	w.Conflicts++
	f.inDoubt = false
	return w.step(Step{Op: ReadPast, After: f.after}, (*Writer).conflicted)
}

// landed follows a send that has succeeded.
func (w *Writer) landed(now time.Time, a Answer) Step {
	f := &w.flight
	if !f.ordered() {
		return w.step(Step{Op: Accept, After: a.At}, (*Writer).accepted)
	}
	f.at, f.pace = a.At, retry.Backoff{}
	return w.resolve(now, Answer{Err: a.Err})
}

func (w *Writer) accepted(_ time.Time, a Answer) Step {
	if a.Err != nil {
		return w.end(Outcome{Unknown, a.Err})
	}
	return w.won()
}

func (w *Writer) conflicted(now time.Time, a Answer) Step {
	f := &w.flight
	switch {
	case f.counted: // A client library that resends by itself has lost to its own first send.
		return w.won()
	case a.Err != nil:
		return w.end(Retry(a.Err))
	}
	w.contention.lose(f.Start, now, f.Orderable)
	switch {
	case w.cursor.Read == f.after: // The winner's record is still in flight.
		return w.end(Retry(segment.ErrConflict))
	case a.Moved && w.Ordered(now):
		return w.end(Retry(nil))
	}
	return w.askForTurn(now, a, (*Writer).send)
}

// resolve asks the log what became of a record that may be in it, and otherwise
// takes the next step towards finding out.
func (w *Writer) resolve(now time.Time, a Answer) Step {
	f := &w.flight
	r := f.Record
	fate := journal.Absent // Whoever commits no calls looks at the log's effect instead.
	switch {
	case f.counted:
		fate = journal.Landed
	case f.ordered() || r.Kind == journal.KindUpdates:
		fate = w.cursor.Writers.Fate(r.Writer, r.Seq, f.count)
	}

	switch {
	case fate == journal.Landed:
		return w.won()
	case retry.Fatal(a.Err) || errors.Is(a.Err, journal.ErrNewer):
		return w.end(Outcome{Unknown, retry.Explain(a.Err, f.unclear)})
	case fate == journal.Forgotten:
		return w.end(Outcome{Unknown, retry.Explain(errEvidenceGone, f.unclear)})
	case f.ordered() && !w.cursor.Admits(r):
		w.Conflicts++
		w.owesReceipt = false
		w.contention.void(f.Start, now, w.cursor.Count-f.count > journal.MaxAge)
		return w.end(Retry(nil))
	case !f.ordered() && w.cursor.Read > f.after:
		w.contention.giveWay(now)
		return w.end(Retry(nil))
	case f.at != 0 && w.cursor.Read >= f.at:
		return w.end(Outcome{Unknown, journal.WentBack("the record appended at position %d is not in it", f.at)})
	}
	return w.step(Step{Op: Sleep, Pause: f.pace.Next()}, (*Writer).paced)
}

func (w *Writer) paced(_ time.Time, a Answer) Step {
	switch f := &w.flight; {
	case a.Err != nil:
		return w.end(Outcome{Unknown, retry.Explain(a.Err, f.unclear)})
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
		return w.end(Outcome{Unknown, journal.WentBack("it ends before position %d, where a record was appended", f.at)})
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

func (w *Writer) won() Step {
	w.Commits++
	w.owesReceipt = w.owesReceipt && w.flight.Record.Kind != journal.KindUpdates
	w.contention.win(w.flight.ordered())
	return w.end(Outcome{})
}
