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

	// A writer is contended from so many meetings with others. Each commit without
	// one takes one away.
	contended   = 2
	maxMeetings = 5
	// After so many void records in a row, it tries conditional ones.
	maxVoids = 2

	// OrderingPeriod is how long after another's write a writer still orders its calls. That
	// other goes on watching the log for as long, so that it can report on them if this
	// one dies.
	OrderingPeriod = 2 * time.Second
	// otherCodeMemory is how long after another binary's write nothing is ordered.
	otherCodeMemory = time.Second
)

// contention is what a writer knows about other writers.
type contention struct {
	streak

	meetings int
	// met says that it has read another writer's batch since it last won, and
	// metOrdered that the latest was an ordered one.
	met, metOrdered bool
	metAt           time.Time // when that was written, at the earliest
	theirTime       int64     // the time in it
	// otherCodeAt is when a binary with another schema last wrote or asked to, likewise.
	otherCodeAt time.Time
}

// A streak is the losses since the writer last won.
type streak struct {
	losses, voids   int
	since           time.Time     // of the first loss
	attempt         time.Duration // how long the last attempt took
	fastest         time.Duration // and the fastest
	rested          bool          // it has backed off since the last loss
	conditionalOnly bool          // what lost cannot be sent as an ordered record
	blocked         bool          // it has had to wait for a report
	// yieldsThrough is how far it had read when a turn first held it back.
	yieldsThrough segment.Position

	// asked is the duration of its last request for a turn, which was appended at
	// askedAt, and asking that of the one being sent.
	asked, asking time.Duration
	askedAt       segment.Position
	mayHaveTurn   bool
}

func (c *contention) meet(b *journal.Batch, at time.Time, otherCode bool) {
	c.met, c.metOrdered, c.metAt, c.theirTime = true, b.Number != 0, at, b.Time
	if otherCode {
		c.otherCodeAt = at
	}
}

func (c *contention) metOtherCode(now time.Time) bool {
	return now.Sub(c.otherCodeAt) < otherCodeMemory
}

// prefersOrder is false while a turn is open, since only a conditional record ends one.
func (c *contention) prefersOrder(now time.Time) bool {
	return c.meetings >= contended && now.Sub(c.metAt) < OrderingPeriod && !c.metOtherCode(now) &&
		!c.conditionalOnly && !c.mayHaveTurn && c.voids < maxVoids && c.losses < maxLosses
}

// lose notes the failure of an attempt that began at start.
func (c *contention) lose(start, now time.Time, orderable bool) {
	c.attempt, c.rested, c.conditionalOnly = now.Sub(start), false, !orderable
	if c.fastest == 0 || c.attempt < c.fastest {
		c.fastest = c.attempt
	}
	c.losses++
	if c.losses == 1 {
		c.since = start
	}
	if c.met {
		c.meetings = min(c.meetings+1, maxMeetings)
	}
}

// void notes an ordered record that has not counted. If it has taken too long to arrive,
// so would the next, and only a turn helps.
func (c *contention) void(start, now time.Time, tooSlow bool) {
	c.lose(start, now, true)
	c.voids++
	if tooSlow {
		c.voids, c.losses = maxVoids, max(c.losses, maxLossesToOrdered)
	}
}

func (c *contention) giveWay(now time.Time) {
	if c.losses == 0 {
		c.losses, c.since = 1, now
	}
}

func (c *contention) win(ordered bool) {
	switch {
	case ordered && c.met:
		c.meetings = maxMeetings
	case ordered || c.losses == 0:
		c.meetings = max(c.meetings-1, 0)
	}
	c.streak, c.met = streak{}, false
}

// patienceLeft returns how much longer the writer goes on without a turn.
func (c *contention) patienceLeft(now time.Time) time.Duration {
	if c.blocked || c.losses >= maxLosses || c.losses >= maxLossesToOrdered && c.metOrdered && !c.prefersOrder(now) {
		return 0
	}
	return min(max(patientAttempts*c.fastest, minPatience), maxPatience) - now.Sub(c.since)
}

func (c *contention) backoff(now time.Time) time.Duration {
	return min(retry.Jitter(c.fastest<<(3*min(c.losses-1, 4))), c.patienceLeft(now))
}

// nextTurn returns the duration to ask for. It doubles until it is long enough.
func (c *contention) nextTurn() time.Duration {
	return min(max(minTurn, min(4*c.attempt, maxFirstTurn), 2*c.asked), maxTurn)
}
