package journal

// An Image is a log as of one moment.
type Image struct {
	// Snapshot is the newest one. It is nil if the log holds no state yet, and
	// then only Cursor.Read is set.
	Snapshot *Snapshot
	// Batches lead from the snapshot's State to the cursor. They include the
	// snapshot's backlog, and the cursor's pending ones.
	Batches []*Batch
	Cursor  Cursor

	spare      *Spare // the latest
	afterSpare int    // the index of the first batch after it
}

// NewImage returns the image of a log that ends at a snapshot.
func NewImage(s *Snapshot) *Image {
	img := &Image{Snapshot: s}
	img.Cursor, img.Batches = NewCursor(s)
	return img
}

// Add takes in what the record that the cursor has just passed has brought.
func (img *Image) Add(e Event) {
	switch {
	case e.Snapshot != nil && e.Snapshot.Origin:
		img.Snapshot, img.Batches, img.spare = e.Snapshot, nil, nil
	case e.Batch != nil:
		img.Batches = append(img.Batches, e.Batch)
	case e.Spare != nil:
		img.spare, img.afterSpare = e.Spare, len(img.Batches)
	}
}

// Spare returns the latest spare as a snapshot that has only a state, its schema and
// its revision, and the batches after it. The snapshot is nil if there is none.
func (img *Image) Spare() (*Snapshot, []*Batch) {
	if img.spare == nil {
		return nil, nil
	}
	s := &Snapshot{State: img.spare.State, Size: len(img.spare.State)}
	s.Schema = Schema{ID: img.spare.Schema, State: img.Cursor.Catalog.Find(img.spare.Schema)}
	if s.Revision = img.Snapshot.StateRevision(); img.afterSpare > 0 {
		s.Revision = img.Batches[img.afterSpare-1].End()
	}
	return s, img.Batches[img.afterSpare:]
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
