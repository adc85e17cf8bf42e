package coord

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/segment"
)

// leaveTimeout bounds how long Close waits for a store that does not answer.
const leaveTimeout = 3 * time.Second

// A Session is one member. It is safe for concurrent use, and a process needs only one.
//
// A session that goes nine tenths of its TTL without an acknowledged heartbeat lapses,
// and its holds are lost. It joins again by itself, and calls wait for that.
type Session struct {
	client    *client
	heartbeat *heartbeat
	stop      context.CancelCauseFunc
	close     func() error

	background sync.WaitGroup
	// runners counts the calls of Lead and Shards. mu keeps one from starting while
	// Close waits for them.
	mu      sync.Mutex
	runners sync.WaitGroup
}

// Join makes this process a member of the state with the given name, which it creates
// if need be. ctx covers only the joining.
func Join(ctx context.Context, store segment.Store, name string, opts ...Option) (*Session, error) {
	cfg, err := configure(opts)
	if err != nil {
		return nil, err
	}
	// The handle does not follow the log, or every heartbeat would wake every idle member.
	schema := stateCodec{}.schema()
	schema.Methods = nil // An operator's call could take a hold away unnoticed, as an edit cannot.
	opened, err := runtime.Open(ctx, store, name, schema, state{}, append([]runtime.Option{runtime.WithLogger(cfg.logger)}, cfg.runtime...)...)
	if err != nil {
		return nil, fmt.Errorf("coord: %w", err)
	}
	shared := &sharedState{opened}
	id, sent := rand.Text()[:16], cfg.clock.Now()
	err = shared.Join(runtime.WithIdempotencyKey(ctx, ""), id, cfg.label, cfg.ttl)
	if err != nil {
		_ = shared.Close() // The failure to join says more.
		return nil, fmt.Errorf("coord: %w", err)
	}

	cfg.logger = cfg.logger.With("state", name, "member", cfg.label)
	life, stop := context.WithCancelCause(context.Background())
	c := &client{config: cfg, id: id, state: shared, life: life}
	s := &Session{client: c, heartbeat: newHeartbeat(c, sent), stop: stop}
	s.close = sync.OnceValue(s.shutDown)
	s.duringEachLease(func(ctx context.Context, _ *lease) { evictSilent(ctx, c) })
	s.duringEachLease(rescuer{cfg, store, name, id}.guard)
	s.background.Go(func() {
		stop(s.heartbeat.run(life, sent))
		s.heartbeat.latest().end(context.Cause(life))
	})
	return s, nil
}

// ID returns the session's [Member.ID], which stays the same when it joins again.
func (s *Session) ID() string { return s.client.id }

// Handle returns the state under the session, for package admin.
func (s *Session) Handle() runtime.Handle { return s.client.state }

// Close ends the session's holds and hands them over at once. It first waits, for at
// most a TTL, until the functions given to Lead and Shards have returned. If it cannot
// reach the store it says so, and the others evict the member. The store stays open.
func (s *Session) Close() error { return s.close() }

func (s *Session) shutDown() error {
	c := s.client
	s.mu.Lock()
	s.stop(ErrClosed)
	s.mu.Unlock()
	s.background.Wait()

	running, returned := context.WithCancel(context.Background())
	go func() {
		defer returned()
		s.runners.Wait()
	}()
	sleep(running, c.clock, c.ttl)
	return errors.Join(s.leave(), c.state.Close())
}

func (s *Session) leave() error {
	c := s.client
	ctx, cancel := context.WithTimeout(context.Background(), leaveTimeout)
	defer cancel()
	var cause error
	err := c.persist(ctx, func(ctx context.Context) error {
		err := c.state.Leave(ctx, c.id)
		if errors.Is(err, errNotMember) {
			return nil
		}
		if cause == nil || ctx.Err() == nil { // An attempt that is cut short says less than the one before it.
			cause = err
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("coord: could not leave, so the others must wait for the TTL: %w", cause)
	}
	return nil
}

// track runs a call of Lead or Shards, so that Close can wait for it.
func (s *Session) track(run func() error) error {
	s.mu.Lock()
	if s.client.life.Err() != nil {
		s.mu.Unlock()
		return context.Cause(s.client.life)
	}
	s.runners.Add(1)
	s.mu.Unlock()
	defer s.runners.Done()
	return run()
}

// duringEachLease runs a task in the background, from the start of every lease to its end.
func (s *Session) duringEachLease(task func(context.Context, *lease)) {
	s.background.Go(func() {
		// This returns only when the session ends.
		_ = s.underLease(s.client.life, func(ctx context.Context, l *lease) error {
			task(ctx, l)
			return ctx.Err()
		})
	})
}

// underLease calls attempt with a context that also ends with the session's lease, and
// calls it again under the next lease if it fails for that reason.
func (s *Session) underLease(ctx context.Context, attempt func(context.Context, *lease) error) error {
	for {
		l, err := s.heartbeat.next(ctx)
		if err != nil {
			return err
		}
		leased, cancel := l.bind(ctx)
		err = attempt(leased, l)
		interrupted := leased.Err() != nil
		cancel()
		if err == nil || !interrupted {
			return err
		}
	}
}
