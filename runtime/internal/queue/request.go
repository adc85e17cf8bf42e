package queue

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// A Request is one caller's work, on its way through the driver. Its exported field
// and methods are the driver's.
type Request[W any] struct {
	Work W

	ctx          context.Context
	housekeeping bool
	since        atomic.Int64  // when its caller began to wait, if it can leave; in Unix nanoseconds
	done         chan struct{} // receives one value once err is final
	left         bool          // under the queue's mu: nobody will receive it

	err      error
	finished bool
	shed     bool      // it has too little time left to be served
	deadline time.Time // as triage last estimated it

	mu        sync.Mutex
	sent      bool          // its updates may be in the log
	abandoned bool          // the caller has left, or is about to
	running   bool          // its function is running, so the caller must not leave yet
	returned  chan struct{} // made by a caller who waits for that to end
}

// Context returns the caller's context.
func (r *Request[W]) Context() context.Context { return r.ctx }

// Housekeeping reports whether the request is the handle's own.
func (r *Request[W]) Housekeeping() bool { return r.housekeeping }

// Open reports whether the request has no result yet, and can still get one in time.
func (r *Request[W]) Open() bool { return !r.finished && !r.shed && r.ctx.Err() == nil }

// Finished reports whether the request has its result.
func (r *Request[W]) Finished() bool { return r.finished }

// Finish gives the request its result, which the caller gets after the round.
func (r *Request[W]) Finish(err error) { r.err, r.finished = err, true }

// Enter reports whether the caller's function may run. If so, the caller stays until Exit.
func (r *Request[W]) Enter() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.running = r.ctx.Err() == nil
	return r.running
}

// Exit follows an Enter that has reported true.
func (r *Request[W]) Exit() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.running = false
	if r.returned != nil {
		close(r.returned)
	}
}

// Sent reports whether the request's updates may be in the log.
func (r *Request[W]) Sent() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.sent
}

// SetSent tells the callers of some requests whether their updates may be in the log.
// It reports false, and marks nobody as sent, if one of them has left: a call that
// has failed for certain must never be sent.
func SetSent[W any](requests []*Request[W], sent bool) bool {
	left := false
	for _, r := range requests {
		r.mu.Lock()
		r.sent, left = sent, left || r.abandoned
		r.mu.Unlock()
	}
	if sent && left {
		SetSent(requests, false)
	}
	return !sent || !left
}

// await waits for the result, and reports whether the context has ended first.
func (r *Request[W]) await() (left bool) {
	r.since.Store(time.Now().UnixNano())
	select {
	case <-r.done:
		return false
	case <-r.ctx.Done():
		return true
	}
}

// abandon waits until the caller's function is not running, and keeps it from being sent.
// It reports whether that is too late.
func (r *Request[W]) abandon() (sent bool) {
	r.mu.Lock()
	r.abandoned, sent = true, r.sent
	if r.running {
		r.returned = make(chan struct{})
	}
	r.mu.Unlock()
	if r.returned != nil {
		<-r.returned
	}
	return sent
}
