package replica

import (
	"errors"
	"fmt"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/runtime/internal/typed"
	"github.com/syncgen/syncgen/runtime/segment"
	"github.com/syncgen/syncgen/runtime/wire"
)

// ErrFull means that a transaction has to wait for the next record.
var ErrFull = errors.New("the record is full")

const (
	// maxKeptDraft bounds the buffer that one huge batch leaves behind.
	maxKeptDraft = 256 << 10
	// A rehearsal copy is replaced once it has had a call for every so many bytes of
	// the state. That bounds both how far it drifts and what it costs each call.
	rehearsalBytes = 64
)

// A Draft is the batch that this process is putting together. Its calls have run on
// the working copy or, if the batch is to be ordered, on the rehearsal.
type Draft struct {
	exact     *copies
	rehearsal copies
	drift     int // calls that the rehearsal copy has had
	on        *copies

	now     time.Time
	room    Room
	encoded []byte
	keys    []journal.Key
	start   Mark // of the current transaction
	spoiled error

	encoder wire.Encoder
}

// Room is the size of what a record can hold.
type Room struct {
	// Limit is the store's, and Overhead what any record needs of that.
	Limit, Overhead int
	// Reserved is what this record should leave for other things, if it can.
	Reserved int
}

// A Mark is a place in a draft.
type Mark struct{ calls, bytes, keys, keyBytes int }

// Begin starts an empty draft.
func (d *Draft) Begin(now time.Time, room Room, ordered bool) {
	d.Discard()
	d.exact.trust.now = now
	d.exact.sample()
	d.now, d.room, d.spoiled, d.on = time.Unix(0, now.UnixNano()).UTC(), room, nil, d.exact
	if cap(d.encoded) > maxKeptDraft {
		d.encoded = nil
	}
	if !ordered {
		return
	}
	if d.on, d.rehearsal.view = &d.rehearsal, d.exact.view; d.drift*rehearsalBytes >= d.exact.trust.size {
		d.exact.small() // The size may be out of date.
		if d.drift*rehearsalBytes >= d.exact.trust.size {
			d.EndRehearsal()
		}
	}
}

// Len returns the number of calls.
func (d *Draft) Len() int { return len(d.on.ran) }

// Spoiled returns the reason, if there is one, why a rollback has failed. The draft
// is then empty, and all results since Begin are void.
func (d *Draft) Spoiled() error { return d.spoiled }

func (d *Draft) end() Mark {
	m := Mark{calls: d.Len(), bytes: len(d.encoded), keys: len(d.keys), keyBytes: d.start.keyBytes}
	for i := range d.keys[d.start.keys:] {
		m.keyBytes += d.keys[d.start.keys+i].Size()
	}
	return m
}

// Start begins a transaction: calls that are kept or undone together.
func (d *Draft) Start() {
	d.start = d.end()
	d.on.floor = d.start.calls
}

// Wrote reports whether the transaction has any calls.
func (d *Draft) Wrote() bool { return d.Len() > d.start.calls }

// Undo takes back the transaction.
func (d *Draft) Undo() { d.undo(d.start, withdrawn) }

// Discard takes back the whole draft.
func (d *Draft) Discard() {
	d.undo(Mark{}, withdrawn)
	d.start = Mark{}
}

func (d *Draft) undo(to Mark, why cause) {
	if err := d.on.undo(to.calls, why); err != nil {
		d.spoiled, d.start, to = err, Mark{}, Mark{}
	}
	d.encoded, d.keys = d.encoded[:to.bytes], d.keys[:to.keys]
}

// landed empties a draft whose calls are to stay on their copy.
func (d *Draft) landed() {
	d.on.forget(0)
	d.Discard()
}

// Add adds a call to the transaction, and has body apply the values that other
// processes will decode. Only if generated is set need u be of the mutator's own
// type. A call that fails leaves no trace.
func (d *Draft) Add(u Update, generated bool, actor string, body Body) Result {
	before := d.end()
	next, err := d.encode(u, generated, actor)
	if err == nil {
		err = d.fits(next.mutator.ID)
	}
	if err == nil {
		err = d.on.prepare()
	}
	if err != nil {
		d.encoded = d.encoded[:before.bytes]
		return Result{Err: err}
	}
	next.at = Stamp{Time: d.now, Revision: d.on.view.revision + uint64(d.Len()) + 1}
	r := d.on.run(next, body)
	if r.Err != nil {
		d.undo(before, r.cause())
	}
	return r
}

