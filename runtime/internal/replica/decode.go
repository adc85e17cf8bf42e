package replica

import (
	"fmt"
	"log/slog"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/schema"
	"github.com/syncgen/syncgen/runtime/wire"
)

// A Decoder turns logged calls into updates, whichever binary made them.
type Decoder struct {
	program *Program
	logger  *slog.Logger
	decoder wire.Decoder
	met     map[foreignUpdate]bool // whether its body is another than ours
}

type foreignUpdate struct {
	schema journal.SchemaID
	id     string
}

// NewDecoder returns a Decoder that warns, once, of each kind of call that does not
// mean here what it meant to its writer.
func NewDecoder(p *Program, logger *slog.Logger) *Decoder {
	return &Decoder{program: p, logger: logger, met: map[foreignUpdate]bool{}}
}

// Decode returns the mutator and the update for a call of a batch, or says why it
// cannot be replayed faithfully. Both are nil if this binary has dropped the update.
func (d *Decoder) Decode(b *journal.Batch, logged journal.Call, catalog journal.Catalog) (*Mutator, Update, error) {
	own := d.program.Schema.State
	m := d.program.Mutators[string(logged.ID)]
	if m == nil {
		if own.Drops(string(logged.ID)) {
			return nil, nil, nil
		}
		return nil, nil, fmt.Errorf("%w: revision %d calls %s, which this binary does not have; upgrade it or wait for "+
			"the next snapshot (if the method was renamed, declare //syncgen:update id=%[3]s)",
			journal.ErrNewer, logged.Revision, logged.ID)
	}
	u, err := m.DecodeArgs(&d.decoder, logged.Args)
	skipped := d.decoder.Skipped()
	if d.decoder.Reset(nil); err != nil { // which lets go of the record
		return nil, nil, unreadable(fmt.Sprintf("the call of %s at revision %d", m.ID, logged.Revision), err)
	}
	if !skipped {
		return m, u, nil
	}

	// Make sure that the arguments this binary lacks do not matter.
	if writer := catalog.Find(b.Schema); writer == nil {
		err = fmt.Errorf("it has arguments that this binary's %s lacks", m.ID)
	} else if err = schema.CheckArgs(writer, own, m.ID, logged.Args); err == nil {
		return m, u, nil
	}
	return nil, nil, fmt.Errorf("%w: revision %d calls %s: %w; upgrade this binary or wait for the next snapshot",
		journal.ErrNewer, logged.Revision, m.ID, err)
}

// Accepted returns the update for a call that a replica has run, or nil if this binary
// has dropped it.
func (d *Decoder) Accepted(logged journal.Call) (Update, error) {
	if m := d.program.Mutators[string(logged.ID)]; m != nil {
		return m.DecodeArgs(&d.decoder, logged.Args)
	}
	return nil, nil
}

// rewritten reports whether a call was made by another body than this binary has.
func (d *Decoder) rewritten(b *journal.Batch, logged journal.Call, catalog journal.Catalog) bool {
	if b.Schema == d.program.Schema.ID {
		return false
	}
	key := foreignUpdate{b.Schema, string(logged.ID)}
	rewritten, known := d.met[key]
	if known {
		return rewritten
	}

	own := d.program.Schema.State
	var theirs *schema.Update
	if writer := catalog.Find(b.Schema); writer != nil {
		theirs = writer.Update(key.id)
	}
	switch ours := own.Update(key.id); {
	case ours == nil && own.Drops(key.id):
		d.logger.Warn("syncgen: skipping logged calls of a dropped update", "update", key.id)
	case ours != nil && theirs != nil && ours.Fingerprint != theirs.Fingerprint:
		rewritten = true
		d.logger.Warn("syncgen: replaying calls that were made under another fingerprint: the mutator's body has changed",
			"update", key.id, "logged", theirs.Fingerprint, "current", ours.Fingerprint)
	}
	d.met[key] = rewritten
	return rewritten
}
