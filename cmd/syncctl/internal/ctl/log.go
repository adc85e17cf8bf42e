package ctl

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/syncgen/syncgen/internal/cli"
	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/render"
	"github.com/syncgen/syncgen/internal/retry"
	"github.com/syncgen/syncgen/runtime/segment"
)

// reportPatience is how long log -f holds a call back for its outcome.
const reportPatience = 3 * time.Second

func (s *session) log(ctx context.Context, args []string) error {
	return s.with(ctx, args[0], func(seg segment.Segment, img *journal.Image) (err error) {
		t := tail{session: s, seg: seg, style: render.Line}
		if s.json {
			t.style = render.JSON
		}
		if t.printed, err = s.logStart(ctx, seg, img); err != nil {
			return err
		}
		err = t.start(ctx, img)
		for errors.Is(err, segment.ErrTruncated) {
			err = t.restart(ctx)
		}
		switch {
		case err != nil:
			return err
		case s.follow:
			return t.keepFollowing(ctx)
		}
		return t.printUnreported()
	})
}

// logStart returns the revision after which the log command begins.
func (s *session) logStart(ctx context.Context, seg segment.Segment, img *journal.Image) (uint64, error) {
	switch {
	case s.since.Given:
		after, err := revisionAt(ctx, seg, img, s.since)
		if errors.Is(err, journal.ErrCompacted) {
			return 0, nil // it may be anywhere in the gap that will be shown
		}
		return after, err
	case img.Cursor.Retention == 0 || len(img.Snapshot.Landmarks) == 0:
		if img.Snapshot.TakesRevision {
			return img.Snapshot.Revision - 1, nil
		}
		return img.Snapshot.StateRevision(), nil
	}
	return oldestRevision(img), nil
}

// A tail prints a log's updates in order, and says where it could not.
type tail struct {
	*session
	seg     segment.Segment
	style   render.Style
	history *journal.History // nil if the log must be loaded again
	version int

	// printed is the last revision accounted for.
	printed uint64
	// marked is the number of the last batch that was printed while unreported.
	marked uint64
}

func (t *tail) restart(ctx context.Context) error {
	img, err := t.loadFrom(ctx, t.seg)
	if err != nil {
		return err
	}
	return t.start(ctx, img)
}

// start prints what is new in a log as of an image, and goes on from there.
func (t *tail) start(ctx context.Context, img *journal.Image) error {
	through := img.Cursor.Read
	t.history = journal.NewHistory(t.seg, img.Snapshot)
	if img.Snapshot.StateRevision() > t.printed || img.Cursor.Base.Legacy() {
		h, err := journal.OpenHistory(ctx, t.seg, img.Cursor.Landmarks(), func(l journal.Landmark) bool { return l.Revision <= t.printed })
		if err != nil && !errors.Is(err, journal.ErrCompacted) {
			return err
		}
		t.history = h
	}
	t.snapshot(t.history.Start)
	return t.readThrough(ctx, through)
}

func (t *tail) readThrough(ctx context.Context, through segment.Position) error {
	for event, err := range t.history.Read(ctx, through) {
		if event.Batch != nil {
			err = t.print(event.Batch)
			t.printed = max(t.printed, event.Batch.End())
		} else if event.Snapshot != nil {
			t.snapshot(event.Snapshot)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// keepFollowing rides out the store's failures until ctx ends, which is success.
func (t *tail) keepFollowing(ctx context.Context) error {
	var pace retry.Backoff
	failing := false
	for ctx.Err() == nil {
		if err := t.out.Flush(); err != nil {
			return err
		}
		switch err := t.step(ctx); {
		case err == nil || ctx.Err() != nil:
			pace, failing = retry.Backoff{}, false
		case errors.Is(err, segment.ErrTruncated):
			t.history = nil
		case retry.Fatal(err) || errors.Is(err, journal.ErrNewer):
			return err
		default:
			if !failing {
				t.warn(fmt.Errorf("%w; still trying", err))
			}
			failing = true
			_ = pace.Sleep(ctx) // the loop's condition sees the same error
		}
	}
	return nil
}

// step waits for more of the log, and prints it.
func (t *tail) step(ctx context.Context) error {
	if t.history == nil {
		return t.restart(ctx)
	}
	patient := ctx
	if n := len(t.history.Cursor.Pending); n > 0 && t.history.Cursor.Pending[n-1].Number > t.marked {
		var cancel context.CancelFunc
		patient, cancel = context.WithTimeout(ctx, reportPatience)
		defer cancel()
	}
	if err := t.seg.Wait(patient, t.history.Cursor.Read); patient.Err() != nil && ctx.Err() == nil {
		return t.printUnreported()
	} else if err != nil {
		return err
	}
	through, err := t.seg.Tail(ctx)
	if err != nil {
		return err
	}
	return t.readThrough(ctx, through)
}

// snapshot prints what a snapshot shows to have happened: a gap, a rewrite or a migration.
func (t *tail) snapshot(s *journal.Snapshot) {
	reached := s.StateRevision()
	if s.TakesRevision {
		reached--
	}
	if reached > t.printed {
		cli.PrintGap(t.out, t.style, t.printed+1, reached)
	}
	if s.TakesRevision && s.Revision > t.printed {
		_ = cli.Entry{Revision: s.Revision, Time: time.Unix(0, s.Time).UTC(), Actor: s.Actor}.Print(t.out, t.style) // it has no arguments
	}

	switch version := s.Catalog.Latest().Version; {
	case t.version == 0 || version == t.version || s.StateRevision() < t.printed:
	case t.json:
		t.printf(`{"migrated":{"from":%d,"to":%d}}`+"\n", t.version, version)
	default:
		t.printf("# Migrated from version %d to %d.\n", t.version, version)
	}
	t.printed, t.version = max(t.printed, s.StateRevision()), s.Catalog.Latest().Version
}

// printUnreported prints, with a mark, the calls that wait. Their revisions hold only
// if all of them succeed.
func (t *tail) printUnreported() error {
	for _, b := range t.history.Cursor.Pending {
		if b.Number <= t.marked {
			continue
		}
		if err := t.print(b); err != nil {
			return err
		}
		t.marked = b.Number
	}
	return nil
}

func (t *tail) print(b *journal.Batch) error {
	for revision, call := range b.Updates {
		if revision <= t.printed {
			continue
		}
		if err := printCall(t.out, t.style, t.history.Cursor.Catalog, b, revision, call); err != nil {
			return err
		}
	}
	return nil
}
