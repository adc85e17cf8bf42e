package runtime

import (
	"fmt"
	"log/slog"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/schema"
	"github.com/syncgen/syncgen/runtime/wire"
)

// A call is one update, ready to be applied.
type call[S any] struct {
	mutator *Mutator[S]
	update  Update[S]
	args    []byte
	at      Stamp
}

// A replayer turns logged batches into calls, and applies them.
type replayer[S any] struct {
	*codec[S]
	logger  *slog.Logger
	decoder wire.Decoder
	calls   []call[S]
	met     map[metUpdate]bool
}

// A metUpdate is another binary's update that has been looked at once.
type metUpdate struct {
	schema journal.SchemaID
	id     string
}

// decodeBatch returns a batch's calls, less the dropped ones, or says why one
// cannot be replayed faithfully. The result is valid until the next call.
func (r *replayer[S]) decodeBatch(b *journal.Batch, catalog journal.Catalog) ([]call[S], error) {
	clear(r.calls)
	r.calls = r.calls[:0]
	when := b.When()
	for logged := range b.Calls {
		m := r.mutators[string(logged.ID)]
		if b.Schema != r.stored.ID {
			r.meet(b.Schema, string(logged.ID), catalog)
		}
		if m == nil {
			if r.desc.Drops(string(logged.ID)) {
				continue
			}
			return nil, fmt.Errorf("%w: revision %d calls %s, which this binary does not have; upgrade it or wait for "+
				"the next snapshot (if the method was renamed, declare //syncgen:update id=%[3]s)",
				ErrNewerSchema, logged.Revision, logged.ID)
		}
		u, err := m.decodeArgs(&r.decoder, logged.Args)
		if err != nil {
			return nil, unreadable(fmt.Sprintf("the call of %s at revision %d", m.ID, logged.Revision), err)
		}
		if r.decoder.Skipped() {
			if err := r.checkSkipped(catalog.Find(b.Schema), m.ID, logged.Args); err != nil {
				return nil, fmt.Errorf("%w: revision %d calls %s: %w; upgrade this binary or wait for the next snapshot",
					ErrNewerSchema, logged.Revision, m.ID, err)
			}
		}
		r.calls = append(r.calls, call[S]{m, u, logged.Args, Stamp{Time: when, Revision: logged.Revision}})
	}
	return r.calls, nil
}

// decodeAccepted is decodeBatch for a batch that has passed it before. It reports
// false unless every call has an update to show.
func (r *replayer[S]) decodeAccepted(b *journal.Batch) (calls []call[S], ok bool) {
	for logged := range b.Calls {
		m := r.mutators[string(logged.ID)]
		if m == nil {
			return nil, false
		}
		u, err := m.decodeArgs(&r.decoder, logged.Args)
		if err != nil {
			return nil, false
		}
		calls = append(calls, call[S]{m, u, logged.Args, Stamp{Time: b.When(), Revision: logged.Revision}})
	}
	return calls, true
}

// checkSkipped makes sure that the arguments this binary lacks do not matter.
func (r *replayer[S]) checkSkipped(writer *schema.State, id string, args []byte) error {
	if writer == nil {
		return fmt.Errorf("it has arguments that this binary's %s lacks", id)
	}
	return schema.CheckArgs(writer, r.desc, id, args)
}

// meet warns, once, if another binary's calls are not replayed as they ran.
func (r *replayer[S]) meet(writer journal.SchemaID, id string, catalog journal.Catalog) {
	key := metUpdate{writer, id}
	if r.met[key] {
		return
	}
	if r.met == nil {
		r.met = map[metUpdate]bool{}
	}
	r.met[key] = true

	var theirs *schema.Update
	if desc := catalog.Find(writer); desc != nil {
		theirs = desc.Update(id)
	}
	switch ours := r.desc.Update(id); {
	case ours == nil && r.desc.Drops(id):
		r.logger.Warn("syncgen: skipping logged calls of a dropped update", "update", id)
	case ours != nil && theirs != nil && ours.Fingerprint != theirs.Fingerprint:
		r.logger.Warn("syncgen: replaying calls that were made under another fingerprint: the mutator's body has changed",
			"update", id, "logged", theirs.Fingerprint, "current", ours.Fingerprint)
	}
}

// apply runs calls on state. It uses up their arguments: the state may keep them.
func (r *replayer[S]) apply(state *S, calls []call[S]) error {
	for i := range calls {
		if err := calls[i].applyTo(state); err != nil {
			return fmt.Errorf("%w: the call of %s at revision %d succeeded when it was logged and now fails (%s); "+
				"restore the old body, mark it retired, and give the new behaviour a new id",
				ErrDiverged, calls[i].mutator.ID, calls[i].at.Revision, err.Error())
		}
	}
	return nil
}

// applyAgain is like apply, for calls that have been applied to another copy.
func (r *replayer[S]) applyAgain(state *S, calls []call[S]) error {
	for i := range calls {
		if c := &calls[i]; !c.mutator.Plain {
			u, err := c.mutator.decodeArgs(&r.decoder, c.args)
			if err != nil {
				return fmt.Errorf("%w: the arguments of %s decode only some of the time: %w", ErrDiverged, c.mutator.ID, err)
			}
			c.update = u
		}
	}
	return r.apply(state, calls)
}

func (c *call[S]) applyTo(state *S) (err error) {
	defer catch(&err)
	return c.update.ApplyTo(state, c.at)
}

// restore builds the state that a snapshot and the batches after it lead to. If
// a batch cannot be replayed, it returns the state before that batch together
// with the reason. If the snapshot cannot be read, the state is nil.
func (r *replayer[S]) restore(snapshot *journal.Snapshot, batches []journal.Batch, catalog journal.Catalog) (*S, uint64, error) {
	state, err := r.decode(snapshot.State)
	if err != nil {
		return nil, 0, unreadable("the snapshot", err)
	}
	revision := snapshot.StateRevision()
	for i := range batches {
		calls, err := r.decodeBatch(&batches[i], catalog)
		if err != nil {
			return state, revision, err
		}
		if err := r.apply(state, calls); err != nil {
			// The batch is half applied, so start over and stop short of it.
			state, revision, _ = r.restore(snapshot, batches[:i], catalog)
			return state, revision, err
		}
		revision += uint64(batches[i].Count)
	}
	return state, revision, nil
}

// release lets go of the records that were replayed last.
func (r *replayer[S]) release() {
	clear(r.calls)
	r.decoder.Reset(nil)
}
