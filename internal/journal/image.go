package journal

import (
	"fmt"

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

// A BreakError is a load that got as far as a record that does not fit the ones
// before it.
type BreakError struct {
	// Before is the log up to that record, fit for a savepoint.
	Before *Image
	err    error
}

func (e *BreakError) Error() string {
	return e.err.Error() + "; 'syncctl export -salvage' saves what comes before it"
}

func (e *BreakError) Unwrap() error { return e.err }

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
	*c = Cursor{Header: s.CloneHeader(), Position: s.Position, Read: s.Position, parts: parts}
	c.rebase(s)
	for i := range entries {
		e := &entries[i]
		if e.at <= s.Position || e.Kind == KindPart {
			continue
		}
		if _, err := c.Advance(e.at, &e.Record); err != nil {
			return nil, &BreakError{Before: img, err: err}
		}
		if e.Kind == KindUpdates {
			img.Batches = append(img.Batches, e.Batch)
		}
	}
	c.Read = read
	return img, nil
}

// gapless reports whether no conditional record can lie between the snapshot and
// the first record that was read: the snapshot is no older, or the chain is whole.
func (img *Image) gapless(first segment.Position) bool {
	return img.Snapshot != nil && (img.Snapshot.Position >= first || img.Cursor.Position > img.Snapshot.Position)
}
