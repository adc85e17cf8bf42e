package journal

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/runtime/segment"
)

// Format is the one that this package writes. It reads the earlier ones too.
const Format = 3

// Overhead bounds what a record adds to its part's data, or to its calls and report.
const Overhead = 104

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

// A Veto names one call of an ordered record.
type Veto struct {
	Number uint64
	Index  int
}

// A Turn is a writer's request that the others hold back.
type Turn struct {
	// Duration is how long they should. A record with 0 makes no request.
	Duration time.Duration
	// AskedAt is the writer's clock, in nanoseconds since 1970.
	AskedAt int64
	// Schema describes the writer's binary.
	Schema SchemaID
	// Expired says that the requests up to that position have run out unused.
	Expired segment.Position

	// These are known once the request has been read from a log.
	Position segment.Position
	Writer   uint64
}

// A Record is one entry of the log. Its Kind says which fields count.
type Record struct {
	Kind Kind
	// Identity is the state's random identity.
	Identity uint64
	// Writer and Seq never name two different records. Each set of parts is a
	// writer of its own, and is numbered from 0.
	Writer, Seq uint64
	// Hint, if not 0, is a position after which the log holds a whole snapshot and
	// all that follows it.
	Hint segment.Position
	// Spill, if not 0, names the parts that hold the record's body, which is all the
	// fields from Link on. A cursor fills them in.
	Spill uint64

	Link   Link   // conditional kinds
	Basis  Basis  // KindOrdered, KindReceipt
	Report Report // those, and conditional kinds

	Batch      Batch         // KindUpdates, KindOrdered
	Schema     Schema        // KindSchema
	Supersedes []SchemaID    // KindSchema
	Seal       int           // KindSeal: the version to come, or 0 to reopen
	Part       Part          // KindOrigin, KindPart, KindSpill
	Turn       Turn          // KindTurn
	Retention  time.Duration // KindRetain
	Shorten    bool          // KindRetain: it holds even if the log's is longer
	Veto       Veto          // KindVeto
	Compact    bool          // KindRequest: also drop what the snapshot covers

	// These describe the encoding. Append and Parse set them.
	Format   int
	Checksum uint32
	Size     int
}

// recordItems is the length of a record's array.
const recordItems = 8

// Append appends the record's encoding to b.
func (r *Record) Append(b []byte) []byte {
	start := len(b)
	b = cbor.AppendArray(b, recordItems)
	b = appendUints(b, Format, uint64(r.Kind), r.Identity, r.Writer, r.Seq, uint64(r.Hint))
	if r.Spill != 0 {
		b = cbor.AppendUint(b, r.Spill)
	} else {
		b = r.appendBody(b)
	}
	b, r.Checksum = appendChecksum(b, start)
	r.Format, r.Size = Format, len(b)-start
	return b
}

// Encode returns the record's encoding.
func (r *Record) Encode() []byte { return r.Append(make([]byte, 0, Overhead+len(r.Part.Data))) }

func (r *Record) appendBody(b []byte) []byte {
	b = cbor.AppendArray(b, r.Kind.items(Format))
	switch {
	case r.Kind == KindOrigin: // Its report is in its snapshot, where any size fits.
		b = appendUints(b, r.Link.Revision, uint64(r.Link.Checksum))
	case r.Kind.Conditional():
		b = r.Report.append(appendUints(b, r.Link.Revision, uint64(r.Link.Checksum)))
	case r.Kind == KindOrdered || r.Kind == KindReceipt:
		b = r.Report.append(appendUints(b, r.Basis.Count, uint64(r.Basis.Checksum)))
	}

	switch r.Kind {
	case KindUpdates, KindOrdered:
		b = r.Batch.append(b)
	case KindSchema:
		b = appendList(r.Schema.append(b), r.Supersedes)
	case KindSeal:
		b = cbor.AppendUint(b, uint64(r.Seal))
	case KindOrigin, KindPart, KindSpill:
		b = cbor.AppendBytes(appendUints(b, r.Part.Count, uint64(r.Part.Describes)), r.Part.Data)
	case KindTurn:
		b = cbor.AppendInt(cbor.AppendUint(b, uint64(r.Turn.Duration)), r.Turn.AskedAt)
		b = appendUints(b, uint64(r.Turn.Schema), uint64(r.Turn.Expired))
	case KindRetain:
		b = cbor.AppendBool(cbor.AppendUint(b, uint64(r.Retention)), r.Shorten)
	case KindVeto:
		b = appendUints(b, r.Veto.Number, uint64(r.Veto.Index))
	case KindRequest:
		b = cbor.AppendBool(b, r.Compact)
	default:
	}
	return b
}

