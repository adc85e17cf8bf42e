package ctl

import (
	"context"
	"fmt"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/timeline"
	"github.com/syncgen/syncgen/runtime/segment"
)

// compact asks for a snapshot, since making one takes the state's Go types.
func (s *session) compact(ctx context.Context, l *timeline.Log, _ []string) error {
	img := l.Image
	switch {
	case img.Cursor.Base.Legacy():
		return errLegacy
	case updatesSince(img) == 0 && !holdsExpired(&img.Cursor):
		s.Printf("the snapshot at revision %d is current\n", img.Cursor.Revision)
		return nil
	}
	if err := appendRecord(ctx, l, journal.Record{Kind: journal.KindRequest, Compact: true}); err != nil {
		return err
	}

	patient, cancel := context.WithTimeout(ctx, s.wait)
	defer cancel()
	snapshot, err := awaitSnapshot(patient, l.Segment, img)
	switch {
	case err == nil:
		s.Printf("a writer has made a snapshot at revision %d\n", snapshot.Revision)
	case patient.Err() != nil && ctx.Err() == nil:
		return fmt.Errorf("no writer has made a snapshot in %v; the request stays in the log, for the next one that reads it", s.wait)
	}
	return err
}

// holdsExpired reports whether a compaction would now drop earlier snapshots.
func holdsExpired(c *journal.Cursor) bool {
	landmarks, kept := c.Landmarks(), c.Keep(time.Now().UnixNano(), 0)
	return len(landmarks) > 1 && (len(kept) == 0 || kept[0] != landmarks[0])
}

// appendRecord appends a record that may land anywhere in a log.
func appendRecord(ctx context.Context, l *timeline.Log, r journal.Record) error {
	r.Writer = journal.NewID()
	l.Image.Cursor.Address(&r)
	return journal.AppendAny(ctx, l.Segment, &r)
}

// awaitSnapshot waits until a log has a new snapshot that covers all of an image.
func awaitSnapshot(ctx context.Context, seg segment.Segment, img *journal.Image) (*journal.Snapshot, error) {
	asked, old := img.Cursor.Position, img.Cursor.Base.Attempt
	for img.Cursor.Base.Position < asked || img.Cursor.Base.Attempt == old {
		err := journal.Await(ctx, seg, img.Cursor.Read)
		if err == nil {
			img, err = journal.Load(ctx, seg)
		}
		if err != nil {
			return nil, err
		}
	}
	return img.Cursor.Base, nil
}
