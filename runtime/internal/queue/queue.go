// Package queue gathers a handle's callers into batches.
//
// One goroutine at a time has the driver's role: it pulls batch after batch, and so
// needs no lock for the cursor or the copies. Nobody has the role while there are no
// requests. The caller whose request ends such a time is given it, and may serve that
// one request itself.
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

// A Queue holds the requests of one handle.
type Queue[W any] struct {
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
func New[W any](instant bool) *Queue[W] {
	q := &Queue[W]{instant: instant}
	q.idle.L, q.collected.L = &q.mu, &q.mu
	return q
}

// A Ticket is what a caller gets for its work.
type Ticket[W any] struct {
	Request *Request[W]
	// Drive says that the caller has the driver's role, and must pass it to a goroutine
	// that calls Next.
	Drive bool
	// Batch, if set, holds only the request. The caller may then serve it first, which
	// saves two goroutine switches, and must call Leave.
	Batch []*Request[W]
}

// Add queues some work. Housekeeping is the handle's own, and goes on while it is closing.
func (q *Queue[W]) Add(ctx context.Context, work *W, housekeeping bool) (Ticket[W], error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.stopped || q.closing && !housekeeping {
		return Ticket[W]{}, ErrClosed
	}
	r := q.newRequest()
	r.Work, r.ctx, r.housekeeping = *work, ctx, housekeeping
	t := Ticket[W]{Request: r, Drive: !q.driving}
	q.driving = true
	if t.Drive && q.mayDrive(ctx) {
		r.left = true // until Leave, which a call of runtime.Goexit would skip
		q.batch = append(q.batch, r)
		t.Batch = q.batch
	} else {
		q.waiting = append(q.waiting, r)
	}
	return t, nil
}

// mayDrive reports whether a caller may serve its own request. That must not keep it
// from noticing the end of its context.
func (q *Queue[W]) mayDrive(ctx context.Context) bool { return q.instant || ctx.Done() == nil }

// Leave ends a caller's service of its own request. If that is finished, it returns its
// result and the caller need not Wait. It reports whether the caller still has the
// driver's role: it does if there are requests, or if the driver is busy all the same.
func (q *Queue[W]) Leave(r *Request[W], busy bool) (finished, drive bool, err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	r.left, finished, err = false, r.finished, r.err
	if finished {
		q.batch[0], q.batch = nil, q.batch[:0]
		q.recycle(r)
	}
	return finished, q.keepRole(busy), err
}

// Next hands out the results of the last batch, and returns the next: the requests
// that are still open, and the new ones. If there are none and the driver is not busy,
// it gives up the driver's role and reports false.
func (q *Queue[W]) Next(busy bool) (batch []*Request[W], drive bool) {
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
	q.purge()
	q.batch = append(q.batch, q.waiting...)
	clear(q.waiting)
	q.waiting = q.waiting[:0]
	if len(q.batch) > 1 && !q.load.gaveUpAt.IsZero() {
		triage(&q.load, q.batch, time.Now())
	}
	return q.batch, q.keepRole(busy)
}

// keepRole gives up the driver's role, unless there is more to do. The caller holds mu.
func (q *Queue[W]) keepRole(busy bool) bool {
	q.driving = busy || len(q.batch)+len(q.waiting) > 0
	if !q.driving && q.stopped {
		q.idle.Broadcast()
	}
	return q.driving
}

// purge drops the waiting requests that have been abandoned. The caller holds mu.
func (q *Queue[W]) purge() {
	if q.gone > 0 {
		q.waiting, q.gone = slices.DeleteFunc(q.waiting, func(r *Request[W]) bool { return r.left }), 0
	}
}

// Wait returns a request's result. If its context ends first, it returns a [*Left].
func (q *Queue[W]) Wait(r *Request[W]) error {
	if r.ctx.Done() == nil {
		<-r.done
	} else if left := r.await(); left {
		return q.abandon(r)
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.collect(r)
}

// Left says that a caller has stopped waiting for its request.
type Left struct {
	// Err is the context's. Sent says that the request's updates may be in the log.
	Err  error
	Sent bool
}

func (l *Left) Error() string { return l.Err.Error() }

// abandon takes back the request of a caller whose context has ended.
func (q *Queue[W]) abandon(r *Request[W]) error {
	sent := r.abandon()
	q.mu.Lock()
	defer q.mu.Unlock()
	select {
	case <-r.done:
		return q.collect(r)
	default:
	}
	r.left = true
	if !r.housekeeping {
		q.load.gaveUp(r.ctx, time.Unix(0, r.since.Load()), time.Now())
	}
	// Taking each one out at once would cost quadratic time under overload.
	q.gone++
	if q.gone > len(q.waiting)/2 {
		q.purge()
	}
	return &Left{Err: r.ctx.Err(), Sent: sent}
}

// collect takes a result for which done has been received. The caller holds mu.
func (q *Queue[W]) collect(r *Request[W]) error {
	q.uncollected--
	if q.uncollected == 0 {
		q.collected.Signal()
	}
	err := r.err
	q.recycle(r)
	return err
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
	q.stopped = true
	for q.driving {
		q.idle.Wait()
	}
}
