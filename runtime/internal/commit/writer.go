package commit

import (
	"slices"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
)

// maxKeptRecord bounds the buffer that one huge record leaves behind.
const maxKeptRecord = 256 << 10

// A Writer is one handle's identity in the log, and all that it knows of other writers.
// It reads the cursor, and takes expired turns out of it.
type Writer struct {
	// Commits counts the records that it has committed, and Conflicts those that
	// found that the log had moved.
	Commits, Conflicts uint64

	cursor  *journal.Cursor
	schema  journal.SchemaID
	id, seq uint64
	limit   int
	reuse   bool
	buffer  []byte

	flight     flight
	line       line
	contention contention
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

// A Config describes a writer and its store.
type Config struct {
	// ID is new and random.
	ID     uint64
	Schema journal.SchemaID
	// Limit is the store's, on the size of a record.
	Limit int
	// Reuse says that the store is done with a record's bytes as soon as its Append
	// has returned, for whatever reason.
	Reuse bool
	// Skew is how far its wall clock is ahead of the times that it is given.
	Skew time.Duration
}

// NewWriter returns a writer that has sent nothing.
func NewWriter(cursor *journal.Cursor, c Config) *Writer {
	return &Writer{cursor: cursor, id: c.ID, schema: c.Schema, limit: c.Limit, reuse: c.Reuse, line: line{skew: c.Skew}}
}

// ID returns the writer's id.
func (w *Writer) ID() uint64 { return w.id }

// Next returns the step that follows an answer.
func (w *Writer) Next(now time.Time, a Answer) Step { return w.then(w, now, a) }

// Abandon ends a commit in place of the step that would have raised a doubt.
func (w *Writer) Abandon() Step { return w.end(Retry(nil)) }

func (w *Writer) step(s Step, then continuation) Step {
	w.then, s.InDoubt = then, w.flight.inDoubt
	return s
}

func (w *Writer) end(o Outcome) Step {
	inDoubt := w.flight.Record != nil && (o.Status == Done || o.Status == Unknown)
	w.then, w.flight = nil, flight{}
	return Step{Outcome: o, InDoubt: inDoubt}
}

// sign makes r this writer's next record.
func (w *Writer) sign(r *journal.Record) {
	w.cursor.Address(r)
	w.seq++
	r.Writer, r.Seq = w.id, w.seq
}

// encode returns a record's bytes, which are valid until the next call.
func (w *Writer) encode(r *journal.Record) []byte {
	data := r.Append(slices.Grow(w.buffer[:0], journal.Overhead+r.Batch.Size()+r.Report.Size()))
	if w.reuse && cap(data) <= maxKeptRecord {
		w.buffer = data
	}
	return data
}

// Receipt returns the records of a receipt that carries a report, which may be empty.
// Once they are in the log, in order, the caller must call Receipted.
func (w *Writer) Receipt(report journal.Report) ([]journal.Record, error) {
	r := journal.Record{Kind: journal.KindReceipt, Basis: w.cursor.Basis(), Report: report}
	w.sign(&r)
	if journal.Overhead+report.Size() <= w.limit {
		return []journal.Record{r}, nil
	}
	parts, err := r.SpillBody(w.limit)
	return append(parts, r), err
}

// Receipted notes that the writer's receipt is in the log.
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
	return n <= few || n > journal.MaxAge/8 || w.lastOrdered%oneIn == 0
}

// Ordered reports whether replayable calls are now to be sent as ordered records.
func (w *Writer) Ordered(now time.Time) bool { return w.contention.prefersOrder(now) }

// Contended reports whether the writer has lately met others.
func (w *Writer) Contended() bool { return w.contention.meetings >= contended }

// MetOtherCode reports whether a binary with another schema has lately written, or
// asked to. It may be waiting for a report.
func (w *Writer) MetOtherCode(now time.Time) bool {
	return w.contention.metOtherCode(now) || slices.ContainsFunc(w.cursor.Turns, func(t journal.Turn) bool { return t.Schema != w.schema })
}

// Saw takes note of a record that the cursor has just passed, and of what it brought.
func (w *Writer) Saw(r *journal.Record, e journal.Event, now time.Time) {
	if r.Kind.Conditional() {
		w.line.expired = 0 // It has ended those requests for everyone.
	}
	f := &w.flight
	switch {
	case f.Record != nil && r.Writer == f.Record.Writer && r.Seq == f.Record.Seq:
		f.counted = f.counted || r.Kind.Conditional() || e.Batch != nil
		if e.Batch != nil && e.Batch.Number != 0 {
			w.lastOrdered = e.Batch.Number
		}
	case r.Writer == w.id:
	case e.Batch != nil:
		w.contention.meet(e.Batch, w.line.since(e.Batch.Time, now), e.Batch.Schema != w.schema)
	case r.Kind == journal.KindTurn && r.Turn.Duration > 0 && r.Turn.Schema != w.schema:
		w.contention.otherCodeAt = w.line.since(r.Turn.AskedAt, now)
	case r.Kind == journal.KindSpill, r.Kind == journal.KindPart && r.Part.Describes == 0:
		w.line.renew(now) // Whoever has the turn is using it for something large.
	}
}

// Skipped notes that the cursor has jumped over other writers' batches.
func (w *Writer) Skipped(now time.Time) { w.contention.met, w.contention.metAt = true, now }

// CaughtUp notes that the cursor has read all that the store offered.
func (w *Writer) CaughtUp(now time.Time) { w.line.caughtUp(w.cursor, now) }
