package file

import (
	"context"
	"sync"
	"time"

	"github.com/syncgen/syncgen/runtime/segment"
)

const (
	// Where the system does not report writes, a waiter polls, less often the
	// longer it has waited.
	minPoll = 500 * time.Microsecond
	maxPoll = 100 * time.Millisecond

	// Where it does, only a folder that is moved away goes unreported.
	watchedPoll = 5 * time.Second
)

func (h *handle) Wait(ctx context.Context, after segment.Position) error {
	if h.watch(ctx) {
		return h.wait(ctx, after, watchedPoll, watchedPoll)
	}
	return h.wait(ctx, after, minPoll, maxPoll)
}

// wait looks at the head when signalled, and after pauses that grow to longest.
func (h *handle) wait(ctx context.Context, after segment.Position, pause, longest time.Duration) error {
	timer := time.NewTimer(pause)
	defer timer.Stop()
	for {
		changed := h.changed.next() // before looking, so that no write slips between
		hd, err := h.published(ctx)
		if err != nil || hd.tail() > after {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
		case <-h.closed:
		case <-timer.C:
			pause = min(pause+pause/4, longest)
			timer.Reset(pause)
		}
	}
}

// watch reports whether other handles' writes to the head raise h.changed.
func (h *handle) watch(ctx context.Context) bool {
	h.inUse.RLock()
	defer h.inUse.RUnlock()
	return alive(ctx, h.closed) == nil && h.store.watcher.add(h.location, &h.changed)
}

// A signal wakes any number of waiters, and costs little when there are none.
type signal struct {
	mu     sync.Mutex
	raised chan struct{}
}

// next returns a channel that the next call of raise closes.
func (s *signal) next() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.raised == nil {
		s.raised = make(chan struct{})
	}
	return s.raised
}

func (s *signal) raise() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.raised != nil {
		close(s.raised)
		s.raised = nil
	}
}
