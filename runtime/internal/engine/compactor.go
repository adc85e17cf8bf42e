package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/runtime/internal/commit"
	"github.com/syncgen/syncgen/runtime/internal/queue"
	"github.com/syncgen/syncgen/runtime/internal/replica"
	"github.com/syncgen/syncgen/runtime/segment"
)

// A compactor begins a handle's compactions: when its policy and its [schedule] say so, and
// as a [plan] says.
//
// The driver copies the state, which is all that writes wait for. A [compaction] encodes it
// on another goroutine and appends the parts unconditionally, so that it neither blocks
// writers nor starves.
type compactor struct {
	reader *reader
	sender *sender
	jobs   *compactions
	count  func(id string) uint64

	finished uint64 // the compactions that have succeeded
	missed   bool   // the policy went unasked while a compaction was under way
	wrote    bool
	warned   bool // that this binary cannot compact
}

func (c *compactor) init(s *sender) {
	c.reader, c.sender, c.jobs = s.reader, s, &s.reader.engine.compactions
	cursor := &s.reader.cursor
	c.count = func(id string) uint64 { return cursor.Totals.Calls(id) - cursor.Base.Totals.Calls(id) }
}

// obstacle says why this binary cannot write a snapshot, or is nil.
func (c *compactor) obstacle() error {
	r := c.reader
	if err := r.replica.Err; err != nil {
		return err
	}
	if err := r.refusesWrites(); err != nil {
		return err
	}
	return r.replica.Verdict.Lossy
}

// canBegin reports whether a compaction that is wanted can begin now. It warns once if
// this binary is too old for any.
func (c *compactor) canBegin() bool {
	r := c.reader
	verdict := &r.replica.Verdict
	if verdict.Lossy != nil && !c.warned && !r.engine.opts.ReadOnly {
		c.warned = true
		r.engine.opts.Logger.Warn("syncgen: this binary cannot compact the log", "error", verdict.Lossy)
	}
	return c.obstacle() == nil && !verdict.MustRecord && r.replica.Condition == replica.CaughtUp && !r.cursor.Base.Legacy() &&
		!r.schedule.atWork(r.now, r.cursor.Base.Size) && !r.schedule.failing(r.now)
}

// afterCommit asks the policy after a record of this handle's. Only writers compact, so a
// process that just reads needs no right to write.
func (c *compactor) afterCommit() {
	r, first := c.reader, !c.wrote
	c.wrote = true
	if c.jobs.running.Load() != nil {
		c.missed = true
		return
	}
	// A program that exits without Close leaves its compaction unfinished. If the log
	// shows that this has been happening, the first write waits for the rest.
	if base := r.cursor.Base; first && r.cursor.Since.Untruncated && !r.engine.opts.NeverCompact {
		_ = r.log.Truncate(r.ctx, journal.Through(base.Landmarks, base.Start)) // A compaction reports a failure.
	}
	if !c.due() {
		return
	}
	job := c.begin(true)
	if first && c.ask(2) {
		c.jobs.overdue.Store(job)
	}
}

// afterRound keeps the books, and begins a snapshot that has been asked for.
func (c *compactor) afterRound() {
	r := c.reader
	if r.cursor.Keys.Size() > 0 {
		r.cursor.Keys.Expire(r.engine.opts.expiry(r.now))
	}
	if r.cursor.Since.Requested && c.jobs.running.Load() == nil && c.canBegin() {
		c.begin(!r.engine.opts.NeverCompact || r.cursor.Since.Compact)
	}
}

func (c *compactor) due() bool {
	r := c.reader
	if !c.ask(1) || !c.canBegin() {
		return false
	}
	rank := 0
	if r.writer.Contended() {
		if r.engine.opts.DefaultPolicy && r.now.Sub(r.schedule.completedAt) < contendedGap {
			return false
		}
		rank = r.cursor.Writers.Rank(r.writer.ID(), r.cursor.Count-min(r.cursor.Count, activeBatches))
	}
	return r.schedule.due(r.now, rank)
}

