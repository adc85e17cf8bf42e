// Package queue gathers a handle's callers into batches.
//
// One goroutine at a time has the driver's role: it serves the batch, round by round,
// and so needs no lock for the cursor or the copies. Nobody has the role while there
// are no requests, and a lone caller takes it itself where that is safe.
package queue

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"
)

// maxSpare bounds the requests that a queue keeps for reuse.
const maxSpare = 256

// ErrClosed means that the queue takes no more requests of that kind.
var ErrClosed = errors.New("the queue is closed")

// A Driver serves requests. Its methods are called by whoever has the role.
type Driver[W any] interface {
	// Prompt reports whether a round would begin at once, with no wait before it.
	Prompt() bool
	// Round waits once, or makes one attempt at the requests, of which there may be
	// none. It must finish them all once it can no longer serve them.
	Round(batch []*Request[W])
	// Rest is called when there are no requests, and reports whether the driver has
	// nothing left to do. It must not block.
	Rest() bool
}

// A Queue holds the requests of one handle.
type Queue[W any] struct {
	driver Driver[W]
	// instant says that a round never waits for I/O, so any caller may run one.
	instant bool

	mu      sync.Mutex
	waiting []*Request[W] // not yet seen by the driver
	gone    int           // how many of those have been abandoned
	batch   []*Request[W] // changed only under mu, by the driver
	spare   []*Request[W]
	load    load

	driving          bool
	idle             sync.Cond // signals that driving has become false
	closing, stopped bool

	uncollected int       // results that their callers have yet to take
	collected   sync.Cond // signals that there are none
}

// New returns an empty queue.
func New[W any](driver Driver[W], instant bool) *Queue[W] {
	q := &Queue[W]{driver: driver, instant: instant}
	q.idle.L, q.collected.L = &q.mu, &q.mu
	return q
}

// A Reply is how a request has ended.
type Reply struct {
	Err error
	// Left says that the context ended first, and Sent that the request's updates
	// may be in the log all the same.
	Left, Sent bool
}

// Submit has the driver do some work, and waits for the result or for ctx.
// Housekeeping is the handle's own work, which goes on while it is closing.
func (q *Queue[W]) Submit(ctx context.Context, work W, housekeeping bool) Reply {
	if err := ctx.Err(); err != nil {
		return Reply{Err: err}
	}
	q.mu.Lock()
	if q.stopped || q.closing && !housekeeping {
		q.mu.Unlock()
		return Reply{Err: ErrClosed}
	}
	r := q.newRequest()
	r.Work, r.ctx, r.housekeeping = work, ctx, housekeeping
	q.waiting = append(q.waiting, r)
	first := !q.driving
	q.driving = true
	inline := first && q.mayDrive(ctx) && q.driver.Prompt()
	if inline {
		q.takeWaiting()
		r.left = true // until leaveInline, which a call of runtime.Goexit would skip
	}
	q.mu.Unlock()

	switch {
	case inline:
		q.round()
		if finished, err := q.leaveInline(r); finished {
			return Reply{Err: err}
		}
	case first:
		go q.drive()
	}

	if ctx.Done() == nil {
		<-r.done
	} else if left := r.await(); left {
		return q.abandon(r)
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.collect(r)
}

// mayDrive reports whether a caller may save two goroutine switches by driving a
// round itself. That must not keep it from noticing the end of its context.
func (q *Queue[W]) mayDrive(ctx context.Context) bool { return q.instant || ctx.Done() == nil }

// drive runs rounds until nothing is left to do.
func (q *Queue[W]) drive() {
	for q.exchange() {
		q.round()
	}
}

// round runs one round. If a transaction ends the goroutine, as t.Fatal does, it
// passes the role to a new one.
func (q *Queue[W]) round() {
	returned := false
	defer func() {
		if !returned {
			go q.drive()
		}
	}()
	q.driver.Round(q.batch)
	returned = true
}

// exchange hands out the results of the last round and gathers the requests for the
// next. If there is nothing to do, it gives up the driver's role and reports false.
func (q *Queue[W]) exchange() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	// A lone caller that can drive for itself is faster if the role is free.
	lone := len(q.batch) == 1 && len(q.waiting) == 0 && q.mayDrive(q.batch[0].ctx)
	q.batch = slices.DeleteFunc(q.batch, func(r *Request[W]) bool {
		if r.finished && !r.left {
			q.uncollected++
			r.done <- struct{}{}
		}
		return !r.Open()
	})
	// Busy callers call again at once, and would otherwise just miss the next
	// record, which halves every batch.
	for q.uncollected > 0 && !lone {
		q.collected.Wait()
	}
	q.takeWaiting()
	if len(q.batch) > 1 && !q.load.gaveUpAt.IsZero() {
		triage(&q.load, q.batch, time.Now())
	}
	return len(q.batch) > 0 || !q.retire()
}

