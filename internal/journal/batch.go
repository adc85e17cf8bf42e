package journal

import (
	"errors"
	"slices"
	"time"

	"github.com/syncgen/syncgen/internal/cbor"
)

// A Batch is the calls of one record.
type Batch struct {
	// Revision is the revision before the first call. While an earlier batch is
	// unreported, it supposes that all the calls of that one succeed.
	Revision uint64
	// Schema describes the binary that made the calls.
	Schema SchemaID
	// Time is the time in the calls' stamps, in nanoseconds since 1970.
	Time  int64
	Count int
	// Encoded holds Count calls, each begun with [AppendCall].
	Encoded []byte
	// Keys are the idempotency keys that the calls were made under.
	Keys []Key

	// Digest describes what the calls changed, or is nil. Failed lists, in order,
	// the indexes of those that failed at their place, and Vetoed those among them
	// that an operator marked so.
	Digest         []byte
	Failed, Vetoed []int
	// Unreported says that Digest and Failed are still to come.
	Unreported bool

	// These are known once the batch has been read from a log.
	Number      uint64 // of an ordered record in the chain; 0 for a conditional one
	Writer, Seq uint64
}

// A Call is one logged call. Its slices share the batch's bytes.
type Call struct {
	Index    int
	Revision uint64 // the update's own number, or 0 if the call failed
	ID       []byte
	Actor    []byte
	Args     []byte // one CBOR array
}

// AppendCall begins a call. The array of its arguments must follow. An actor
// needs format 2.
func AppendCall(b []byte, id, actor string) []byte {
	if actor == "" {
		return cbor.AppendString(cbor.AppendArray(b, 2), id)
	}
	return cbor.AppendString(cbor.AppendString(cbor.AppendArray(b, 3), id), actor)
}

// When returns the batch's time in UTC.
func (b *Batch) When() time.Time { return time.Unix(0, b.Time).UTC() }

// End returns the revision after the batch.
func (b *Batch) End() uint64 { return b.Revision + uint64(b.Count-len(b.Failed)) }

// Calls yields in order the calls that have not failed. Range over it.
func (b *Batch) Calls(yield func(Call) bool) {
	for call := range b.AllCalls {
		if call.Revision != 0 && !yield(call) {
			return
		}
	}
}

// AllCalls is like Calls, but yields the failed ones too.
func (b *Batch) AllCalls(yield func(Call) bool) {
	in, failed, revision := cbor.NewReader(b.Encoded), b.Failed, b.Revision
	for i := range b.Count {
		call := readCallHead(&in)
		if call.Index, call.Args = i, in.Rest(); i+1 < b.Count { // the last call's arguments need no measuring
			call.Args = in.Raw()
		}
		if len(failed) > 0 && failed[0] == i {
			failed = failed[1:]
		} else {
			revision++
			call.Revision = revision
		}
		if !yield(call) {
			return
		}
	}
}

// Clone returns a copy that shares no bytes with b, and has no keys.
func (b *Batch) Clone() *Batch {
	c := *b
	c.Encoded, c.Digest, c.Keys = slices.Clone(b.Encoded), slices.Clone(b.Digest), nil
	return &c
}

// through returns the part of b that leads to a revision within it.
func (b *Batch) through(revision uint64) *Batch {
	part := *b
	part.Digest, part.Failed, part.Vetoed, part.Count, part.Encoded = nil, nil, nil, 0, nil
	for call := range b.Calls {
		if call.Revision <= revision {
			part.Count++
			part.Encoded = append(AppendCall(part.Encoded, string(call.ID), string(call.Actor)), call.Args...)
		}
	}
	return &part
}

// fail adds to the failed calls. It never changes the list in place, so that
// copies of b stay as they are.
func (b *Batch) fail(indexes []int) error {
	if len(indexes) == 0 {
		return nil
	}
	if slices.Max(indexes) >= b.Count {
		return errors.New("a call that is not in the batch has failed")
	}
	b.Failed = slices.Compact(slices.Sorted(slices.Values(slices.Concat(b.Failed, indexes))))
	return nil
}

// append appends three items: the schema, the time and the calls.
func (b *Batch) append(dst []byte) []byte {
	dst = cbor.AppendInt(cbor.AppendUint(dst, uint64(b.Schema)), b.Time)
	return append(cbor.AppendArray(dst, b.Count), b.Encoded...)
}

func readBatch(in *cbor.Reader, revision uint64) Batch {
	b := Batch{Revision: revision, Schema: SchemaID(in.Uint()), Time: in.Int(), Count: in.Array()}
	rest := in.Rest()
	for range b.Count {
		readCallHead(in)
		for range in.Array() {
			in.Raw()
		}
	}
	b.Encoded = rest[:len(rest)-len(in.Rest())]
	return b
}

// readCallHead reads all of a call but its arguments, which come last.
func readCallHead(in *cbor.Reader) Call {
	items := in.Array()
	call := Call{ID: in.Bytes()}
	if items > 2 {
		call.Actor, items = in.Bytes(), items-1
	}
	skipExtensions(in, items-2)
	return call
}
