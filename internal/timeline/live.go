package timeline

import (
	"context"
	"errors"

	"github.com/syncgen/syncgen/internal/render"
	"github.com/syncgen/syncgen/runtime/segment"
)

// Refresh moves the log's "now" to the present. It costs what has been written since.
// After an error the log is of no use.
func (l *Log) Refresh(ctx context.Context) error {
	tail, err := l.Segment.Tail(ctx)
	if err != nil {
		return err
	}
	was := l.Image
	reported := was.Batches[:len(was.Batches)-len(was.Cursor.Pending)]
	img, err := was.History(l.Segment).Image(ctx, tail)
	switch {
	case err != nil && !errors.Is(err, segment.ErrTruncated):
		return err
	case err == nil && tail >= was.Cursor.Read && img.Snapshot == was.Snapshot && img.Cursor.Base == was.Cursor.Base:
		img.Batches = append(reported, img.Batches...)
		l.Image = img
		return nil
	}
	// There is a new snapshot, which lets go of the batches before it.
	opened, err := Open(ctx, l.Segment)
	if err == nil {
		l.Image = opened.Image
	}
	return err
}

// A Live keeps a state in step with a log that is refreshed, without a goroutine.
type Live struct{ r reader }

// Live returns a Live whose entries begin after the newest snapshot. The path is as in a [Query].
func (l *Log) Live(path render.Path) *Live {
	return &Live{reader{log: l, query: Query{Path: path, Changes: true}, done: l.Image.Snapshot.StateRevision()}}
}

// CatchUp reads on to the log's "now", and calls each with the new entries. Those that are
// still unreported come last, every time. After an error v is of no use.
func (v *Live) CatchUp(ctx context.Context, each func(Entry)) error {
	r := &v.r
	r.marked = 0
	r.yield = func(e Entry, _ error) bool {
		each(e)
		return true
	}
	if r.history == nil {
		return r.run(ctx)
	}
	err := r.read(ctx, r.log.Image.Cursor.Read)
	for errors.Is(err, segment.ErrTruncated) {
		err = r.restart(ctx)
	}
	if err != nil {
		return err
	}
	return r.unreported()
}

// State returns the state that v has reached, which the next CatchUp changes. It is right
// only within v's path, and is nil after calls that were logged without their changes.
func (v *Live) State() *State { return v.r.state }