func (r Result) cause() cause {
	if r.Refused {
		return refused
	}
	return failed
}

func (d *Draft) encode(u Update, generated bool, actor string) (call, error) {
	p := d.exact.program
	m := p.Mutators[u.UpdateID()]
	if m == nil {
		return call{}, fmt.Errorf("%s has no update %s", p.Schema.State.ID, u.UpdateID())
	}
	head := journal.AppendCall(d.encoded, m.ID, actor)
	d.encoder.Reset(head)
	u.EncodeArgs(&d.encoder)
	encoded, err := d.encoder.Result()
	if err != nil {
		return call{}, fmt.Errorf("cannot store the arguments of %s: %w", m.ID, err)
	}
	args := encoded[len(head):]
	if !m.Plain || !generated {
		if u, err = m.DecodeArgs(&d.on.decoder, args); err != nil {
			return call{}, fmt.Errorf("the arguments of %s would not read back: %w", m.ID, err)
		}
	}
	d.encoded = encoded
	return call{mutator: m, update: u, args: args}, nil
}

// fits returns an error unless the draft fits in a record, now that it has what.
func (d *Draft) fits(what string) error {
	end := d.end()
	size := end.bytes + end.keyBytes + d.room.Overhead
	switch own := size - d.start.bytes - d.start.keyBytes; {
	case own > d.room.Limit:
		return fmt.Errorf("%w: with %s the transaction takes %d bytes and the store allows %d; split it into several calls",
			segment.ErrTooLarge, what, own, d.room.Limit)
	case d.start.calls > 0 && size+d.room.Reserved > d.room.Limit:
		return ErrFull
	}
	return nil
}

// AddKey adds the idempotency key that the transaction was made under, and sets its revision.
func (d *Draft) AddKey(k journal.Key) error {
	k.Revision = d.on.view.revision + uint64(d.Len())
	d.keys = append(d.keys, k)
	return d.fits("its idempotency key and results")
}

// FindKey returns the draft's key with an id, or nil, and the size of all its keys.
func (d *Draft) FindKey(id journal.KeyID) (*journal.Key, int) {
	for i := range d.keys {
		if d.keys[i].ID == id {
			return &d.keys[i], d.end().keyBytes
		}
	}
	return nil, d.end().keyBytes
}

// State returns the state with the draft's calls, to be copied.
func (d *Draft) State() typed.State {
	if d.Len() == 0 {
		return d.on.view.state
	}
	return d.on.working
}

// Read calls fn on the state with the draft's calls.
func (d *Draft) Read(fn func(state typed.State)) {
	if d.Len() == 0 {
		d.on.view.Read(fn)
	} else {
		d.on.program.look(d.on.working, fn)
	}
}

// Batch returns the draft for a record. It is valid until the draft changes.
func (d *Draft) Batch() journal.Batch {
	c := d.on
	b := journal.Batch{Schema: c.program.Schema.ID, Time: d.now.UnixNano(), Count: d.Len(), Encoded: d.encoded, Keys: d.keys}
	if c.digests != nil {
		const head = 3 // of the digest's byte string
		end := d.end()
		room := min(d.room.Limit-d.room.Overhead-end.bytes-end.keyBytes-head, maxDigest)
		c.measure(func(before, after typed.State) {
			b.Digest = c.digests.Take(before, after, &c.ran, len(d.encoded), room, d.now)
		})
	}
	return b
}

// maxDigest bounds a digest, for a state of very many fields.
const maxDigest = 4 << 10

// follow keeps the rehearsal copy roughly in step with calls that have been committed.
func (d *Draft) follow(committed calls) {
	r := &d.rehearsal
	if r.working == nil {
		return
	}
	r.checkpoints = [2]checkpoint{}
	d.drift += len(committed)
	if committed.rerun(r.program, &r.decoder, r.working) != nil && !r.repair(committed) {
		d.EndRehearsal()
	}
}

// Drifted says that the rehearsal copy has refused one of the draft's calls, which
// have all succeeded on the working copy.
func (d *Draft) Drifted() {
	if r := &d.rehearsal; r.working != nil && !r.repair(d.exact.ran) {
		d.EndRehearsal()
	}
}

// EndRehearsal gives up the rehearsal copy.
func (d *Draft) EndRehearsal() {
	d.rehearsal.drop()
	d.drift = 0
}
