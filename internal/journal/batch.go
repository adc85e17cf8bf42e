package journal

import (
	"time"

	"github.com/syncgen/syncgen/internal/cbor"
)

// A Batch is the calls that one record commits.
type Batch struct {
	// Revision is the revision before the first call.
	Revision uint64
	// Schema describes the binary that made the calls.
	Schema SchemaID
	// Time is the writer's clock, in nanoseconds since 1970.
	Time  int64
	Count int
	// Encoded holds Count calls, each begun with [AppendCall].
	Encoded []byte
}

// A Call is one logged update. Its slices share the batch's bytes.
type Call struct {
	Revision uint64 // the update's own number
	ID       []byte
	Args     []byte // one CBOR array
}

// AppendCall begins a call. The array of its arguments must follow.
func AppendCall(b []byte, id string) []byte {
	return cbor.AppendString(cbor.AppendArray(b, 2), id)
}

// When returns the batch's time in UTC.
func (b *Batch) When() time.Time { return time.Unix(0, b.Time).UTC() }

// Calls yields the calls in order. Range over it.
func (b *Batch) Calls(yield func(Call) bool) {
	in := cbor.NewReader(b.Encoded)
	for i := range uint64(b.Count) {
		in.Tuple(2)
		call := Call{Revision: b.Revision + i + 1, ID: in.Bytes(), Args: in.Rest()}
		if i+1 < uint64(b.Count) { // the last call's arguments need no measuring
			call.Args = in.Raw()
		}
		if !yield(call) {
			return
		}
	}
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
		in.Tuple(2)
		in.Bytes()
		for range in.Array() {
			in.Raw()
		}
	}
	b.Encoded = rest[:len(rest)-len(in.Rest())]
	return b
}
