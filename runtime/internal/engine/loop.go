package engine

import (
	"cmp"
	"context"
	"runtime/debug"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/retry"
	"github.com/syncgen/syncgen/runtime/internal/commit"
	"github.com/syncgen/syncgen/runtime/internal/replica"
)

// A loop serves a handle's queue, round by round. It belongs to whoever has the driver's role.
// Each of its parts uses only those that are listed before it.
type loop struct {
	engine *Engine

	round     round
	reader    reader
	drafter   drafter
	sender    sender
	compactor compactor
	upkeep    upkeep

	// orderedLast says that the last write was an ordered one.
	orderedLast bool
	// failing says that the last round met an error from the store, and pace spaces the next.
	failing bool
	pace    retry.Backoff
}

func (l *loop) init(e *Engine, log *retry.Watched, instant bool) {
	r, limit := &l.reader, log.MaxRecordSize()
	*r = reader{engine: e, log: log}
	r.replica = replica.New(e.Program, &r.cursor, replica.Config{Limit: limit, Reinterpret: e.opts.Reinterpret})
	r.writer = commit.NewWriter(&r.cursor, commit.Config{ID: journal.NewID(), Schema: e.Program.Schema.ID, Limit: limit, Reuse: instant, Skew: e.opts.Skew})
	l.engine = e
	l.drafter = drafter{round: &l.round, reader: r, draft: &r.replica.Draft, keys: newKeyring(r)}
	l.sender = sender{round: &l.round, reader: r, instant: instant}
	l.compactor.init(&l.sender)
	l.upkeep = upkeep{reader: r, sender: &l.sender}
}

// prompt reports whether a round would begin at once, with no wait before it.
func (l *loop) prompt() bool {
	return !l.failing && l.reader.writer.Unhindered() && l.reader.replica.Condition != replica.Behind
}

// busy reports whether the loop needs a round even if there are no requests: it has to
// give up its place among the writers that wait.
func (l *loop) busy() bool { return l.reader.writer.Waiting() }

// serve runs a round: it waits once, or makes one attempt at each task and one at the other requests.
func (l *loop) serve(batch []*request) {
	l.round.requests = batch
	if len(batch) == 0 {
		l.sender.withdraw()
	} else if l.prompt() || l.pause() {
		l.attempt()
	}
	l.endRound()
}

// pause does one of the waits that stand before an attempt, and reports whether none was left.
func (l *loop) pause() (ready bool) {
	r := &l.reader
	switch {
	case r.ctx.Err() != nil:
		return true
	case l.failing:
		l.failing = false
		return l.pace.Sleep(r.ctx) != nil
	case l.engine.opts.ReadOnly || !r.writer.Losing() && !l.round.awaits((*work).mayWrite):
		return true
	}
	now := time.Now()
	l.upkeep.reportIfWanted(now)
	orderable := l.mayOrder(now) && !l.round.awaits(l.drafter.needsCondition)
	o := l.note(l.sender.perform(r.writer.Await(now, orderable, r.replica.Condition == replica.Behind), nil, nil))
	return o.Status != commit.Again
}

func (l *loop) attempt() {
	calls := false
	for _, r := range l.round.requests {
		if !r.Open() {
			continue
		}
		if r.Work.task == nil {
			calls = true
		} else if o := l.whenSound(r.Work.task, r.Housekeeping()); o.Status != commit.Again {
			r.Finish(errorOf(o))
		}
	}
	if !calls {
		return
	}
	if o := l.whenSound(l.write, false); o.Status == commit.Failed {
		l.round.fail(o.Err)
	}
}

// whenSound makes an attempt, unless the handle has stopped. Nothing may rest on a copy
// that is known to be wrong, so it first reloads a stale one. If the store refuses that, a
// caller is told. Housekeeping waits, since the timer and the compactor rely on its tasks.
func (l *loop) whenSound(attempt func() commit.Outcome, housekeeping bool) commit.Outcome {
	r := &l.reader
	if r.ctx.Err() != nil {
		return commit.Fail(context.Cause(r.ctx))
	}
	if r.replica.Condition == replica.Stale {
		switch err := r.catchUp(); {
		case err != nil && housekeeping:
			return l.note(commit.Outcome{Status: commit.Again, Err: err})
		case err != nil || r.replica.Condition == replica.Stale:
			return l.note(commit.Retry(err))
		}
	}
	return l.note(attempt())
}

// note takes in an outcome, so that the next round is paced if the store has failed.
func (l *loop) note(o commit.Outcome) commit.Outcome {
	if o.Status == commit.Again && o.Err != nil {
		l.failing = true
	} else if o.Status != commit.Again && !l.failing {
		l.pace = retry.Backoff{}
	}
	return o
}

// errorOf returns the error for those who have waited for an attempt that is final.
func errorOf(o commit.Outcome) error {
	if o.Status == commit.Unknown {
		return outcomeUnknown(o.Err)
	}
	return o.Err
}

// endRound cleans up after a round, however it ended.
func (l *loop) endRound() {
	r := &l.reader
	r.replica.Draft.Clear()
	l.round.end()
	if r.ctx.Err() == nil {
		l.compactor.afterRound()
		l.upkeep.arm()
	}
	l.engine.status.publish(r, l.compactor.finished)
}

// abort follows a panic, or the end of the goroutine, in code that the driver has called:
// a monitor, a log handler or a backend. A panic stops the handle, whose copies may be
// half changed.
func (l *loop) abort(panicked any) {
	failure := &replica.PanicError{Value: cmp.Or[any](panicked, "runtime.Goexit"), Stack: debug.Stack()}
	l.round.abort(failure)
	if panicked != nil {
		l.engine.health.stop(failure)
	}
	l.endRound()
}

// shutdown follows the last round. If polite is set, it leaves nothing in the log that
// others would have to wait for.
func (l *loop) shutdown(ctx context.Context, polite bool) {
	l.upkeep.stop()
	r := &l.reader
	r.ctx = ctx
	if polite {
		l.sender.withdraw()
	}
	if polite && l.sender.hasReceipt() && r.catchUp() == nil {
		_ = l.sender.sendReceipt() // If this fails, the next process with this code reports.
	}
	r.replica.Rest()
}
