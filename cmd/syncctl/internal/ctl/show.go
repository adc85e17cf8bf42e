package ctl

import (
	"context"
	"fmt"

	"github.com/syncgen/syncgen/internal/cli"
	"github.com/syncgen/syncgen/internal/render"
	"github.com/syncgen/syncgen/internal/timeline"
)

func (s *session) show(ctx context.Context, l *timeline.Log, _ []string) error {
	state, err := l.At(ctx, timeline.Moment{})
	if err != nil {
		return err
	}
	whole, err := state.Get(nil)
	if err != nil {
		return err
	}
	var behind uint64
	if state.Behind != nil {
		behind = l.Head() - state.Revision
		defer s.note(fmt.Sprintf("this is not the current value, but %s behind: %v", cli.Count(behind, "update"), state.Behind))
	}
	if !s.JSON {
		s.Printf("# Revision %d, as of %s.\n", state.Revision, render.Time(state.Time))
		defer s.Printf("\n")
		return s.PrintValue(whole)
	}
	s.Printf(`{"revision":%d,"time":%q,"updates":%d,"state":`, state.Revision, render.Time(state.Time), behind)
	defer s.Printf("}\n")
	return s.PrintValue(whole)
}
