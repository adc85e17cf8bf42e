package ctl

import (
	"context"

	"github.com/syncgen/syncgen/internal/cli"
	"github.com/syncgen/syncgen/internal/render"
)

func (s *session) show(ctx context.Context, args []string) error {
	img, err := s.load(ctx, args[0])
	if err != nil {
		return err
	}
	snapshot := img.Snapshot
	if !s.json {
		s.printf("# The snapshot at revision %d, taken %s, and followed by %s.\n",
			snapshot.StateRevision(), takenAt(snapshot), cli.Count(updatesSince(img), "update"))
		defer s.printf("\n")
		return about(args[0], printState(s.out, render.Indented, snapshot))
	}
	s.printf(`{"revision":%d,"time":%q,"updates":%d,"state":`, snapshot.StateRevision(), takenAt(snapshot), updatesSince(img))
	if err := printState(s.out, render.JSON, snapshot); err != nil {
		return about(args[0], err)
	}
	s.printf("}\n")
	return nil
}
