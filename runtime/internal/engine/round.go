package engine

import (
	"slices"

	"github.com/syncgen/syncgen/runtime/internal/commit"
	"github.com/syncgen/syncgen/runtime/internal/queue"
	"github.com/syncgen/syncgen/runtime/internal/replica"
	"github.com/syncgen/syncgen/runtime/internal/typed"
)

type request = queue.Request[work]

// work is what a request asks of the loop. With none of its first four fields set, it asks
// only that the handle catch up.
type work struct {
	// call, tx and rewrite may write, and share a record with their neighbours.
	call    replica.Call
	tx      func(*Tx) error
	rewrite func(typed.State) error
	// task is run alone, once in each round, until its outcome is not [commit.Again].
	task func() commit.Outcome

	label *label
	// updates are what tx will apply, if that is known.
	updates []replica.Update

	// The rest belongs to the driver.
	err        error
	ran, wrote bool // in the current round
	passedOver bool // an earlier record had no room for it
	// confirmed says that the log's tail has been read since the request arrived. The
	// chain then had through records.
	confirmed bool
	through   uint64
	// tries counts the call's failures in ordered drafts. After each, mustBeConditional sends it
	// to a conditional one, where a failure is final.
	tries             int
	mustBeConditional bool
}

func (w *work) mayWrite() bool { return w.call.Mutator != nil || w.tx != nil || w.rewrite != nil }

// confirm notes that the log's tail has been read, and that the chain has count records.
func (w *work) confirm(count uint64) {
	if !w.confirmed {
		w.confirmed, w.through = true, count
	}
}

// A round is the batch of requests that the loop is serving.
type round struct {
	requests []*request
	// writers are those whose calls are in the draft, and running is the one whose function
	// is under way.
	writers []*request
	running *request
	// window says for how long requests may join the draft. It learns from round to round.
	window queue.Window
}

// awaits reports whether a request is still open whose work meets a condition.
func (r *round) awaits(condition func(*work) bool) bool {
	return slices.ContainsFunc(r.requests, func(q *request) bool { return condition(&q.Work) && q.Open() })
}

// wanted reports whether anyone still waits for the round.
func (r *round) wanted() bool { return slices.ContainsFunc(r.requests, (*request).Open) }

// fail gives an error to every request that is no task, and has no result yet.
func (r *round) fail(err error) {
	for _, q := range r.requests {
		if q.Work.task == nil && !q.Finished() {
			q.Finish(err)
		}
	}
}

// abort gives an error to the request that is running, and to those that may be in the log.
// Neither must run again.
func (r *round) abort(err error) {
	for _, q := range r.requests {
		switch {
		case q.Finished():
		case q.Sent():
			q.Finish(outcomeUnknown(err))
		case q == r.running:
			q.Finish(err)
		}
	}
}

// end forgets the requests.
func (r *round) end() {
	for _, q := range r.requests {
		q.Work.ran, q.Work.wrote = false, false
	}
	clear(r.writers)
	r.requests, r.writers, r.running = nil, r.writers[:0], nil
}
