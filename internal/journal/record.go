package journal

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/runtime/segment"
)

// MaxFormat is the newest format that this package reads and writes.
const MaxFormat = 2

// Overhead bounds what a record of a format adds to its part's data, or to its
// calls, keys, digest and report.
func Overhead(format int) int {
	if format <= 1 {
		return 80
	}
	return 104
}

// A Link ties a conditional record to the chain before it.
type Link struct {
	Revision uint64 // updates so far
	Checksum uint32 // of the chain
}

// A Basis is how much of the chain a writer had read.
type Basis struct {
	Count    uint64 // of its records
	Checksum uint32
}

// A Part is a piece of an encoded [Snapshot].
type Part struct {
	Count     uint64
	Describes segment.Position // 0 in an origin
	Data      []byte
}

// A Veto names one call of an ordered record.
type Veto struct {
	Number uint64
	Index  int
}

// A Spare is the encoded state as of a [Link]. Unlike a snapshot, it lets no record
// be dropped, and only a reader whose own replay has diverged uses it.
type Spare struct {
	Schema SchemaID
	State  []byte
}

// A Record is one entry of the log. Its Kind says which fields count.
type Record struct {
	Format int // 0 is written as 1
	Kind   Kind
	// Identity is the state's random identity.
	Identity uint64
	// Writer and Seq never name two different records. Each attempt at a
	// snapshot is a writer of its own, and numbers its parts from 0.
	Writer, Seq uint64
	// Hint, if not 0, is a position after which the log holds a whole snapshot and
	// all that follows it.
	Hint segment.Position

	Link   Link   // conditional kinds, KindSpare
	Basis  Basis  // KindOrdered, KindReceipt
	Report Report // KindUpdates, KindOrdered, KindReceipt

	Batch      Batch         // KindUpdates, KindOrdered
	Schema     Schema        // KindSchema
	Supersedes []SchemaID    // KindSchema
	Seal       int           // KindSeal: the version to come, or 0 to reopen
	Part       Part          // KindOrigin, KindPart
	Turn       time.Duration // KindTurn: how long; 0 withdraws the request
	AskedAt    int64         // KindTurn: the writer's clock, in nanoseconds since 1970
	Retention  time.Duration // KindSettings
	Veto       Veto          // KindVeto
	Compact    bool          // KindRequest: also drop what the snapshot covers
	Spare      Spare         // KindSpare

	// Checksum and Size describe the encoding. Append and Parse set them.
	Checksum uint32
	Size     int
}

// Append appends the record's encoding to b.
func (r *Record) Append(b []byte) []byte {
	r.Format = max(r.Format, 1)
	start, items := len(b), r.Kind.items(r.Format)
	// Format 1 has no item for a digest, but allows further ones.
	digested := r.Kind == KindUpdates && (r.Format > 1 || len(r.Batch.Digest) > 0)
	if digested && r.Format == 1 {
		items++
	}
	b = cbor.AppendArray(b, items)
	b = appendUints(b, uint64(r.Format), uint64(r.Kind), r.Identity, r.Writer, r.Seq)
	if r.Format > 1 {
		b = cbor.AppendUint(b, uint64(r.Hint))
	}
	if r.Kind.Conditional() || r.Kind == KindSpare {
		b = appendUints(b, r.Link.Revision, uint64(r.Link.Checksum))
	}
	switch r.Kind {
	case KindUpdates:
		if b = r.Batch.append(b); digested {
			b = cbor.AppendBytes(b, r.Batch.Digest)
		}
		if r.Format > 1 {
			b = r.Report.append(appendKeys(b, r.Batch.Keys))
		}
	case KindOrdered, KindReceipt:
		b = r.Report.append(appendUints(b, r.Basis.Count, uint64(r.Basis.Checksum)))
		if r.Kind == KindOrdered {
			b = r.Batch.append(b)
		}
	case KindSchema:
		b = cbor.AppendArray(append(b, r.Schema.encoded...), len(r.Supersedes))
		for _, id := range r.Supersedes {
			b = cbor.AppendUint(b, uint64(id))
		}
	case KindSeal:
		b = cbor.AppendUint(b, uint64(r.Seal))
	case KindOrigin, KindPart:
		b = appendUints(b, r.Part.Count, uint64(r.Part.Describes))
		b = cbor.AppendBytes(b, r.Part.Data)
	case KindTurn:
		b = cbor.AppendInt(cbor.AppendUint(b, uint64(r.Turn)), r.AskedAt)
	case KindSettings:
		b = cbor.AppendUint(b, uint64(r.Retention))
	case KindVeto:
		b = appendUints(b, r.Veto.Number, uint64(r.Veto.Index))
	case KindRequest:
		b = cbor.AppendBool(b, r.Compact)
	case KindSpare:
		b = cbor.AppendBytes(cbor.AppendUint(b, uint64(r.Spare.Schema)), r.Spare.State)
	case KindNotice:
	}
	b, r.Checksum = appendChecksum(b, start)
	r.Size = len(b) - start
	return b
}

