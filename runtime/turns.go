package runtime

import (
	"cmp"
	"slices"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/runtime/segment"
)

// Plain retry starves the slower of two writers. So, as sync.Mutex does, a writer
// that has lost for long switches mode: it appends a request for a turn, and the
// others hold back until it has committed or the request has expired. Safety
// never depends on any of this.
const (
	// A writer asks for a turn after losing for the time of so many attempts, within
	// bounds, or after losing so often. Handing over costs everyone several round
	// trips, so the winner needs a run of many to keep the log busy.
	patientAttempts = 40
	minPatience     = 50 * time.Millisecond
	maxPatience     = 250 * time.Millisecond
	maxLosses       = 8

	minLook = 500 * time.Microsecond

	minTurn = 50 * time.Millisecond
	maxTurn = time.Minute
	// A first request is for several attempts' time, but no more than this.
	maxFirstTurn = 2 * time.Second
	// A request is skipped if, by its writer's clock, it ran out this long before
	// it came first in line. Otherwise each new process would wait out a dead one's.
	staleTurn = 10 * time.Second
)

// turnState is what a handle knows about contention.
type turnState struct {
	losses  int
	since   time.Time     // of the first loss
	attempt time.Duration // how long the last attempt took
	fastest time.Duration // and the fastest
	rested  bool          // it has backed off since the last loss

	// asked is the duration of its last request. The request was appended at
	// askedAt, or has been withdrawn if that is 0.
	asked   time.Duration
	askedAt segment.Position

	// The request at head has been first in line since headSince. Each observer
	// times it on its own clock.
	head      segment.Position
	headSince time.Time
}

// lose notes the failure of an attempt that began at start.
func (t *turnState) lose(start time.Time) {
	t.attempt, t.rested = time.Since(start), false
	if t.fastest == 0 || t.attempt < t.fastest {
		t.fastest = t.attempt
	}
	if t.losses++; t.losses == 1 {
		t.since = start
	}
}

// holdBack notes that the writer has given way, which counts as a loss.
func (t *turnState) holdBack() {
	if t.losses == 0 {
		t.losses, t.since = 1, time.Now()
	}
}

// patienceLeft returns how much longer the writer goes on without a turn.
func (t *turnState) patienceLeft() time.Duration {
	if t.losses >= maxLosses {
		return 0
	}
	return min(max(patientAttempts*t.fastest, minPatience), maxPatience) - time.Since(t.since)
}

// nextLook returns how long to wait before looking whether the first in line has
// had its turn. [segment.Segment.Wait] would subscribe to the log, and the news of
// every later record, sent to every loser, would slow the winner.
func (t *turnState) nextLook() time.Duration {
	return min(max(time.Since(t.headSince)/4, minLook), minPatience)
}

func (t *turnState) stopLosing() { t.losses, t.asked, t.fastest = 0, 0, 0 }

// heldBack returns the request that this handle must wait for, and for how much
// longer. It drops those that have expired.
func (s *Synchronizer[S]) heldBack() (journal.Turn, time.Duration) {
	if first, left := s.firstTurn(); first.Writer != s.writer {
		return first, left
	}
	return journal.Turn{}, 0
}

// firstTurn returns the first request that has not expired, and its time left.
func (s *Synchronizer[S]) firstTurn() (journal.Turn, time.Duration) {
	for ; len(s.cursor.Turns) > 0; s.cursor.Turns = s.cursor.Turns[1:] {
		first := s.cursor.Turns[0]
		if s.turn.head != first.Position {
			if time.Since(first.AskedAt)-staleTurn > first.Duration {
				continue
			}
			s.turn.head, s.turn.headSince = first.Position, time.Now()
		}
		if left := min(first.Duration, maxTurn) - time.Since(s.turn.headSince); left > 0 {
			return first, left
		}
	}
	return journal.Turn{}, 0
}

// awaitTurn does one wait on the way to the next attempt, and reports whether
// none was left.
func (s *Synchronizer[S]) awaitTurn() (ready bool, err error) {
	t := &s.turn
	if _, left := s.heldBack(); left > 0 {
		t.holdBack()
		if err := s.askForTurn(); err != nil {
			return false, err
		}
		if err := journal.Sleep(s.ctx, min(left, t.nextLook())); err != nil {
			return false, err
		}
		return false, s.catchUp()
	}

	// Attempts that keep losing only slow the winner down, so back off until it
	// is time to ask. The pause goes by measured time, so a fake clock sees none.
	if t.losses < 2 || t.rested || s.cursor.HasTurn(s.writer) {
		return true, nil
	}
	t.rested = true
	if pause := min(journal.Jitter(t.fastest<<(3*min(t.losses-1, 4))), t.patienceLeft()); pause > 0 {
		if err := journal.Sleep(s.ctx, pause); err != nil {
			return false, err
		}
		if err := s.askForTurn(); err != nil {
			return false, err
		}
		return false, s.catchUp()
	}
	return true, nil
}

// askForTurn appends a request if it is time to, and reads the log through it.
func (s *Synchronizer[S]) askForTurn() error {
	t := &s.turn
	if t.patienceLeft() > 0 || s.cursor.HasTurn(s.writer) || t.askedAt > s.cursor.Read {
		return nil
	}
	if !slices.ContainsFunc(s.batch, func(r *request[S]) bool { return !r.finished && r.ctx.Err() == nil }) {
		return nil
	}
	duration := min(max(minTurn, min(4*t.attempt, maxFirstTurn), 2*t.asked), maxTurn)
	if at, err := s.appendTurn(duration); err == nil { // else the write may get through without
		t.asked, t.askedAt = duration, at
	}
	return s.catchUp()
}

// withdrawTurn frees the others from waiting for a write that is not coming.
func (s *Synchronizer[S]) withdrawTurn() {
	if s.turn.askedAt > s.cursor.Read || s.turn.askedAt != 0 && s.cursor.HasTurn(s.writer) {
		_, _ = s.appendTurn(0) // if this fails, the request expires
	}
	s.turn.askedAt = 0
	s.turn.stopLosing()
}

func (s *Synchronizer[S]) appendTurn(duration time.Duration) (segment.Position, error) {
	s.seq++
	r := journal.Record{
		Kind: journal.KindTurn, Identity: s.cursor.Identity, Writer: s.writer, Seq: s.seq,
		Turn: duration, AskedAt: time.Now().UnixNano(),
	}
	at, err := s.seg.Append(s.ctx, segment.Any, r.Append(nil))
	return at, s.noteStore(err)
}

// yieldToTurns keeps a compactor's next part out of the way of the requests
// that are open now. Later ones wait for the next gap, so it cannot starve.
func (s *Synchronizer[S]) yieldToTurns() error {
	var through segment.Position
	for {
		var first journal.Turn
		var pause time.Duration
		err := s.do(func() error {
			err := s.catchUp()
			through = cmp.Or(through, s.cursor.Read)
			first, pause = s.firstTurn()
			pause = min(pause, s.turn.nextLook())
			return again(err)
		})
		if err != nil || pause <= 0 || first.Position > through {
			return err
		}
		_ = journal.Sleep(s.ctx, pause) // a handle that has stopped fails the next read
	}
}
