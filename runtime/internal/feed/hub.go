// Package feed follows a log for a handle, and passes what the committed copy takes in
// to watchers, without ever waiting for one.
package feed

import (
	"context"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/syncgen/syncgen/internal/journal"
)

const (
	// maxBacklog bounds the bytes of updates that wait for one slow watcher.
	maxBacklog = 1 << 20
	// batchCost is what a waiting batch is taken to cost beyond its calls.
	batchCost = 192
)

// A Hub holds a handle's watchers, and follows the log while it has any. It is safe
// for concurrent use.
type Hub struct {
	life   context.Context
	source Source
	start  func(func())

	watched  atomic.Bool
	mu       sync.Mutex
	watchers []*Watcher
	unfollow context.CancelFunc
	closed   bool
}

// Init readies h to follow source until life ends, on goroutines that start starts.
// Until then it has no watchers.
func (h *Hub) Init(life context.Context, source Source, start func(func())) {
	h.life, h.source, h.start = life, source, start
}

// A Watcher is one consumer.
type Watcher struct {
	hub  *Hub
	wake chan struct{}
	// These are under the hub's mu.
	wantsBatches bool
	batches      []*journal.Batch
	size         int
	gap          bool   // there is more after the batches, which it has missed
	sound        uint64 // the last revision that no retraction has touched
}

// Watch adds a watcher, which is woken by every change.
func (h *Hub) Watch(wantsBatches bool) *Watcher {
	w := &Watcher{hub: h, wake: make(chan struct{}, 1), wantsBatches: wantsBatches, sound: math.MaxUint64}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.watchers = append(h.watchers, w)
	h.watched.Store(true)
	if len(h.watchers) == 1 && !h.closed {
		var ctx context.Context
		ctx, h.unfollow = context.WithCancel(h.life)
		f := &follower{source: h.source}
		h.start(func() { f.follow(ctx) })
		h.start(func() { f.beat(ctx) })
	}
	return w
}

// Stop removes the watcher.
func (w *Watcher) Stop() {
	h := w.hub
	h.mu.Lock()
	defer h.mu.Unlock()
	h.watchers = slices.DeleteFunc(h.watchers, func(other *Watcher) bool { return other == w })
	if h.watched.Store(len(h.watchers) > 0); len(h.watchers) == 0 && h.unfollow != nil {
		h.unfollow()
	}
}

// Take returns the batches that have come since the last call, and whether more have
// come after those, or the copy has been replaced.
func (w *Watcher) Take() (batches []*journal.Batch, gap bool) {
	w.hub.mu.Lock()
	defer w.hub.mu.Unlock()
	batches, gap = w.batches, w.gap
	w.batches, w.size, w.gap = nil, 0, false
	return batches, gap
}

// Sleep waits for a change, or until ctx or the handle ends.
func (w *Watcher) Sleep(ctx context.Context) {
	select {
	case <-w.wake:
	case <-ctx.Done():
	case <-w.hub.life.Done():
	}
}

// Publish tells the watchers that the committed copy has taken in a batch or, if
// b is nil, has been replaced.
func (h *Hub) Publish(b *journal.Batch) {
	if !h.watched.Load() {
		return
	}
	var kept *journal.Batch
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, w := range h.watchers {
		switch {
		case !w.wantsBatches:
		case w.size > maxBacklog:
			w.batches, w.gap = nil, true
		case w.gap || b == nil:
			w.gap = true
		default:
			if kept == nil {
				kept = b.Clone()
			}
			w.batches, w.size = append(w.batches, kept), w.size+len(kept.Encoded)+batchCost
		}
		w.alert()
	}
}

// Retract tells the watchers that the updates after a revision are to be replaced by others.
func (h *Hub) Retract(after uint64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, w := range h.watchers {
		w.sound = min(w.sound, after)
		w.batches, w.size = nil, 0 // The new copy will be published as a whole.
		w.alert()
	}
}

// Sound returns the last revision that no retraction has touched since the last call.
func (w *Watcher) Sound() (through uint64) {
	w.hub.mu.Lock()
	defer w.hub.mu.Unlock()
	through, w.sound = w.sound, math.MaxUint64
	return through
}

// Wake has every watcher look again.
func (h *Hub) Wake() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, w := range h.watchers {
		w.alert()
	}
}

func (w *Watcher) alert() {
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

// Close keeps the hub from starting to follow.
func (h *Hub) Close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.closed = true
}
