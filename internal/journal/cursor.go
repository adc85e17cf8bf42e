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
	// Position is that of the last conditional record.
	Position segment.Position
	// Read is the position of the last record of any kind.
	Read segment.Position
	// Base is the newest whole snapshot.
	Base Base
	// Turns are the open requests, in log order.
	Turns []Turn

	parts assembler
}

// A Base is what a cursor keeps of a snapshot.
type Base struct {
	Position segment.Position
	Link     Link
	Revision uint64 // of its state, before any backlog
	Totals   Totals
	Schema   SchemaID
	Catalog  Catalog
	Origin   bool
	Size     int
}

// A Turn is a writer's request that the others hold back.
type Turn struct {
	Position segment.Position
	Writer   uint64
	Duration time.Duration
	AskedAt  time.Time // by the writer's clock
}

// Advance moves past the record at a position. If the record completes a new
// newest snapshot, it returns that. After an error the cursor is of no use.
func (c *Cursor) Advance(at segment.Position, r *Record) (*Snapshot, error) {
	if at <= c.Read {
		return nil, corrupt(fmt.Errorf("the store gave position %d after %d", at, c.Read))
	}
	c.Read = at
	if !r.Kind.Conditional() && r.Identity != c.Identity {
		return nil, nil // from an opener that lost the race to initialize
	}

	var whole *attempt
	if r.Kind == KindPart || r.Kind == KindOrigin {
		whole = c.parts.add(at, r)
	}
	switch {
	case r.Kind == KindTurn:
		c.requestTurn(at, r)
	case r.Kind == KindOrigin && whole == nil:
		return nil, corrupt(fmt.Errorf("the migration at position %d lacks a part", at))
	case r.Kind.Conditional():
		if err := c.extend(at, r); err != nil {
			return nil, err
		}
	}
	if whole == nil || whole.describes < c.Base.Position {
		return nil, nil
	}

	s, err := whole.snapshot()
	if err != nil {
		return nil, err
	}
	if s.Position > c.Position || s.Revision > c.Revision || s.Position == c.Position && s.Link != c.Link {
		return nil, corrupt(fmt.Errorf("the snapshot at position %d covers records that the log does not hold", at))
	}
	if s.Origin {
		c.Header = s.CloneHeader()
	}
	c.rebase(s)
	return s, nil
}

// extend adds a conditional record to the chain.
func (c *Cursor) extend(at segment.Position, r *Record) error {
	if r.Identity != c.Identity || r.Link != c.Link {
		return errBrokenChain(at, c.Link)
	}
	c.Position, c.Checksum = at, r.Checksum
	switch r.Kind {
	case KindUpdates:
		c.Revision += uint64(r.Batch.Count)
		c.Writers.note(r.Writer, lastBatch{seq: r.Seq, revision: c.Revision})
		c.Totals.add(r)
	case KindSchema:
		c.Catalog = c.Catalog.with(r.Schema, r.Supersedes)
	case KindSeal:
		c.Sealed = r.Seal
	default:
	}

	// The writer had read every request, so it found those ahead of its own
	// expired: all of them, if it had none.
	if own := c.turnOf(r.Writer); own >= 0 {
		c.Turns = c.Turns[own+1:]
	} else {
		c.Turns = nil
	}
	if len(c.parts) > 0 {
		c.parts.prune(c.Base.Position, c.Position)
	}
	return nil
}

func (c *Cursor) rebase(s *Snapshot) {
	c.Base = Base{
		Position: s.Position, Link: s.Link, Revision: s.StateRevision(), Totals: s.Totals,
		Schema: s.Schema.ID, Catalog: s.Catalog, Origin: s.Origin, Size: s.Size,
	}
	c.parts.prune(c.Base.Position, c.Position)
}

// requestTurn replaces the writer's request, if it has one.
func (c *Cursor) requestTurn(at segment.Position, r *Record) {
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
