package journal

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/runtime/segment"
)

const savepointMagic = "syncgen savepoint"

// ErrExists means that an import found a state under its name.
var ErrExists = errors.New("a state of that name exists")

// Savepoint returns the image as one snapshot that needs no log. The image must
// hold a state.
func (img *Image) Savepoint() *Snapshot {
	return &Snapshot{
		Header: img.Cursor.CloneHeader(),
		State:  img.Snapshot.State, Schema: img.Snapshot.Schema, Time: img.Snapshot.Time,
		Backlog: img.Batches,
	}
}

// SavepointAt is like Savepoint, but leaves out the updates after a revision, which
// must lie between the image's snapshot and its head. It fails as [Batch.Through] does.
func (img *Image) SavepointAt(revision uint64) (*Snapshot, error) {
	s := img.Savepoint()
	s.Backlog, s.Revision = nil, min(s.Revision, revision)
	s.Keys = s.Keys.without(func(k Key) bool { return k.Revision > revision })
	if s.Catalog.Latest().Version != s.Schema.State.Version { // The cursor has passed a migration.
		s.Catalog = img.Snapshot.Catalog
	}
	for _, b := range img.Batches {
		if b.End() <= revision {
			s.Backlog = append(s.Backlog, b)
		} else if b.Revision < revision {
			start, err := b.Through(revision)
			if err != nil {
				return nil, err
			}
			s.Backlog = append(s.Backlog, start)
		}
	}
	if n := len(s.Backlog); n > 0 && s.Backlog[n-1].Unreported {
		s.Count = s.Backlog[n-1].Number // Unreported batches have consecutive numbers.
	}
	return s, nil
}

// Reissued returns a savepoint like s, but with its revisions raised past any that the
// log it came from can have reached by now, or any earlier import of it. Otherwise an
// import would hand out the same fencing tokens again, and a feed that resumes would
// skip updates. No store takes a million updates a second for long, so the clock in
// microseconds is such a revision.
func (s *Snapshot) Reissued(now time.Time) *Snapshot {
	from, jump := s.StateRevision(), uint64(max(now.UnixMicro(), 1<<32))
	// If the savepoint is ahead of the clock, the clock is added to it. So the result still
	// rises with the time, and two imports of one savepoint never begin at the same revision.
	if jump > s.Revision {
		jump -= from
	}

	raised := *s
	raised.Revision += jump
	raised.Backlog = s.cloneBacklog()
	for _, b := range raised.Backlog {
		b.Revision += jump
		b.Shift += jump
	}
	raised.Keys = Keys{}
	for _, k := range s.Keys.list {
		k.Revision += jump
		raised.Keys.Add(k)
	}
	return &raised
}

// AppendSavepoint appends the contents of a savepoint file.
func AppendSavepoint(b []byte, s *Snapshot) []byte {
	start := len(b)
	b = cbor.AppendUint(cbor.AppendString(cbor.AppendArray(b, 4), savepointMagic), Format)
	b, _ = appendChecksum(s.Append(b), start)
	return b
}

// ParseSavepoint decodes a savepoint file. The result shares data.
func ParseSavepoint(data []byte) (*Snapshot, error) {
	in := cbor.NewReader(data)
	in.Array()
	if string(in.Bytes()) != savepointMagic {
		return nil, errors.New("not a syncgen savepoint")
	}
	format := in.Uint()
	start := len(data) - len(in.Rest())
	body, _, err := cutChecksum(data)
	switch {
	case err != nil:
		return nil, fmt.Errorf("the savepoint is damaged or cut short: %w", err)
	case format > Format:
		return nil, fmt.Errorf("the savepoint was %w", errFormat(format))
	case format == 0 || start > len(body):
		return nil, corrupt(errors.New("the savepoint is malformed"))
	}
	return parseSnapshot(body[start:], int(format))
}

// Import makes a savepoint the first state of a log, all at once or not at all,
// or returns [ErrExists]. The state gets a new identity, and is not sealed.
// Unless it is nil, progress is told how many bytes have been written, of how many.
func Import(ctx context.Context, seg segment.Segment, savepoint *Snapshot, progress func(written, total int)) error {
	img, err := Load(ctx, seg)
	if err != nil {
		return err
	}
	if img.Snapshot != nil {
		return ErrExists
	}
	s := *savepoint
	s.Identity, s.Sealed, s.Writers, s.recent = NewID(), 0, Writers{}, nil
	encoded := s.Append(nil)
	img, err = Create(ctx, seg, s.Identity, encoded, func(written int) {
		if progress != nil {
			progress(written, len(encoded))
		}
	})
	if err == nil && img.Cursor.Identity != s.Identity {
		return ErrExists
	}
	return err
}
