package ctl

import (
	"context"
	"errors"
	"fmt"

	"github.com/syncgen/syncgen/internal/cli"
	"github.com/syncgen/syncgen/internal/journal"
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
	err = s.with(ctx, name, func(seg segment.Segment, img *journal.Image) error {
		summary = fmt.Sprintf("revision %s, a snapshot and %s", describeRevision(&img.Cursor), cli.Count(updatesSince(img), "update"))
		if err := checkValues(img.Savepoint()); err != nil || len(img.Snapshot.Landmarks) == 0 {
			return err
		}
		summary += fmt.Sprint(", with history from revision ", oldestRevision(img))
		for {
			if err := verifyHistory(ctx, seg, img.Cursor.Read); !errors.Is(err, segment.ErrTruncated) {
				return err
			}
		}
	})
	return summary, err
}

// verifyHistory checks the log from its oldest snapshot, which a load passes over.
func verifyHistory(ctx context.Context, seg segment.Segment, through segment.Position) error {
	h, err := journal.OpenHistory(ctx, seg, nil, func(journal.Landmark) bool { return true })
	if err == nil {
		err = checkValues(h.Start)
	}
	if err != nil {
		return err
	}
	discard := render.Discard()
	for event, err := range h.Read(ctx, through) {
		if event.Batch != nil {
			err = checkCalls(discard, h.Cursor.Catalog, event.Batch)
		} else if event.Snapshot != nil {
			err = checkValues(event.Snapshot)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
