package journal

import (
	"fmt"
	"slices"

	"github.com/syncgen/syncgen/internal/cbor"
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
	spills       assembler
}

// Since describes what has happened since a snapshot, but for counted records.
type Since struct {
	// Untruncated says that a load has met records that the snapshot lets go.
	Untruncated bool
	// Requested says that someone has asked for a snapshot, and Compact that they
	// also want the log truncated.
	Requested, Compact bool
	// Bytes is the size of the receipts and spills.
	Bytes uint64
}

// An Event is what a record brings to a reader of the state. At most one field is set.
type Event struct {
	// Batch is that of a record that counts.
	Batch *Batch
	// Snapshot is a new newest one, which the record has completed.
	Snapshot *Snapshot
	// spare is the state at the cursor, as a closing writer of a legacy log left it.
	spare *Snapshot
}

// NewCursor returns a cursor at a snapshot, and its own copy of the snapshot's backlog.
func NewCursor(s *Snapshot) (c Cursor, backlog []*Batch) {
	c = Cursor{Header: s.CloneHeader(), Position: s.Position, Read: s.Position, Base: s.outline(), parts: assembler{}, spills: assembler{}}
	backlog = s.cloneBacklog()
	for _, b := range backlog {
		if b.Unreported {
			b.position = s.Position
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

// Growth measures what the cursor has read since the newest snapshot.
func (c *Cursor) Growth() (updates, bytes uint64) {
	return c.Head() - c.Base.StateRevision(), c.Totals.Bytes - c.Base.Totals.Bytes + c.Since.Bytes
}

// Address fills in the fields of r that say which log it is for.
func (c *Cursor) Address(r *Record) {
	r.Identity = c.Identity
	// Without a retention, all the log is little more than its newest snapshot.
	if c.Retention > 0 {
		r.Hint = c.Base.Start
	}
}

// After returns the position to read after. An ordered writer learns from the log
// alone whether its record counted, so each read begins with the last record again.
// That shows whether the log is still the one that the cursor has read.
func (c *Cursor) After() segment.Position {
	if c.readChecksum != 0 && c.Read > 1 {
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
	if c.Format == Format && r.Format < Format {
		return Event{}, nil // An old binary had sent it before it saw the upgrade.
	}
	if r.Spill != 0 {
		if whole, err := c.unspill(at, r); !whole {
			return Event{}, err
		}
	}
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
	case KindSpill:
		c.spills.add(at, r)
		c.Since.Bytes += uint64(r.Size)
	case KindReceipt:
		c.Writers.release(r.Writer, r.Seq)
		c.Since.Bytes += uint64(r.Size)
		if c.reaches(r.Basis) {
			return Event{}, c.takeReport(at, &r.Report)
		}
	case KindVeto:
		// It joins the chain, which voids every report that was made without it.
		c.count(at, r)
		c.veto(r.Veto)
	case KindTurn:
		c.requestTurn(at, r)
	case KindRetain:
		if r.Shorten || r.Retention > c.Retention {
			c.Retention = r.Retention
		}
	case KindRequest:
		c.Since.Requested, c.Since.Compact = true, c.Since.Compact || r.Compact
	case kindSpare:
		return Event{spare: c.spare(r)}, nil
	default:
	}
	return Event{}, nil
}

// unspill gives r the body that its parts hold. A receipt may lack them: they are
// dropped once all that it can report on is reported.
func (c *Cursor) unspill(at segment.Position, r *Record) (whole bool, err error) {
	body := c.spills.take(r.Spill)
	switch {
	case body == nil && r.Kind == KindReceipt:
		c.Writers.release(r.Writer, r.Seq)
		return false, nil
	case body == nil:
		return false, corrupt(fmt.Errorf("the record at position %d lacks a part", at))
	}
	in := cbor.NewReader(body)
	r.readBody(&in)
	if err := in.End(); err != nil {
		return false, fmt.Errorf("the record at position %d: %w", at, damaged(err))
	}
	return true, nil
}

// conditional adds a conditional record to the chain.
func (c *Cursor) conditional(at segment.Position, r *Record) (Event, error) {
	if r.Identity != c.Identity || r.Link.Checksum != c.Checksum {
		return Event{}, errBrokenChain(at, c.Link)
	}
	var origin *Snapshot
	report := &r.Report
	if r.Kind == KindOrigin {
		whole := c.parts.add(at, r)
		if whole == nil {
			return Event{}, corrupt(fmt.Errorf("the origin at position %d lacks a part", at))
		}
		var err error
		if origin, err = whole.snapshot(); err != nil {
			return Event{}, err
		}
		report = &origin.Report
	}
	if err := c.takeReport(at, report); err != nil {
		return Event{}, err
	}
	if r.Link.Revision != c.Revision || len(c.Pending) > 0 {
		return Event{}, errBrokenChain(at, c.Link)
	}
	if r.Kind == kindSettings {
		c.upgrade(r.Format)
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
		c.Keys.AddAll(&r.Batch)
		return c.noteBatch(r, 0), nil
	case KindOrigin:
		c.Header = origin.CloneHeader()
		return c.rebase(origin), nil
	case KindSchema:
		c.Catalog = c.Catalog.With(r.Schema, r.Supersedes)
	case KindSeal:
		c.Sealed = r.Seal
	case kindSettings:
		c.Retention = r.Retention
	default:
	}
	return Event{}, nil
}

// ordered adds an ordered record to the chain, unless it is void.
func (c *Cursor) ordered(at segment.Position, r *Record) (Event, error) {
	c.Writers.release(r.Writer, r.Seq)
	if r.Seq <= c.Writers.last[r.Writer].seq || !c.Admits(r) {
		return Event{}, nil
	}
	if err := c.takeReport(at, &r.Report); err != nil {
		return Event{}, err
	}
	b, stamp := &r.Batch, c.stampTime(r)
	b.Revision, b.Unreported, b.position = c.Head(), true, at
	c.Pending = append(c.Pending, b)
	c.count(at, r)
	b.Time, b.Number = stamp, c.Count
	return c.noteBatch(r, at), nil
}

func (c *Cursor) count(at segment.Position, r *Record) {
	c.extend(r)
	c.Position = at
	if len(c.parts) > 0 {
		c.parts.prune(c.Base.Position, at)
	}
	if len(c.spills) > 0 {
		if len(c.Pending) > 0 {
			at = c.Pending[0].position
		}
		c.spills.prune(0, at)
	}
}

func (c *Cursor) noteBatch(r *Record, held segment.Position) Event {
	r.Batch.Writer, r.Batch.Seq = r.Writer, r.Seq
	c.Writers.note(r.Writer, lastBatch{seq: r.Seq, mark: c.mark(), held: held})
	c.Totals.add(r)
	return Event{Batch: &r.Batch}
}

// takeReport completes the pending batches that a report covers. The first report on
// each wins.
func (c *Cursor) takeReport(at segment.Position, report *Report) error {
	if report.Len() == 0 {
		return nil
	}
	done, err := report.complete(c.Pending)
	if err != nil {
		return corrupt(fmt.Errorf("the report at position %d: %w", at, err))
	}
	if done == 0 {
		return nil
	}
	c.renumber()
	for _, b := range c.Pending[:done] {
		c.Keys.AddAll(b)
	}
	c.Revision, c.Pending = c.Pending[done-1].End(), c.Pending[done:]
	return nil
}

func (c *Cursor) veto(v Veto) {
	for _, b := range c.Pending {
		if b.Number == v.Number && v.Index < len(b.Calls) {
			b.Calls[v.Index].Failed, b.Calls[v.Index].Vetoed = true, true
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

// complete takes in a whole snapshot that is no origin, if there is one.
func (c *Cursor) complete(at segment.Position, whole *attempt) (Event, error) {
	if whole == nil || whole.describes < c.Base.Position {
		return Event{}, nil
	}
	s, err := whole.snapshot()
	if err != nil {
		return Event{}, err
	}
	if s.Position > c.Position || s.Revision > c.Revision || s.Position == c.Position && s.Link != c.Link || !c.Writers.continues(&s.Writers) {
		return Event{}, corrupt(fmt.Errorf("the snapshot at position %d covers records that the log does not hold", at))
	}
	return c.rebase(s), nil
}

func (c *Cursor) rebase(s *Snapshot) Event {
	c.Base, c.Since = s.outline(), Since{}
	c.parts.prune(s.Position, c.Position)
	return Event{Snapshot: s}
}

// spare returns the snapshot that a spare record stands for, or nil if it is not of
// the chain as it is now.
func (c *Cursor) spare(r *Record) *Snapshot {
	writer := c.Catalog.Find(r.Schema.ID)
	if r.Format == Format || r.Link != c.Link || len(c.Pending) > 0 || writer == nil {
		return nil
	}
	s := *c.Base
	s.Link, s.Backlog, s.Schema, s.State, s.Size = c.Link, nil, *writer, r.Part.Data, len(r.Part.Data)
	s.Totals, s.TakesRevision = c.Totals.clone(), false
	return &s
}

// requestTurn replaces the writer's request, if it has one.
func (c *Cursor) requestTurn(at segment.Position, r *Record) {
	c.Writers.release(r.Writer, r.Seq)
	c.Turns = slices.DeleteFunc(c.Turns, func(t Turn) bool { return t.Writer == r.Writer || t.Position <= r.Turn.Expired })
	if t := r.Turn; t.Duration > 0 {
		t.Position, t.Writer = at, r.Writer
		c.Turns = append(c.Turns, t)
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
		c.Position == earlier.Position && c.Checksum != earlier.Checksum || !c.Writers.continues(&earlier.Writers) {
		return WentBack("it is at revision %d, and does not continue this handle's revision %d", c.Head(), earlier.Head())
	}
	return nil
}
