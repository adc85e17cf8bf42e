package engine

import (
	"time"
	"weak"

	"github.com/syncgen/syncgen/runtime/internal/commit"
	"github.com/syncgen/syncgen/runtime/segment"
)

// failingPeriod is how long upkeep rests after the store has failed it.
const failingPeriod = time.Second

// upkeep does what the [agenda] says, and has the handle's one timer for that.
type upkeep struct {
	reader *reader
	sender *sender
	agenda agenda
	timer  *time.Timer
	// armedFor is when the timer fires, or zero.
	armedFor time.Time
}

// observe shows the agenda the handle's situation, and returns that.
func (u *upkeep) observe() situation {
	r := u.reader
	s := situation{
		now: r.now, confirmed: r.confirmed, commits: r.writer.Commits,
		hasReceipt: u.sender.hasReceipt(), hasOutcomes: len(r.replica.Ledger) > 0, owesReceipt: r.writer.OwesReceipt(),
		contended: r.writer.Contended(), following: r.engine.hub.following(), manual: r.engine.opts.Manual,
	}
	s.metOtherCode = s.hasOutcomes && r.writer.MetOtherCode(r.now)
	if pending := r.cursor.Pending; len(pending) > 0 {
		s.unreported = pending[0].Number
	}
	u.agenda.observe(&s)
	return s
}

// arm follows every round, and sets the timer for the next thing that is due.
func (u *upkeep) arm() {
	s := u.observe()
	if !u.armedFor.IsZero() && !s.contended && !s.hasReceipt {
		return // Only a poll can be due, and the timer is set for that or earlier.
	}
	next := u.agenda.next(&s)
	if next.IsZero() || !u.armedFor.IsZero() && !next.Before(u.armedFor) {
		return
	}
	u.armedFor = next
	if u.timer != nil {
		u.timer.Reset(time.Until(next))
		return
	}
	// The timer must not keep alive a handle that its user has dropped without closing.
	handle := weak.Make(u.reader.engine)
	u.timer = time.AfterFunc(time.Until(next), func() {
		if e := handle.Value(); e != nil {
			e.health.start(e.loop.upkeep.fire)
		}
	})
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
	r, a, now := u.reader, &u.agenda, time.Now()
	r.now, u.armedFor = now, time.Time{}
	isDue := func(at time.Time) bool { return !at.IsZero() && !at.After(now) }
	s := u.observe()
	var err error
	if isDue(a.pollDue(&s)) {
		poll, a.polledAt = !a.lingering(&s, now.Add(-lookEvery)), now
		if !poll {
			err = r.catchUp()
			s = u.observe()
		}
	}
	if isDue(a.receiptDue(&s)) && !s.owesReceipt {
		err = r.catchUp() // Its writer has most likely reported meanwhile.
		s = u.observe()
	}
	if err == nil && isDue(a.receiptDue(&s)) {
		err = u.sender.sendReceipt()
		a.restUntil = time.Now().Add(receiptDelay) // Others' later records may have voided it.
	}
	if err != nil {
		a.restUntil = time.Now().Add(failingPeriod)
	}
	return poll
}

func (u *upkeep) stop() {
	if u.timer != nil {
		u.timer.Stop()
	}
}
