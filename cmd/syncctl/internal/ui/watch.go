package ui

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/syncgen/syncgen/internal/render"
	"github.com/syncgen/syncgen/internal/timeline"
	"github.com/syncgen/syncgen/runtime/segment"
)

// These bound the inspector's memory, since each watch may hold a whole state.
const (
	maxWatches = 6
	maxIdle    = 2 * time.Minute
	maxMarks   = 100_000
)

// A watchKey names a state and, for its blame, a path.
type watchKey struct{ name, blame string }

// watches keeps the states that have lately been looked at.
type watches struct {
	// ctx is the server's. A browser drops a request at every keystroke, and a read that is
	// cut short spoils its watch, so watches are not read under a request's context.
	ctx   context.Context
	store segment.Store

	mu   sync.Mutex
	kept []*watch // The most recently used comes last.
}

// A watch is what is known of one state.
type watch struct {
	key watchKey
	ctx context.Context

	mu   sync.Mutex
	idle *time.Timer
	// log is nil if the watch is closed, and live until a view needs it.
	log  *timeline.Log
	live *timeline.Live
	// recent are the latest entries, newest first. Live has yielded those after the
	// revision liveAfter, and filled says that the earlier ones have been looked for.
	recent    []entry
	liveAfter uint64
	filled    bool
	// marks has the time of the latest change at or below each path.
	marks map[string]time.Time
	// past is the earlier state that was last asked for.
	past *timeline.State
}

// use calls fn with sole use of a watch whose log is current.
func (ws *watches) use(ctx context.Context, key watchKey, fn func(*watch) error) error {
	w := ws.find(key)
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := ctx.Err(); err != nil {
		return err
	}
	defer w.idle.Reset(maxIdle)
	if err := w.refresh(ws.store); err != nil {
		return storeError{err}
	}
	return fn(w)
}

func (ws *watches) find(key watchKey) *watch {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	var w *watch
	if i := slices.IndexFunc(ws.kept, func(w *watch) bool { return w.key == key }); i >= 0 {
		w = ws.kept[i]
		ws.kept = slices.Delete(ws.kept, i, i+1)
	} else {
		w = &watch{key: key, ctx: ws.ctx}
		w.idle = time.AfterFunc(maxIdle, w.close)
	}
	if len(ws.kept) == maxWatches {
		ws.kept[0].idle.Reset(0) // It may be in use, so it is closed on the timer's goroutine.
		ws.kept = slices.Delete(ws.kept, 0, 1)
	}
	ws.kept = append(ws.kept, w)
	return w
}

func (ws *watches) close() {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for _, w := range ws.kept {
		w.idle.Stop()
		w.close()
	}
}

func (w *watch) close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.reset()
}

// reset forgets everything, so that the next use begins afresh.
func (w *watch) reset() {
	if w.log != nil {
		_ = w.log.Segment.Close() // It has only been read.
	}
	w.log, w.live, w.recent, w.filled, w.marks, w.past = nil, nil, nil, false, nil, nil
}

func (w *watch) refresh(store segment.Store) (err error) {
	ctx, cancel := context.WithTimeout(w.ctx, patience)
	defer cancel()
	if w.log != nil && w.log.Refresh(ctx) == nil {
		return nil
	}
	w.reset() // The name may have gone to another state. If not, the error comes again.
	seg, err := find(ctx, store, w.key.name)
	if err != nil {
		return err
	}
	w.log, err = timeline.Open(ctx, seg)
	if err != nil {
		return errors.Join(err, seg.Close())
	}
	return nil
}

// find opens a log without creating it.
func find(ctx context.Context, store segment.Store, name string) (segment.Segment, error) {
	if name == "" {
		return nil, segment.ErrNotFound
	}
	return segment.Find(ctx, store, name)
}

// catchUp brings the live state, the recent entries and the marks to the end of the log.
func (w *watch) catchUp() error {
	isNew := w.live == nil
	if isNew {
		path, err := render.ParsePath(w.key.blame)
		if err != nil {
			return err
		}
		w.live, w.liveAfter, w.marks = w.log.Live(path), w.log.Image.Snapshot.StateRevision(), map[string]time.Time{}
	}
	ctx, cancel := context.WithTimeout(w.ctx, patience)
	defer cancel()
	var fresh []timeline.Entry
	err := w.live.CatchUp(ctx, func(e timeline.Entry) {
		if errors.Is(e.Unknown, timeline.ErrUnreported) && !w.log.Blocked() {
			return // It comes again in a moment, with its outcome.
		}
		w.mark(e)
		fresh = append(fresh[max(len(fresh)-pageSize, 0):], e)
	})
	if err != nil {
		w.live, w.recent, w.filled = nil, nil, false
		if isNew && w.key.blame != "" { // The first read also checks the path.
			return err
		}
		return storeError{err}
	}
	slices.Reverse(fresh)
	w.recent = slices.Concat(describeEntries(fresh), slices.DeleteFunc(w.recent, func(e entry) bool { return e.Unreported }))
	w.recent = w.recent[:min(len(w.recent), pageSize+1)]
	return nil
}

// mark notes the paths that an entry has changed, and all those above them.
func (w *watch) mark(e timeline.Entry) {
	if len(w.marks) > maxMarks {
		clear(w.marks)
	}
	for _, change := range e.Changes[:min(len(e.Changes), maxMarks)] {
		for i := range change.Path {
			w.marks[change.Path[:i+1].String()] = e.Time
		}
	}
}

// at returns the state at a moment. It is valid until the watch is next used.
func (w *watch) at(ctx context.Context, m timeline.Moment) (*timeline.State, error) {
	if m.IsNow() {
		if err := w.catchUp(); err != nil {
			return nil, err
		}
		if state := w.live.State(); state != nil {
			return state, nil
		}
		return w.log.At(ctx, m) // The log is of an old format, and this says how far it can be read.
	}
	revision, err := w.log.Revision(ctx, m)
	if err == nil && (w.past == nil || w.past.Revision != revision) {
		w.past, err = w.log.At(ctx, timeline.AtRevision(revision))
	}
	return w.past, err
}
