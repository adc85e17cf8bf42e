// Package sweep serves all the followers of a SQL store with one query, which
// reads the tails of their logs.
package sweep

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/syncgen/syncgen/backends/internal/remote"
	"github.com/syncgen/syncgen/internal/retry"
	"github.com/syncgen/syncgen/runtime/segment"
)

const (
	// Sweeps are busyGap apart while they find changes, and slow down to idleGap
	// when they do not. With the polls of package remote, an idle store then
	// makes fewer than five requests a second.
	busyGap = 20 * time.Millisecond
	idleGap = 300 * time.Millisecond

	// PushedGap is the time between sweeps while the server announces appends.
	PushedGap = 10 * time.Second

	// failedGap follows a sweep that has failed. The error is dropped, since a follower
	// meets the trouble when it polls.
	failedGap = time.Second
)

// Tails holds the tails of logs by their ids. A log that is gone has no entry.
type Tails map[int64]segment.Position

// A Source is an engine's side of a [Hub].
type Source interface {
	// Sweep reads the tails of logs. It also reports whether every append to
	// them will be passed to [Hub.Announce] for the next [PushedGap].
	Sweep(ctx context.Context, ids []int64) (tails Tails, pushed bool, err error)

	// Listen runs while any log is followed. It may return at once.
	Listen(ctx context.Context)
}

// A Hub knows the followed logs of a store, and sweeps while there are any.
type Hub struct {
	source   Source
	hurried  chan struct{}
	watchdog retry.Watchdog
	running  sync.WaitGroup

	mu        sync.Mutex
	followers map[int64]map[*follower]struct{}
	stop      context.CancelFunc
}

type follower struct{ announce func(segment.Position) }

// NewHub returns a hub with no followers.
func NewHub(source Source) *Hub {
	return &Hub{source: source, hurried: make(chan struct{}, 1), followers: map[int64]map[*follower]struct{}{}}
}

// Follow is [remote.Log.Follow] for the log with the given id.
func (h *Hub) Follow(ctx context.Context, id int64, announce func(segment.Position)) {
	f := &follower{announce}
	h.add(id, f)
	<-ctx.Done()
	h.remove(id, f)
}

func (h *Hub) add(id int64, f *follower) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.followers) == 0 {
		ctx, stop := context.WithCancel(context.Background())
		h.stop = stop
		h.running.Go(func() { h.keepSweeping(ctx) })
		h.running.Go(func() { h.source.Listen(ctx) })
	}
	if h.followers[id] == nil {
		h.followers[id] = map[*follower]struct{}{}
	}
	h.followers[id][f] = struct{}{}
	h.Hurry()
}

func (h *Hub) remove(id int64, f *follower) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if delete(h.followers[id], f); len(h.followers[id]) == 0 {
		delete(h.followers, id)
	}
	if len(h.followers) == 0 {
		h.stop()
	}
}

// Announce tells a log's followers of its tail, which may be [remote.Unknown].
func (h *Hub) Announce(id int64, tail segment.Position) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for f := range h.followers[id] {
		f.announce(tail)
	}
}

// Hurry brings the next sweep forward.
func (h *Hub) Hurry() {
	select {
	case h.hurried <- struct{}{}:
	default:
	}
}

// Wait returns once the hub's goroutines have ended, after the last Follow.
func (h *Hub) Wait() { h.running.Wait() }

func (h *Hub) keepSweeping(ctx context.Context) {
	var last Tails
	for gap := idleGap; ; {
		start := time.Now()
		tails, pushed, err := h.sweep(ctx)

		// However large a sweep is, it keeps a connection busy for a fifth of the
		// time at most. The rest also lets one serve followers that start together.
		rest := min(max(busyGap, 4*time.Since(start)), idleGap)
		switch {
		case err != nil:
			gap = failedGap
		case pushed:
			gap = PushedGap
		case !maps.Equal(tails, last):
			gap = rest
		default:
			gap = min(gap+gap/4, idleGap)
		}
		last = tails
		if retry.Sleep(ctx, rest) != nil {
			return
		}
		select {
		case <-time.After(gap - rest):
		case <-h.hurried:
		case <-ctx.Done():
			return
		}
	}
}

func (h *Hub) sweep(ctx context.Context) (tails Tails, pushed bool, err error) {
	h.mu.Lock()
	ids := slices.Collect(maps.Keys(h.followers))
	h.mu.Unlock()
	if len(ids) == 0 {
		return nil, false, nil
	}
	err = h.watchdog.Do(ctx, func(ctx context.Context) (err error) {
		tails, pushed, err = h.source.Sweep(ctx, ids)
		return err
	})
	if err != nil {
		return nil, false, err
	}
	for _, id := range ids {
		tail, found := tails[id]
		if !found {
			tail = remote.Unknown
		}
		h.Announce(id, tail)
	}
	return tails, pushed, nil
}

// Poll is [remote.Poller.Tails] on a query that proves neither that a new tail
// is durable nor that nothing was lost before it. So it vouches only for a tail
// that the handle has seen already, as an idle follower has.
func Poll(logs []remote.Log, id func(remote.Log) int64, read func(ids []int64) (Tails, error)) ([]segment.Position, error) {
	ids := make([]int64, len(logs))
	for i, log := range logs {
		ids[i] = id(log)
	}
	tails, err := read(ids)
	if err != nil {
		return nil, err
	}
	answers := make([]segment.Position, len(logs))
	for i, log := range logs {
		answers[i] = remote.Unknown
		if tail, found := tails[ids[i]]; found && tail == log.Seen() {
			answers[i] = tail
		}
	}
	return answers, nil
}

// List returns ids in decimal, separated by commas.
func List(ids []int64) []byte {
	var list []byte
	for i, id := range ids {
		if i > 0 {
			list = append(list, ',')
		}
		list = strconv.AppendInt(list, id, 10)
	}
	return list
}
