package journal

import "slices"

// An Image is a log as of one moment.
type Image struct {
	// Snapshot is where to start. It is nil if the log holds no state yet, and
	// then only Cursor.Read is set.
	Snapshot *Snapshot
	// Batches lead from the snapshot's State to the cursor. They include the
	// snapshot's backlog, and the cursor's pending ones.
	Batches []*Batch
	Cursor  Cursor
}

// NewImage returns the image of a log that ends at a snapshot.
func NewImage(s *Snapshot) *Image {
	img := &Image{Snapshot: s}
	img.Cursor, img.Batches = NewCursor(s)
	return img
}

// add takes in what a record has brought. It starts afresh at an origin, and at a
// spare, which saves running the legacy calls before it.
func (img *Image) add(e Event) {
	switch {
	case e.Batch != nil:
		img.Batches = append(img.Batches, e.Batch)
	case e.spare != nil:
		img.startAt(e.spare)
	case e.Snapshot != nil && e.Snapshot.Origin:
		img.startAt(e.Snapshot)
	}
}

func (img *Image) startAt(s *Snapshot) {
	img.Snapshot = s
	img.Batches = slices.DeleteFunc(img.Batches, func(b *Batch) bool { return !b.Unreported && b.End() <= s.Revision })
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
