package runtime

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
)

// driver holds all that belongs to the one goroutine that, at any moment, reads
// and extends the log for a handle. The role passes under mu, by way of driving.
// Nobody has it while there are no requests.
type driver[S any] struct {
	batch []*request[S] // changed only under mu

	cursor   journal.Cursor
	verdict  verdict
	replayer replayer[S]
	draft[S]

	// stall says why the committed copy has stopped at revision stalledAt. The
	// cursor goes on, in search of a snapshot beyond it.
	stall     error
	stalledAt uint64
	// mustReload says that the next read starts over from the newest snapshot.
	mustReload bool
	// epoch rises whenever a transaction might come out differently.
	epoch uint64

	writer, seq uint64
	seenSeq     uint64 // of the last of its own batches that it has met in the log
	outgoing    []byte // room for the next record
	turn        turnState
	compactor   compactorState
	auditing    bool

	// failing says that the last round met an error from the store.
	failing bool
	pace    journal.Backoff

	// exited says that a transaction has called runtime.Goexit, and the role
	// must pass to a new goroutine.
	exited bool

	stats Stats
}

// A retryable error asks for another round.
type retryable struct{ error }

func (r retryable) Unwrap() error { return r.error }

// errLost means that a record was not appended because another writer came first.
var errLost error = retryable{errors.New("lost to another writer")}

// again marks an error from the store as worth another round, if it is.
func again(err error) error {
	if err == nil || journal.Permanent(err) {
		return err
	}
	return retryable{err}
}

// drive runs rounds until no request is left.
func (s *Synchronizer[S]) drive() {
	for s.exchange() {
		switch {
		case len(s.batch) == 0:
			s.withdrawTurn()
		case s.unhindered() || s.pause():
			s.round()
		}
	}
}

// exchange hands out the results of the last round and gathers the requests for
// the next. If there are none, nor a request for a turn to withdraw, it gives up
// the driver's role and reports false.
func (s *Synchronizer[S]) exchange() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.report()
	// A lone caller that can drive for itself is faster if the role is free.
	lone := len(s.batch) == 1 && len(s.queue) == 0 && s.mayDrive(s.batch[0].ctx)
	s.batch = slices.DeleteFunc(s.batch, func(r *request[S]) bool {
		if r.finished && !r.left {
			s.uncollected++
			r.done <- struct{}{}
		}
		return r.finished || r.ctx.Err() != nil // its caller is leaving
	})
	// Busy callers call again at once, and would otherwise just miss the next
	// record, which halves every batch.
	for s.uncollected > 0 && !lone {
		s.collected.Wait()
	}
	s.takeQueue()
	if len(s.batch) == 0 && s.turn.askedAt == 0 {
		s.retire()
		return false
	}
	return true
}

// takeQueue moves the queue to the end of the batch. The caller holds mu.
func (s *Synchronizer[S]) takeQueue() {
	s.batch = append(s.batch, s.queue...)
	clear(s.queue)
	s.queue = s.queue[:0]
}

// retire gives up the driver's role. The caller holds mu.
func (s *Synchronizer[S]) retire() {
	s.turn.stopLosing()
	s.driving = false
	s.idle.Broadcast()
}

// report publishes the driver's figures. The caller holds mu.
func (s *Synchronizer[S]) report() {
	log := s.logSize()
	s.stats.Revision = s.revision
	s.stats.LogUpdates, s.stats.LogBytes, s.stats.SnapshotBytes = log.Updates, log.Bytes, log.SnapshotBytes
	s.stats.CompactionBlocked = s.verdict.lossy
	s.status.stats, s.status.stall = s.stats, s.stall
	if s.stall != nil {
		s.wakeWatchers()
	}
}

// unhindered reports whether a round can start at once.
func (s *Synchronizer[S]) unhindered() bool {
	return !s.failing && s.turn.losses == 0 && len(s.cursor.Turns) == 0
}

// pause does one of the waits that stand between the driver and its next round,
// and reports whether none was left. Requests may come and go during a wait.
func (s *Synchronizer[S]) pause() (ready bool) {
	switch {
	case s.ctx.Err() != nil:
		return true
	case s.failing:
		s.failing = false
		return s.pace.Sleep(s.ctx) != nil
	case s.opts.readOnly:
		return true
	case s.turn.losses == 0 && !slices.ContainsFunc(s.batch, func(r *request[S]) bool { return r.tx != nil }):
		return true
	}
	ready, err := s.awaitTurn()
	s.failing = err != nil && !journal.Permanent(err)
	return ready || journal.Permanent(err)
}

// round makes one attempt at every request in the batch.
func (s *Synchronizer[S]) round() {
	var unsound error // nothing may rest on a copy that is known to be wrong
	if s.mustReload {
		if unsound = again(s.catchUp()); s.retry(unsound) && s.ctx.Err() == nil {
			return
		}
	}
	calls := false
	for _, r := range s.batch {
		switch {
		case r.finished:
		case s.ctx.Err() != nil:
			r.finish(named(s.name, context.Cause(s.ctx)))
		case unsound != nil:
			r.finish(named(s.name, unsound))
		case s.mustReload: // a task before this one has found out
			return
		case r.task == nil:
			calls = true
		default:
			if err := r.task(); !s.retry(err) {
				r.finish(named(s.name, err))
			}
		}
	}
	if calls && !s.mustReload {
		if err := s.serveCalls(); err != nil && !s.retry(err) {
			s.finishCalls(func(*request[S]) bool { return true }, named(s.name, err))
		}
	}
}

// retry reports whether err calls for another round, and arranges its pacing.
func (s *Synchronizer[S]) retry(err error) bool {
	if err == nil {
		return false
	}
	if _, ok := errors.AsType[retryable](err); !ok {
		return false
	}
	s.failing = s.failing || !errors.Is(err, errLost)
	return true
}

// confirmedAt notes that the cursor had reached the tail at some time after t.
func (s *Synchronizer[S]) confirmedAt(t time.Time) {
	s.stats.Confirmed = t
	s.pace = journal.Backoff{}
}
