package ctl

import (
	"context"
	"strings"
	"time"

	"github.com/syncgen/syncgen/internal/cli"
	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/render"
)

func (s *session) stat(ctx context.Context, args []string) error {
	img, err := s.load(ctx, args[0])
	if err != nil {
		return err
	}
	c, snapshot, latest := &img.Cursor, img.Snapshot, img.Cursor.Catalog.Latest()
	logged := c.Totals.Bytes - snapshot.Totals.Bytes
	if s.json {
		s.printf(`{"name":%s,"id":%s,"version":%d,"migrating_to":%d,"identity":"%016x","revision":%d,`,
			render.JSONString(args[0]), render.JSONString(latest.ID), latest.Version, c.Sealed, c.Identity, c.Revision)
		s.printf(`"snapshot":{"revision":%d,"time":%q,"bytes":%d},"updates":%d,"update_bytes":%d,"schemas":[`,
			snapshot.StateRevision(), takenAt(snapshot), snapshot.Size, updatesSince(img), logged)
		for i, entry := range c.Catalog {
			if i > 0 {
				s.printf(",")
			}
			s.printf(`{"superseded":%t,"text":%s}`, entry.Superseded, render.JSONString(entry.State.String()))
		}
		s.printf("]}\n")
		return nil
	}

	s.printf("name      %s\n", render.Name(args[0]))
	s.printf("state     %s, version %d\n", render.Name(latest.ID), latest.Version)
	if c.Sealed != 0 {
		s.printf("sealed    for a migration to version %d\n", c.Sealed)
	}
	s.printf("identity  %016x\n", c.Identity)
	s.printf("revision  %d\n", c.Revision)
	s.printf("snapshot  revision %d, taken %s, %s\n", snapshot.StateRevision(), takenAt(snapshot), cli.Size(snapshot.Size))
	s.printf("since     %s, %s\n", cli.Count(updatesSince(img), "update"), cli.Size(logged))
	s.printf("schemas   %d on record; the latest is\n\n", len(c.Catalog))
	// The text form quotes every name that is not plain.
	s.printf("%s", strings.ReplaceAll(latest.String(), "\t", "  "))
	return nil
}

func takenAt(s *journal.Snapshot) string { return render.Time(time.Unix(0, s.Time).UTC()) }

// updatesSince counts the updates that the image's snapshot does not reflect.
func updatesSince(img *journal.Image) uint64 {
	return img.Cursor.Revision - img.Snapshot.StateRevision()
}
