package journal

import (
	"errors"
	"fmt"
	"slices"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/runtime/segment"
)

// A Snapshot stands for every record up to a position.
type Snapshot struct {
	Header
	// State is the encoded value, as written by the binary that Schema describes.
	State  []byte
	Schema Schema
	// Time is when State was copied, in nanoseconds since 1970.
	Time int64
	// Backlog leads from State to the header's revision, and on through any
	// unreported batches. Only savepoints and imports have one: folding it in would
	// take the state's Go types.
	Backlog []*Batch

	// These need format 2.
	Landmarks []Landmark // earlier snapshots that the log keeps, oldest first
	Rewrite   bool       // it is an origin that takes a revision
	Actor     string     // who made a rewrite

	// These are known once the snapshot has been read from a log.
	Position segment.Position // the position it describes
	Start    segment.Position // it needs the records after this position, and no others
	Attempt  uint64
	Origin   bool
	Size     int
}

// StateRevision returns the revision of State, before any backlog.
func (s *Snapshot) StateRevision() uint64 {
	if len(s.Backlog) > 0 {
		return s.Backlog[0].Revision
	}
	return s.Revision
}

// outline returns the snapshot without its bytes.
func (s *Snapshot) outline() *Snapshot {
	o := *s
	o.State, o.Backlog = nil, nil
	for _, b := range s.Backlog {
		bare := *b
		bare.Encoded, bare.Digest = nil, nil
		o.Backlog = append(o.Backlog, &bare)
	}
	return &o
}

const snapshotItems = 13

// Append appends the snapshot's encoding to b. State comes last, so a caller
// may leave it empty and encode the value straight onto the result.
func (s *Snapshot) Append(b []byte) []byte {
	annexed := s.Format > 1 || slices.ContainsFunc(s.Backlog, func(b *Batch) bool { return b.Digest != nil })
	if annexed {
		b = cbor.AppendArray(b, snapshotItems+1)
	} else {
		b = cbor.AppendArray(b, snapshotItems)
	}
	b = appendUints(b, s.Identity, s.Revision, uint64(s.Checksum), uint64(s.Sealed))

	// The state's schema is stored as its place in the catalog. One that the
	// catalog has forgotten, which takes a savepoint, is spelled out.
	writtenBy := s.Schema.encoded
	b = cbor.AppendArray(b, len(s.Catalog))
	for i, entry := range s.Catalog {
		b = cbor.AppendBool(append(cbor.AppendArray(b, 2), entry.encoded...), entry.Superseded)
		if entry.ID == s.Schema.ID {
			writtenBy = cbor.AppendUint(nil, uint64(i))
		}
	}

	writers := s.Writers.oldestFirst()
	b = cbor.AppendArray(b, len(writers))
	for _, writer := range writers {
		last := s.Writers.last[writer]
		b = appendUints(cbor.AppendArray(b, 3), writer, last.seq, last.mark)
	}
	b = appendUints(b, s.Writers.evicted, s.Totals.Bytes)
	b = cbor.AppendArray(b, len(s.Totals.calls))
	for _, c := range s.Totals.calls {
		b = cbor.AppendUint(cbor.AppendString(cbor.AppendArray(b, 2), c.id), c.n)
	}

	b = cbor.AppendArray(b, len(s.Backlog))
	for _, batch := range s.Backlog {
		b = batch.append(cbor.AppendUint(cbor.AppendArray(b, 4), batch.Revision))
	}
	if b = cbor.AppendInt(append(b, writtenBy...), s.Time); annexed {
		b = s.appendAnnex(b, writers)
	}
	return append(b, s.State...)
}

// parseSnapshot decodes a snapshot. Its State and Backlog share data.
func parseSnapshot(data []byte) (*Snapshot, error) {
	in := cbor.NewReader(data)
	further := in.Array() - snapshotItems
	s := &Snapshot{Header: readHeader(&in), Size: len(data)}
	s.Backlog = readList(&in, func() *Batch {
		in.Tuple(4)
		return new(readBatch(&in, in.Uint()))
	})
	if !nextIs(&in, cbor.Uint) {
		s.Schema = readSchema(&in)
	} else if i := in.Uint(); i < uint64(len(s.Catalog)) {
		s.Schema = s.Catalog[i]
	}
	if s.Time = in.Int(); further > 0 && nextIs(&in, cbor.Array) {
		s.readAnnex(&in)
		further--
	}
	skipExtensions(&in, further)
	s.State = in.Rest()
	if err := in.Err(); err != nil {
		return nil, damaged(fmt.Errorf("a snapshot: %w", err))
	}
	if err := s.check(); err != nil {
		return nil, corrupt(err)
	}
	return s, nil
}

func (s *Snapshot) check() error {
	revision, reported := s.StateRevision(), s.StateRevision()
	for i, b := range s.Backlog {
		if b.Revision != revision || i > 0 && s.Backlog[i-1].Unreported && !b.Unreported {
			return errors.New("a snapshot's backlog has a gap")
		}
		if revision = b.End(); !b.Unreported {
			reported = revision
		}
	}
	if reported != s.Revision || len(s.Catalog) == 0 || s.Schema.State == nil {
		return errors.New("a snapshot contradicts itself")
	}
	return nil
}

func readHeader(in *cbor.Reader) Header {
	h := Header{Format: 1, Identity: in.Uint(), Link: readLink(in), Sealed: readIndex(in)}
	h.Catalog = readList(in, func() Schema {
		in.Tuple(2)
		s := readSchema(in)
		s.Superseded = in.Bool()
		return s
	})
	for n := in.Array(); n > 0 && in.Err() == nil; n-- {
		in.Tuple(3)
		h.Writers.note(in.Uint(), lastBatch{seq: in.Uint(), mark: in.Uint()})
	}
	h.Writers.evicted = max(h.Writers.evicted, in.Uint())
	h.Totals.Bytes = in.Uint()
	h.Totals.calls = readList(in, func() callCount {
		in.Tuple(2)
		return callCount{id: in.Text(), n: in.Uint()}
	})
	return h
}
