package ctl

import (
	"context"
	"errors"
	"fmt"

	"github.com/syncgen/syncgen/internal/cli"
	"github.com/syncgen/syncgen/internal/render"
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
			s.printf("ok    %s: %s\n", render.Name(name), summary)
		case all && (errors.Is(err, segment.ErrNotFound) || errors.Is(err, segment.ErrGone)):
			s.printf("none  %s: holds no state\n", render.Name(name))
		default:
			s.printf("FAIL  %s\n", render.Printable(err.Error()))
			if failures++; gravest == nil || errors.Is(err, segment.ErrCorrupt) {
				gravest = err
			}
		}
		if err := s.out.Flush(); err != nil {
			return err
		}
	}
	if failures > 0 {
		return fmt.Errorf("%d of %d failed: %w", failures, len(names), gravest)
	}
	return nil
}

func (s *session) verifyOne(ctx context.Context, name string) (summary string, err error) {
	img, err := s.load(ctx, name)
	if err != nil {
		return "", err
	}
	summary = fmt.Sprintf("revision %d, a snapshot and %s", img.Cursor.Revision, cli.Count(updatesSince(img), "update"))
	return summary, about(name, checkValues(img.Savepoint()))
}
