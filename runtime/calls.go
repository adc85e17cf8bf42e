package runtime

import (
	"errors"
	"runtime/debug"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
)

// serveCalls runs the batch's transactions one after another on the working copy
// and commits their updates as one record. Each saw the writes of those before
// it, so no result leaves until that record has committed.
func (s *Synchronizer[S]) serveCalls() error {
	start := time.Now()
	s.begin(start)
	defer s.endCalls()
	s.runCalls()
	switch {
	case s.spoiled != nil:
		return s.spoiled
	case len(s.calls) == 0:
		return s.serveReads()
	case s.verdict.mustRecord:
		s.discard()
		return s.recordSchema()
	case s.compactor.wanted && s.compaction.Load() == nil && s.compactionDue():
		// The snapshot fixes this binary's reading of the calls that others have
		// logged, before it answers anyone on the strength of it.
		s.discard()
		<-s.beginCompaction().written
		return errLost
	}

	record := journal.Record{Kind: journal.KindUpdates, Batch: journal.Batch{
		Revision: s.cursor.Revision, Schema: s.codec.stored.ID, Time: start.UnixNano(),
		Count: len(s.calls), Encoded: s.encoded,
	}}
	switch err := s.commit(&record, start); {
	case err == nil:
		for _, r := range s.batch {
			r.finished = r.finished || r.ran
		}
		s.compactIfDue()
	case s.retry(err):
		return err
	default:
		// The others' results rest on writes that did not happen, or may not have.
		s.finishCalls(func(r *request[S]) bool { return r.wrote }, named(s.name, err))
	}
	return nil
}

// endCalls cleans up after a round, however it ended.
func (s *Synchronizer[S]) endCalls() {
	s.discard()
	if s.exited {
		s.exited = false
		go s.drive()
	}
}

// serveReads answers a batch that wrote nothing. An answer stands if it comes
// from a state at least as new as the tail was after the request arrived.
func (s *Synchronizer[S]) serveReads() error {
	stale := false
	for _, r := range s.batch {
		r.finished = r.finished || r.ran && r.confirmed
		stale = stale || r.ran && !r.finished
	}
	s.withdrawTurn()
	if !stale {
		return nil
	}
	epoch := s.epoch
	if err := s.confirm(); err != nil {
		return again(err)
	}
	for _, r := range s.batch {
		r.confirmed = true
		r.finished = r.finished || r.ran && s.epoch == epoch
	}
	return nil
}

// finishCalls fails the unfinished calls that match.
func (s *Synchronizer[S]) finishCalls(match func(*request[S]) bool, err error) {
	for _, r := range s.batch {
		if r.task == nil && !r.finished && match(r) {
			r.finish(err)
		}
	}
}

// runCalls runs as many of the batch's transactions as fit in one record.
func (s *Synchronizer[S]) runCalls() {
	full := false
	for _, r := range s.batch {
		r.ran, r.wrote = false, false
		switch {
		case r.task != nil || r.finished || full:
		case s.stall != nil || r.tx == nil:
			r.ran, r.err = true, named(s.name, s.stall)
		default:
			full = s.runCall(r)
		}
	}
}

// runCall runs one transaction, and undoes it if it fails. It reports whether
// the transaction has to wait for the next record.
func (s *Synchronizer[S]) runCall(r *request[S]) (full bool) {
	if !r.enter() {
		return false
	}
	defer r.exit()
	before := len(s.calls)
	r.err = s.runTx(r)
	full = s.tx.aborted != nil && errors.Is(s.tx.aborted, errRecordFull)
	r.ran = !full && r.ctx.Err() == nil
	if r.err != nil || !r.ran {
		s.undo(before)
	}
	r.wrote = len(s.calls) > before
	return full
}

func (s *Synchronizer[S]) runTx(r *request[S]) (err error) {
	s.tx = Tx[S]{s: s, start: len(s.encoded)}
	returned := false
	defer func() {
		s.tx.s = nil
		switch v := recover(); {
		case v == nil && !returned:
			// The function is ending the driver's goroutine, as t.Fatal does.
			r.finish(named(s.name, &PanicError{Value: "runtime.Goexit in a transaction", Stack: debug.Stack()}))
			s.exited = true
		case s.tx.aborted != nil:
			err = s.tx.aborted
		case v != nil:
			err = named(s.name, &PanicError{Value: v, Stack: debug.Stack()})
		}
	}()
	err = r.tx(&s.tx)
	returned = true
	return err
}

// setSent tells the callers whose updates are in the draft whether those may be
// in the log. It reports false, and marks nobody, if one of them has left: a call
// that has failed for certain must never be sent.
func (s *Synchronizer[S]) setSent(sent bool) bool {
	left := false
	for _, r := range s.batch {
		if r.wrote && !r.finished {
			r.mu.Lock()
			r.sent, left = sent, left || r.abandoned
			r.mu.Unlock()
		}
	}
	if sent && left {
		s.setSent(false)
	}
	return !left
}
