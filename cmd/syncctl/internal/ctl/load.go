package ctl

import (
	"context"
	"fmt"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/runtime/segment"
)

// errNoState is for a name whose creation or import was cut short, or is under way.
var errNoState = fmt.Errorf("%w: the name is in use, but holds no state yet", segment.ErrNotFound)

// load reads the named state as it is now.
func (s *session) load(ctx context.Context, name string) (*journal.Image, error) {
	seg, err := segment.Find(ctx, s.store, name)
	if err != nil {
		return nil, about(name, err)
	}
	defer seg.Close()
	img, err := s.loadFrom(ctx, seg)
	return img, about(name, err)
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
