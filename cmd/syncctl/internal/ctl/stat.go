package ctl

import (
	"context"
	"strings"
	"time"

	"github.com/syncgen/syncgen/internal/cli"
	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/render"
	"github.com/syncgen/syncgen/runtime/segment"
)

func (s *session) stat(ctx context.Context, args []string) error {
	return s.with(ctx, args[0], func(_ segment.Segment, img *journal.Image) error {
		if s.json {
			s.statJSON(args[0], img)
		} else {
			s.statText(args[0], img)
		}
		return nil
	})
}

func (s *session) statJSON(name string, img *journal.Image) {
	c, snapshot, latest := &img.Cursor, img.Snapshot, img.Cursor.Catalog.Latest()
	s.printf(`{"name":%s,"id":%s,"version":%d,"migrating_to":%d,"identity":"%016x","format":%d,`,
		render.JSONString(name), render.JSONString(latest.ID), latest.Version, c.Sealed, c.Identity, c.Format)
	s.printf(`"revision":%d,"unreported":%d,"retention":%q,"oldest_revision":%d,`, c.Head(), c.Head()-c.Revision, c.Retention, oldestRevision(img))
	s.printf(`"snapshot":{"revision":%d,"time":%q,"bytes":%d},"updates":%d,"update_bytes":%d,"schemas":[`,
		snapshot.StateRevision(), takenAt(snapshot), snapshot.Size, updatesSince(img), c.Totals.Bytes-snapshot.Totals.Bytes)
	for i, entry := range c.Catalog {
		if i > 0 {
			s.printf(",")
		}
		s.printf(`{"superseded":%t,"text":%s}`, entry.Superseded, render.JSONString(entry.State.String()))
	}
	s.printf("]}\n")
}

func (s *session) statText(name string, img *journal.Image) {
	c, snapshot, latest := &img.Cursor, img.Snapshot, img.Cursor.Catalog.Latest()
	s.printf("name      %s\n", render.Name(name))
	s.printf("state     %s, version %d\n", render.Name(latest.ID), latest.Version)
	if c.Sealed != 0 {
		s.printf("sealed    for a migration to version %d\n", c.Sealed)
	}
	s.printf("identity  %016x\n", c.Identity)
	s.printf("format    %d\n", c.Format)
	s.printf("revision  %s\n", describeRevision(c))
	if c.Retention == 0 {
		s.printf("retention none\n")
	} else {
		s.printf("retention %v\n", c.Retention)
	}
	s.printf("oldest    revision %d\n", oldestRevision(img))
	s.printf("snapshot  revision %d, taken %s, %s\n", snapshot.StateRevision(), takenAt(snapshot), cli.Size(snapshot.Size))
	s.printf("since     %s, %s\n", cli.Count(updatesSince(img), "update"), cli.Size(c.Totals.Bytes-snapshot.Totals.Bytes))
	s.printf("schemas   %d on record; the latest is\n\n", len(c.Catalog))
	// The text form quotes every name that is not plain.
	s.printf("%s", strings.ReplaceAll(latest.String(), "\t", "  "))
}

func takenAt(s *journal.Snapshot) string { return render.Time(time.Unix(0, s.Time).UTC()) }
