package ctl

import (
	"context"
	"errors"
	"fmt"

	"github.com/syncgen/syncgen/internal/cli"
	"github.com/syncgen/syncgen/internal/render"
	"github.com/syncgen/syncgen/internal/timeline"
	"github.com/syncgen/syncgen/runtime/segment"
)

// verify goes on after a failure. Its error wraps the gravest one.
func (s *session) verify(ctx context.Context, names []string) error {
	all := len(names) == 0
	if all {
		var err error
		if names, err = s.store.List(ctx); err != nil {
			return err
		}
		if len(names) == 0 { // as when a folder's name is mistyped
			return fmt.Errorf("%w: the store holds no state", segment.ErrNotFound)
		}
	}
	var gravest error
	failures := 0
	for _, name := range names {
		summary, err := s.verifyOne(ctx, name)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err == nil:
			s.Printf("ok    %s: %s\n", render.Name(name), summary)
		case all && (errors.Is(err, segment.ErrNotFound) || errors.Is(err, segment.ErrGone)):
			s.Printf("none  %s: holds no state\n", render.Name(name))
		default:
			s.Printf("FAIL  %s\n", render.Printable(err.Error()))
			if failures++; gravest == nil || errors.Is(err, segment.ErrCorrupt) {
				gravest = err
			}
		}
		if err := s.Out.Flush(); err != nil {
			return err
		}
	}
	if failures > 0 {
		return fmt.Errorf("%d of %d failed: %w", failures, len(names), gravest)
	}
	return nil
}

func (s *session) verifyOne(ctx context.Context, name string) (summary string, err error) {
	err = s.withLog(ctx, name, func(l *timeline.Log) error {
		summary = fmt.Sprintf("revision %s, a snapshot and %s", describeRevision(&l.Image.Cursor), cli.Count(updatesSince(l.Image), "update"))
		if len(l.Image.Snapshot.Landmarks) > 0 {
			summary += fmt.Sprint(", with history from revision ", l.Oldest())
		}
		return l.Verify(ctx)
	})
	return summary, err
}
