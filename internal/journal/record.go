package journal

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"time"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/runtime/segment"
)

// Format is the version of the records that this package writes.
const Format = 1

// Overhead bounds what a record adds to its calls or to its part's data.
const Overhead = 80

// ErrNewer means that the log holds something only newer code understands.
var ErrNewer = errors.New("written by newer code")

// A Kind says what a record does.
type Kind uint8

// The kinds of record. The first four are conditional.
const (
	KindUpdates Kind = iota + 1 // a batch of calls
	KindSchema                  // a binary that is new to the log describes itself
	KindSeal                    // a migration closes the log to writes, or reopens it
	KindOrigin                  // the last part of an origin
	KindPart                    // any other part of a snapshot
	KindTurn                    // a losing writer asks the others to hold back
	KindNotice                  // a long compaction has begun; others need not start one
)

// firstAdvisory begins the kinds that later releases may add without stopping
// this one: it skips them. They must be unconditional and change nothing.
const firstAdvisory Kind = 64

// Conditional reports whether records of this kind carry a [Link].
func (k Kind) Conditional() bool { return k <= KindOrigin }

func (k Kind) String() string {
	if k > KindNotice {
		return fmt.Sprint("kind ", uint8(k))
	}
	return [...]string{"", "updates", "schema", "seal", "origin", "part", "turn", "notice"}[k]
}

// A Link ties a conditional record to the one before it.
type Link struct {
	Revision uint64 // updates so far
	Checksum uint32 // of the last conditional record
}

// A Part is a piece of an encoded [Snapshot].
type Part struct {
	Count     uint64
	Describes segment.Position // 0 in an origin
	Data      []byte
}

// A Record is one entry of the log. Its Kind says which fields count.
type Record struct {
	Kind Kind
	// Identity is the state's random identity.
	Identity uint64
	// Writer and Seq never name two different records. Each attempt at a
	// snapshot is a writer of its own, and numbers its parts from 0.
	Writer, Seq uint64
	Link        Link

	Batch      Batch         // KindUpdates
	Schema     Schema        // KindSchema
	Supersedes []SchemaID    // KindSchema
	Seal       int           // KindSeal: the version to come, or 0 to reopen
	Part       Part          // KindOrigin, KindPart
	Turn       time.Duration // KindTurn: how long; 0 withdraws the request
	AskedAt    int64         // KindTurn: the writer's clock, in nanoseconds since 1970

	// Checksum and Size describe the encoding. Append and Parse set them.
	Checksum uint32
	Size     int
}

const (
	checksumHead = byte(cbor.Uint) | 26 // always four bytes wide
	checksumSize = 5
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// items returns the length of the array that holds a record of this kind.
func (k Kind) items() int {
	const common = 6 // format, kind, identity, writer, seq and checksum
	if k > KindNotice {
		return common
	}
	return common + [...]int{0, 5, 4, 3, 5, 3, 2, 0}[k]
}

// Append appends the record's encoding to b.
func (r *Record) Append(b []byte) []byte {
	start := len(b)
	b = cbor.AppendArray(b, r.Kind.items())
	b = appendUints(b, Format, uint64(r.Kind), r.Identity, r.Writer, r.Seq)
	if r.Kind.Conditional() {
		b = appendUints(b, r.Link.Revision, uint64(r.Link.Checksum))
	}
	switch r.Kind {
	case KindUpdates:
		b = r.Batch.append(b)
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
	case KindNotice:
	}
	b, r.Checksum = appendChecksum(b, start)
	r.Size = len(b) - start
	return b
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
	if format > Format {
		return Record{}, errFormat(format)
	}
	kind := Kind(readUpTo(&in, math.MaxUint8))
	if format != Format || kind == 0 || items < kind.items() {
		return Record{}, corrupt(errors.New("not a syncgen record"))
	}
	if kind > KindNotice && kind < firstAdvisory {
		return Record{}, fmt.Errorf("%w: this syncgen does not know %s; upgrade it", ErrNewer, kind)
	}

	r := Record{Kind: kind, Checksum: sum, Size: len(data)}
	r.Identity, r.Writer, r.Seq = in.Uint(), in.Uint(), in.Uint()
	if r.Kind.Conditional() {
		r.Link = readLink(&in)
	}
	switch r.Kind {
	case KindUpdates:
		r.Batch = readBatch(&in, r.Link.Revision)
	case KindSchema:
		r.Schema = readSchema(&in)
		r.Supersedes = readList(&in, func() SchemaID { return SchemaID(in.Uint()) })
	case KindSeal:
		r.Seal = int(readUpTo(&in, math.MaxInt32))
	case KindOrigin, KindPart:
		r.Part = Part{Count: in.Uint(), Describes: segment.Position(in.Uint()), Data: in.Bytes()}
		endsOrigin := r.Part.Describes == 0 && r.Seq+1 == r.Part.Count
		if r.Seq >= r.Part.Count || endsOrigin != (r.Kind == KindOrigin) {
			in.Fail(errors.New("misnumbered part"))
		}
	case KindTurn:
		r.Turn, r.AskedAt = time.Duration(readUpTo(&in, math.MaxInt64)), in.Int()
	case KindNotice:
	}
	skipExtensions(&in, items-kind.items())
	return r, corrupt(in.End())
}

// appendChecksum appends the checksum of b[start:].
func appendChecksum(b []byte, start int) ([]byte, uint32) {
	sum := crc32.Checksum(b[start:], castagnoli)
	return binary.BigEndian.AppendUint32(append(b, checksumHead), sum), sum
}

// cutChecksum verifies and removes the checksum that ends data.
func cutChecksum(data []byte) (body []byte, sum uint32, err error) {
	if end := len(data) - checksumSize; end >= 0 && data[end] == checksumHead {
		body, sum = data[:end], binary.BigEndian.Uint32(data[end+1:])
		if sum == crc32.Checksum(body, castagnoli) {
			return body, sum, nil
		}
	}
	return nil, 0, corrupt(errors.New("wrong checksum"))
}

func errFormat(format uint64) error {
	return fmt.Errorf("%w: it has format %d and this syncgen reads up to %d; upgrade syncgen", ErrNewer, format, Format)
}

// corrupt marks err, if there is one, as damage to stored data.
func corrupt(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", segment.ErrCorrupt, err)
}
