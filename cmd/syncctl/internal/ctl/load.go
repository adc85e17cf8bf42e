package ctl

import (
	"context"
	"errors"
	"fmt"

	"github.com/syncgen/syncgen/internal/cli"
	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/timeline"
	"github.com/syncgen/syncgen/runtime/segment"
)

// withLog calls fn on the named state's log, as it is now.
func (s *session) withLog(ctx context.Context, name string, fn func(*timeline.Log) error) error {
	return s.withSegment(ctx, name, func(seg segment.Segment) error {
		l, err := s.load(ctx, seg)
		if err != nil {
			return err
		}
		return fn(l)
	})
}

func (s *session) withSegment(ctx context.Context, name string, fn func(segment.Segment) error) error {
	seg, err := segment.Find(ctx, s.store, name)
	if err != nil {
		return about(name, err)
	}
	defer seg.Close()
	return about(name, fn(seg))
}

// load shows its progress.
func (s *session) load(ctx context.Context, seg segment.Segment) (*timeline.Log, error) {
	metered := &meteredSegment{Segment: seg, progress: s.progress()}
	defer metered.progress.clear()
	l, err := timeline.Open(ctx, metered)
	if err == nil {
		l.Segment = seg
	}
	return l, err
}

// errLegacy refuses what only a log of today's format can take.
var errLegacy = errors.New("the log is of format 1 or 2; the program's next write upgrades it, as does its own 'compact' (package admin)")

// updatesSince counts the updates that the image's snapshot does not reflect.
func updatesSince(img *journal.Image) uint64 { return img.Cursor.Head() - img.Snapshot.StateRevision() }

// describeRevision gives the revision that the log is at, and how much of that is unreported.
func describeRevision(c *journal.Cursor) string {
	if c.Head() == c.Revision {
		return fmt.Sprint(c.Revision)
	}
	return fmt.Sprintf("%d (the outcome of the last %s is not yet recorded)", c.Head(), cli.Count(c.Head()-c.Revision, "call"))
}
