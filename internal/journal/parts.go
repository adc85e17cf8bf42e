package journal

import (
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"maps"

	"github.com/syncgen/syncgen/runtime/segment"
)

// maxPart bounds a part even where records may be larger, so that a write never
// queues behind more than this.
const maxPart = 1 << 20

// NewID returns a random id for a state, a writer or an attempt.
func NewID() uint64 {
	var b [8]byte
	rand.Read(b[:])
	return binary.BigEndian.Uint64(b[:])
}

// Split cuts an encoded snapshot into the records of one attempt. They take their
// format, identity and hint from like, and the attempt's id from its Writer. If
// describes is 0 the snapshot is an origin: the caller sets the last record's Link,
// and appends it conditionally.
func Split(encoded []byte, like Record, describes segment.Position, maxRecordSize int) ([]Record, error) {
	size := min(maxRecordSize-Overhead(like.Format), maxPart)
	if size <= 0 {
		return nil, fmt.Errorf("%w: the store's limit of %d bytes leaves no room for data", segment.ErrTooLarge, maxRecordSize)
	}
	records := make([]Record, (len(encoded)+size-1)/size)
	for i := range records {
		records[i] = like
		records[i].Kind, records[i].Seq = KindPart, uint64(i)
		records[i].Part = Part{Count: uint64(len(records)), Describes: describes, Data: encoded[i*size : min((i+1)*size, len(encoded))]}
	}
	if last := &records[len(records)-1]; describes == 0 {
		last.Kind = KindOrigin
	} else if last.Hint != 0 {
		last.Hint = describes // Whoever finds it at the tail can start from this snapshot.
	}
	return records, nil
}

// An attempt is the parts of one snapshot that have been read so far.
type attempt struct {
	first     segment.Position
	describes segment.Position
	count     uint64
	parts     map[uint64][]byte
	last      *Record // set once it is whole
}

// An assembler collects parts by attempt.
type assembler map[uint64]*attempt

// add files a part, and returns its attempt if that is now whole.
func (as assembler) add(at segment.Position, r *Record) *attempt {
	if r.Part.Describes >= at {
		return nil // It was on its way when the store went back, and is of the history that was lost.
	}
	a := as[r.Writer]
	if a == nil {
		a = &attempt{first: at, describes: r.Part.Describes, count: r.Part.Count, parts: map[uint64][]byte{}}
		as[r.Writer] = a
	}
	if r.Part.Count != a.count || r.Part.Describes != a.describes {
		return nil
	}
	a.parts[r.Seq] = r.Part.Data
	if uint64(len(a.parts)) < a.count {
		return nil
	}
	delete(as, r.Writer)
	last := *r
	a.last = &last
	if r.Kind == KindOrigin {
		a.describes = at
	}
	return a
}

// prune forgets the attempts that can no longer matter: snapshots older than
// the newest, and origins begun before the last counted record.
func (as assembler) prune(newest, counted segment.Position) {
	maps.DeleteFunc(as, func(_ uint64, a *attempt) bool {
		if a.describes == 0 {
			return a.first < counted
		}
		return a.describes < newest
	})
}

// snapshot decodes a whole attempt.
func (a *attempt) snapshot() (*Snapshot, error) {
	size := 0
	for _, part := range a.parts {
		size += len(part)
	}
	data := make([]byte, 0, size)
	for i := range a.count {
		data = append(data, a.parts[i]...)
	}
	s, err := parseSnapshot(data)
	if err != nil {
		return nil, err
	}
	s.Position, s.Attempt, s.Origin = a.describes, a.last.Writer, a.last.Kind == KindOrigin
	if s.Start = s.Position; s.Origin {
		s.Start = a.first - 1
		s.Checksum = a.last.Checksum // which the snapshot could not hold, being part of it
	}
	return s, nil
}
