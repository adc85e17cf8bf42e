// Package timeline reads a state and its past from the log, without the state's Go types
// and without writing anything. The commands and the browser are built on it.
//
// [Open] loads a log. [Log.At] gives the state at a moment, and [State.Get] a part of it.
// [Log.Entries] goes through the history, with what each transaction changed if that is
// asked for, and can follow the log. With a path it is blame. Values, paths and
// differences are those of package render, which prints them.
package timeline

import (
	"context"
	"fmt"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/render"
	"github.com/syncgen/syncgen/runtime/segment"
)

// ErrNoState is for a name whose creation or import was cut short, or is under way.
var ErrNoState = fmt.Errorf("%w: the name is in use, but holds no state yet", segment.ErrNotFound)

// A Log is a state's log as of the moment when it was opened, which is its "now". It and
// all that it returns belong to one goroutine.
type Log struct {
	Segment segment.Segment
	// Image runs from the newest snapshot to now. Its Cursor.Catalog lists the schemas
	// that have written, oldest first.
	Image *journal.Image
	// Program may be set by a caller that has the state's Go types.
	Program Program
}

// Open loads a log. It costs the newest snapshot and what follows it, whatever is retained.
// The caller keeps seg open while it uses the log.
func Open(ctx context.Context, seg segment.Segment) (*Log, error) {
	img, err := journal.Load(ctx, seg)
	if err != nil {
		return nil, err
	}
	if img.Snapshot == nil {
		return nil, ErrNoState
	}
	return &Log{Segment: seg, Image: img}, nil
}

// Head returns the latest revision, supposing that any unreported calls succeed.
func (l *Log) Head() uint64 { return l.Image.Cursor.Head() }

// Oldest returns the first revision at which the log is sure to have the state.
func (l *Log) Oldest() uint64 { return l.Image.Cursor.Landmarks()[0].Revision }

// Unreported counts the latest calls whose outcomes the log does not hold yet.
func (l *Log) Unreported() uint64 { return l.Head() - l.Image.Cursor.Revision }

// Blocked reports whether calls have been unreported for longer than a live writer leaves them so.
func (l *Log) Blocked() bool {
	pending := l.Image.Cursor.Pending
	return len(pending) > 0 && time.Since(pending[0].When()).Abs() > reportPatience
}

// LastWrite returns the time of the latest call or, if none follows it, of the snapshot.
func (l *Log) LastWrite() time.Time {
	if n := len(l.Image.Batches); n > 0 {
		return l.Image.Batches[n-1].When()
	}
	return time.Unix(0, l.Image.Snapshot.Time).UTC()
}

// clockSkew is how far ahead of this machine's clock a moment may be, having been read off another's.
const clockSkew = 5 * time.Minute

// Revision returns the revision of a moment.
func (l *Log) Revision(ctx context.Context, m Moment) (uint64, error) {
	switch {
	case m.IsNow():
		return l.Head(), nil
	case time.Until(m.Time) > clockSkew && m.Time.After(l.LastWrite()):
		return 0, fmt.Errorf("%s is in the future; it is now %s, and a time without a zone is in UTC",
			render.Time(m.Time), time.Now().UTC().Format(time.RFC3339))
	case !m.Time.IsZero():
		revision, _, err := journal.RevisionAt(ctx, l.Segment, l.Image.Cursor.Landmarks(), m.Time)
		return min(revision, l.Head()), err
	case m.Revision > l.Head():
		return 0, fmt.Errorf("there is no revision %d; the latest is %d", m.Revision, l.Head())
	}
	return m.Revision, nil
}

// corrupt returns an error that marks damage to stored data.
func corrupt(format string, args ...any) error {
	return fmt.Errorf("%w: %w", segment.ErrCorrupt, fmt.Errorf(format, args...))
}
