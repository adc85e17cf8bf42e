package journal

import (
	"fmt"
	"slices"
	"time"

	"github.com/syncgen/syncgen/runtime/segment"
)

// A Cursor is a reader's place in a log, with what it has learned on the way.
type Cursor struct {
	Header
	// Position is that of the last counted record.
	Position segment.Position
	// Read is the position of the last record of any kind.
	Read segment.Position
	// Pending are the ordered batches that are still unreported, in log order. A
	// report completes them in place.
	Pending []*Batch
	// Turns are the open requests, in log order.
	Turns []Turn

	// Base is the newest whole snapshot, without its bytes.
	Base  *Snapshot
	Since Since

	readChecksum uint32 // of the record at Read, or 0 if that is not known
	parts        assembler
}

// Since describes what has happened since a snapshot, but for counted records.
type Since struct {
	// Untruncated says that a load has met records that the snapshot lets go.
	Untruncated bool
	// Requested says that someone has asked for a snapshot, and Compact that they
	// also want the log truncated.
	Requested, Compact bool
	// SpareBytes is the size of all the spares, and Spared the position that the
	// latest one describes.
	SpareBytes uint64
	Spared     segment.Position
}

// A Turn is a writer's request that the others hold back.
type Turn struct {
	Position segment.Position
	Writer   uint64
	Duration time.Duration
	AskedAt  time.Time // by the writer's clock
}

// An Event is what a record brings to a reader of the state. At most one field is set.
type Event struct {
	// Batch is that of a record that counts.
	Batch *Batch
	// Snapshot is a new newest one, which the record has completed.
	Snapshot *Snapshot
	// Spare holds the state as it is at the cursor.
	Spare *Spare
}

// NewCursor returns a cursor at a snapshot, and its own copy of the snapshot's backlog.
func NewCursor(s *Snapshot) (c Cursor, backlog []*Batch) {
	c = Cursor{Header: s.CloneHeader(), Position: s.Position, Read: s.Position, Base: s.outline(), parts: assembler{}}
	for _, b := range s.Backlog {
		b = new(*b)
		if backlog = append(backlog, b); b.Unreported {
			c.Pending = append(c.Pending, b)
		}
	}
	return c, backlog
}

// Head returns the revision if all the pending calls succeed.
func (c *Cursor) Head() uint64 {
	if n := len(c.Pending); n > 0 {
		return c.Pending[n-1].End()
	}
	return c.Revision
}

// Address fills in the fields of r that say which log it is for.
func (c *Cursor) Address(r *Record) {
	r.Format, r.Identity = max(r.Format, c.Format), c.Identity
	// Without a retention, all the log is little more than its newest snapshot.
	if c.Retention > 0 {
		r.Hint = c.Base.Start
	}
}

// After returns the position to read after. An ordered writer learns from the log
// alone whether its record counted, so in format 2 each read begins with the last
// record again. That shows whether the log is still the one that the cursor has read.
func (c *Cursor) After() segment.Position {
	if c.Format > 1 && c.readChecksum != 0 && c.Read > 1 {
		return c.Read - 1
	}
	return c.Read
}

// Recognize checks the first record of a read that began before c.Read.
func (c *Cursor) Recognize(stored segment.Record) error {
	if _, sum, err := cutChecksum(stored.Data); err != nil || stored.Position != c.Read || sum != c.readChecksum {
		return WentBack("position %d no longer holds the record that was read there", c.Read)
	}
	return nil
}

// Advance moves past the record at a position. After an error the cursor is of no use.
func (c *Cursor) Advance(at segment.Position, r *Record) (Event, error) {
	if at <= c.Read {
		return Event{}, corrupt(fmt.Errorf("the store gave position %d after %d", at, c.Read))
	}
	c.Read, c.readChecksum = at, r.Checksum
	switch {
	case r.Kind.Conditional():
		return c.conditional(at, r)
	case r.Identity != c.Identity: // from an opener that lost the race to initialize
		return Event{}, nil
	}

	switch r.Kind {
	case KindOrdered:
		return c.ordered(at, r)
	case KindPart:
		return c.complete(at, c.parts.add(at, r))
	case KindReceipt:
		if c.Writers.release(r.Writer, r.Seq); c.reaches(r.Basis) {
			return Event{}, c.settle(at, &r.Report)
		}
	case KindVeto:
		// It joins the chain, which voids every report that was made without it.
		c.count(at, r)
		c.veto(r.Veto)
	case KindTurn:
		c.requestTurn(at, r)
	case KindRequest:
		c.Since.Requested, c.Since.Compact = true, c.Since.Compact || r.Compact
	case KindSpare:
		if c.Since.SpareBytes += uint64(r.Size); r.Link == c.Link && len(c.Pending) == 0 {
			c.Since.Spared = c.Position
			return Event{Spare: &r.Spare}, nil
		}
	default:
	}
	return Event{}, nil
}

