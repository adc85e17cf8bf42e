package runtime

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/runtime/internal/replica"
	"github.com/syncgen/syncgen/runtime/wire"
)

// fingerprint returns a digest of what some work will apply, or 0 if that is not known.
func (w *work) fingerprint() uint64 {
	updates := w.updates
	if w.call != nil {
		updates = []replica.Update{w.call.update()}
	} else if updates == nil {
		return 0
	}
	var e wire.Encoder
	for _, u := range updates {
		if u != nil { // It fails the transaction, as does one that cannot be encoded.
			u.EncodeArgs(e.Field(u.UpdateID()))
		}
	}
	if w.call != nil {
		e.Args(0) // Apply keeps no results, so it is another method.
	}
	encoded, _ := e.Result()
	sum := sha256.Sum256(encoded)
	return binary.BigEndian.Uint64(sum[:]) | 1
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
	key := journal.Key{ID: w.label.keyID, Call: w.fingerprint(), Expires: now.UnixNano() + min(int64(d.opts.keyLifetime), 1<<62)}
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
	case first.Call != key.Call:
		err = fmt.Errorf("%w: %q, at revision %d", ErrKeyReused, w.label.key, first.Revision)
	case key.Call == 0:
		err = fmt.Errorf("%w: %q, at revision %d", ErrRepeated, w.label.key, first.Revision)
	case w.call != nil:
		if err = w.call.decodeResults(first.Results); err != nil {
			err = fmt.Errorf("%w: %q, at revision %d, with results that this binary cannot read: %w", ErrRepeated, w.label.key, first.Revision, err)
		}
	}
	return journal.Key{}, false, err
}
