package ctl

import (
	"context"
	"errors"
	"fmt"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/render"
	"github.com/syncgen/syncgen/internal/retry"
	"github.com/syncgen/syncgen/runtime/segment"
)

func (s *session) log(ctx context.Context, args []string) error {
	seg, err := segment.Find(ctx, s.store, args[0])
	if err != nil {
		return about(args[0], err)
	}
	defer seg.Close()
	img, err := s.loadFrom(ctx, seg)
	if err != nil {
		return about(args[0], err)
	}
	t := tail{session: s, seg: seg, printed: img.Snapshot.StateRevision(), version: img.Cursor.Catalog.Latest().Version}
	if err = t.start(img); err == nil && s.follow {
		err = t.keepFollowing(ctx)
	}
	return about(args[0], err)
}

// A tail prints a log's updates in order, each once, and says where it could not.
type tail struct {
	*session
	seg     segment.Segment
	cursor  *journal.Cursor // nil if the log must be loaded again
	printed uint64          // the last revision accounted for
	version int
}

// start prints what is new in an image, and goes on from there.
func (t *tail) start(img *journal.Image) error {
	t.cursor = &img.Cursor
	if first := img.Snapshot.StateRevision(); first > t.printed {
		if t.json {
			t.printf(`{"compacted":{"from":%d,"through":%d}}`+"\n", t.printed+1, first)
		} else {
			t.printf("# Revisions %d to %d were compacted before they could be read.\n", t.printed+1, first)
		}
		t.printed = first
	}
	t.noteVersion()
	for i := range img.Batches {
		if err := t.batch(img.Batches[i]); err != nil {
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
			t.cursor = nil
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
	if t.cursor == nil {
		img, err := t.loadFrom(ctx, t.seg)
		if err != nil {
			return err
		}
		return t.start(img)
	}
	if err := t.seg.Wait(ctx, t.cursor.Read); err != nil {
		return err
	}
	for stored, err := range t.seg.Read(ctx, t.cursor.Read) {
		if err == nil {
			err = t.record(stored)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *tail) record(stored segment.Record) error {
	r, err := journal.Parse(stored)
	if err != nil {
		return err
	}
	if _, err := t.cursor.Advance(stored.Position, &r); err != nil {
		return err
	}
	if t.noteVersion(); r.Kind != journal.KindUpdates {
		return nil
	}
	return t.batch(&r.Batch)
}

func (t *tail) noteVersion() {
	switch version := t.cursor.Catalog.Latest().Version; {
	case version == t.version:
	case t.json:
		t.printf(`{"migrated":{"from":%d,"to":%d}}`+"\n", t.version, version)
	default:
		t.printf("# Migrated from version %d to %d.\n", t.version, version)
	}
	t.version = t.cursor.Catalog.Latest().Version
}

func (t *tail) batch(b *journal.Batch) error {
	writer, when := t.cursor.Catalog.Find(b.Schema), b.When()
	for call := range b.Calls {
		if call.Revision <= t.printed {
			continue
		}
		style, end := render.Line, "\n"
		if t.json {
			style, end = render.JSON, "}\n"
			t.printf(`{"revision":%d,"time":%q,"update":%s,"args":`, call.Revision, render.Time(when), render.JSONString(string(call.ID)))
		} else {
			t.printf("%d  %s  %s", call.Revision, when.Format("2006-01-02T15:04:05.000Z"), render.Name(string(call.ID)))
		}
		err := printArgs(t.out, style, writer, call)
		if t.printf("%s", end); err != nil {
			return err
		}
		t.printed = call.Revision
	}
	return nil
}
