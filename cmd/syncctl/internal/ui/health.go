package ui

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/syncgen/syncgen/internal/render"
	"github.com/syncgen/syncgen/internal/schema"
	"github.com/syncgen/syncgen/internal/timeline"
)

type schemaView struct {
	ID, Text   string
	Superseded bool
	// Changes are the differences from the schema that was recorded before it.
	Changes []string
}

// showSchemas lists the schemas that have written, newest first.
func showSchemas(_ context.Context, p *page, w *watch) error {
	catalog := w.log.Image.Cursor.Catalog
	for i, s := range slices.Backward(catalog) {
		// The text form quotes every name that is not plain.
		v := schemaView{ID: fmt.Sprintf("%016x", s.ID), Text: strings.TrimSpace(s.State.String()), Superseded: s.Superseded}
		if i > 0 {
			for _, change := range schema.Compare(catalog[i-1].State, s.State) {
				v.Changes = append(v.Changes, render.Printable(change.String()))
			}
		}
		p.Schemas = append(p.Schemas, v)
	}
	return nil
}

type healthView struct {
	Format           int
	Identity         string
	SnapshotRevision uint64
	SnapshotSize     uint64
	SnapshotTime     time.Time
	// Since counts the calls after the snapshot.
	Since uint64
	// Verified says that all the log has just been checked, and is sound.
	Verified bool
}

func showHealth(ctx context.Context, p *page, w *watch) error {
	c, s := &w.log.Image.Cursor, w.log.Image.Snapshot
	v := &healthView{
		Format: c.Format, Identity: fmt.Sprintf("%016x", c.Identity), Since: c.Head() - s.StateRevision(),
		SnapshotRevision: s.StateRevision(), SnapshotSize: uint64(s.Size), SnapshotTime: time.Unix(0, s.Time),
	}
	if p.Query.Has("verify") {
		// The watch has what it read earlier, and damage may have come since.
		l, err := timeline.Open(ctx, w.log.Segment)
		if err != nil {
			return err
		}
		if err := l.Verify(ctx); err != nil {
			return err
		}
		v.Verified, p.Status = true, still
	}
	p.Health = v
	return nil
}
