package ui

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/syncgen/syncgen/internal/render"
	"github.com/syncgen/syncgen/internal/timeline"
)

// maxMarks bounds the changes that a feed remembers.
const maxMarks = 100_000

// A feed keeps up with the calls that change the part of a state at a path.
type feed struct {
	log  *timeline.Log
	path render.Path
	live *timeline.Live
	// recent are the latest entries, newest first. The log has not been searched for those
	// through the revision unread.
	recent []entry
	unread uint64
	// marks has the time of the latest change at or below each path.
	marks map[string]time.Time
	// used is when the feed last caught up.
	used time.Time
}

func newFeed(l *timeline.Log, path render.Path) *feed {
	return &feed{log: l, path: path, live: l.Live(path), unread: l.Image.Snapshot.StateRevision(), marks: map[string]time.Time{}}
}

// catchUp brings the live state, the recent entries and the marks to the end of the log.
// After an error the feed is of no use.
func (f *feed) catchUp(ctx context.Context) error {
	f.used = time.Now()
	var fresh []timeline.Entry
	err := f.live.CatchUp(ctx, func(e timeline.Entry) {
		if errors.Is(e.Unknown, timeline.ErrUnreported) && !f.log.Blocked() {
			return // It comes again in a moment, with its outcome.
		}
		f.mark(e)
		fresh = append(fresh[max(len(fresh)-pageSize, 0):], e)
	})
	slices.Reverse(fresh)
	f.recent = slices.Concat(describeEntries(fresh), slices.DeleteFunc(f.recent, func(e entry) bool { return e.Unreported }))
	f.recent = f.recent[:min(len(f.recent), pageSize+1)]
	return err
}

// mark notes the paths that an entry has changed, and all those above them.
func (f *feed) mark(e timeline.Entry) {
	if len(f.marks) > maxMarks {
		clear(f.marks)
	}
	for _, change := range e.Changes[:min(len(e.Changes), maxMarks)] {
		for i := range change.Path {
			f.marks[change.Path[:i+1].String()] = e.Time
		}
	}
}

// latest reads back beyond the newest snapshot only once, and only if the page is not full.
func (f *feed) latest(ctx context.Context) ([]entry, error) {
	if len(f.recent) <= pageSize {
		older, err := entriesAt(ctx, f.log, f.path, timeline.AtRevision(f.unread))
		if err != nil {
			return nil, err
		}
		f.recent, f.unread = append(f.recent, older...), 0
	}
	return f.recent, nil
}
