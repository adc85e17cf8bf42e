package runtime

import (
	"cmp"
	"context"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"time"

	"github.com/syncgen/syncgen/runtime/internal/compact"
	"github.com/syncgen/syncgen/runtime/internal/feed"
	"github.com/syncgen/syncgen/runtime/internal/queue"
	"github.com/syncgen/syncgen/runtime/internal/replica"
	"github.com/syncgen/syncgen/runtime/internal/session"
	"github.com/syncgen/syncgen/runtime/segment"
)

// work is what a request asks of the driver. With none of call, tx and task set, it
// asks only that the tail be confirmed.
type work struct {
	// call is one call of a mutator, and tx a transaction. They share a record with
	// their neighbours.
	call mutatorCall
	tx   func(*transaction) error
	// task is run alone.
	task func(*request) session.Result

	label *label
	// updates are what tx will apply, if that is known.
	updates []replica.Update

	// The rest belongs to the driver.
	err        error
	ran, wrote bool // in the current round
	confirmed  bool // the tail has been read since the request arrived
	// rehearsals counts the times that the call has failed in a rehearsal, and exact
	// says that it has not run on the working copy since.
	rehearsals int
	exact      bool
}

type request = queue.Request[work]

// A driver serves a handle's queue. It belongs to whoever has the driver's role.
type driver struct {
	*session.Session

	// Any goroutine may use these.
	name      string
	opts      options
	compactor *compact.Compactor
	monitors  monitors
	opened    atomic.Bool
	status    *status
	hub       *feed.Hub
	housekeep func(task func() error) error

	callers callers
	window  queue.Window
	bodies  []replica.Body
	// orderedLast says that the last round of calls was an ordered one.
	orderedLast bool
	receipt     *time.Timer

	stalled    bool
	stalls     uint64
	quietAt    segment.Position // the tail, since quietSince
	quietSince time.Time
}

// callers implements [session.Callers].
type callers struct {
	batch []*request
	// writers are the requests whose updates are in the record.
	writers []*request
}

func (c *callers) SetSent(sent bool) bool { return queue.SetSent(c.writers, sent) }
func (c *callers) Waiting() bool          { return slices.ContainsFunc(c.batch, (*request).Open) }

// Rest implements [queue.Driver].
func (d *driver) Rest() bool {
	if d.Writer.HasAsked() {
		return false
	}
	d.Writer.Rest()
	return true
}

// Round implements [queue.Driver].
func (d *driver) Round(batch []*request) {
	d.callers.batch = batch
	returned := false
	defer d.endRound()
	defer func() {
		if !returned {
			d.abortRound(recover())
		}
	}()
	d.serve(batch)
	returned = true
}

// abortRound follows a panic, or the end of the goroutine, in code that the driver has
// called: a monitor, a log handler or a backend. What may be in the log must not run
// again. A panic goes on, and stops the handle, whose copies may be half changed.
func (d *driver) abortRound(panicked any) {
	failure := &PanicError{Value: cmp.Or[any](panicked, "runtime.Goexit"), Stack: debug.Stack()}
	for _, r := range d.callers.batch {
		if r.Sent() && !r.Finished() {
			r.Finish(named(d.name, outcomeUnknown(failure)))
		}
	}
	if panicked != nil {
		d.Health.Stop(failure)
		panic(panicked)
	}
}

// serve waits once, or makes one attempt at each task and one at the other requests.
func (d *driver) serve(batch []*request) {
	if len(batch) == 0 {
		d.Withdraw()
		return
	}
	if !d.Prompt() && !d.Pause(slices.ContainsFunc(batch, mayWrite), d.mayOrder() && !slices.ContainsFunc(batch, needsCondition), &d.callers) {
		return
	}

	var unsound error // Nothing may rest on a copy that is known to be wrong.
	if d.Replica.Outdated() {
		r := d.Conclude(session.FromStore(d.CatchUp()))
		if unsound = r.Err; r.Again && d.Ctx.Err() == nil {
			return
		}
	}
	calls := false
	for _, r := range batch {
		switch {
		case r.Finished():
		case d.Ctx.Err() != nil:
			r.Finish(named(d.name, context.Cause(d.Ctx)))
		case unsound != nil:
			r.Finish(named(d.name, unsound))
		case d.Replica.Outdated(): // A task before this one has found out.
			return
		case r.Work.task == nil:
			calls = true
		case r.Open():
			if result := d.Conclude(r.Work.task(r)); !result.Again {
				r.Finish(named(d.name, unnamed(result.Err)))
			}
		}
	}
	if calls && !d.Replica.Outdated() {
		if result := d.Conclude(d.serveCalls()); result.Err != nil && !result.Again {
			d.finishCalls(d.callers.batch, named(d.name, result.Err))
		}
	}
}

func mayWrite(r *request) bool { return r.Work.call != nil || r.Work.tx != nil }

// endRound cleans up after a round, however it ended.
func (d *driver) endRound() {
	d.Replica.Draft.Discard()
	d.Replica.Expect(0, 0, nil)
	clear(d.callers.writers)
	clear(d.bodies)
	d.callers, d.bodies = callers{writers: d.callers.writers[:0]}, d.bodies[:0]
	if d.Ctx.Err() == nil {
		d.compactor.Tend(d.Now())
	}
	d.report()
}

// finishCalls fails those of some requests that are unfinished and no tasks.
func (d *driver) finishCalls(requests []*request, err error) {
	for _, r := range requests {
		if r.Work.task == nil && !r.Finished() {
			r.Finish(err)
		}
	}
}

// receiptDelay is how long a writer is quiet before it sends a receipt. Until then,
// tools and binaries of other schemas do not know how its last calls ended.
const (
	receiptDelay = 200 * time.Millisecond
	receiptRetry = time.Second
)

// scheduleReceipt follows each ordered record.
func (d *driver) scheduleReceipt() {
	if d.receipt != nil {
		d.receipt.Reset(receiptDelay)
		return
	}
	d.receipt = time.AfterFunc(receiptDelay, func() {
		_ = d.housekeep(func() error { // It fails only if the handle has stopped.
			// It must hold up no caller, so it is not retried in this task.
			if d.Writer.OwesReceipt() && session.FromStore(d.SendReceipts()).Again {
				d.receipt.Reset(receiptRetry)
			}
			return nil
		})
	})
}