// takeWaiting moves the waiting requests to the end of the batch. The caller holds mu.
func (q *Queue[W]) takeWaiting() {
	q.purge()
	q.batch = append(q.batch, q.waiting...)
	clear(q.waiting)
	q.waiting = q.waiting[:0]
}

// purge drops the waiting requests that have been abandoned. The caller holds mu.
func (q *Queue[W]) purge() {
	if q.gone > 0 {
		q.waiting, q.gone = slices.DeleteFunc(q.waiting, func(r *Request[W]) bool { return r.left }), 0
	}
}

// retire gives up the driver's role, if the driver has nothing left to do. The caller holds mu.
func (q *Queue[W]) retire() bool {
	if !q.driver.Rest() {
		return false
	}
	q.driving = false
	q.idle.Broadcast()
	return true
}

// leaveInline ends a caller's spell as the driver, whose batch was r alone.
func (q *Queue[W]) leaveInline(r *Request[W]) (finished bool, err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	r.left = false
	if finished, err = r.finished, r.err; finished {
		q.batch[0], q.batch = nil, q.batch[:0]
		q.recycle(r)
	}
	if len(q.batch)+len(q.waiting) > 0 || !q.retire() {
		go q.drive()
	}
	return finished, err
}

// abandon takes back the request of a caller whose context has ended.
func (q *Queue[W]) abandon(r *Request[W]) Reply {
	sent := r.abandon()
	q.mu.Lock()
	defer q.mu.Unlock()
	select {
	case <-r.done:
		return q.collect(r)
	default:
	}
	if r.left = true; !r.housekeeping {
		q.load.gaveUp(r.ctx, time.Unix(0, r.since.Load()), time.Now())
	}
	// Taking each one out at once would cost quadratic time under overload.
	if q.gone++; q.gone > len(q.waiting)/2 {
		q.purge()
	}
	return Reply{Err: r.ctx.Err(), Left: true, Sent: sent}
}

// collect takes a result for which done has been received. The caller holds mu.
func (q *Queue[W]) collect(r *Request[W]) Reply {
	if q.uncollected--; q.uncollected == 0 {
		q.collected.Signal()
	}
	err := r.err
	q.recycle(r)
	return Reply{Err: err}
}

// newRequest returns a blank request. The caller holds mu.
func (q *Queue[W]) newRequest() *Request[W] {
	if n := len(q.spare) - 1; n >= 0 {
		r := q.spare[n]
		q.spare = q.spare[:n]
		return r
	}
	return &Request[W]{done: make(chan struct{}, 1)}
}

// recycle keeps a request that the driver is done with. The caller holds mu.
func (q *Queue[W]) recycle(r *Request[W]) {
	if len(q.spare) < maxSpare {
		*r = Request[W]{done: r.done}
		q.spare = append(q.spare, r)
	}
}

// Awaited reports whether the caller of a request in the batch is still waiting,
// or Close is.
func (q *Queue[W]) Awaited() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.closing || slices.ContainsFunc(q.batch, func(r *Request[W]) bool { return !r.housekeeping && r.ctx.Err() == nil })
}

// Waiting returns the number of requests that the driver has yet to see.
func (q *Queue[W]) Waiting() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.waiting)
}

// Close refuses all further requests but housekeeping.
func (q *Queue[W]) Close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closing = true
}

// Stop refuses all further requests, and waits until nobody has the driver's role.
// Its caller then has that for good.
func (q *Queue[W]) Stop() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for q.stopped = true; q.driving; {
		q.idle.Wait()
	}
}
