package runtime

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/schema"
	"github.com/syncgen/syncgen/runtime/internal/replica"
	"github.com/syncgen/syncgen/runtime/wire"
)

// known returns the updates that some work will apply, or nil if that is not known.
func (w *work) known() []replica.Update {
	if w.call != nil {
		return []replica.Update{w.call.update()}
	}
	return w.updates
}

// encodesArgsAs reports whether this binary is known to encode the arguments of some work
// as a binary with that schema does.
func (d *driver) encodesArgsAs(id journal.SchemaID, w *work) bool {
	own, theirs := d.Program.Schema, d.Cursor.Catalog.Find(id)
	return id == own.ID || theirs != nil && !slices.ContainsFunc(schema.Compare(theirs, own.State), func(c schema.Change) bool {
		return c.Kind != schema.Rewritten && slices.ContainsFunc(w.known(), func(u replica.Update) bool { return u != nil && u.UpdateID() == c.Update })
	})
}

// fingerprint returns digests of what some work will apply, or zeros if that is not known.
func (w *work) fingerprint() (method uint32, args uint64) {
	// Apply keeps no results, so it is another method than a call of the same update.
	updates, ids := w.known(), []byte{1}
	if w.call != nil {
		ids[0] = 0
	} else if updates == nil {
		return 0, 0
	}
	var e wire.Encoder
	for _, u := range updates {
		if u != nil { // It fails the transaction, as does one that cannot be encoded.
			ids = cbor.AppendString(ids, u.UpdateID())
			u.EncodeArgs(&e)
		}
	}
	encoded, _ := e.Result()
	idSum, argSum := sha256.Sum256(ids), sha256.Sum256(encoded)
	return binary.BigEndian.Uint32(idSum[:]) | 1, binary.BigEndian.Uint64(argSum[:])
}

// once runs some work on the draft, unless it has been done under its idempotency key.
func (d *driver) once(w *work, run func() error) error {
	if w.label == nil || w.label.key == "" {
		return run()
	}
	key, fresh, err := d.checkKey(w)
	if !fresh {
		return named(d.name, err)
	}
	draft := &d.Replica.Draft
	if err := run(); err != nil || !draft.Wrote() {
		return err
	}
	if w.call != nil {
		if key.Results, err = w.call.encodeResults(); err != nil {
			return named(d.name, fmt.Errorf("cannot remember the results of %s: %w", w.call.update().UpdateID(), err))
		}
	}
	return named(d.name, draft.AddKey(key))
}

// checkKey returns the entry for work with a new idempotency key. If the key is not
// new, or cannot be remembered, it returns the work's result.
func (d *driver) checkKey(w *work) (_ journal.Key, fresh bool, _ error) {
	if d.Cursor.Format < 2 {
		return journal.Key{}, false, needsFormat2("runtime.WithIdempotencyKey")
	}
	now := time.Now()
	key := journal.Key{ID: w.label.keyID, Schema: d.Program.Schema.ID, Expires: now.UnixNano() + min(int64(d.opts.keyLifetime), 1<<62)}
	key.Method, key.Args = w.fingerprint()
	first, drafted := d.Replica.Draft.FindKey(key.ID)
	fits := func() bool { return d.Cursor.Keys.Size()+drafted+key.Size() <= d.opts.keyBytes }
	if !fits() {
		d.Cursor.Keys.Sweep(now.UnixNano())
	}
	if first == nil {
		first = d.Cursor.Keys.Find(key.ID, now.UnixNano())
	}

	var err error
	switch {
	case first == nil && fits():
		return key, true, nil
	case first == nil:
		err = fmt.Errorf("%w: those that have yet to expire take %d bytes, of %d; wait, or raise runtime.WithKeyLimits",
			ErrTooManyKeys, d.Cursor.Keys.Size()+drafted, d.opts.keyBytes)
	case first.Method != key.Method, first.Args != key.Args && d.encodesArgsAs(first.Schema, w):
		err = fmt.Errorf("%w: %q, at revision %d", ErrKeyReused, w.label.key, first.Revision)
	case first.Args != key.Args: // A new parameter or field changes how the same arguments are encoded.
		err = fmt.Errorf("%w: %q, at revision %d, by another binary, whose arguments differ or are encoded differently", ErrRepeated, w.label.key, first.Revision)
	case key.Method == 0:
		err = fmt.Errorf("%w: %q, at revision %d", ErrRepeated, w.label.key, first.Revision)
	case w.call != nil:
		if err = w.call.decodeResults(first.Results); err != nil {
			err = fmt.Errorf("%w: %q, at revision %d, with results that this binary cannot read: %w", ErrRepeated, w.label.key, first.Revision, err)
		}
	}
	return journal.Key{}, false, err
}