// Encode returns the record's encoding.
func (r *Record) Encode() []byte { return r.Append(make([]byte, 0, r.MaxSize())) }

// MaxSize bounds the size of the record's encoding, unless it holds a schema.
func (r *Record) MaxSize() int {
	size := Overhead(r.Format) + len(r.Part.Data) + len(r.Spare.State) + len(r.Batch.Encoded) + len(r.Report.encoded)
	if n := len(r.Batch.Digest); n > 0 {
		size += n + 3
	}
	for i := range r.Batch.Keys {
		size += r.Batch.Keys[i].Size()
	}
	return size
}

// Parse decodes a stored record. The result shares the record's data.
func Parse(stored segment.Record) (Record, error) {
	r, err := parse(stored.Data)
	if err != nil {
		return Record{}, fmt.Errorf("the record at position %d: %w", stored.Position, err)
	}
	return r, nil
}

func parse(data []byte) (Record, error) {
	body, sum, err := cutChecksum(data)
	if err != nil {
		return Record{}, err
	}
	in := cbor.NewReader(body)
	// The array counts the checksum, which is not in body.
	items, format := int(min(in.Head(cbor.Array), uint64(len(data)))), in.Uint()
	if format > MaxFormat {
		return Record{}, errFormat(format)
	}
	r := Record{Format: int(format), Kind: Kind(readUpTo(&in, math.MaxUint8)), Checksum: sum, Size: len(data)}
	switch {
	case format > 0 && r.Kind > 0 && !r.Kind.readable(r.Format):
		return Record{}, fmt.Errorf("%w: this syncgen does not know kind %d; upgrade it", ErrNewer, uint8(r.Kind))
	case format == 0 || r.Kind == 0 || items < r.Kind.items(r.Format):
		return Record{}, corrupt(errors.New("not a syncgen record"))
	}

	r.Identity, r.Writer, r.Seq = in.Uint(), in.Uint(), in.Uint()
	if r.Format > 1 {
		r.Hint = segment.Position(in.Uint())
	}
	r.readItems(&in)
	further := items - r.Kind.items(r.Format)
	if r.Kind == KindUpdates && r.Format == 1 && further > 0 && nextIs(&in, cbor.Bytes) {
		r.Batch.Digest, further = readDigest(&in), further-1
	}
	skipExtensions(&in, further)
	return r, damaged(in.End())
}

// readItems reads what is particular to the record's kind.
func (r *Record) readItems(in *cbor.Reader) {
	if r.Kind.Conditional() || r.Kind == KindSpare {
		r.Link = readLink(in)
	}
	switch r.Kind {
	case KindUpdates:
		if r.Batch = readBatch(in, r.Link.Revision); r.Format > 1 {
			r.Batch.Digest, r.Batch.Keys, r.Report = readDigest(in), readKeys(in), readReport(in)
		}
	case KindOrdered, KindReceipt:
		r.Basis, r.Report = Basis{Count: in.Uint(), Checksum: readChecksum(in)}, readReport(in)
		if r.Kind == KindOrdered {
			r.Batch = readBatch(in, 0)
		}
	case KindSchema:
		r.Schema = readSchema(in)
		r.Supersedes = readList(in, func() SchemaID { return SchemaID(in.Uint()) })
	case KindSeal:
		r.Seal = readIndex(in)
	case KindOrigin, KindPart:
		r.Part = Part{Count: in.Uint(), Describes: segment.Position(in.Uint()), Data: in.Bytes()}
		endsOrigin := r.Part.Describes == 0 && r.Seq+1 == r.Part.Count
		if r.Seq >= r.Part.Count || endsOrigin != (r.Kind == KindOrigin) {
			in.Fail(errors.New("misnumbered part"))
		}
	case KindTurn:
		r.Turn, r.AskedAt = readDuration(in), in.Int()
	case KindSettings:
		r.Retention = readDuration(in)
	case KindVeto:
		r.Veto = Veto{Number: in.Uint(), Index: readIndex(in)}
	case KindRequest:
		r.Compact = in.Bool()
	case KindSpare:
		r.Spare = Spare{Schema: SchemaID(in.Uint()), State: in.Bytes()}
	case KindNotice:
	}
}