// Parse decodes a stored record. The result shares the record's data.
func Parse(stored segment.Record) (Record, error) {
	var r Record
	if err := r.parse(stored.Data); err != nil {
		return Record{}, fmt.Errorf("the record at position %d: %w", stored.Position, err)
	}
	return r, nil
}

func (r *Record) parse(data []byte) error {
	checked, sum, err := cutChecksum(data)
	if err != nil {
		return err
	}
	in := cbor.NewReader(checked)
	// The array counts the checksum, which has been cut off.
	items, format := int(min(in.Head(cbor.Array), uint64(len(data)))), in.Uint()
	if format > Format {
		return errFormat(format)
	}
	r.Format, r.Kind, r.Checksum, r.Size = int(format), Kind(readUpTo(&in, math.MaxUint8)), sum, len(data)
	switch {
	case r.Format == 0 || r.Kind == 0:
		return corrupt(errors.New("not a syncgen record"))
	case !r.Kind.readable(r.Format):
		return fmt.Errorf("%w: this syncgen does not know kind %d; upgrade it", ErrNewer, uint8(r.Kind))
	}

	r.Identity, r.Writer, r.Seq = in.Uint(), in.Uint(), in.Uint()
	if r.Format < Format {
		r.readOld(&in, items)
		return damaged(in.End())
	}
	r.Hint = segment.Position(in.Uint())
	if nextIs(&in, cbor.Uint) {
		r.Spill = in.Uint()
	} else {
		r.readBody(&in)
	}
	skipExtensions(&in, items-recordItems)
	return damaged(in.End())
}

func (r *Record) readBody(in *cbor.Reader) {
	items := in.Array()
	switch {
	case r.Kind == KindOrigin:
		r.Link = readLink(in)
	case r.Kind.Conditional():
		r.Link, r.Report = readLink(in), readReport(in)
	case r.Kind == KindOrdered || r.Kind == KindReceipt:
		r.Basis, r.Report = readBasis(in), readReport(in)
	}

	switch r.Kind {
	case KindUpdates, KindOrdered:
		r.Batch = readBatch(in)
		if !r.Batch.wellFormed(r.Kind == KindOrdered) {
			in.Fail(errors.New("its patches do not match its calls"))
		}
	case KindSchema:
		r.Schema, r.Supersedes = readSchema(in), readUints[SchemaID](in)
	case KindTurn:
		r.Turn = Turn{Duration: readDuration(in), AskedAt: in.Int(), Schema: SchemaID(in.Uint()), Expired: segment.Position(in.Uint())}
	case KindRetain:
		r.Retention, r.Shorten = readDuration(in), in.Bool()
	default:
		r.readUnchanged(in)
	}
	skipExtensions(in, items-r.Kind.items(Format))
}

// readUnchanged reads the items of the kinds that are the same in every format.
func (r *Record) readUnchanged(in *cbor.Reader) {
	switch r.Kind {
	case KindSeal:
		r.Seal = readIndex(in)
	case KindOrigin, KindPart, KindSpill:
		r.Part = Part{Count: in.Uint(), Describes: segment.Position(in.Uint()), Data: in.Bytes()}
		endsOrigin := r.Kind != KindSpill && r.Part.Describes == 0 && r.Seq+1 == r.Part.Count
		if r.Seq >= r.Part.Count || endsOrigin != (r.Kind == KindOrigin) {
			in.Fail(errors.New("misnumbered part"))
		}
	case KindVeto:
		r.Veto = Veto{Number: in.Uint(), Index: readIndex(in)}
	case KindRequest:
		r.Compact = in.Bool()
	default:
	}
}
