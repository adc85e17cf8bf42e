package engine

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/runtime/internal/replica"
	"github.com/syncgen/syncgen/runtime/wire"
)

const defaultKeyLife = 24 * time.Hour

// A keyring decides what an idempotency key means for a request.
type keyring struct {
	program *replica.Program
	cursor  *journal.Cursor
	replica *replica.Replica
	opts    *Options
	// recordLimit is the store's, on the size of a record.
	recordLimit int
}

func newKeyring(r *reader) keyring {
	return keyring{r.engine.Program, &r.cursor, r.replica, &r.engine.opts, r.log.MaxRecordSize()}
}

// check returns the entry to log for some work that has a key, or nil if the work is not to be done.
// If that is because it has been, the error is its result, and its body has the first results.
func (k *keyring) check(w *work, now time.Time) (key *journal.Key, err error) {
	actor := sha256.Sum256([]byte(w.label.actor))
	key = &journal.Key{
		ID: w.label.keyID, Schema: k.program.Schema.ID, Actor: binary.BigEndian.Uint64(actor[:]) | 1,
		Made: now.UnixNano(), Expires: now.UnixNano() + min(int64(cmp.Or(k.opts.KeyLife, defaultKeyLife)), 1<<62),
	}
	key.Method, key.Args = k.fingerprint(w)

	first, recent := k.findRecent(key.ID)
	if first == nil {
		first = k.cursor.Keys.Find(key.ID, k.opts.expiry(now))
	}
	if first != nil {
		return nil, k.repeat(w, key, first)
	}
	fits := func() bool { return k.cursor.Keys.Size()+recent+key.Size() <= k.opts.KeyBytes }
	if !fits() {
		k.cursor.Keys.Sweep(k.opts.expiry(now))
	}
	if !fits() {
		return nil, fmt.Errorf("%w: those that have yet to expire take %d bytes, of %d; wait, or change runtime.WithKeyLimits",
			ErrTooManyKeys, k.cursor.Keys.Size()+recent, k.opts.KeyBytes)
	}
	return key, nil
}

// findRecent looks among the keys that the cursor does not have yet: those of unreported
// batches and of the draft. It also returns the size of them all.
func (k *keyring) findRecent(id journal.KeyID) (found *journal.Key, size int) {
	search := func(b *journal.Batch) {
		for revision, call := range b.Updates {
			if call.Key == nil {
				continue
			}
			size += call.Key.Size()
			if call.Key.ID == id {
				found = new(*call.Key)
				found.Revision = revision
			}
		}
	}
	for b := range k.replica.Ledger.Batches {
		search(b)
	}
	search(&k.replica.Draft.Record.Batch)
	return found, size
}

// repeat returns the result of work whose key has been used first by another request.
func (k *keyring) repeat(w *work, key, first *journal.Key) error {
	explain := func(err error, more string) error {
		return fmt.Errorf("%w: %q, at revision %d%s", err, brief(w.label.key), first.Revision, more)
	}
	switch {
	case first.Actor != 0 && first.Actor != key.Actor:
		return explain(ErrKeyReused, ", by another actor")
	case first.Method != key.Method, first.Args != key.Args && k.sameArgs(first.Schema, w):
		return explain(ErrKeyReused, "")
	case first.Args != key.Args: // A new parameter or field changes how the same arguments are encoded.
		return explain(ErrRepeated, ", by another binary, whose arguments differ or are encoded differently")
	case key.Method == 0:
		return explain(ErrRepeated, "")
	case w.call.Body == nil:
		return nil
	case !k.sameResults(first.Schema, w.call.Mutator.ID):
		return explain(ErrRepeated, ", by another binary, whose results may mean something else")
	}
	if err := w.call.Body.SetResults(first.Results); err != nil {
		return explain(ErrRepeated, ", with results that this binary cannot read: "+err.Error())
	}
	return nil
}

// known returns the updates that some work will apply, or nil if that is not known.
func (w *work) known() []replica.Update {
	if w.call.Update != nil {
		return []replica.Update{w.call.Update}
	}
	return w.updates
}

// sameArgs reports whether this binary is known to encode the arguments of some work as
// a binary with that schema does.
func (k *keyring) sameArgs(id journal.SchemaID, w *work) bool {
	theirs := k.cursor.Catalog.Find(id)
	return id == k.program.Schema.ID || theirs != nil && !slices.ContainsFunc(w.known(), func(u replica.Update) bool {
		return u != nil && !k.program.SameArgs(theirs, u.UpdateID())
	})
}

// sameResults reports false if a mutator's results are known to stand for something else
// in a binary with that schema.
func (k *keyring) sameResults(id journal.SchemaID, mutator string) bool {
	theirs := k.cursor.Catalog.Find(id)
	if theirs == nil {
		return true
	}
	_, agrees := k.program.Schema.Agrees(theirs, mutator)
	return agrees
}

// fingerprint returns digests of what some work will apply, or zeros if that is not known.
func (k *keyring) fingerprint(w *work) (method uint32, args uint64) {
	// Apply keeps no results, so it is another method than a call of the same update.
	updates, ids := w.known(), []byte{1}
	if w.call.Update != nil {
		ids[0] = 0
	} else if updates == nil {
		return 0, 0
	}
	var e wire.Encoder
	e.Limit(k.recordLimit)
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
