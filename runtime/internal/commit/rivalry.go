package commit

import (
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/retry"
	"github.com/syncgen/syncgen/runtime/segment"
)

const (
	// A writer asks for a turn after losing for the time of so many attempts, within
	// bounds, or after losing so often. Handing over costs everyone several round
	// trips, so the winner needs a run of many to keep the log busy.
	patientAttempts = 40
	minPatience     = 50 * time.Millisecond
	maxPatience     = 250 * time.Millisecond
	maxLosses       = 8
	// Ordered writers never back off, so against them patience gains nothing.
	maxLossesToOrdered = 2

	minTurn = 50 * time.Millisecond
	// A first request is for several attempts' time, but no more than this.
	maxFirstTurn = 2 * time.Second

	// A writer is in company from so many meetings with others. Each commit without
	// one takes one away.
	company     = 2
	maxMeetings = 5
	// After so many void records in a row, it tries conditional ones.
	maxVoids = 2
)

// rivalry is what a writer knows about contention.
type rivalry struct {
	streak

	meetings int
	// met says that it has read another writer's batch since it last won, and
	// metOrdered that the latest was an ordered one.
	met, metOrdered bool
	theirTime       int64 // in the latest such batch
}

// A streak is the losses since the writer last won.
type streak struct {
	losses, voids int
	since         time.Time     // of the first loss
	attempt       time.Duration // how long the last attempt took
	fastest       time.Duration // and the fastest
	rested        bool          // it has backed off since the last loss
	stubborn      bool          // what lost cannot be sent as an ordered record
	// yieldsThrough is how far it had read when a turn first held it back.
	yieldsThrough segment.Position

	// asked is the duration of its last request for a turn, which was appended at
	// askedAt, and asking that of the one being sent.
	asked, asking time.Duration
	askedAt       segment.Position
	mayHaveTurn   bool
}

func (r *rivalry) meet(b *journal.Batch) {
	r.met, r.metOrdered, r.theirTime = true, b.Number != 0, b.Time
}

// prefersOrder is false while a turn is open, since only a conditional record ends one.
func (r *rivalry) prefersOrder() bool {
	return r.meetings >= company && !r.stubborn && !r.mayHaveTurn && r.voids < maxVoids && r.losses < maxLosses
}

// lose notes the failure of an attempt that began at start.
func (r *rivalry) lose(start, now time.Time, orderable bool) {
	r.attempt, r.rested, r.stubborn = now.Sub(start), false, !orderable
	if r.fastest == 0 || r.attempt < r.fastest {
		r.fastest = r.attempt
	}
	if r.losses++; r.losses == 1 {
		r.since = start
	}
	if r.met {
		r.meetings = min(r.meetings+1, maxMeetings)
	}
}

func (r *rivalry) void(start, now time.Time) {
	r.lose(start, now, true)
	r.voids++
}

func (r *rivalry) giveWay(now time.Time) {
	if r.losses == 0 {
		r.losses, r.since = 1, now
	}
}

func (r *rivalry) win(ordered bool) {
	switch {
	case ordered && r.met:
		r.meetings = maxMeetings
	case ordered || r.losses == 0:
		r.meetings = max(r.meetings-1, 0)
	}
	r.streak, r.met = streak{}, false
}

// patienceLeft returns how much longer the writer goes on without a turn.
func (r *rivalry) patienceLeft(now time.Time) time.Duration {
	if r.losses >= maxLosses || r.losses >= maxLossesToOrdered && r.metOrdered && !r.prefersOrder() {
		return 0
	}
	return min(max(patientAttempts*r.fastest, minPatience), maxPatience) - now.Sub(r.since)
}

func (r *rivalry) backoff(now time.Time) time.Duration {
	return min(retry.Jitter(r.fastest<<(3*min(r.losses-1, 4))), r.patienceLeft(now))
}

// nextTurn returns the duration to ask for. It doubles until it is long enough.
func (r *rivalry) nextTurn() time.Duration {
	return min(max(minTurn, min(4*r.attempt, maxFirstTurn), 2*r.asked), maxTurn)
}
