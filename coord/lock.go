package coord

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// giveUpPatience is how long after the end of its context a waiter stays, to see its
// place given up.
const giveUpPatience = 100 * time.Millisecond

// A Hold is a lock, or one place of a semaphore.
type Hold struct {
	token    uint64
	ctx      context.Context
	cancel   context.CancelFunc
	released chan struct{}
}

// Token returns the fencing token. It is greater than that of every earlier hold of the key.
func (h *Hold) Token() uint64 { return h.token }

// Context returns a context that ends when the hold is released or lost, and before
// anyone else can have it. If it was lost, the [context.Cause] is [ErrLost].
func (h *Hold) Context() context.Context { return h.ctx }

// Release ends the hold's context, and passes the hold on. If ctx ends first, Release
// returns its error and the session finishes the job. It is harmless to release a
// hold twice, or one that was lost.
func (h *Hold) Release(ctx context.Context) error {
	h.cancel()
	select {
	case <-h.released:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Lock waits until it has the key to itself. Waiters are served in order of arrival.
// ctx covers only the wait, and after an error the caller has no place in the queue.
//
// A lock is not reentrant: two calls on one session exclude each other too.
func (s *Session) Lock(ctx context.Context, key string) (*Hold, error) {
	return s.hold(ctx, key, 1, true)
}

// TryLock is like [Session.Lock], but returns [ErrHeld] if the key is taken. If those who
// have it seem to be dead, it first waits to find out, for about a TTL at most.
func (s *Session) TryLock(ctx context.Context, key string) (*Hold, error) {
	return s.hold(ctx, key, 1, false)
}

// Acquire is like [Session.Lock], for a key that up to limit callers may hold at once.
// It returns [ErrMismatch] while others are using the key with another limit.
func (s *Session) Acquire(ctx context.Context, key string, limit int) (*Hold, error) {
	return s.hold(ctx, key, limit, true)
}

func (s *Session) hold(ctx context.Context, key string, limit int, wait bool) (*Hold, error) {
	g, err := s.acquire(ctx, key, limit, wait)
	if err != nil {
		return nil, err
	}
	h := &Hold{token: g.token, released: make(chan struct{})}
	h.ctx, h.cancel = g.lease.bind(context.Background())
	// A lost hold is released too, since the member may not have been evicted.
	context.AfterFunc(h.ctx, func() {
		defer close(h.released)
		h.cancel()
		g.request.withdraw()
	})
	return h, nil
}

// A grant is a place among a lock's holders. It is good for as long as its lease.
type grant struct {
	token   uint64
	lease   *lease
	request *request
}

func (s *Session) acquire(ctx context.Context, key string, limit int, wait bool) (grant, error) {
	if err := checkName("key", key); err != nil {
		return grant{}, err
	}
	if limit < 1 {
		return grant{}, fmt.Errorf("coord: lock %q: the limit must be at least 1, not %d", key, limit)
	}
	c, t := s.client, s.client.newTicket()
	var g grant
	g.request = &request{
		client: c,
		take: func(ctx context.Context) (err error) {
			g.token, err = c.state.Enqueue(ctx, key, t, limit, wait)
			return err
		},
		undo:   func(ctx context.Context) error { return c.state.Dequeue(ctx, key, t) },
		rivals: func(s *state) []ticket { return s.Locks[key].users() },
	}
	// A waiter that lapses keeps its place, unless it is evicted.
	err := s.underLease(ctx, func(ctx context.Context, l *lease) error {
		g.lease = l
		err := g.request.send(ctx)
		if err != nil {
			return err
		}
		return c.await(ctx, func(s *state) bool { return slices.Contains(s.Locks[key].holders(), claim{t, g.token}) })
	})
	if err == nil {
		return g, nil
	}
	if trouble := c.state.Err(); trouble != nil && ctx.Err() != nil {
		err = fmt.Errorf("%w: %w", err, trouble)
	}
	g.request.abandon(giveUpPatience)
	return grant{}, fmt.Errorf("coord: lock %q: %w", key, err)
}
