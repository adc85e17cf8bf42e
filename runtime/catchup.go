package runtime

import (
	"errors"
	"fmt"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/runtime/segment"
)

// catchUp reads and applies what the store has after the cursor.
func (s *Synchronizer[S]) catchUp() error { return s.noteStore(s.read()) }

func (s *Synchronizer[S]) read() error {
	err := s.readOn()
	if errors.Is(err, segment.ErrTruncated) || errors.Is(err, errReload) {
		err = s.reload()
	}
	s.replayer.release()
	return err
}

// errReload ends a read that has made a reload necessary.
var errReload = errors.New("reload")

// maxReadTime bounds a read, which a busy log could keep going for ever.
const maxReadTime = 100 * time.Millisecond

func (s *Synchronizer[S]) readOn() error {
	if s.mustReload {
		return errReload
	}
	start, n := time.Now(), 0
	for stored, err := range s.seg.Read(s.ctx, s.cursor.Read) {
		if err != nil {
			return err
		}
		r, err := journal.Parse(stored)
		if err == nil {
			err = s.consume(stored.Position, &r)
		}
		if err != nil {
			return err
		}
		if s.mustReload {
			return errReload
		}
		if n++; n%256 == 0 && time.Since(start) > maxReadTime {
			break
		}
	}
	return nil
}

// catchUpPast is catchUp for a cursor that is said to be behind. If there is
// nothing to read it asks for the tail, since reads may lag.
func (s *Synchronizer[S]) catchUpPast(at segment.Position) error {
	if err := s.catchUp(); err != nil || s.cursor.Read > at {
		return err
	}
	return s.confirm()
}

// confirm catches up through the tail as it is now.
func (s *Synchronizer[S]) confirm() error {
	start := time.Now()
	tail, err := s.seg.Tail(s.ctx)
	if err == nil && tail < s.cursor.Read {
		err = errWentBack(fmt.Sprintf("it ends at position %d, after this handle read %d", tail, s.cursor.Read))
	}
	if s.noteStore(err) != nil {
		return err
	}
	for pace := (journal.Backoff{}); s.cursor.Read < tail || s.mustReload; {
		before := s.cursor.Read
		if err := s.catchUp(); err != nil {
			return err
		}
		if s.cursor.Read == before {
			if err := pace.Sleep(s.ctx); err != nil {
				return err
			}
		}
	}
	s.confirmedAt(start)
	return nil
}

func errWentBack(evidence string) error {
	return fmt.Errorf("%w: the log has lost records, as in a failover to a replica that lagged: %s; "+
		"open the state again to go on from what is left", ErrCorrupt, evidence)
}

// consume moves the cursor past a record and acts on it.
func (s *Synchronizer[S]) consume(at segment.Position, r *journal.Record) error {
	snapshot, err := s.cursor.Advance(at, r)
	if err != nil {
		return err
	}
	if r.Kind.Conditional() {
		s.discard()
		s.epoch++
	}
	switch r.Kind {
	case journal.KindUpdates:
		if r.Writer == s.writer {
			s.seenSeq = r.Seq
		}
		s.replay(&r.Batch)
	case journal.KindSchema, journal.KindOrigin:
		s.rejudge()
	case journal.KindPart, journal.KindNotice:
		s.compactor.saw(r, snapshot != nil)
	case journal.KindSeal, journal.KindTurn:
	}
	if snapshot != nil {
		s.meetSnapshot(snapshot)
	}
	return nil
}

// meetSnapshot acts on a new snapshot, which may end a stall or show that the
// committed copy has diverged.
func (s *Synchronizer[S]) meetSnapshot(snapshot *journal.Snapshot) {
	switch {
	case s.verdict.unusable != nil:
	case s.stall != nil:
		s.mustReload = snapshot.Revision > s.stalledAt
	case snapshot.Attempt != s.compactor.attempt:
		s.audit(snapshot)
	}
}
