package replica

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/schema"
	"github.com/syncgen/syncgen/runtime/internal/typed"
	"github.com/syncgen/syncgen/runtime/wire"
)

// This file serves those who read the log beside a handle: states of the past, and feeds.

// Replay returns the state that an image leads to at a revision, or at its end if that
// comes first, and the revision that it has reached.
func (p *Program) Replay(ctx context.Context, img *journal.Image, revision uint64) (typed.State, uint64, error) {
	if err := p.CheckVersion(img.Snapshot.Schema.State, revision); err != nil {
		return nil, 0, err
	}
	// The cursor may have passed a migration, and have another catalog by now.
	cursor := img.Cursor
	if p.CheckVersion(cursor.Catalog.Latest(), revision) != nil {
		cursor.Catalog = img.Snapshot.Catalog
	}
	whole := slices.IndexFunc(img.Batches, func(b *journal.Batch) bool { return b.Unreported || b.End() > revision })
	if whole < 0 {
		whole = len(img.Batches)
	}
	r := New(p, &cursor, Config{})
	if err := r.Load(ctx, &journal.Image{Snapshot: img.Snapshot, Batches: img.Batches[:whole], Cursor: cursor}, time.Time{}); err != nil {
		return nil, 0, err
	}
	if r.Err != nil {
		return nil, 0, r.Err
	}
	for _, b := range img.Batches[whole:] {
		for piece := range b.Patches {
			if r.Revision() >= revision {
				break
			}
			if err := r.passThrough(piece, revision); err != nil {
				return nil, 0, err
			}
		}
	}
	c := r.copies.committed
	return c.state, c.revision, c.ready(p)
}

// passThrough takes the committed copy past a piece of a batch, or to a revision inside it.
// That takes running its calls, and is for whole transactions only. A legacy record does not
// say where those end.
func (r *Replica) passThrough(piece *journal.Batch, revision uint64) error {
	if !piece.Unreported && piece.End() > revision {
		_, inside := piece.Through(revision)
		piece.Calls = piece.Calls[:revision-piece.Revision]
		if piece.Legacy || piece.Calls[len(piece.Calls)-1].End == journal.EndsNothing || r.replayer.unrunnable(piece, false) != nil {
			return inside
		}
	} else if !piece.Unreported && !piece.Legacy {
		r.copies.committed.stale = true // So no call is run in place of its patch.
		return r.replayer.apply(piece, nil, false)
	}
	if err := r.replayer.unrunnable(piece, false); err != nil {
		return err
	}
	_, err := r.replayer.runInPlace(piece)
	return err
}

// Apply takes a state that belongs to no handle past a piece of a reported batch (see
// [journal.Batch.Patches]).
func (p *Program) Apply(state typed.State, piece *journal.Batch, catalog journal.Catalog) error {
	r := New(p, &journal.Cursor{Header: journal.Header{Catalog: catalog}}, Config{})
	c := r.copies.committed
	c.state, c.revision = state, piece.Revision
	r.copies.patcher = p.newPatcher()
	if err := r.passThrough(piece, piece.End()); err != nil {
		return err
	}
	return c.ready(p)
}

// CheckVersion returns an error unless a schema of the log, as of a revision, has this
// binary's version.
func (p *Program) CheckVersion(then *schema.State, revision uint64) error {
	if then.Version == p.Schema.State.Version {
		return nil
	}
	return fmt.Errorf("%w: at revision %d it was at version %d, and this binary is at %d", ErrIncompatible, revision, then.Version, p.Schema.State.Version)
}

// SameArgs reports whether a binary with another schema stores the arguments of an
// update just as this one does.
func (p *Program) SameArgs(writer *journal.Schema, id string) bool {
	agrees, _ := p.Schema.Agrees(writer, id)
	return agrees && !slices.ContainsFunc(schema.Compare(writer.State, p.Schema.State), func(c schema.Change) bool {
		return c.Update == id && c.Kind != schema.Rewritten
	})
}

// A Decoder turns logged calls into updates, whichever binary made them.
type Decoder struct {
	program *Program
	decoder wire.Decoder
	// alike says of other binaries' updates whether their parameters are still ours.
	alike map[foreignUpdate]bool
}

type foreignUpdate struct {
	schema journal.SchemaID
	id     string
}

// NewDecoder returns a Decoder.
func NewDecoder(p *Program) *Decoder { return &Decoder{program: p, alike: map[foreignUpdate]bool{}} }

// Decode returns the update for a call of a batch, or nil if no update of this binary
// says the same: it is a rewrite, or its method or parameters are not ours.
func (d *Decoder) Decode(b *journal.Batch, logged *journal.Call, catalog journal.Catalog) Update {
	own, m := &d.program.Schema, d.program.Mutators[string(logged.ID)]
	writer := own
	if b.Schema != own.ID {
		writer = catalog.Find(b.Schema)
	}
	if m == nil || writer == nil || writer != own && !d.sameParams(writer, m.ID, b.Legacy) {
		return nil
	}
	u, err := m.DecodeArgs(&d.decoder, logged.Args)
	skipped := d.decoder.Skipped()
	d.decoder.Reset(nil) // which lets go of the record
	if err != nil || skipped && schema.CheckArgs(writer.State, own.State, m.ID, logged.Args) != nil {
		return nil
	}
	return u
}

// sameParams reports whether another binary's parameters mean what ours do. They are stored
// by position, so with more or fewer there is no telling which is which. But in a legacy
// log, parameters were only ever added at the end.
func (d *Decoder) sameParams(writer *journal.Schema, id string, legacy bool) bool {
	key := foreignUpdate{writer.ID, id}
	alike, known := d.alike[key]
	if known {
		return alike
	}
	own := d.program.Schema.State
	theirs := writer.State.Update(id)
	agrees, _ := d.program.Schema.Agrees(writer, id)
	alike = agrees && theirs != nil && (legacy || len(theirs.Params) == len(own.Update(id).Params)) &&
		!slices.ContainsFunc(schema.Compare(writer.State, own), func(c schema.Change) bool { return c.Update == id && c.Kind == schema.Retyped })
	d.alike[key] = alike
	return alike
}
