package journal

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/syncgen/syncgen/runtime/segment"
)

// An Image is a log as of one moment.
type Image struct {
	// Snapshot is the newest one. It is nil if the log holds no state yet, and
	// then only Cursor.Read is set.
	Snapshot *Snapshot
	// Batches lead from the snapshot's State to the cursor. They include the
	// snapshot's backlog.
	Batches []Batch
	Cursor  Cursor
}

// Load reads a log through a tail that is no older than the call. It rides out
// lag and truncation, but returns the store's other errors.
func Load(ctx context.Context, seg segment.Segment) (*Image, error) {
	for {
		entries, err := readAll(ctx, seg)
		switch {
		case err == nil:
			return newImage(entries)
		case !errors.Is(err, segment.ErrTruncated):
			return nil, err
		case ctx.Err() != nil:
			return nil, ctx.Err()
		}
	}
}

type entry struct {
	at segment.Position
	Record
}

// readAll reads from the oldest record through a tail taken after it arrived.
func readAll(ctx context.Context, seg segment.Segment) ([]entry, error) {
	var (
		entries    []entry
		read, tail segment.Position
		pace       Backoff
	)
	for start := time.Now(); ; {
		for stored, err := range seg.Read(ctx, read) {
			if err != nil {
				return nil, err
			}
			if read == 0 {
				if tail, err = seg.Tail(ctx); err != nil {
					return nil, err
				}
			}
			r, err := Parse(stored)
			if err != nil {
				return nil, err
			}
			entries, read = append(entries, entry{stored.Position, r}), stored.Position
			if read >= tail {
				return entries, nil
			}
		}
		if read == 0 {
			if empty, err := isEmpty(ctx, seg, time.Since(start)); empty || err != nil {
				return nil, err
			}
		}
		if err := pace.Sleep(ctx); err != nil {
			return nil, err
		}
	}
}

// A log with a tail but no record to read is either lagging or has lost
// everything. These say how long to believe the former, with and without the
// store's word that it has truncated.
const (
	patienceIfTruncated = time.Second
	patience            = 30 * time.Second
)

// isEmpty decides about a log that has yielded no record for some time.
func isEmpty(ctx context.Context, seg segment.Segment, waited time.Duration) (bool, error) {
	tail, err := seg.Tail(ctx)
	if err != nil || tail == 0 {
		return err == nil, err
	}
	if waited < patienceIfTruncated {
		return false, nil
	}
	lost := waited >= patience
	for _, err := range seg.Read(ctx, 1) {
		lost = lost || errors.Is(err, segment.ErrTruncated)
		break
	}
	if lost {
		return false, corrupt(fmt.Errorf("the log ends at position %d but holds no record; restore a savepoint", tail))
	}
	return false, nil
}

// newImage chooses the newest snapshot and follows the log from it.
func newImage(entries []entry) (*Image, error) {
	var (
		parts  = assembler{}
		newest *attempt
		unborn = true // nothing but parts of unfinished origins
		read   segment.Position
	)
	for i := range entries {
		e := &entries[i]
		read = e.at
		unborn = unborn && e.Kind == KindPart && e.Part.Describes == 0
		if e.Kind != KindPart && e.Kind != KindOrigin {
			continue
		}
		if whole := parts.add(e.at, &e.Record); whole != nil && (newest == nil || whole.describes >= newest.describes) {
			newest = whole
		}
	}
	if unborn {
		return &Image{Cursor: Cursor{Read: read}}, nil
	}
	if newest == nil {
		return nil, corrupt(fmt.Errorf("the log's start is missing: there is no whole snapshot in positions %d to %d; "+
			"restore a savepoint", entries[0].at, read))
	}

	s, err := newest.snapshot()
	if err != nil {
		return nil, err
	}
	img := &Image{Snapshot: s, Batches: s.Backlog[:len(s.Backlog):len(s.Backlog)]}
	c := &img.Cursor
	*c = Cursor{Header: s.Header.Clone(), Position: s.Position, Read: s.Position, parts: parts}
	c.rebase(s)
	for i := range entries {
		e := &entries[i]
		if e.at <= s.Position || e.Kind == KindPart {
			continue
		}
		if _, err := c.Advance(e.at, &e.Record); err != nil {
			return nil, err
		}
		if e.Kind == KindUpdates {
			img.Batches = append(img.Batches, e.Batch)
		}
	}
	c.Read = read
	return img, nil
}
