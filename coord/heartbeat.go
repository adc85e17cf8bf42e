package coord

import (
	"context"
	"errors"
	"sync"
	"time"
)

// A heartbeat keeps a session a member, and turns the store's acknowledgements into leases.
type heartbeat struct {
	client *client

	mu      sync.Mutex
	lease   *lease        // the latest, which may have ended
	renewed chan struct{} // closed when there is a later one
}

// newHeartbeat is given the time at which the session's Join was sent.
func newHeartbeat(c *client, sent time.Time) *heartbeat {
	return &heartbeat{client: c, lease: newLease(c.clock, sent.Add(c.leaseTime())), renewed: make(chan struct{})}
}

// run beats until ctx ends or the state can no longer be used, and says which.
func (h *heartbeat) run(ctx context.Context, sent time.Time) error {
	c := h.client
	for {
		sleep(ctx, c.clock, c.beatInterval()-c.clock.Now().Sub(sent))
		err := c.persist(ctx, func(ctx context.Context) error {
			sent = c.clock.Now()
			return h.beat(ctx)
		})
		if err != nil {
			return err
		}
		h.acknowledged(sent)
	}
}

// beat joins again if the session has been evicted, or the state restored.
func (h *heartbeat) beat(ctx context.Context) error {
	c := h.client
	err := c.state.Beat(ctx, c.id)
	if !errors.Is(err, errNotMember) {
		return err
	}
	h.latest().end(ErrLost)
	return c.state.Join(ctx, c.id, c.label, c.ttl)
}

// acknowledged counts from when the heartbeat was sent, since the others may have
// seen it, and begun to count, at any time after that.
func (h *heartbeat) acknowledged(sent time.Time) {
	c := h.client
	deadline := sent.Add(c.leaseTime())
	if h.latest().extend(deadline) {
		return
	}
	c.logger.Warn("coord: the session lapsed and lost its holds; it has joined again", "ttl", c.ttl)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.lease = newLease(c.clock, deadline)
	close(h.renewed)
	h.renewed = make(chan struct{})
}

func (h *heartbeat) latest() *lease {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.lease
}

// next returns a live lease, and waits for one if the session has lapsed.
func (h *heartbeat) next(ctx context.Context) (*lease, error) {
	life := h.client.life
	for ctx.Err() == nil && life.Err() == nil {
		h.mu.Lock()
		l, renewed := h.lease, h.renewed
		h.mu.Unlock()
		if l.live() {
			return l, nil
		}
		select {
		case <-renewed:
		case <-ctx.Done():
		case <-life.Done():
		}
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return nil, context.Cause(life)
}
