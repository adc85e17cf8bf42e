package engine

import (
	"time"
	"weak"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/runtime/internal/commit"
	"github.com/syncgen/syncgen/runtime/segment"
)

const (
	// lookEvery is how often a handle reads the log in place of a poll, for a while after it has contended
	// with others: they may still be ordering their calls, and may die before they report.
	lookEvery = 500 * time.Millisecond

	// receiptDelay is how long ordered calls may stay unreported before their writer sends
	// a receipt. Until then, feeds and binaries with other code do not know what they did.
	// Other processes that have run them wait longer, so that one receipt is the rule.
	receiptDelay  = 50 * time.Millisecond
	standInDelay  = 250 * time.Millisecond
	failingPeriod = time.Second
)

// upkeep is what a handle does unasked: it reports on ordered calls, and keeps its copy
// fresh. It has the handle's one timer.
type upkeep struct {
	reader *reader
	sender *sender
	timer  *time.Timer
	// armedFor is when the timer fires, or zero.
	armedFor time.Time

	// unreported is the number of the oldest unreported batch, since unreportedAt.
	unreported   uint64
	unreportedAt time.Time
	commits      uint64    // the writer's, as last seen
	committedAt  time.Time // when that last rose
	polledAt     time.Time
	// restUntil keeps a store that fails from being asked again at once.
	restUntil time.Time
}

// arm follows every round, and sets the timer for the next thing that is due.
func (u *upkeep) arm() {
	r := u.reader
	u.observe()
	if !u.armedFor.IsZero() && !r.writer.Contended() && !u.sender.hasReceipt() {
		return // Only a poll can be due, and the timer is set for that or earlier.
	}
	next := earlier(u.receiptDue(), u.pollDue())
	if next.IsZero() {
		return
	}
	if next.Before(u.restUntil) {
		next = u.restUntil
	}
	if !u.armedFor.IsZero() && !next.Before(u.armedFor) {
		return
	}
	u.armedFor = next
	if u.timer != nil {
		u.timer.Reset(time.Until(next))
		return
	}
	// The timer must not keep alive a handle that its user has dropped without closing.
	handle := weak.Make(r.engine)
	u.timer = time.AfterFunc(time.Until(next), func() {
		if e := handle.Value(); e != nil {
			e.health.start(e.loop.upkeep.fire)
		}
	})
}

func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func (u *upkeep) observe() {
	r := u.reader
	if r.writer.Commits != u.commits {
		u.commits, u.committedAt = r.writer.Commits, r.now
	}
	if pending := r.cursor.Pending; len(pending) > 0 && pending[0].Number != u.unreported {
		u.unreported, u.unreportedAt = pending[0].Number, r.now
	}
}

// receiptDue returns when to send a receipt, or zero.
func (u *upkeep) receiptDue() time.Time {
	r := u.reader
	switch {
	case !u.sender.hasReceipt():
		return time.Time{}
	case len(r.replica.Ledger) > 0 && r.writer.MetOtherCode(r.now):
		return r.now
	case len(r.replica.Ledger) == 0:
		return u.committedAt.Add(receiptDelay)
	case r.writer.OwesReceipt(): // A busy writer's records may have no room for the report.
		return earlier(u.committedAt.Add(receiptDelay), u.unreportedAt.Add(standInDelay))
	}
	return u.unreportedAt.Add(standInDelay)
}

// pollDue returns when to look at the log, or zero.
func (u *upkeep) pollDue() time.Time {
	r, e := u.reader, u.reader.engine
	last := r.confirmed
	if u.polledAt.After(last) {
		last = u.polledAt
	}
	switch {
	case e.opts.Manual && !e.hub.following():
		return time.Time{}
	case u.lingering(last):
		return last.Add(lookEvery)
	}
	return last.Add(journal.PollEvery)
}

// lingering reports whether others may be ordering their calls at a time, on the strength
// of this writer's last record. A handle that follows sees those anyway.
func (u *upkeep) lingering(at time.Time) bool {
	return u.reader.writer.Contended() && at.Sub(u.committedAt) < commit.OrderingPeriod && !u.reader.engine.hub.following()
}

// reportIfWanted sends a receipt at once if a binary with other code may be waiting for it.
func (u *upkeep) reportIfWanted(now time.Time) {
	if r := u.reader; len(r.replica.Ledger) > 0 && r.writer.MetOtherCode(now) {
		_ = u.sender.sendReceipt() // If this fails, the timer tries again.
	}
}

// fire runs on a goroutine of its own. It asks for the tail there, since the shared poll
// may take a second and must hold up no caller.
func (u *upkeep) fire() {
	e, r := u.reader.engine, u.reader
	var poll bool
	var read segment.Position
	err := e.housekeep(func() commit.Outcome {
		poll, read = u.tend(), r.cursor.Read
		return commit.Outcome{}
	})
	if err != nil || !poll {
		return
	}
	start := time.Now()
	tail, err := e.log.PollTail(e.health.life)
	_ = e.housekeep(func() commit.Outcome { // It fails only if the handle has stopped.
		if err != nil || tail > r.cursor.Read {
			e.hub.rewait()
		}
		if err != nil {
			_ = r.note(err)
		} else {
			_ = r.readThrough(tail, read, start) // The handle's health has the error.
		}
		return commit.Outcome{}
	})
}

// tend does what is due, and reports whether a poll is to follow. It is not retried, so that
// it holds up no caller: the timer is set again.
func (u *upkeep) tend() (poll bool) {
	r, now := u.reader, time.Now()
	r.now, u.armedFor = now, time.Time{}
	isDue := func(at time.Time) bool { return !at.IsZero() && !at.After(now) }
	var err error
	if isDue(u.pollDue()) {
		poll = !u.lingering(now.Add(-lookEvery))
		u.polledAt = now
		if !poll {
			err = r.catchUp()
		}
	}
	u.observe()
	if isDue(u.receiptDue()) && !r.writer.OwesReceipt() {
		err = r.catchUp() // Its writer has most likely reported meanwhile.
		u.observe()
	}
	if err == nil && isDue(u.receiptDue()) {
		err = u.sender.sendReceipt()
		u.restUntil = time.Now().Add(receiptDelay) // Others' later records may have voided it.
	}
	if err != nil {
		u.restUntil = time.Now().Add(failingPeriod)
	}
	return poll
}

func (u *upkeep) stop() {
	if u.timer != nil {
		u.timer.Stop()
	}
}
