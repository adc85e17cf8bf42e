package engine

import (
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/runtime/internal/commit"
)

const (
	// lookEvery is how often a handle reads the log in place of a poll, for a while after it has contended
	// with others: they may still be ordering their calls, and may die before they report.
	lookEvery = 500 * time.Millisecond

	// receiptDelay is how long ordered calls may stay unreported before their writer sends
	// a receipt. Until then, feeds and binaries with other code do not know what they did.
	// Other processes that have run them wait longer, so that one receipt is the rule.
	receiptDelay = 50 * time.Millisecond
	standInDelay = 250 * time.Millisecond
)

// A situation is what an [agenda] has to know of a handle.
type situation struct {
	// now is a recent reading of the clock, and confirmed is when the cursor was last
	// known to be at the tail.
	now, confirmed time.Time
	commits        uint64 // the writer's
	unreported     uint64 // the number of the oldest unreported batch, or 0

	// hasReceipt says that the handle can send a receipt that tells the log something. That is
	// outcomes which it has found, or that it has read its own last ordered record.
	hasReceipt, hasOutcomes, owesReceipt bool
	contended, metOtherCode              bool
	following, manual                    bool
}

// An agenda decides when a handle acts unasked: when it reports on ordered calls, and when
// it looks at the log. Its methods return the zero time for never.
type agenda struct {
	// unreported is the number of the oldest unreported batch, since unreportedAt.
	unreported   uint64
	unreportedAt time.Time
	commits      uint64    // as last seen
	committedAt  time.Time // when that last rose
	polledAt     time.Time
	// restUntil keeps a store that fails from being asked again at once.
	restUntil time.Time
}

// observe notes since when things have been as they are.
func (a *agenda) observe(s *situation) {
	if s.commits != a.commits {
		a.commits, a.committedAt = s.commits, s.now
	}
	if s.unreported != 0 && s.unreported != a.unreported {
		a.unreported, a.unreportedAt = s.unreported, s.now
	}
}

// next returns when the next thing is due.
func (a *agenda) next(s *situation) time.Time {
	next := earlier(a.receiptDue(s), a.pollDue(s))
	if !next.IsZero() && next.Before(a.restUntil) {
		return a.restUntil
	}
	return next
}

// receiptDue returns when to send a receipt.
func (a *agenda) receiptDue(s *situation) time.Time {
	switch {
	case !s.hasReceipt:
		return time.Time{}
	case !s.hasOutcomes:
		return a.committedAt.Add(receiptDelay)
	case s.metOtherCode:
		return s.now
	case s.owesReceipt: // A busy writer's records may have no room for the report.
		return earlier(a.committedAt.Add(receiptDelay), a.unreportedAt.Add(standInDelay))
	}
	return a.unreportedAt.Add(standInDelay)
}

// pollDue returns when to look at the log.
func (a *agenda) pollDue(s *situation) time.Time {
	last := s.confirmed
	if a.polledAt.After(last) {
		last = a.polledAt
	}
	switch {
	case s.manual && !s.following:
		return time.Time{}
	case a.lingering(s, last):
		return last.Add(lookEvery)
	}
	return last.Add(journal.PollEvery)
}

// lingering reports whether others may be ordering their calls at a time, on the strength
// of this writer's last record. A handle that follows sees those anyway.
func (a *agenda) lingering(s *situation, at time.Time) bool {
	return s.contended && at.Sub(a.committedAt) < commit.OrderingPeriod && !s.following
}

func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
