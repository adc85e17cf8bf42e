package coord

import "context"

// Lead competes for the lock with the given key, and runs fn whenever it has it.
// It goes on until ctx ends or the session does, and returns that error.
//
// When the hold is lost, fn's context ends, and Lead competes again whatever fn then
// returns. Any other error from fn releases the hold and is returned. If fn returns
// nil, Lead releases the hold and competes again after a short pause.
func (s *Session) Lead(ctx context.Context, key string, fn func(ctx context.Context, token uint64) error) error {
	return s.track(func() error {
		for ctx.Err() == nil {
			g, err := s.acquire(ctx, key, 1, true)
			if err != nil && ctx.Err() != nil {
				break
			}
			if err != nil {
				return err
			}
			err = s.serveTerm(ctx, g, fn)
			if err != nil {
				return err
			}
			// The pause ends with the lease, so that it delays neither a new term nor Close.
			leased, cancel := g.lease.bind(ctx)
			sleep(leased, s.client.clock, s.client.restartPause())
			cancel()
		}
		return ctx.Err()
	})
}

// serveTerm keeps the lock until fn has returned, even if the lease ends before.
func (s *Session) serveTerm(ctx context.Context, g grant, fn func(context.Context, uint64) error) error {
	defer g.request.abandon(s.client.beatInterval())
	term, cancel := g.lease.bind(ctx)
	defer cancel()
	err := fn(term, g.token)
	if g.lease.live() {
		return err
	}
	return nil
}
