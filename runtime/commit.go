package runtime

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/runtime/segment"
)

// commit appends a conditional record, which was computed from the log as the
// cursor has it, in an attempt that began at start.
//
// It returns nil if the record has landed and been applied, and an error that
// matches [ErrOutcomeUnknown] if that cannot be learned. After any other error
// the record is not in the log and never will be. So no record of this handle is
// in doubt when the next one is sent.
func (s *Synchronizer[S]) commit(r *journal.Record, start time.Time) error {
	r.Identity, r.Link = s.cursor.Identity, s.cursor.Link
	if r.Kind != journal.KindOrigin {
		s.seq++
		r.Writer, r.Seq = s.writer, s.seq
	}
	data := s.encode(r)
	updates := r.Kind == journal.KindUpdates

	// Records that change no state (parts, turns) take the position but leave
	// the draft good, so the same bytes go out again behind them.
	for epoch := s.epoch; s.epoch == epoch; start = time.Now() {
		if _, wait := s.heldBack(); wait > 0 {
			s.turn.holdBack()
			return errLost
		}
		if updates && !s.setSent(true) {
			return errLost
		}
		after := s.cursor.Read
		at, err := s.seg.Append(s.ctx, after, data)
		switch {
		case err == nil:
			return s.accept(at, r, start)
		case !segment.Definite(err):
			if err = s.resolve(after, data, r, s.noteStore(err)); updates && errors.Is(err, errLost) {
				s.setSent(false)
			}
			return err
		}

		if updates {
			s.setSent(false)
		}
		if !errors.Is(err, segment.ErrConflict) {
			return s.noteStore(err)
		}
		s.stats.Conflicts++
		if err := s.catchUpPast(after); err != nil {
			return again(err)
		}
		if updates && s.seenSeq == r.Seq {
			s.won() // a driver that resends by itself has lost to its own first send
			return nil
		}
		s.turn.lose(start)
		if s.cursor.Read == after {
			return again(err) // the winner's record is still in flight
		}
		if err := s.askForTurn(); err != nil {
			return again(err)
		}
	}
	return errLost
}

// resolve learns what became of a record whose append gave no clear answer. It
// sends the same bytes for the same position, of which at most one can land, until
// one does or the log shows who holds that position. No error settles the matter,
// not even a definite one: it speaks for its own send only.
func (s *Synchronizer[S]) resolve(after segment.Position, data []byte, r *journal.Record, cause error) error {
	var pace journal.Backoff
	for s.cursor.Read <= after {
		if pace.Sleep(s.ctx) != nil {
			return outcomeUnknown(journal.Explain(context.Cause(s.ctx), cause))
		}
		start := time.Now()
		at, err := s.seg.Append(s.ctx, after, data)
		if err == nil {
			return s.accept(at, r, start)
		}
		// A failure to read is noted, and leads to another try.
		if errors.Is(err, segment.ErrConflict) {
			_ = s.catchUpPast(after)
		} else if !journal.Fatal(s.noteStore(err)) {
			if err := s.read(); err != nil { // success would not mean that the store is well
				_ = s.noteStore(err)
			}
		}
	}

	// Whoever commits another kind of record looks at the log's effect instead.
	if r.Kind == journal.KindUpdates {
		switch outcome := s.cursor.Writers.Outcome(r.Writer, r.Seq, r.Link.Revision); {
		case outcome == journal.Landed || s.seenSeq == r.Seq:
			s.won()
			return nil
		case outcome == journal.Unknown:
			return outcomeUnknown(journal.Explain(errors.New("the evidence was compacted away"), cause))
		}
	}
	s.turn.holdBack()
	return errLost
}

// accept takes in a record of this handle's that has landed at a position.
func (s *Synchronizer[S]) accept(at segment.Position, r *journal.Record, start time.Time) error {
	_ = s.noteStore(nil)
	s.confirmedAt(start)
	s.won()
	var err error
	if r.Kind != journal.KindUpdates || len(s.calls) == 0 { // a reload takes the draft with it
		err = s.consume(at, r)
	} else if _, err = s.cursor.Advance(at, r); err == nil {
		s.epoch++
		s.applyCommitted(&r.Batch, func() error { return s.replayer.applyAgain(s.committed, s.calls) })
		s.cut(0)
	}
	if err != nil {
		return outcomeUnknown(s.noteStore(err))
	}
	return nil
}

func (s *Synchronizer[S]) won() {
	s.stats.Commits++
	s.turn = turnState{}
}

// encode returns a record's bytes. Only an instant store gets a buffer twice: any
// other may still be reading one for a send that was cut off.
func (s *Synchronizer[S]) encode(r *journal.Record) []byte {
	data := r.Append(slices.Grow(s.outgoing[:0], journal.Overhead+len(r.Batch.Encoded)))
	if s.instant && cap(data) <= maxKeptDraft {
		s.outgoing = data
	}
	return data
}

// recordSchema tells the log about this binary, so that older ones stop
// compacting. It then owes the log a snapshot. The caller's own work takes another round.
func (s *Synchronizer[S]) recordSchema() error {
	record := journal.Record{Kind: journal.KindSchema, Schema: s.codec.stored, Supersedes: s.verdict.supersedes}
	s.compactor.wanted = true // now, since the record may land without commit saying so
	switch err := s.commit(&record, time.Now()); {
	case errors.Is(err, ErrOutcomeUnknown):
		return context.Cause(s.ctx) // the handle has stopped, and no call was sent
	case errors.Is(err, ErrTooLarge):
		return fmt.Errorf("this binary's schema takes %d bytes and must fit in one record: %w", record.Size, err)
	case err != nil:
		return err
	}
	return errLost
}
