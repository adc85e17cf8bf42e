package remote

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/syncgen/syncgen/internal/retry"
	"github.com/syncgen/syncgen/runtime/segment"
)

// pauses are the times after which a Wait repeats a look that may have come too early,
// for a feed that is new or a replica that lags. After the last it relies on the feed.
// What that loses, the caller finds with PollTail.
var pauses = [...]time.Duration{5 * time.Millisecond, 100 * time.Millisecond, time.Second}

const (
	// maxLooks keeps a store's followers, however many, from crowding out its writers.
	maxLooks = 2

	// linger is how long a feed outlives the last Wait.
	linger = 30 * time.Second
)

// news is what a handle's feed has told it. While the feed is sound, the tail
// is at most the greater of announced and emptyAfter, so a follower that keeps
// up blocks and wakes without asking the server anything.
type news struct {
	mu         sync.Mutex
	changed    chan struct{}    // closed and replaced at each announcement
	announced  segment.Position // the highest tail announced
	delivered  segment.Position // the highest announcement that has ended a Wait
	emptyAfter segment.Position // a look found nothing after this, or Unknown
	doubts     int              // how often Unknown has been announced

	waiters  int
	stopFeed context.CancelFunc // nil while no feed runs
	idle     *time.Timer
}

func (h *handle) Wait(ctx context.Context, after segment.Position) error {
	if err := h.check(ctx); err != nil {
		return err
	}
	h.join()
	defer h.news.leave()

	var (
		repeats []time.Duration // the pauses that are left
		due     bool            // whether to look now
		looked  bool            // whether it has looked since the last news
	)
	for {
		ready, unsure, changed := h.news.consult(after)
		if ready {
			return nil
		}
		if unsure && !looked {
			repeats, due = pauses[:], true
		}
		var (
			slot  chan<- struct{}
			pause <-chan time.Time
		)
		if due {
			slot = h.store.looks
		} else if len(repeats) > 0 {
			pause = time.After(repeats[0])
		}
		select {
		case slot <- struct{}{}:
			found, err := h.look(ctx, after)
			<-h.store.looks
			if found || err != nil {
				return err
			}
			due, looked = false, true
		case <-pause:
			repeats, due = repeats[1:], true
		case <-changed:
			looked = false
		case <-ctx.Done():
			return ctx.Err()
		case <-h.life.Done():
			return segment.ErrClosed
		}
	}
}

// look asks the server whether a record follows after.
func (h *handle) look(ctx context.Context, after segment.Position) (found bool, err error) {
	n := &h.news
	n.mu.Lock()
	doubts := n.doubts
	n.mu.Unlock()

	page, err := h.page(ctx, after)
	found = len(page.Records) > 0
	if err == nil && !found && after == 0 {
		// A read from 0 does not tell an emptied log from a new one.
		var tail segment.Position
		tail, err = h.Tail(ctx)
		found = tail > 0
	}
	if errors.Is(err, segment.ErrTruncated) {
		found, err = true, nil
	}

	n.mu.Lock()
	defer n.mu.Unlock()
	n.emptyAfter = Unknown
	if err == nil && !found && n.doubts == doubts {
		n.emptyAfter = after
	}
	return found, err
}

// consult reports whether a Wait may return at once, and if not, whether it
// has to look before it blocks. An announcement is good for one return only,
// so that a loop over Wait cannot spin while reads lag behind the feed.
func (n *news) consult(after segment.Position) (ready, unsure bool, changed <-chan struct{}) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.announced > max(after, n.delivered) {
		n.delivered = n.announced
		return true, false, nil
	}
	return false, after < max(n.announced, n.emptyAfter), n.changed
}

// next returns a channel that is closed at the next announcement.
func (n *news) next() <-chan struct{} {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.changed
}

func (n *news) announce(tail segment.Position) {
	n.mu.Lock()
	defer n.mu.Unlock()
	switch {
	case tail == Unknown:
		n.emptyAfter = Unknown
		n.doubts++
	case tail > n.announced:
		n.announced = tail
	default:
		return
	}
	close(n.changed)
	n.changed = make(chan struct{})
}

// join counts a waiter, and starts the feed if none is running.
func (h *handle) join() {
	n := &h.news
	n.mu.Lock()
	defer n.mu.Unlock()
	n.waiters++
	if n.stopFeed != nil {
		return
	}
	ctx, stop := context.WithCancel(h.life)
	n.stopFeed, n.emptyAfter = stop, Unknown
	h.store.background(func() {
		for pace := new(retry.Backoff); pace.Sleep(ctx) == nil; {
			h.log.Follow(ctx, n.announce)
		}
	})
}

// leave lets the feed stop once nobody has waited for a while, as a feed can
// cost the writers time.
func (n *news) leave() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.waiters--
	if n.idle != nil {
		n.idle.Reset(linger)
		return
	}
	n.idle = time.AfterFunc(linger, func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		if n.waiters == 0 && n.stopFeed != nil {
			n.stopFeed()
			n.stopFeed = nil
		}
	})
}
