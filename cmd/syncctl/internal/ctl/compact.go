package ctl

import (
	"context"
	"fmt"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/runtime/segment"
)

// compact asks for a snapshot, since making one takes the state's Go types.
func (s *session) compact(ctx context.Context, args []string) error {
	return s.with(ctx, args[0], func(seg segment.Segment, img *journal.Image) error {
		if updatesSince(img) == 0 {
			s.printf("the snapshot at revision %d is current\n", img.Cursor.Revision)
			return nil
		}
		request := &journal.Record{Kind: journal.KindRequest, Writer: journal.NewID(), Compact: true}
		img.Cursor.Address(request)
		if err := journal.AppendAny(ctx, seg, request); err != nil {
			return err
		}

		patient, cancel := context.WithTimeout(ctx, s.wait)
		defer cancel()
		snapshot, err := awaitSnapshot(patient, seg, img)
		switch {
		case err == nil:
			s.printf("a writer has made a snapshot at revision %d\n", snapshot.Revision)
		case patient.Err() != nil && ctx.Err() == nil:
			return fmt.Errorf("no writer has made a snapshot in %v; the request stays in the log, for the next one that reads it", s.wait)
		}
		return err
	})
}

// awaitSnapshot waits until a log has a snapshot that covers all of an image.
func awaitSnapshot(ctx context.Context, seg segment.Segment, img *journal.Image) (*journal.Snapshot, error) {
	for asked := img.Cursor.Position; img.Cursor.Base.Position < asked || len(img.Cursor.Base.Backlog) > 0; {
		err := seg.Wait(ctx, img.Cursor.Read)
		if err == nil {
			img, err = journal.Load(ctx, seg)
		}
		if err != nil {
			return nil, err
		}
	}
	return img.Cursor.Base, nil
}
