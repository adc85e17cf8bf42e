package ctl

import (
	"context"
	"fmt"

	"github.com/syncgen/syncgen/internal/cli"
	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/timeline"
	"github.com/syncgen/syncgen/runtime/segment"
)

// errNoState is for a name whose creation or import was cut short, or is under way.
var errNoState = fmt.Errorf("%w: the name is in use, but holds no state yet", segment.ErrNotFound)

// with calls fn on the named state's log, and on an image of it as it is now.
func (s *session) with(ctx context.Context, name string, fn func(segment.Segment, *journal.Image) error) error {
	return s.withLog(ctx, name, func(seg segment.Segment) error {
		img, err := s.loadFrom(ctx, seg)
		if err != nil {
			return err
		}
		return fn(seg, img)
	})
}

func (s *session) withLog(ctx context.Context, name string, fn func(segment.Segment) error) error {
	seg, err := segment.Find(ctx, s.store, name)
	if err != nil {
		return about(name, err)
	}
	defer seg.Close()
	return about(name, fn(seg))
}

func (s *session) loadFrom(ctx context.Context, seg segment.Segment) (*journal.Image, error) {
	metered := &meteredSegment{Segment: seg, progress: s.progress()}
	defer metered.progress.clear()
	img, err := journal.Load(ctx, metered)
	if err == nil && img.Snapshot == nil {
		return nil, errNoState
	}
	return img, err
}

// revisionAt returns the revision of a moment in the log that img was loaded from.
func revisionAt(ctx context.Context, seg segment.Segment, img *journal.Image, m timeline.Moment) (uint64, error) {
	switch latest := img.Cursor.Head(); {
	case m.Now:
		return latest, nil
	case !m.Time.IsZero():
		revision, _, err := journal.RevisionAt(ctx, seg, img.Cursor.Landmarks(), m.Time)
		return min(revision, latest), err
	case m.Revision > latest:
		return 0, fmt.Errorf("there is no revision %d; the latest is %d", m.Revision, latest)
	}
	return m.Revision, nil
}

// oldestRevision is the first at which the log is sure to have the state.
func oldestRevision(img *journal.Image) uint64 { return img.Cursor.Landmarks()[0].Revision }

// updatesSince counts the updates that the image's snapshot does not reflect.
func updatesSince(img *journal.Image) uint64 { return img.Cursor.Head() - img.Snapshot.StateRevision() }

// describeRevision gives the revision that the log is at, and how much of that is unreported.
func describeRevision(c *journal.Cursor) string {
	if c.Head() == c.Revision {
		return fmt.Sprint(c.Revision)
	}
	return fmt.Sprintf("%d (the outcome of the last %s is not yet recorded)", c.Head(), cli.Count(c.Head()-c.Revision, "call"))
}
