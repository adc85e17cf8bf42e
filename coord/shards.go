package coord

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
)

// Shards joins the workers that split the n shards of a group, and runs fn on a
// goroutine of its own for each shard that it is given, numbered from 0. It goes on
// until ctx ends or the session does, and returns that error once every fn has returned.
//
// The workers' shares differ by at most one, and as few shards as possible move when a
// worker comes or goes. A live member's shard moves only after its fn has returned.
//
// When a shard is lost or has to move, fn's context ends and its result is ignored.
// Any other error from fn stops the rest, releases the shards and is returned. If fn
// returns nil, it runs again with a new token after a short pause.
//
// Shards returns [ErrMismatch] while others are using the group with another n.
func (s *Session) Shards(ctx context.Context, group string, n int, fn func(ctx context.Context, shard int, token uint64) error) error {
	if err := checkName("group's name", group); err != nil {
		return err
	}
	if n < 1 || n > maxShards {
		return fmt.Errorf("coord: group %q: there must be 1 to %d shards, not %d", group, maxShards, n)
	}
	return s.track(func() error {
		c := s.client
		w := &worker{client: c, group: group, ticket: c.newTicket(), fn: fn, runs: make([]*run, n)}
		w.ctx, w.stop = context.WithCancel(ctx)
		seat := &request{
			client: c,
			take:   func(ctx context.Context) error { return c.state.Enroll(ctx, group, w.ticket, n) },
			undo:   func(ctx context.Context) error { return c.state.Resign(ctx, group, w.ticket, nil) },
			rivals: func(s *state) []ticket { return new(s.Groups[group]).users() },
		}
		err := s.underLease(w.ctx, func(ctx context.Context, l *lease) error {
			err := seat.send(ctx)
			for err == nil {
				err = w.step(ctx, l)
			}
			return err
		})
		w.fail(fmt.Errorf("coord: group %q: %w", group, err))
		w.drain()
		seat.abandon(c.beatInterval())
		return cmp.Or(w.failure, ctx.Err())
	})
}

// A worker is one call of Shards. It starts and stops functions as the group's state says.
type worker struct {
	client *client
	group  string
	ticket ticket
	fn     func(context.Context, int, uint64) error

	ctx     context.Context
	stop    context.CancelFunc
	runs    []*run // the latest of each shard, or nil
	running sync.WaitGroup

	failOnce sync.Once
	failure  error
}

// fail stops the worker, and keeps the first error that is more than an echo of a stop.
func (w *worker) fail(err error) {
	if !errors.Is(err, w.ctx.Err()) {
		w.failOnce.Do(func() { w.failure = err })
	}
	w.stop()
}

// drain waits for the functions of a worker that has stopped. If some take long, it
// meanwhile gives up the other shards, and its claim to new ones.
func (w *worker) drain() {
	c := w.client
	ctx, drained := context.WithCancel(c.life)
	go func() {
		defer drained()
		w.running.Wait()
	}()
	for kept := -1; ctx.Err() == nil; {
		sleep(ctx, c.clock, c.restartPause())
		var running []int
		for i, r := range w.runs {
			if r != nil && !closed(r.returned) {
				running = append(running, i)
			}
		}
		if len(running) != kept {
			// After a failure, the last resignation gives them all up.
			_ = c.persist(ctx, func(ctx context.Context) error { return c.state.Resign(ctx, w.group, w.ticket, running) })
			kept = len(running)
		}
	}
	w.running.Wait()
}

// A run is the tenure of one shard under one token.
type run struct {
	token    uint64
	cancel   context.CancelFunc
	moving   chan struct{} // closed when the shard has to move
	returned chan struct{} // closed when the function has returned
}

func (r *run) isMoving() bool { return closed(r.moving) }

func closed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

// step waits until shards of this worker are new or have to move, and acts on those.
func (w *worker) step(ctx context.Context, l *lease) error {
	changed := map[int]shard{}
	err := w.client.await(ctx, func(s *state) bool {
		for i, sh := range s.Groups[w.group].Shards {
			if sh.Owner == w.ticket && (w.isNew(i, sh) || sh.Heir != w.ticket && !w.runs[i].isMoving()) {
				changed[i] = sh
			}
		}
		return len(changed) > 0
	})
	if err != nil {
		return err
	}
	for i, sh := range changed {
		moving := sh.Heir != w.ticket
		if w.isNew(i, sh) {
			w.start(l, i, sh.Token, moving)
		} else {
			close(w.runs[i].moving)
			w.runs[i].cancel()
		}
	}
	return nil
}

func (w *worker) isNew(index int, sh shard) bool {
	return w.runs[index] == nil || w.runs[index].token < sh.Token
}

// start runs a shard and then yields it. One that is moving already is only yielded.
func (w *worker) start(l *lease, index int, token uint64, moving bool) {
	ctx, cancel := l.bind(w.ctx)
	previous, r := w.runs[index], &run{token: token, cancel: cancel, moving: make(chan struct{}), returned: make(chan struct{})}
	w.runs[index] = r
	if moving {
		close(r.moving)
		cancel()
	}
	w.running.Go(func() {
		// After an eviction, a shard can come back before its old function has returned.
		if previous != nil {
			<-previous.returned
		}
		err := w.call(ctx, index, token)
		cancel()
		close(r.returned)
		if err != nil && l.live() && !r.isMoving() {
			w.fail(err)
		}
		// This fails only if the worker is stopping, and then it resigns all its shards.
		c := w.client
		_ = c.persist(w.ctx, func(ctx context.Context) error { return c.state.Yield(ctx, w.group, index, token) })
	})
}

func (w *worker) call(ctx context.Context, index int, token uint64) error {
	if ctx.Err() != nil {
		return nil //nolint:nilerr // The function has not run, so it has not failed.
	}
	err := w.fn(ctx, index, token)
	if err == nil {
		sleep(ctx, w.client.clock, w.client.restartPause())
	}
	return err
}
