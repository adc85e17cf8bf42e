package engine

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/syncgen/syncgen/internal/inspect"
	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/retry"
	"github.com/syncgen/syncgen/runtime/internal/commit"
	"github.com/syncgen/syncgen/runtime/internal/queue"
	"github.com/syncgen/syncgen/runtime/internal/replica"
	"github.com/syncgen/syncgen/runtime/internal/typed"
	"github.com/syncgen/syncgen/runtime/segment"
)

// An Engine is a handle without its state's type. Package runtime documents its methods.
type Engine struct {
	Name    string
	Program *replica.Program
	View    *replica.View

	opts Options
	// log is for I/O under a caller's own context, beside the driver's.
	log         *retry.Watched
	health      *health
	queue       *queue.Queue[work]
	hub         *hub
	status      status
	compactions compactions
	monitors    monitors

	loop      loop
	closeOnce sync.Once
}

// submit has the loop do some work, and waits for the result or for ctx.
func (e *Engine) submit(ctx context.Context, w *work, housekeeping bool) error {
	if err := ctx.Err(); err != nil {
		return &queue.Left{Err: err}
	}
	ticket, err := e.queue.Add(ctx, w, housekeeping)
	if err != nil {
		return e.stopped()
	}
	finished, drive := false, ticket.Drive
	if ticket.Batch != nil {
		if e.loop.prompt() {
			e.serve(ticket.Batch)
		}
		finished, drive, err = e.queue.Leave(ticket.Request, e.loop.busy())
	}
	if drive {
		go e.drive()
	}
	if finished {
		return err
	}
	return e.queue.Wait(ticket.Request)
}

// drive serves batches until nothing is left to do.
func (e *Engine) drive() {
	for {
		batch, drive := e.queue.Next(e.loop.busy())
		if !drive {
			return
		}
		e.serve(batch)
	}
}

// serve runs one round. If the user's code ends the goroutine, as t.Fatal does, it passes
// the driver's role to a new one.
func (e *Engine) serve(batch []*request) {
	returned := false
	defer func() {
		if returned {
			return
		}
		panicked := recover()
		e.loop.abort(panicked)
		go e.drive()
		if panicked != nil {
			panic(panicked)
		}
	}()
	e.loop.serve(batch)
	returned = true
}

// stopped returns the reason why the handle takes no more requests.
func (e *Engine) stopped() error {
	if err := context.Cause(e.health.life); err != nil {
		return err
	}
	return errHandleClosed
}

// explain returns the error that a caller is to get for the result of its request.
func (e *Engine) explain(err error) error {
	switch result := err.(type) { //nolint:errorlint // A mutator's own error may wrap anything.
	case *replica.Refusal:
		return result.Err
	case *queue.Left:
		err = retry.Explain(result.Err, e.health.trouble())
		if awaited := e.status.get().awaited; awaited != nil {
			err = fmt.Errorf("%w, while waiting for another binary's report (%s)", err, awaited.Error())
		}
		if result.Sent {
			err = outcomeUnknown(err)
		} else if err == result.Err { //nolint:errorlint // There is nothing to add to it.
			return err
		}
	}
	return Named(e.Name, err)
}

// write is submit for a caller's work that may write. It reports whether the error is
// the user's own.
func (e *Engine) write(ctx context.Context, method string, w *work) (refused bool, err error) {
	if len(e.monitors) > 0 {
		defer func(start time.Time) { e.monitors.call(ctx, method, time.Since(start), err) }(time.Now())
	}
	w.label = labelOf(ctx)
	err = e.submit(ctx, w, false)
	if err == nil {
		e.compactions.awaitOverdue(ctx)
		return false, nil
	}
	_, refused = err.(*replica.Refusal) //nolint:errorlint // as in explain
	return refused, e.explain(err)
}

// run has the loop run a task for a caller.
func (e *Engine) run(ctx context.Context, task func() commit.Outcome) error {
	return e.submit(ctx, &work{task: task}, false)
}

// housekeep has the loop run a task for one of the handle's own goroutines, which stop with it.
func (e *Engine) housekeep(task func() commit.Outcome) error {
	return e.submit(context.Background(), &work{task: task}, true)
}

