package ctl

import (
	"context"
	"errors"

	"github.com/syncgen/syncgen/internal/cli"
	"github.com/syncgen/syncgen/internal/render"
	"github.com/syncgen/syncgen/runtime/segment"
)

func (s *session) remove(ctx context.Context, args []string) error {
	name := args[0]
	// Damage must not stand in the way: deleting is how one recovers from it.
	if seg, err := segment.Find(ctx, s.store, name); err == nil {
		_ = seg.Close() // nothing was written
	} else if !errors.Is(err, segment.ErrCorrupt) {
		return about(name, err)
	}
	if !s.Yes && !cli.Confirm(ctx, s.Stdin, s.Stderr, "Delete "+render.Name(name)+" for good?") {
		return about(name, errors.New("not deleted; answer y, or pass -y"))
	}
	return about(name, s.store.Delete(ctx, name))
}
