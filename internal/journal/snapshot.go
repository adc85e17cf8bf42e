package journal

import (
	"errors"
	"fmt"
	"maps"
	"math"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/runtime/segment"
)

// A Header is all that the conditional records so far add up to, but for the
// state's value.
type Header struct {
	Identity uint64
	// Link is what the next conditional record must carry.
	Link
	// Sealed, if not 0, is the version that a migration under way leads to.
	Sealed  int
	Catalog Catalog
	Writers Writers
	Totals  Totals
}

// CloneHeader returns a copy that later records do not affect.
func (h *Header) CloneHeader() Header {
	c := *h
	c.Writers.last = maps.Clone(h.Writers.last)
	c.Totals = h.Totals.clone()
	return c
}

// A Snapshot stands for every record up to a position.
type Snapshot struct {
	Header
	// State is the encoded value, as written by the binary that Schema describes.
	State  []byte
	Schema Schema
	// Time is when State was encoded, in nanoseconds since 1970.
	Time int64
	// Backlog leads from State to the header's revision. Only savepoints and
	// imports have one: folding it in would take the state's Go types.
	Backlog []Batch

	// These are known once the snapshot has been read from a log.
	Position segment.Position // the position it describes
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

const snapshotItems = 13

// Append appends the snapshot's encoding to b. State comes last, so a caller
// may leave it empty and encode the value straight onto the result.
func (s *Snapshot) Append(b []byte) []byte {
	b = cbor.AppendArray(b, snapshotItems)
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

	b = cbor.AppendArray(b, len(s.Writers.last))
	for _, writer := range s.Writers.oldestFirst() {
		last := s.Writers.last[writer]
		b = appendUints(cbor.AppendArray(b, 3), writer, last.seq, last.revision)
	}
	b = appendUints(b, s.Writers.evicted, s.Totals.Bytes)
	b = cbor.AppendArray(b, len(s.Totals.calls))
	for _, c := range s.Totals.calls {
		b = cbor.AppendUint(cbor.AppendString(cbor.AppendArray(b, 2), c.id), c.n)
	}

	b = cbor.AppendArray(b, len(s.Backlog))
	for i := range s.Backlog {
		b = s.Backlog[i].append(cbor.AppendUint(cbor.AppendArray(b, 4), s.Backlog[i].Revision))
	}
	b = cbor.AppendInt(append(b, writtenBy...), s.Time)
	return append(b, s.State...)
}

// parseSnapshot decodes a snapshot. Its State and Backlog share data.
func parseSnapshot(data []byte) (*Snapshot, error) {
	in := cbor.NewReader(data)
	items := in.Array()
	s := &Snapshot{Header: readHeader(&in), Size: len(data)}
	s.Backlog = readList(&in, func() Batch {
		in.Tuple(4)
		return readBatch(&in, in.Uint())
	})
	if major, _ := in.Peek(); major != cbor.Uint {
		s.Schema = readSchema(&in)
	} else if i := in.Uint(); i < uint64(len(s.Catalog)) {
		s.Schema = s.Catalog[i]
	}
	s.Time = in.Int()
	skipExtensions(&in, items-snapshotItems)
	s.State = in.Rest()
	if err := in.Err(); err != nil {
		return nil, corrupt(fmt.Errorf("a snapshot: %w", err))
	}

	revision := s.StateRevision()
	for _, b := range s.Backlog {
		if b.Revision != revision {
			return nil, corrupt(errors.New("a snapshot's backlog has a gap"))
		}
		revision += uint64(b.Count)
	}
	if revision != s.Revision || len(s.Catalog) == 0 || s.Schema.State == nil {
		return nil, corrupt(errors.New("a snapshot contradicts itself"))
	}
	return s, nil
}

func readHeader(in *cbor.Reader) Header {
	h := Header{Identity: in.Uint(), Link: readLink(in), Sealed: int(readUpTo(in, math.MaxInt32))}
	h.Catalog = readList(in, func() Schema {
		in.Tuple(2)
		s := readSchema(in)
		s.Superseded = in.Bool()
		return s
	})
	for n := in.Array(); n > 0 && in.Err() == nil; n-- {
		in.Tuple(3)
		h.Writers.note(in.Uint(), lastBatch{seq: in.Uint(), revision: in.Uint()})
	}
	h.Writers.evicted = max(h.Writers.evicted, in.Uint())
	h.Totals.Bytes = in.Uint()
	h.Totals.calls = readList(in, func() callCount {
		in.Tuple(2)
		return callCount{id: in.Text(), n: in.Uint()}
	})
	return h
}
