package file

import (
	"context"
	"sync"
	"time"

	"github.com/syncgen/syncgen/runtime/segment"
)

// Where the system does not report writes, a waiter polls, less often the longer
// it has waited. The longest pause grows with the number of handles, so that
// those of a store look about a thousand times a second at most.
const (
	minPoll       = 500 * time.Microsecond
	maxPoll       = 100 * time.Millisecond
	pollPerHandle = time.Millisecond
)

func (h *handle) Wait(ctx context.Context, after segment.Position) error {
	_, err := h.await(ctx, after)
	return err
}

// await returns the tail once that is beyond after.
func (h *handle) await(ctx context.Context, after segment.Position) (segment.Position, error) {
	watched := h.watch(ctx)
	for pause := minPoll; ; {
		seen, err := h.sight(ctx, watched)
		if err != nil || seen.tail > after {
			return seen.tail, err
		}
		var poll <-chan time.Time
		if !watched {
			poll = time.After(pause)
			pause = min(pause+pause/4, max(maxPoll, time.Duration(h.store.countHandles())*pollPerHandle))
		}
		select {
		case <-seen.outdated:
		case <-poll:
		case <-ctx.Done():
		case <-h.closed:
		}
	}
}

// PollTail touches none of the segment's files if the system has reported no
// write to the head since the last look.
func (h *handle) PollTail(ctx context.Context) (segment.Position, error) {
	if seen := h.sighted.Load(); seen != nil && seen.current() {
		select {
		case <-h.store.watcher.caughtUp():
			if err := alive(ctx, h.closed); err != nil || seen.current() {
				return h.cursors.atLeast(cursor{position: seen.tail + 1}).position - 1, err
			}
		case <-seen.outdated:
		case <-ctx.Done():
		case <-h.closed:
		}
	}
	return h.Tail(ctx)
}

// A sighting is the result of a look at the head.
type sighting struct {
	tail     segment.Position
	outdated <-chan struct{} // closed once a later write is reported
}

func (s sighting) current() bool {
	select {
	case <-s.outdated:
		return false
	default:
		return true
	}
}

// sight looks at the head, unless it is watched and no write to it has been
// reported since the last look.
func (h *handle) sight(ctx context.Context, watched bool) (sighting, error) {
	if seen := h.sighted.Load(); seen != nil && seen.current() {
		return *seen, alive(ctx, h.closed)
	}
	outdated := h.changed.next() // before looking, so that no write slips between
	hd, err := h.published(ctx)
	if err != nil {
		return sighting{}, err
	}
	seen := sighting{tail: hd.tail(), outdated: outdated}
	if watched {
		h.sighted.Store(&seen)
	}
	return seen, nil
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