// conditional adds a conditional record to the chain.
func (c *Cursor) conditional(at segment.Position, r *Record) (Event, error) {
	if r.Identity == c.Identity && r.Link.Checksum == c.Checksum {
		if err := c.settle(at, &r.Report); err != nil {
			return Event{}, err
		}
	}
	if r.Identity != c.Identity || r.Link != c.Link || len(c.Pending) > 0 {
		return Event{}, errBrokenChain(at, c.Link)
	}
	if r.Kind == KindSettings && r.Format > c.Format {
		c.Format, c.Count = r.Format, c.Revision
	}
	var whole *attempt
	if r.Kind == KindOrigin {
		if whole = c.parts.add(at, r); whole == nil {
			return Event{}, corrupt(fmt.Errorf("the origin at position %d lacks a part", at))
		}
	}
	c.count(at, r)

	// The writer had read every request, so it found those ahead of its own
	// expired: all of them, if it had none.
	if own := c.turnOf(r.Writer); own >= 0 {
		c.Turns = c.Turns[own+1:]
	} else {
		c.Turns = nil
	}

	switch r.Kind {
	case KindUpdates:
		r.Batch.Revision = c.Revision
		c.Revision = r.Batch.End()
		return c.noteBatch(r, 0), nil
	case KindSchema:
		c.Catalog = c.Catalog.with(r.Schema, r.Supersedes)
	case KindSeal:
		c.Sealed = r.Seal
	case KindSettings:
		c.Retention = r.Retention
	default:
	}
	return c.complete(at, whole)
}

// ordered adds an ordered record to the chain, unless it is void.
func (c *Cursor) ordered(at segment.Position, r *Record) (Event, error) {
	c.Writers.release(r.Writer, r.Seq)
	if r.Seq <= c.Writers.last[r.Writer].seq || !c.Admits(r.Basis, r.Batch.Schema) {
		return Event{}, nil
	}
	if err := c.settle(at, &r.Report); err != nil {
		return Event{}, err
	}
	stamp := c.stampTime(r)
	c.count(at, r)
	b := &r.Batch
	b.Revision, b.Time, b.Number, b.Unreported = c.Head(), stamp, c.Count, true
	c.Pending = append(c.Pending, b)
	return c.noteBatch(r, at), nil
}

func (c *Cursor) count(at segment.Position, r *Record) {
	c.extend(r)
	if c.Position = at; len(c.parts) > 0 {
		c.parts.prune(c.Base.Position, c.Position)
	}
}

func (c *Cursor) noteBatch(r *Record, held segment.Position) Event {
	r.Batch.Writer, r.Batch.Seq = r.Writer, r.Seq
	c.Writers.note(r.Writer, lastBatch{seq: r.Seq, mark: c.Mark(), held: held})
	c.Totals.add(r)
	for _, k := range r.Batch.Keys {
		c.Keys.Add(k)
	}
	return Event{Batch: &r.Batch}
}

// settle takes in a report. The first one on each record wins.
func (c *Cursor) settle(at segment.Position, report *Report) error {
	if report.Len() == 0 {
		return nil
	}
	defer c.renumber()
	return report.outcomes(func(number uint64, failed []int, digest []byte) error {
		if len(c.Pending) == 0 || c.Pending[0].Number != number {
			return nil
		}
		b := c.Pending[0]
		if err := b.fail(failed); err != nil {
			return corrupt(fmt.Errorf("the report at position %d: %w", at, err))
		}
		b.Revision, b.Digest, b.Unreported = c.Revision, digest, false
		c.Revision, c.Pending = b.End(), c.Pending[1:]
		return nil
	})
}

func (c *Cursor) veto(v Veto) {
	for _, b := range c.Pending {
		if b.Number == v.Number && !slices.Contains(b.Failed, v.Index) && b.fail([]int{v.Index}) == nil {
			b.Vetoed = append(slices.Clip(b.Vetoed), v.Index)
		}
	}
	c.renumber()
}

func (c *Cursor) renumber() {
	revision := c.Revision
	for _, b := range c.Pending {
		b.Revision = revision
		revision = b.End()
	}
}

// complete takes in a whole attempt, if there is one.
func (c *Cursor) complete(at segment.Position, whole *attempt) (Event, error) {
	if whole == nil || whole.describes < c.Base.Position {
		return Event{}, nil
	}
	s, err := whole.snapshot()
	switch {
	case err != nil:
		return Event{}, err
	case s.Origin:
		c.Header = s.CloneHeader()
	case s.Position > c.Position || s.Revision > c.Revision || s.Position == c.Position && s.Link != c.Link || !c.Writers.Continues(&s.Writers):
		return Event{}, corrupt(fmt.Errorf("the snapshot at position %d covers records that the log does not hold", at))
	}
	c.Base, c.Since = s.outline(), Since{}
	c.parts.prune(c.Base.Position, c.Position)
	return Event{Snapshot: s}, nil
}

// requestTurn replaces the writer's request, if it has one.
func (c *Cursor) requestTurn(at segment.Position, r *Record) {
	c.Writers.release(r.Writer, r.Seq)
	if own := c.turnOf(r.Writer); own >= 0 {
		c.Turns = slices.Delete(c.Turns, own, own+1)
	}
	if r.Turn > 0 {
		c.Turns = append(c.Turns, Turn{Position: at, Writer: r.Writer, Duration: r.Turn, AskedAt: time.Unix(0, r.AskedAt)})
	}
}

// HasTurn reports whether the writer has an open request.
func (c *Cursor) HasTurn(writer uint64) bool { return c.turnOf(writer) >= 0 }

func (c *Cursor) turnOf(writer uint64) int {
	return slices.IndexFunc(c.Turns, func(t Turn) bool { return t.Writer == writer })
}

// Continues returns an error unless c can have come of earlier by further records.
func (c *Cursor) Continues(earlier *Cursor) error {
	if c.Identity != earlier.Identity || c.Read < earlier.Read || c.Revision < earlier.Revision ||
		c.Position == earlier.Position && c.Checksum != earlier.Checksum || !c.Writers.Continues(&earlier.Writers) {
		return WentBack("it is at revision %d, and does not continue this handle's revision %d", c.Head(), earlier.Head())
	}
	return nil
}
