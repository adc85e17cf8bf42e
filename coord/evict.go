package coord

import (
	"context"
	"time"
)

// maxLookInterval bounds how long a new member with a short TTL can go unnoticed.
const maxLookInterval = 250 * time.Millisecond

// An evictor removes the members whose heartbeats have stopped. It looks at the local
// copy, which the session's own heartbeats keep fresh enough, so it costs the store
// nothing until a member is late.
type evictor struct {
	client *client
	seen   map[string]silence
}

// A silence is how long a member's heartbeat has been seen to stand still.
type silence struct {
	member member
	length time.Duration
}

// evictSilent runs for one lease. It starts from nothing, so the first session that
// comes back from a long outage leaves the others a whole TTL to do the same.
func evictSilent(ctx context.Context, c *client) {
	e := evictor{client: c}
	for ctx.Err() == nil {
		// The interval that is counted lies wholly between two looks.
		start, shortest := c.clock.Now(), e.shortestTTL()
		if e.seen != nil {
			sleep(ctx, c.clock, min(shortest/10, maxLookInterval))
		}
		var watched time.Duration
		if e.inContact(ctx) {
			// A far longer interval means that this process was paused, or the store hung.
			watched = min(c.clock.Now().Sub(start), shortest/4)
		}
		e.look(watched)
		e.evict(ctx)
	}
}

func (e *evictor) shortestTTL() time.Duration {
	shortest := e.client.ttl
	for _, s := range e.seen {
		shortest = min(shortest, s.member.TTL)
	}
	return shortest
}

// inContact asks the store if a member is late, since the fault may be on this side.
func (e *evictor) inContact(ctx context.Context) bool {
	state := e.client.state
	if state.Err() != nil {
		return false
	}
	for _, s := range e.seen {
		if s.length > s.member.TTL/2 {
			return state.Refresh(ctx) == nil
		}
	}
	return true
}

// look adds the time watched to the silence of each member that has not moved.
func (e *evictor) look(watched time.Duration) {
	seen := make(map[string]silence, len(e.seen))
	e.client.state.View(func(s *state) {
		for id, m := range s.Members {
			now := silence{member: m}
			if before := e.seen[id]; before.member == m {
				now.length = before.length + watched
			}
			seen[id] = now
		}
	})
	delete(seen, e.client.id)
	e.seen = seen
}

func (e *evictor) evict(ctx context.Context) {
	c := e.client
	for id, s := range e.seen {
		if s.length < s.member.TTL {
			continue
		}
		// After a failure the next look shows whether to try again.
		err := c.state.Evict(ctx, id, s.member.Beat)
		if err == nil && id != forgotten {
			c.logger.Warn("coord: evicted a member whose heartbeat had stopped", "evicted", s.member.Label, "ttl", s.member.TTL)
		}
	}
}
