package ctl

import (
	"context"
	"strings"
	"time"

	"github.com/syncgen/syncgen/internal/cli"
	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/render"
	"github.com/syncgen/syncgen/internal/timeline"
)

func (s *session) stat(ctx context.Context, args []string) error {
	return s.withLog(ctx, args[0], func(l *timeline.Log) error {
		if s.JSON {
			s.statJSON(args[0], l)
		} else {
			s.statText(args[0], l)
		}
		for _, warning := range l.Warnings() {
			s.note(warning)
		}
		return nil
	})
}

func (s *session) statJSON(name string, l *timeline.Log) {
	img := l.Image
	c, snapshot, latest := &img.Cursor, img.Snapshot, img.Cursor.Catalog.Latest()
	s.Printf(`{"name":%s,"id":%s,"version":%d,"migrating_to":%d,"identity":"%016x","format":%d,`,
		render.JSONString(name), render.JSONString(latest.ID), latest.Version, c.Sealed, c.Identity, c.Format)
	s.Printf(`"revision":%d,"unreported":%d,"retention":%q,"oldest_revision":%d,`, c.Head(), c.Head()-c.Revision, c.Retention, l.Oldest())
	s.Printf(`"snapshot":{"revision":%d,"time":%q,"bytes":%d},"updates":%d,"update_bytes":%d,"schemas":[`,
		snapshot.StateRevision(), takenAt(snapshot), snapshot.Size, updatesSince(img), c.Totals.Bytes-snapshot.Totals.Bytes)
	for i, entry := range c.Catalog {
		if i > 0 {
			s.Printf(",")
		}
		s.Printf(`{"superseded":%t,"text":%s}`, entry.Superseded, render.JSONString(entry.State.String()))
	}
	s.Printf("]}\n")
}

func (s *session) statText(name string, l *timeline.Log) {
	img := l.Image
	c, snapshot, latest := &img.Cursor, img.Snapshot, img.Cursor.Catalog.Latest()
	s.Printf("name      %s\n", render.Name(name))
	s.Printf("state     %s, version %d\n", render.Name(latest.ID), latest.Version)
	if c.Sealed != 0 {
		s.Printf("sealed    for a migration to version %d\n", c.Sealed)
	}
	s.Printf("identity  %016x\n", c.Identity)
	s.Printf("format    %d\n", c.Format)
	s.Printf("revision  %s\n", describeRevision(c))
	if c.Retention == 0 {
		s.Printf("retention none\n")
	} else {
		s.Printf("retention %v\n", c.Retention)
	}
	s.Printf("oldest    revision %d\n", l.Oldest())
	s.Printf("snapshot  revision %d, taken %s, %s\n", snapshot.StateRevision(), takenAt(snapshot), cli.Size(snapshot.Size))
	s.Printf("since     %s, %s\n", cli.Count(updatesSince(img), "update"), cli.Size(c.Totals.Bytes-snapshot.Totals.Bytes))
	s.Printf("schemas   %d on record; the latest is\n\n", len(c.Catalog))
	// The text form quotes every name that is not plain.
	s.Printf("%s", strings.ReplaceAll(latest.String(), "\t", "  "))
}

func takenAt(s *journal.Snapshot) string { return render.Time(time.Unix(0, s.Time).UTC()) }
