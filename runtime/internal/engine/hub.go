package engine

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/runtime/internal/replica"
	"github.com/syncgen/syncgen/runtime/internal/typed"
)

const (
	// maxBacklog bounds the bytes of batches that wait for one slow watcher.
	maxBacklog = 1 << 20
	// batchCost is what a waiting batch is taken to cost beyond its calls.
	batchCost = 256
)

// A hub passes what the committed copy takes in to watchers, without ever waiting for one,
// and has the log followed while there are any. It is safe for concurrent use.
type hub struct {
	engine  *Engine
	decoder *replica.Decoder // the driver's

	// reported is the revision through which the committed copy's batches are final.
	reported atomic.Uint64
	// watched and fed are the sizes of watchers and feeds.
	watched, fed atomic.Int64

	mu       sync.Mutex
	watchers map[*watcher]bool
	feeds    map[*watcher]bool // the watchers that want batches
	follower *follower
}

func newHub(e *Engine) *hub {
	return &hub{engine: e, decoder: replica.NewDecoder(e.Program), watchers: map[*watcher]bool{}, feeds: map[*watcher]bool{}}
}

// A delivery is a reported batch for a feed. Nobody may change it.
type delivery struct {
	batch   *journal.Batch
	catalog journal.Catalog
	// before, if set, is the state before the batch.
	before typed.State
}

// A watcher is one consumer.
type watcher struct {
	hub  *hub
	wake chan struct{}

	// These are under the hub's mu.
	backlog []delivery
	size    int
	gap     bool // there is more after the backlog, which it has missed
	// needsState says that it could not make sense of a batch with a call that this binary
	// cannot decode, unless that came with the state before it.
	needsState bool
}

// watch adds a watcher, which is woken by every change. A feed gets the batches too.
func (h *hub) watch(feed bool) *watcher {
	w := &watcher{hub: h, wake: make(chan struct{}, 1)}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.watchers[w] = true
	h.watched.Add(1)
	if feed {
		h.feeds[w] = true
		h.fed.Add(1)
	}
	if h.follower == nil {
		h.follower = startFollower(h.engine)
	}
	return w
}

// stop removes the watcher.
func (w *watcher) stop() {
	h := w.hub
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.watchers, w)
	delete(h.feeds, w)
	h.watched.Store(int64(len(h.watchers)))
	h.fed.Store(int64(len(h.feeds)))
	if len(h.watchers) == 0 {
		h.follower.stop()
		h.follower = nil
	}
}

// take returns what has come since the last call, and whether more has come after that, or
// the copy has been replaced.
func (w *watcher) take() (backlog []delivery, gap bool) {
	w.hub.mu.Lock()
	defer w.hub.mu.Unlock()
	backlog, gap = w.backlog, w.gap
	w.backlog, w.size, w.gap = nil, 0, false
	return backlog, gap
}

// needState sets needsState.
func (w *watcher) needState() {
	w.hub.mu.Lock()
	defer w.hub.mu.Unlock()
	w.needsState = true
}

// sleep waits for a change, or until ctx or the handle ends.
func (w *watcher) sleep(ctx context.Context) {
	select {
	case <-w.wake:
	case <-ctx.Done():
	case <-w.hub.engine.health.life.Done():
	}
}

func (h *hub) following() bool { return h.watched.Load() > 0 }
func (h *hub) feeding() bool   { return h.fed.Load() > 0 }

// prepare comes before the committed copy takes in a batch, if that is not nil. It returns
// a copy of the state if a feed will need that. Such a feed could get it from the log, but a
// compaction might come first.
func (h *hub) prepare(b *journal.Batch, catalog journal.Catalog) (before typed.State) {
	own := h.engine.Program.Schema.ID
	if b == nil || !slices.ContainsFunc(b.Calls, func(c journal.Call) bool {
		return len(c.ID) == 0 || b.Schema != own && !c.Failed && h.decoder.Decode(b, &c, catalog) == nil
	}) {
		return nil
	}
	needed := false
	h.mu.Lock()
	for w := range h.feeds {
		needed, w.needsState = needed || w.needsState, false
	}
	h.mu.Unlock()
	if needed {
		before, _, _ = h.engine.View.Copy() // Without it, the feed turns to the log.
	}
	return before
}

// publish gives the feeds a batch that has become final.
func (h *hub) publish(b *journal.Batch, catalog journal.Catalog, before typed.State) {
	h.reported.Store(b.End())
	if !h.feeding() {
		return
	}
	d, size := delivery{b.Clone(), catalog, before}, b.Size()+batchCost
	h.mu.Lock()
	defer h.mu.Unlock()
	for w := range h.feeds {
		if w.size > maxBacklog {
			w.backlog, w.gap = nil, true
		}
		if !w.gap {
			w.backlog, w.size = append(w.backlog, d), w.size+size
		}
	}
}

// reset tells the watchers that the committed copy has been replaced.
func (h *hub) reset(reported uint64) {
	h.reported.Store(reported)
	h.mu.Lock()
	for w := range h.feeds {
		w.gap = true
	}
	h.mu.Unlock()
	h.wake()
}

// wake has every watcher look again.
func (h *hub) wake() {
	if !h.following() {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for w := range h.watchers {
		select {
		case w.wake <- struct{}{}:
		default:
		}
	}
}

// rewait has the follower, if there is one, begin its wait for the log afresh.
func (h *hub) rewait() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.follower != nil {
		h.follower.stop()
		h.follower = startFollower(h.engine)
	}
}
