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

// A Part is a piece of an encoded [Snapshot], or of a record's body.
type Part struct {
	Count     uint64
	Describes segment.Position // 0 in an origin and in a spill
	Data      []byte
}

// NewID returns a random id for a state, a writer or an attempt.
func NewID() uint64 {
	var b [8]byte
	rand.Read(b[:])
	return binary.BigEndian.Uint64(b[:]) | 1
}

// Split cuts an encoded snapshot into the records of one attempt. They take their
// identity and hint from like, and the attempt's id from its Writer. If describes is 0
// the snapshot is an origin: the caller sets the last record's Link, and appends it
// conditionally.
func Split(encoded []byte, like Record, describes segment.Position, maxRecordSize int) ([]Record, error) {
	like.Kind, like.Part.Describes = KindPart, describes
	records, err := cut(encoded, like, maxRecordSize)
	if err != nil {
		return nil, err
	}
	if last := &records[len(records)-1]; describes == 0 {
		last.Kind = KindOrigin
	} else if last.Hint != 0 {
		last.Hint = describes // Whoever finds it at the tail can start from this snapshot.
	}
	return records, nil
}

// SpillBody makes a record that is too large name parts in place of its body, and
// returns those. They must be in the log before it.
func (r *Record) SpillBody(maxRecordSize int) ([]Record, error) {
	body := r.appendBody(nil)
	r.Spill = NewID()
	return cut(body, Record{Kind: KindSpill, Identity: r.Identity, Writer: r.Spill, Hint: r.Hint}, maxRecordSize)
}

func cut(data []byte, like Record, maxRecordSize int) ([]Record, error) {
	size := min(maxRecordSize-Overhead, maxPart)
	if size <= 0 {
		return nil, fmt.Errorf("%w: the store's limit of %d bytes leaves no room for data", segment.ErrTooLarge, maxRecordSize)
	}
	records := make([]Record, (len(data)+size-1)/size)
	for i := range records {
		r := &records[i]
		*r = like
		r.Seq, r.Part.Count, r.Part.Data = uint64(i), uint64(len(records)), data[i*size:min((i+1)*size, len(data))]
	}
	return records, nil
}

// An attempt is the parts of one snapshot or body that have been read so far.
type attempt struct {
	first     segment.Position
	describes segment.Position
	count     uint64
	parts     map[uint64][]byte
	// last is the record that has made a snapshot whole.
	last *Record
}

// An assembler collects parts by attempt.
type assembler map[uint64]*attempt

// add files a part, and returns the attempt at a snapshot if that is now whole.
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
	if !a.whole() || r.Kind == KindSpill {
		return nil
	}
	delete(as, r.Writer)
	a.last = new(*r)
	if r.Kind == KindOrigin {
		a.describes = at
	}
	return a
}

// take returns the body that has been spilled under an id, or nil if a part is missing.
func (as assembler) take(id uint64) []byte {
	a := as[id]
	if a == nil || !a.whole() {
		return nil
	}
	delete(as, id)
	return a.join()
}

// prune forgets the attempts that can no longer matter: snapshots older than the
// newest, and other attempts that began before a position.
func (as assembler) prune(newest, before segment.Position) {
	maps.DeleteFunc(as, func(_ uint64, a *attempt) bool {
		if a.describes == 0 {
			return a.first < before
		}
		return a.describes < newest
	})
}

func (a *attempt) whole() bool { return uint64(len(a.parts)) == a.count }

func (a *attempt) join() []byte {
	size := 0
	for _, part := range a.parts {
		size += len(part)
	}
	data := make([]byte, 0, size)
	for i := range a.count {
		data = append(data, a.parts[i]...)
	}
	return data
}

// snapshot decodes a whole attempt.
func (a *attempt) snapshot() (*Snapshot, error) {
	s, err := parseSnapshot(a.join(), a.last.Format)
	if err != nil {
		return nil, err
	}
	s.Position, s.Start, s.Attempt = a.describes, a.describes, a.last.Writer
	if a.last.Kind == KindOrigin {
		s.Origin, s.Start = true, a.first-1
		s.Checksum = a.last.Checksum // which the snapshot could not hold, being part of it
	}
	return s, nil
}