// ask asks the policy about a share of the log. A panic in it spares the write that
// has just landed.
func (c *compactor) ask(share uint64) bool {
	var err error
	defer func() {
		if err != nil {
			c.jobs.noteFailure(fmt.Errorf("the compaction policy failed: %w", err))
		}
	}()
	defer replica.Catch(&err)
	log := Log{SnapshotBytes: uint64(c.reader.cursor.Base.Size), ReplayTime: c.reader.applying, Count: c.count}
	log.Updates, log.Bytes = c.reader.cursor.Growth()
	if share > 1 {
		log.Updates, log.Bytes, log.ReplayTime = log.Updates/share, log.Bytes/share, log.ReplayTime/time.Duration(share)
		log.Count = func(id string) uint64 { return c.count(id) / share }
	}
	return c.reader.engine.opts.Policy.Due(log)
}

// landmarks returns those for a snapshot of the log as it is now.
func (c *compactor) landmarks(now time.Time) []journal.Landmark {
	cursor := &c.reader.cursor
	forgotten, wall := c.reader.sightings.forget(now), c.reader.engine.opts.wall(now)
	for _, l := range cursor.Landmarks() {
		if l.Time < wall-int64(ancientSnapshot) {
			forgotten = max(forgotten, l.Start)
		}
	}
	return cursor.Keep(wall, cursor.Writers.OldestHeld(c.reader.writer.ID(), forgotten))
}

// begin copies the committed state, and leaves the rest to another goroutine.
func (c *compactor) begin(truncate bool) *compaction {
	r, now := c.reader, time.Now()
	e := r.engine
	r.cursor.Keys.Sweep(e.opts.expiry(now))
	landmarks := c.landmarks(now)
	if !truncate {
		landmarks = r.cursor.Keep(now.UnixNano(), 1)
	}
	job := &compaction{compactor: c, plan: newPlan(&r.cursor, r.replica.Revision(), r.replica.Ledger, landmarks, truncate), done: make(chan struct{})}
	job.head.Time, job.unread = e.opts.wall(now), c.sender.unread > job.base.Position && !c.sender.instant
	if r.cursor.Since.Requested || !job.stored(e.Program.Schema.ID) {
		r.schedule.attempt = journal.NewID()
		job.like = journal.Record{Writer: r.schedule.attempt}
		r.cursor.Address(&job.like)
		job.state, _, job.err = r.replica.View.Copy()
		job.loads = r.replica.Loads
	}
	c.missed = false
	c.jobs.running.Store(job)
	if !e.health.start(func() { c.end(job, job.run()) }) {
		c.end(job, e.stopped())
	}
	return job
}

// end makes way for the next compaction, and begins it if that is due. It runs on the
// goroutine of the one that has ended.
func (c *compactor) end(job *compaction, err error) {
	defer close(job.done)
	r := c.reader
	job.err = err
	if err != nil && r.engine.Stopped() {
		job.err = r.engine.stopped()
		return
	}
	contradicted := errors.Is(err, errContradicted)
	if !contradicted {
		c.jobs.noteFailure(err)
	}
	_ = job.do(func() commit.Outcome { // It fails only if the handle has stopped.
		r.now = time.Now()
		if err == nil {
			c.finished++
		} else if !contradicted {
			r.schedule.failedAt = r.now
		}
		if c.missed && c.due() {
			c.begin(true)
		} else {
			c.jobs.running.Store(nil)
		}
		return commit.Outcome{}
	})
}

// compactNow returns once a snapshot of the log as it is now, or later, has been written and
// the log truncated. Any goroutine may call it.
func (c *compactor) compactNow(ctx context.Context) error {
	var target segment.Position
	for {
		var job *compaction
		err := c.reader.engine.run(ctx, func() commit.Outcome {
			if err := c.obstacle(); err != nil {
				return commit.Fail(err)
			}
			if o := c.sender.introduce(); o.Status != commit.Done {
				return o
			}
			if target == 0 {
				target = c.reader.cursor.Position
			}
			job = c.jobs.running.Load()
			if job == nil {
				job = c.begin(true)
			}
			return commit.Outcome{}
		})
		if err != nil {
			return err
		}
		select {
		case <-job.done:
		case <-ctx.Done():
			return &queue.Left{Err: ctx.Err()}
		}
		if !errors.Is(job.err, errContradicted) && job.position >= target && (job.truncates || job.err != nil) {
			return job.err
		}
	}
}