// Call commits one call of a mutator. It reports whether the error is the mutator's own, in
// which case body has the results that came with it.
func (e *Engine) Call(ctx context.Context, u replica.Update, body replica.Body) (refused bool, err error) {
	id := u.UpdateID()
	return e.write(ctx, id, &work{call: replica.Call{Ctx: ctx, Mutator: e.Program.Mutators[id], Update: u, Body: body}})
}

// UpdateState commits a transaction.
func (e *Engine) UpdateState(ctx context.Context, fn func(*Tx) error) error {
	_, err := e.write(ctx, "UpdateState", &work{tx: fn})
	return err
}

// Apply commits ready-made updates as one.
func (e *Engine) Apply(ctx context.Context, updates []replica.Update) error {
	_, err := e.write(ctx, "Apply", &work{updates: updates, tx: func(tx *Tx) error { return tx.Apply(updates) }})
	return err
}

// Rewrite commits what fn does to a copy of the whole state.
func (e *Engine) Rewrite(ctx context.Context, fn func(state typed.State) error) error {
	_, err := e.write(ctx, "Rewrite", &work{rewrite: fn})
	return err
}

// Refresh catches up with the log's tail.
func (e *Engine) Refresh(ctx context.Context) error {
	return e.explain(e.submit(ctx, &work{}, false))
}

// Compact writes a snapshot, and drops what that covers.
func (e *Engine) Compact(ctx context.Context) error {
	if e.opts.ReadOnly {
		return Named(e.Name, ErrReadOnly)
	}
	if err := e.Refresh(ctx); err != nil {
		return err
	}
	return e.explain(e.loop.compactor.compactNow(ctx))
}

// Stats returns the handle's figures.
func (e *Engine) Stats() inspect.Stats {
	stats := e.status.get().stats
	if stats.CompactionBlocked == nil {
		stats.CompactionBlocked = e.compactions.failure()
	}
	stats.CompactionBlocked = Named(e.Name, stats.CompactionBlocked)
	return stats
}

// Err says why the handle has stopped or is not keeping up.
func (e *Engine) Err() error {
	if err := e.failure(); err != nil {
		return err
	}
	return Named(e.Name, e.health.trouble())
}

// Stopped reports whether the handle has stopped for good.
func (e *Engine) Stopped() bool { return e.health.life.Err() != nil }

// failure returns the error that ends a watch.
func (e *Engine) failure() error {
	if e.Stopped() {
		return Named(e.Name, e.stopped())
	}
	return Named(e.Name, e.status.get().blocked)
}

// Close stops the handle.
func (e *Engine) Close() (err error) {
	e.closeOnce.Do(func() {
		e.halt()
		err = Named(e.Name, e.log.Close())
		e.monitors.close()
	})
	return err
}

// shutdownTime bounds what a closing handle writes for the sake of the others.
const shutdownTime = 3 * time.Second

// halt is Close, but leaves the segment open.
func (e *Engine) halt() {
	e.queue.Close()
	answering := e.compactions.finish()
	e.health.stop(errHandleClosed)
	e.queue.Stop()
	e.health.wait()

	ctx, cancel := context.WithTimeout(context.Background(), shutdownTime)
	defer cancel()
	e.loop.shutdown(ctx, answering && errors.Is(e.stopped(), errHandleClosed))
}

// newEngine makes a handle of an image, which was loaded after start.
func newEngine(ctx context.Context, name string, seg segment.Segment, p *replica.Program, opts Options, img *journal.Image, start time.Time) (*Engine, error) {
	_, instant := seg.(segment.Instant)
	e := &Engine{
		Name: name, Program: p, opts: opts, log: retry.Watch(seg, nil),
		health: newHealth(opts.Logger), queue: queue.New[work](instant),
	}
	e.hub, e.compactions.health = newHub(e), e.health
	e.loop.init(e, retry.Watch(seg, e.queue.Awaited), instant)
	r := &e.loop.reader
	e.View, r.ctx = r.replica.View, ctx
	if err := r.adopt(img, start); err != nil {
		return nil, err
	}
	r.ctx = e.health.life
	e.status.publish(r, 0)
	return e, nil
}

// Waiting returns the number of requests that the driver has yet to see.
func (e *Engine) Waiting() int { return e.queue.Waiting() }
