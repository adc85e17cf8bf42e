package coord

import (
	"context"

	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/segment"
)

// A rescuer sends a heartbeat through a handle of its own when a lease is about to end.
// After an outage, the session's handle may be pausing between retries or waiting for a
// reply that was lost, for longer than the lease has left.
type rescuer struct {
	config config
	store  segment.Store
	name   string
	id     string
}

// guard runs until ctx ends, which it does with the lease.
func (r rescuer) guard(ctx context.Context, l *lease) {
	for ctx.Err() == nil {
		wait := l.remaining() - r.config.rescueTime()
		if wait <= 0 {
			r.beat(ctx, l)
			wait = r.config.rescueTime()
		}
		sleep(ctx, r.config.clock, wait)
	}
}

// beat ignores failures, since the session's own heartbeat meets and reports them too.
func (r rescuer) beat(ctx context.Context, l *lease) {
	c := r.config
	shared, err := openState(ctx, r.store, r.name, state{},
		runtime.MustExist(), runtime.WithCompaction(runtime.Never()), runtime.WithLogger(c.logger))
	if err != nil {
		return
	}
	// Closing can wait for the store, and the next rescue must not wait with it.
	defer func() { go shared.Close() }()
	sent := c.clock.Now()
	err = shared.Beat(ctx, r.id)
	if err == nil {
		l.extend(sent.Add(c.leaseTime()))
	}
}
