package runtime

import (
	"context"
	"slices"
	"sync"

	"github.com/syncgen/syncgen/internal/journal"
)

// maxSpare bounds the requests that a handle keeps for reuse.
const maxSpare = 256

// work is what a request asks of the driver. With neither field set, it asks only
// that the tail be confirmed.
type work[S any] struct {
	// tx is a transaction, which shares a record with its neighbours.
	tx func(*Tx[S]) error
	// task is a step of the handle's own housekeeping, run alone. It is run again
	// if it returns an error marked with [again].
	task func() error
}

// A request is work on its way through the driver.
type request[S any] struct {
	work[S]
	ctx  context.Context
	done chan struct{} // receives one value once err is final
	left bool          // under the handle's mu: nobody will receive it

	// These belong to the driver.
	err       error
	ran       bool // in the current round
	wrote     bool // in the current round
	confirmed bool // the tail has been read since the request arrived
	finished  bool

	mu        sync.Mutex
	sent      bool          // its updates may be in the log
	abandoned bool          // the caller has left, or is about to
	running   bool          // tx is running, so the caller must not leave yet
	returned  chan struct{} // made by a caller who waits for that to end
}

// submit has the driver do some work, and waits for the result or for ctx.
func (s *Synchronizer[S]) submit(ctx context.Context, w work[S]) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	s.mu.Lock()
	if s.ctx.Err() != nil {
		defer s.mu.Unlock()
		return s.failure()
	}
	if s.closing && w.task == nil {
		s.mu.Unlock()
		return named(s.name, errHandleClosed)
	}
	r := s.newRequest()
	r.work, r.ctx = w, ctx
	s.queue = append(s.queue, r)
	first := !s.driving
	s.driving = true
	inline := first && s.mayDrive(ctx) && s.unhindered()
	if inline {
		s.takeQueue()
		r.left = true // until leaveInline, which a call of runtime.Goexit would skip
	}
	s.mu.Unlock()

	switch {
	case inline:
		s.round()
		if finished, err := s.leaveInline(r); finished {
			return err
		}
	case first:
		go s.drive()
	}

	select {
	case <-r.done:
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.collect(r)
	case <-ctx.Done():
		return s.abandon(r)
	}
}

// mayDrive reports whether a caller may save two goroutine switches by driving a
// round itself. That must not keep it from noticing the end of its context.
func (s *Synchronizer[S]) mayDrive(ctx context.Context) bool { return s.instant || ctx.Done() == nil }

// do runs a task for one of the handle's own goroutines, which stop with it.
func (s *Synchronizer[S]) do(task func() error) error {
	return s.submit(context.Background(), work[S]{task: task})
}

// leaveInline ends a caller's spell as the driver, whose batch was r alone.
func (s *Synchronizer[S]) leaveInline(r *request[S]) (finished bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.report()
	r.left = false
	if finished, err = r.finished, r.err; finished {
		s.batch[0], s.batch = nil, s.batch[:0]
		s.recycle(r)
	}
	if len(s.batch)+len(s.queue) == 0 && s.turn.askedAt == 0 {
		s.retire()
	} else {
		go s.drive()
	}
	return finished, err
}

// abandon takes back the request of a caller whose context has ended.
func (s *Synchronizer[S]) abandon(r *request[S]) error {
	r.mu.Lock()
	r.abandoned = true
	sent := r.sent
	if r.running {
		r.returned = make(chan struct{})
	}
	r.mu.Unlock()
	if r.returned != nil {
		<-r.returned
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case <-r.done:
		return s.collect(r)
	default:
		r.left = true
	}
	if i := slices.Index(s.queue, r); i >= 0 {
		s.queue = slices.Delete(s.queue, i, i+1)
	}
	err := journal.Explain(r.ctx.Err(), s.status.trouble)
	switch {
	case sent:
		return named(s.name, outcomeUnknown(err))
	case s.status.trouble != nil:
		return named(s.name, err)
	}
	return err
}

// collect takes a result for which done has been received. The caller holds mu.
func (s *Synchronizer[S]) collect(r *request[S]) error {
	if s.uncollected--; s.uncollected == 0 {
		s.collected.Signal()
	}
	err := r.err
	s.recycle(r)
	return err
}

// newRequest returns a blank request. The caller holds mu.
func (s *Synchronizer[S]) newRequest() *request[S] {
	if n := len(s.spare) - 1; n >= 0 {
		r := s.spare[n]
		s.spare = s.spare[:n]
		return r
	}
	return &request[S]{done: make(chan struct{}, 1)}
}

// recycle keeps a request that the driver is done with. The caller holds mu.
func (s *Synchronizer[S]) recycle(r *request[S]) {
	if len(s.spare) < maxSpare {
		*r = request[S]{done: r.done}
		s.spare = append(s.spare, r)
	}
}

// enter reports whether tx may run. If so, its caller stays until exit is called.
func (r *request[S]) enter() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.running = r.ctx.Err() == nil
	return r.running
}

func (r *request[S]) exit() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.running = false; r.returned != nil {
		close(r.returned)
	}
}

// awaited reports whether the caller of a request in the batch is still waiting,
// or Close is.
func (s *Synchronizer[S]) awaited() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.closing || slices.ContainsFunc(s.batch, func(r *request[S]) bool { return r.task == nil && r.ctx.Err() == nil })
}

func (r *request[S]) finish(err error) { r.err, r.finished = err, true }
