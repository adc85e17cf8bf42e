package engine

import (
	"cmp"
	"context"
	"runtime/debug"
	"slices"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/retry"
	"github.com/syncgen/syncgen/runtime/internal/commit"
	"github.com/syncgen/syncgen/runtime/internal/queue"
	"github.com/syncgen/syncgen/runtime/internal/replica"
)

// A loop serves a handle's queue, round by round. It belongs to whoever has the driver's role.
type loop struct {
	engine    *Engine
	reader    reader
	sender    sender
	drafter   drafter
	compactor compactor
	upkeep    upkeep

	// batch is the requests of the round under way.
	batch []*request
	// orderedLast says that the last write was an ordered one.
	orderedLast bool
	// failing says that the last round met an error from the store, and pace spaces the next.
	failing bool
	pace    retry.Backoff
}

func (l *loop) init(e *Engine, log *retry.Watched, instant bool) {
	r := &l.reader
	*r = reader{engine: e, log: log}
	r.replica = replica.New(e.Program, &r.cursor, e.opts.Reinterpret)
	r.writer = commit.NewWriter(&r.cursor, commit.Config{
		ID: journal.NewID(), Schema: e.Program.Schema.ID, Limit: log.MaxRecordSize(), Reuse: instant, Skew: e.opts.Skew,
	})
	l.engine = e
	l.sender = sender{reader: r, loop: l, instant: instant}
	l.drafter = drafter{reader: r, draft: &r.replica.Draft, limit: log.MaxRecordSize(), keys: newKeyring(r)}
	l.compactor.init(l)
	l.upkeep = upkeep{loop: l}
}

// prompt reports whether a round would begin at once, with no wait before it.
func (l *loop) prompt() bool {
	return !l.failing && l.reader.writer.Unhindered() && l.reader.replica.Condition() != replica.Behind
}

// busy reports whether the loop needs a round even if there are no requests: it has to
// give up its place among the writers that wait.
func (l *loop) busy() bool { return l.reader.writer.Losing() || l.reader.writer.HasAsked() }

// round waits once, or makes one attempt at each task and one at the other requests.
func (l *loop) round(batch []*request) {
	l.batch = batch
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
	case l.engine.opts.ReadOnly || !r.writer.Losing() && !slices.ContainsFunc(l.batch, mayWrite):
		return true
	}
	now := time.Now()
	l.upkeep.reportIfWanted(now)
	orderable := l.mayOrder(now) && !slices.ContainsFunc(l.batch, l.drafter.needsCondition)
	o := l.note(l.sender.perform(r.writer.Await(now, orderable, r.replica.Condition() == replica.Behind)))
	return o.Status != commit.Again
}

func mayWrite(r *request) bool { return r.Work.mayWrite() }

func (l *loop) attempt() {
	calls := false
	for _, r := range l.batch {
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
		for _, r := range l.batch {
			if r.Work.task == nil && !r.Finished() {
				r.Finish(o.Err)
			}
		}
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
	if r.replica.Condition() == replica.Stale {
		switch err := r.catchUp(); {
		case err != nil && housekeeping:
			return l.note(commit.Outcome{Status: commit.Again, Err: err})
		case err != nil || r.replica.Condition() == replica.Stale:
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

// waiting reports whether anyone still waits for the round.
func (l *loop) waiting() bool { return slices.ContainsFunc(l.batch, (*request).Open) }

// endRound cleans up after a round, however it ended.
func (l *loop) endRound() {
	l.reader.replica.Forget()
	l.drafter.end()
	l.batch = nil
	if l.reader.ctx.Err() == nil {
		l.compactor.afterRound()
		l.upkeep.arm()
	}
	l.publishStatus()
}

// abort follows a panic, or the end of the goroutine, in code that the driver has called:
// a monitor, a log handler or a backend. What may be in the log must not run again. A
// panic stops the handle, whose copies may be half changed.
func (l *loop) abort(panicked any) {
	failure := &replica.PanicError{Value: cmp.Or[any](panicked, "runtime.Goexit"), Stack: debug.Stack()}
	for _, r := range l.batch {
		switch {
		case r.Finished():
		case r.Sent():
			r.Finish(outcomeUnknown(failure))
		case r == l.drafter.running:
			r.Finish(failure)
		}
	}
	queue.SetSent(l.drafter.writers, false)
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
