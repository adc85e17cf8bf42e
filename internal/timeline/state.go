package timeline

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/patch"
	"github.com/syncgen/syncgen/internal/schema"
	"github.com/syncgen/syncgen/runtime/segment"
)

// These are the reasons for which a log cannot give the state after some calls.
var (
	ErrLegacy = errors.New("they were logged in format 1 or 2, without their changes; " +
		"the program's own 'get' (package admin) can run them, and its next write upgrades the log")
	ErrUnreported = errors.New("their outcome is not yet recorded; any process with their writer's code records it when it opens the state")
)

// ErrAbsent means that a path makes sense for the state's type, but leads nowhere in its value.
var ErrAbsent = errors.New("there is nothing")

// reportPatience is how long a reader waits for the outcomes of ordered calls, which a
// live writer records at once.
const reportPatience = journal.PollEvery

// A State is a state's value at one revision.
type State struct {
	Revision uint64
	Version  int
	// Time is that of the call that led to the state, or of a later snapshot.
	Time time.Time
	// Behind is nil unless "now" was asked for and the log cannot give it. It then says why
	// Revision is not the latest, and wraps [ErrLegacy] or [ErrUnreported].
	Behind error

	*typing
	stored *patch.Value
}

func newState(t *typing, revision uint64, data []byte) (*State, error) {
	stored, err := patch.Parse(t.root.Shape, data)
	if err != nil {
		return nil, corrupt("the snapshot at revision %d: %w", revision, err)
	}
	return &State{Revision: revision, Version: t.version, typing: t, stored: stored}, nil
}

// At returns the state at a moment. The error may wrap [journal.ErrCompacted],
// [journal.ErrInside], [ErrLegacy] or [ErrUnreported].
func (l *Log) At(ctx context.Context, m Moment) (*State, error) {
	revision, err := l.Revision(ctx, m)
	if err != nil {
		return nil, err
	}
	img := l.Image
	switch {
	case revision < img.Snapshot.StateRevision():
		img, err = journal.LoadAt(ctx, l.Segment, img.Cursor.Landmarks(), revision)
	case revision > img.Cursor.Revision:
		img, revision, err = l.reportedAt(ctx, m, revision)
	}
	if err != nil {
		return nil, err
	}
	if revision < img.Snapshot.StateRevision() || revision > img.Cursor.Head() { // The log has moved on meanwhile.
		return (&Log{l.Segment, img, l.Program}).At(ctx, AtRevision(revision))
	}

	for _, b := range img.Batches {
		// Not even the program may stop inside a legacy record, since that does not say where its transactions end.
		if !b.Legacy || revision <= b.Revision || revision >= b.End() {
			continue
		}
		if _, err := b.Through(revision); err != nil {
			return nil, err
		}
	}

	s, err := l.replay(img, revision, m.IsNow())
	if s != nil && s.Revision < revision && l.Program.knows(img.Snapshot.Schema.State) {
		return l.Program.at(ctx, revision, m.IsNow())
	}
	if m.IsNow() && (errors.Is(err, ErrLegacy) || errors.Is(err, ErrUnreported)) {
		s.Behind, err = err, nil
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

// reportedAt waits for the outcomes of the calls up to a moment, and returns the log and
// the moment's revision by then. That is lower than it seemed if some of them have failed.
func (l *Log) reportedAt(ctx context.Context, m Moment, seemed uint64) (_ *journal.Image, revision uint64, err error) {
	later, reported, err := l.awaitReports(ctx)
	switch {
	case err != nil:
		return nil, 0, err
	case m.IsNow() && reported:
		return later.Image, later.Image.Cursor.Revision, nil
	case m.IsNow():
		return later.Image, later.Head(), nil
	case m.Time.IsZero():
		return later.Image, seemed, nil
	}
	revision, err = later.Revision(ctx, m)
	if reported {
		revision = min(revision, later.Image.Cursor.Revision)
	}
	return later.Image, revision, err
}

// awaitReports returns the log once the calls that are now unreported have their outcomes,
// since their callers may have been told of them. After a while it gives up, and reports false.
func (l *Log) awaitReports(ctx context.Context) (later *Log, reported bool, err error) {
	last := l.Image.Cursor.Pending[len(l.Image.Cursor.Pending)-1]
	if last.Legacy {
		return l, false, nil
	}
	patient, cancel := context.WithTimeout(ctx, reportPatience)
	defer cancel()
	later = new(*l)
	for c := &later.Image.Cursor; len(c.Pending) > 0 && c.Pending[0].Number <= last.Number; c = &later.Image.Cursor {
		err := l.Segment.Wait(patient, c.Read)
		if patient.Err() != nil {
			return later, false, ctx.Err()
		}
		if err == nil || errors.Is(err, segment.ErrTruncated) {
			later.Image, err = journal.Load(ctx, l.Segment)
		}
		if err != nil {
			return nil, false, err
		}
	}
	return later, true, nil
}

// replay applies an image's patches through a revision or, if atLeast is set, through the
// first one from there on that has a state. If the patches do not lead there, it returns
// the state as far as they do, along with the reason.
func (l *Log) replay(img *journal.Image, revision uint64, atLeast bool) (*State, error) {
	snapshot, catalog := img.Snapshot, img.Cursor.Catalog
	if catalog.Latest().Version != snapshot.Schema.State.Version { // The cursor has passed a migration.
		catalog = snapshot.Catalog
	}
	s, err := newState(l.typing(snapshot, catalog, patchers(img.Batches)...), snapshot.StateRevision(), snapshot.State)
	if err != nil {
		return nil, err
	}
	s.Time = time.Unix(0, snapshot.Time).UTC()
	for _, b := range img.Batches {
		for piece := range b.Patches {
			switch {
			case s.Revision >= revision:
				return s, nil
			case b.Legacy:
				return s, errBeyond(s.Revision, ErrLegacy)
			case b.Unreported:
				return s, errBeyond(s.Revision, ErrUnreported)
			case piece.End() > revision && !atLeast:
				_, err := piece.Through(revision)
				return s, err
			}
			if err := s.apply(piece); err != nil {
				return nil, err
			}
		}
	}
	return s, nil
}

func errBeyond(revision uint64, why error) error {
	return fmt.Errorf("the log does not say what the calls after revision %d did: %w", revision, why)
}

// patchOf returns the patch of a piece of a batch.
func patchOf(piece *journal.Batch) []byte { return piece.Calls[len(piece.Calls)-1].Patch }

// apply takes the state past a piece of a batch. Like the runtime, it skips an operation
// whose place is missing.
func (s *State) apply(piece *journal.Batch) error {
	s.Revision, s.Time = piece.End(), piece.When()
	if _, err := s.stored.Apply(s.writer(piece), patchOf(piece)); err != nil {
		return errPatch(piece, err)
	}
	return nil
}

func errPatch(piece *journal.Batch, err error) error {
	if errors.Is(err, schema.ErrNewer) {
		return fmt.Errorf("revision %d was %w: %w", piece.End(), journal.ErrNewer, err)
	}
	return corrupt("the patch of revision %d: %w", piece.End(), err)
}
