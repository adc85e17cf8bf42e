package ui

import (
	"context"
	"errors"
	"maps"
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
	maxFeeds   = 8
)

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
	name string
	ctx  context.Context

	mu   sync.Mutex
	idle *time.Timer
	// log is nil if the watch is closed.
	log *timeline.Log
	// feeds are under their paths. They share the memory of the log's snapshot.
	feeds map[string]*feed
	// past is the earlier state that was last asked for.
	past *timeline.State
}

// use calls fn with sole use of a watch whose log is current.
func (ws *watches) use(ctx context.Context, name string, fn func(*watch) error) error {
	w := ws.find(name)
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

func (ws *watches) find(name string) *watch {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	var w *watch
	if i := slices.IndexFunc(ws.kept, func(w *watch) bool { return w.name == name }); i >= 0 {
		w = ws.kept[i]
		ws.kept = slices.Delete(ws.kept, i, i+1)
	} else {
		w = &watch{name: name, ctx: ws.ctx}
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
	w.log, w.feeds, w.past = nil, nil, nil
}

func (w *watch) refresh(store segment.Store) (err error) {
	ctx, cancel := context.WithTimeout(w.ctx, patience)
	defer cancel()
	if w.log != nil && w.log.Refresh(ctx) == nil {
		return nil
	}
	w.reset() // The name may have gone to another state. If not, the error comes again.
	seg, err := find(ctx, store, w.name)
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

// feed returns the feed of a path, brought to the end of the log.
func (w *watch) feed(path render.Path) (*feed, error) {
	maps.DeleteFunc(w.feeds, func(_ string, f *feed) bool { return time.Since(f.used) > maxIdle })
	key := path.String()
	f, known := w.feeds[key]
	if !known {
		if w.feeds == nil || len(w.feeds) == maxFeeds {
			w.feeds = map[string]*feed{}
		}
		f = newFeed(w.log, path)
	}
	ctx, cancel := context.WithTimeout(w.ctx, patience)
	defer cancel()
	if err := f.catchUp(ctx); err != nil {
		delete(w.feeds, key)
		if !known && len(path) > 0 { // The first read also checks the path.
			return nil, err
		}
		return nil, storeError{err}
	}
	w.feeds[key] = f
	return f, nil
}

// at returns the state at a moment. It is valid until the watch is next used.
func (w *watch) at(ctx context.Context, m timeline.Moment) (*timeline.State, error) {
	if m.IsNow() {
		f, err := w.feed(nil)
		if err != nil {
			return nil, err
		}
		if state := f.live.State(); state != nil {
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
