package journal

import (
	"errors"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/runtime/segment"
)

// This file reads formats 1 and 2, as docs/spec/log-1-2.md gives them. Their digests
// are passed over.

// readOld reads a record from its sixth item on. items is the length of its array.
func (r *Record) readOld(in *cbor.Reader, items int) {
	const common = 6 // format, kind, identity, writer, seq and checksum
	further := items - common - r.Kind.items(r.Format)
	if r.Format > 1 {
		r.Hint = segment.Position(in.Uint())
		further--
	}
	if r.Kind.Conditional() || r.Kind == kindSpare {
		r.Link = readLink(in)
	}

	switch r.Kind {
	case KindUpdates:
		r.Batch = readOldBatch(in)
		if r.Format > 1 {
			in.Bytes()
			r.attachOldKeys(in)
			r.Report = readOldReport(in)
		}
	case KindOrdered:
		r.Basis, r.Report, r.Batch = readBasis(in), readOldReport(in), readOldBatch(in)
	case KindReceipt:
		r.Basis, r.Report = readBasis(in), readOldReport(in)
	case KindSchema:
		r.Schema, r.Supersedes = readOldSchema(in), readUints[SchemaID](in)
	case KindTurn:
		r.Turn = Turn{Duration: readDuration(in), AskedAt: in.Int()}
	case kindSettings:
		r.Retention = readDuration(in)
	case kindSpare:
		r.Schema.ID, r.Part.Data = SchemaID(in.Uint()), in.Bytes()
	default:
		r.readUnchanged(in)
	}
	skipExtensions(in, further)
}

func readOldBatch(in *cbor.Reader) Batch {
	b := Batch{Schema: SchemaID(in.Uint()), Time: in.Int(), Legacy: true}
	b.Calls = readList(in, func() Call {
		items := in.Array()
		call := Call{ID: in.Bytes(), End: EndsTransaction}
		if items > 2 {
			call.Actor = in.Bytes()
			items--
		}
		skipExtensions(in, items-2)
		call.Args = readArgs(in)
		return call
	})
	return b
}

// attachOldKeys reads a list of keys, and gives each to the call with its revision.
func (r *Record) attachOldKeys(in *cbor.Reader) {
	for _, key := range readKeys(in, r.Batch.Time) {
		i := key.Revision - r.Link.Revision - 1
		if i >= uint64(len(r.Batch.Calls)) {
			in.Fail(errors.New("a key belongs to no call"))
			return
		}
		r.Batch.Calls[i].Key = &key
	}
}

func readOldReport(in *cbor.Reader) Report {
	items := in.Array()
	if items == 0 {
		return Report{}
	}
	r := Report{first: in.Uint(), count: (items - 1) / 2, legacy: true}
	rest := in.Rest()
	for range r.count {
		readOldOutcome(in)
	}
	r.encoded = rest[:len(rest)-len(in.Rest())]
	return r
}

// readOldOutcome returns the indexes of the calls that have failed.
func readOldOutcome(in *cbor.Reader) []int {
	failed := readIndexes(in)
	in.Bytes()
	return failed
}

// readOld reads a snapshot up to its state.
func (s *Snapshot) readOld(in *cbor.Reader) {
	const items = 13
	further := in.Array() - items
	s.Header.read(in, 1)
	s.Backlog = readList(in, func() *Batch {
		in.Tuple(4)
		revision := in.Uint()
		b := readOldBatch(in)
		b.Revision = revision
		return &b
	})
	s.Schema, s.Time = s.Catalog.readEntry(in, readOldSchema), in.Int()
	if further > 0 && nextIs(in, cbor.Array) {
		s.readAnnex(in)
		further--
	}
	skipExtensions(in, further)
}

// readAnnex reads the outcomes of the backlog, and all that format 2 added.
func (s *Snapshot) readAnnex(in *cbor.Reader) {
	const items1, items2 = 2, 11
	items, format := in.Array(), readUpTo(in, 2)
	if in.Array() != len(s.Backlog) {
		in.Fail(errOutcomes)
	}
	for _, b := range s.Backlog {
		in.Tuple(4)
		b.Number, b.Unreported = in.Uint(), in.Bool()
		if failed := readOldOutcome(in); !b.fail(failed) || b.Number == 0 && len(failed) > 0 {
			in.Fail(errOutcomes)
		}
	}
	if format < 2 {
		skipExtensions(in, items-items1)
		return
	}

	s.Format, s.Count, s.author = 2, in.Uint(), SchemaID(in.Uint())
	previous := s.Time
	for n := in.Array() / 2; n > 0 && in.Err() == nil; n-- {
		r := recentBatch{before: readChecksum(in), sent: previous + in.Int()}
		s.recent, previous = append(s.recent, r), r.sent
	}
	for n := in.Array(); n > 0 && in.Err() == nil; n-- {
		in.Tuple(2)
		writer, held := in.Uint(), segment.Position(in.Uint())
		if last, known := s.Writers.last[writer]; known {
			last.held = held
			s.Writers.last[writer] = last
		}
	}
	s.Retention, s.Landmarks = readDuration(in), readLandmarks(in)
	for _, k := range readKeys(in, s.Time) {
		s.Keys.Add(k)
	}
	s.TakesRevision, s.Actor = in.Bool(), in.Text()
	skipExtensions(in, items-items2)
}
