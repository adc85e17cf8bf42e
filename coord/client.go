package coord

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/segment"
)

// A client is a member's access to the shared state. It rides out outages, and does
// not trust a state that has been restored.
type client struct {
	config
	id    string
	state *sharedState
	// life ends when the session does, and its cause says why.
	life  context.Context
	calls atomic.Uint64
}

func (c *client) newTicket() ticket { return ticket{Member: c.id, Call: c.calls.Add(1)} }

// persist repeats a write until it succeeds, ctx ends, or it fails for good.
func (c *client) persist(ctx context.Context, write func(context.Context) error) error {
	// A caller's idempotency key is meant for the caller's own write.
	ctx = runtime.WithIdempotencyKey(ctx, "")
	for ctx.Err() == nil {
		err := write(ctx)
		if !transient(err) {
			return err
		}
		sleep(ctx, c.clock, c.retryPause())
	}
	return ctx.Err()
}

// transient includes errNotMember, which the next heartbeat puts right.
func transient(err error) bool {
	return errors.Is(err, segment.ErrRejected) || errors.Is(err, runtime.ErrOutcomeUnknown) || errors.Is(err, errNotMember)
}

// await follows the log until cond holds for a state in which holds can be granted.
func (c *client) await(ctx context.Context, cond func(*state) bool) error {
	// A restored state is older than the copy's revision. One that was reached after this
	// line and then restored is no worse than any stale read.
	revision := c.state.Revision()
	holds := func(s *state) bool { return s.Revision >= revision && !s.quarantined() && cond(s) }

	// To start following costs a request, which a free lock can do without.
	var already bool
	c.state.View(func(s *state) { already = holds(s) })
	if !already {
		err := c.state.WaitUntil(ctx, holds)
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// A request is a write that takes a place in a queue or a group, and the write that
// gives the place up.
type request struct {
	client     *client
	take, undo func(context.Context) error
	// rivals returns those for whose sake take can be refused.
	rivals func(*state) []ticket
	// placed and inDoubt say that some attempt at take has succeeded, or may have.
	placed, inDoubt bool
}

// send takes the place, or keeps it if the request has it already.
func (r *request) send(ctx context.Context) error {
	for {
		err := r.client.persist(ctx, func(ctx context.Context) error {
			err := r.take(ctx)
			r.placed = r.placed || err == nil
			r.inDoubt = r.inDoubt || errors.Is(err, runtime.ErrOutcomeUnknown)
			return err
		})
		if !errors.Is(err, ErrHeld) && !errors.Is(err, ErrMismatch) || !r.outlastsRival(ctx) {
			return err
		}
	}
}

// outlastsRival follows a refusal. If all the rivals seem to be dead, it waits until one has
// either beaten or been evicted, and reports whether one has gone. Programs that exit when they are refused
// would otherwise never stay long enough to evict anyone.
func (r *request) outlastsRival(ctx context.Context) (gone bool) {
	c := r.client
	var (
		id    string
		beat  uint64
		alive bool
	)
	c.state.View(func(s *state) {
		for _, t := range r.rivals(s) {
			m := s.Members[t.Member]
			id, beat = t.Member, m.Beat
			alive = alive || id == c.id || c.clock.Now().Sub(m.Heard) < m.TTL
		}
	})
	if alive || beat == 0 {
		return id == ""
	}
	err := c.state.WaitUntil(ctx, func(s *state) bool {
		m, present := s.Members[id]
		gone = !present
		return m.Beat != beat
	})
	return err == nil && gone
}

// withdraw gives up the place, however long that takes. It fails only if the session
// ends, and then the place goes with the member.
func (r *request) withdraw() {
	c := r.client
	if r.inDoubt {
		// Only when a later write has succeeded is it certain that take will not land yet.
		_ = c.persist(c.life, r.undo)
	}
	if r.placed || r.inDoubt {
		_ = c.persist(c.life, r.undo)
	}
}

// abandon withdraws in the background. It waits a while for that, so that whoever asks
// next normally finds the place free, but an outage does not hold the caller up.
func (r *request) abandon(patience time.Duration) {
	ctx, done := context.WithCancel(context.Background())
	go func() {
		defer done()
		r.withdraw()
	}()
	sleep(ctx, r.client.clock, patience)
}
