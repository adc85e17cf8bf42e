package journal

import (
	"errors"
	"fmt"
	"math"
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
	// unreported batches. Only savepoints and imports have one.
	Backlog []*Batch
	// Landmarks are the earlier snapshots that the log keeps, oldest first.
	Landmarks []Landmark

	// These are for an origin. TakesRevision says that it replaces the state, as a
	// migration does, and Actor who did that. Report is that of its last record.
	TakesRevision bool
	Actor         string
	Report        Report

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

// Legacy reports whether a log whose newest snapshot is s may hold calls without
// patches. It must be upgraded before it is written to.
func (s *Snapshot) Legacy() bool {
	return s.Format < Format || len(s.Backlog) > 0 && s.Backlog[0].Legacy
}

// outline returns the snapshot without its bytes, and with no more of its backlog
// than says where that begins.
func (s *Snapshot) outline() *Snapshot {
	o := *s
	o.State, o.Backlog, o.Report = nil, nil, Report{}
	if len(s.Backlog) > 0 {
		o.Backlog = []*Batch{{Revision: s.Backlog[0].Revision, Legacy: s.Backlog[0].Legacy}}
	}
	return &o
}

const (
	snapshotItems = 22
	backlogItems  = 10
)

// Append appends the snapshot's encoding to b. State comes last, so a caller
// may leave it empty and encode the value straight onto the result.
func (s *Snapshot) Append(b []byte) []byte {
	b = s.appendCommon(cbor.AppendArray(b, snapshotItems))
	b = cbor.AppendInt(s.Catalog.appendEntry(b, &s.Schema), s.Time)

	b = appendUints(b, s.mark(), uint64(s.Retention), uint64(s.author))
	b = cbor.AppendArray(b, len(s.recent))
	previous := s.Time
	for _, r := range s.recent {
		b = cbor.AppendInt(cbor.AppendUint(cbor.AppendArray(b, 3), uint64(r.before)), r.sent-previous)
		b, previous = appendList(b, r.keys), r.sent
	}
	b = cbor.AppendArray(b, len(s.Keys.list))
	for i := range s.Keys.list {
		b = s.Keys.list[i].append(b)
	}
	b = cbor.AppendArray(b, len(s.Landmarks))
	for _, l := range s.Landmarks {
		b = cbor.AppendInt(appendUints(cbor.AppendArray(b, 3), uint64(l.Start), l.Revision), l.Time)
	}

	b = s.Report.append(cbor.AppendString(cbor.AppendBool(b, s.TakesRevision), s.Actor))
	b = cbor.AppendArray(b, len(s.Backlog))
	for _, batch := range s.Backlog {
		b = appendBacklog(b, batch)
	}
	return append(b, s.State...)
}

func appendBacklog(dst []byte, b *Batch) []byte {
	var failed []int
	for i := range b.Calls {
		if b.Calls[i].Failed {
			failed = append(failed, i)
		}
	}
	dst = b.append(cbor.AppendArray(dst, backlogItems))
	dst = appendUints(dst, b.Revision, b.Shift, b.Number, uint64(b.PatchedBy))
	return appendList(cbor.AppendBool(cbor.AppendBool(dst, b.Unreported), b.Legacy), failed)
}

func readBacklog(in *cbor.Reader) *Batch {
	in.Tuple(backlogItems)
	b := readBatch(in)
	b.Revision, b.Shift, b.Number, b.PatchedBy = in.Uint(), in.Uint(), in.Uint(), SchemaID(in.Uint())
	b.Unreported, b.Legacy = in.Bool(), in.Bool()
	failed := readIndexes(in)
	if !b.fail(failed) || b.Number == 0 && (len(failed) > 0 || b.Unreported || !b.Legacy && !b.wellFormed(false)) {
		in.Fail(errOutcomes)
	}
	return &b
}

// parseSnapshot decodes a snapshot of a format. Its State and Backlog share data.
func parseSnapshot(data []byte, format int) (*Snapshot, error) {
	in, s := cbor.NewReader(data), &Snapshot{Size: len(data)}
	if format < Format {
		s.readOld(&in)
	} else {
		s.read(&in)
	}
	s.State = in.Rest()
	if err := in.Err(); err != nil {
		return nil, damaged(fmt.Errorf("a snapshot: %w", err))
	}
	if err := s.check(); err != nil {
		return nil, corrupt(err)
	}
	return s, nil
}

func (s *Snapshot) read(in *cbor.Reader) {
	items := in.Array()
	s.Header.read(in, Format)
	s.Schema = s.Catalog.readEntry(in, func(in *cbor.Reader) Schema {
		in.Tuple(2)
		return readSchema(in)
	})
	s.Time = in.Int()

	s.Count, s.Retention, s.author = in.Uint(), readDuration(in), SchemaID(in.Uint())
	previous := s.Time
	s.recent = readList(in, func() recentBatch {
		in.Tuple(3)
		r := recentBatch{before: readChecksum(in), sent: previous + in.Int()}
		r.keys, previous = readList(in, func() uint32 { return uint32(readUpTo(in, math.MaxUint32)) }), r.sent
		return r
	})
	for _, k := range readKeys(in, s.Time) {
		s.Keys.Add(k)
	}
	s.Landmarks = readLandmarks(in)

	s.TakesRevision, s.Actor, s.Report = in.Bool(), in.Text(), readReport(in)
	s.Backlog = readList(in, func() *Batch { return readBacklog(in) })
	skipExtensions(in, items-snapshotItems)
}

func (s *Snapshot) check() error {
	revision, reported := s.StateRevision(), s.StateRevision()
	for i, b := range s.Backlog {
		if b.Revision != revision || i > 0 && s.Backlog[i-1].Unreported && !b.Unreported {
			return errors.New("a snapshot's backlog has a gap")
		}
		revision = b.End()
		if !b.Unreported {
			reported = revision
		}
	}
	if reported != s.Revision || len(s.Catalog) == 0 || s.Schema.State == nil {
		return errors.New("a snapshot contradicts itself")
	}
	return nil
}

// appendCommon appends the nine items with which a snapshot begins in every format.
func (h *Header) appendCommon(b []byte) []byte {
	b = appendUints(b, h.Identity, h.Revision, uint64(h.Checksum), uint64(h.Sealed))
	b = cbor.AppendArray(b, len(h.Catalog))
	for _, entry := range h.Catalog {
		b = cbor.AppendBool(entry.append(cbor.AppendArray(b, 3)), entry.Superseded)
	}
	b = cbor.AppendArray(b, len(h.Writers.last))
	for _, writer := range h.Writers.oldestFirst() {
		last := h.Writers.last[writer]
		b = appendUints(cbor.AppendArray(b, 4), writer, last.seq, last.mark, uint64(last.held))
	}
	b = appendUints(b, h.Writers.evicted, h.Totals.Bytes)
	b = cbor.AppendArray(b, len(h.Totals.calls))
	for _, c := range h.Totals.calls {
		b = cbor.AppendUint(cbor.AppendString(cbor.AppendArray(b, 2), c.id), c.n)
	}
	return b
}

// read reads those items. Before format 3 a schema had no codes, and a writer no
// held position.
func (h *Header) read(in *cbor.Reader, format int) {
	*h = Header{Format: format, Identity: in.Uint(), Link: readLink(in), Sealed: readIndex(in)}
	readEntry, added := readSchema, 1
	if format < Format {
		readEntry, added = readOldSchema, 0
	}
	h.Catalog = readList(in, func() Schema {
		in.Tuple(2 + added)
		s := readEntry(in)
		s.Superseded = in.Bool()
		return s
	})
	for n := in.Array(); n > 0 && in.Err() == nil; n-- {
		in.Tuple(3 + added)
		writer, last := in.Uint(), lastBatch{seq: in.Uint(), mark: in.Uint()}
		if format == Format {
			last.held = segment.Position(in.Uint())
		}
		h.Writers.note(writer, last)
	}
	h.Writers.evicted = max(h.Writers.evicted, in.Uint())
	h.Totals.Bytes = in.Uint()
	h.Totals.calls = readList(in, func() callCount {
		in.Tuple(2)
		return callCount{id: in.Text(), n: in.Uint()}
	})
}

// cloneBacklog returns batches that a cursor can complete without changing s.
func (s *Snapshot) cloneBacklog() []*Batch {
	backlog := make([]*Batch, len(s.Backlog))
	for i, b := range s.Backlog {
		backlog[i] = new(*b)
		backlog[i].Calls = slices.Clone(b.Calls)
	}
	return backlog
}
