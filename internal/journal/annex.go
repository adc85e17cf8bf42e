package journal

import (
	"errors"
	"slices"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/runtime/segment"
)

// A snapshot's annex is one further item, which a reader of format 1 may skip. It
// holds the outcomes of the backlog, and all that format 2 adds.

const (
	annexItems1 = 2
	annexItems2 = 11
)

func (s *Snapshot) appendAnnex(b []byte, writers []uint64) []byte {
	if s.Format < 2 {
		return s.appendOutcomes(cbor.AppendUint(cbor.AppendArray(b, annexItems1), 1))
	}
	b = s.appendOutcomes(cbor.AppendUint(cbor.AppendArray(b, annexItems2), uint64(s.Format)))
	b = appendUints(b, s.Count, uint64(s.author))

	b = cbor.AppendArray(b, 2*len(s.recent))
	previous := s.Time
	for _, r := range s.recent {
		b, previous = cbor.AppendInt(cbor.AppendUint(b, uint64(r.before)), r.sent-previous), r.sent
	}

	writers = slices.DeleteFunc(writers, func(writer uint64) bool { return s.Writers.last[writer].held == 0 })
	b = cbor.AppendArray(b, len(writers))
	for _, writer := range writers {
		b = appendUints(cbor.AppendArray(b, 2), writer, uint64(s.Writers.last[writer].held))
	}

	b = cbor.AppendArray(cbor.AppendUint(b, uint64(s.Retention)), len(s.Landmarks))
	for _, l := range s.Landmarks {
		b = cbor.AppendInt(appendUints(cbor.AppendArray(b, 3), uint64(l.Start), l.Revision), l.Time)
	}
	return cbor.AppendString(cbor.AppendBool(appendKeys(b, s.Keys.list), s.Rewrite), s.Actor)
}

func (s *Snapshot) appendOutcomes(b []byte) []byte {
	b = cbor.AppendArray(b, len(s.Backlog))
	for _, batch := range s.Backlog {
		b = cbor.AppendBool(cbor.AppendUint(cbor.AppendArray(b, 4), batch.Number), batch.Unreported)
		b = cbor.AppendBytes(appendIndexes(b, batch.Failed), batch.Digest)
	}
	return b
}

func (s *Snapshot) readAnnex(in *cbor.Reader) {
	items, format := in.Array(), in.Uint()
	if format > MaxFormat {
		in.Fail(errFormat(format))
		return
	}
	s.readOutcomes(in)
	if format < 2 {
		skipExtensions(in, items-annexItems1)
		return
	}
	s.Format, s.Count, s.author = int(format), in.Uint(), SchemaID(in.Uint())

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

	s.Retention = readDuration(in)
	s.Landmarks = readList(in, func() Landmark {
		in.Tuple(3)
		return Landmark{Start: segment.Position(in.Uint()), Revision: in.Uint(), Time: in.Int()}
	})
	for _, k := range readKeys(in) {
		s.Keys.Add(k)
	}
	s.Rewrite, s.Actor = in.Bool(), in.Text()
	skipExtensions(in, items-annexItems2)
}

func (s *Snapshot) readOutcomes(in *cbor.Reader) {
	if in.Array() != len(s.Backlog) {
		in.Fail(errors.New("the outcomes do not match the backlog"))
	}
	for _, b := range s.Backlog {
		in.Tuple(4)
		b.Number, b.Unreported = in.Uint(), in.Bool()
		if err := b.fail(readIndexes(in)); err != nil {
			in.Fail(err)
		}
		b.Digest = readDigest(in)
	}
}
