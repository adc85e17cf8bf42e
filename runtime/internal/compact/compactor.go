// Package compact writes snapshots, decides how far to truncate, and audits the
// snapshots of other processes.
//
// The driver copies the state, which is all that writes wait for. Another goroutine
// encodes it and appends the parts unconditionally, so that a compaction neither blocks
// writers nor starves. It truncates only once the handle has read a whole snapshot back.
package compact

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/runtime/internal/replica"
	"github.com/syncgen/syncgen/runtime/internal/session"
)

// A Log describes what has been logged since the newest snapshot.
type Log struct {
	Updates, Bytes uint64
	SnapshotBytes  uint64
	ReplayTime     time.Duration
	Count          func(updateID string) uint64
}

// A Config ties a compactor to its handle.
type Config struct {
	// Due is the policy. Never says that it is never due, and Default that the user has not chosen it.
	Due            func(Log) bool
	Never, Default bool
	// Do runs a task in the driver's role, again while it fails as a store can.
	Do func(task func() error) error
	// Go starts a goroutine that the handle waits for when it closes.
	Go func(func())
}

// A Compactor is one handle's part in compaction. Its methods are the driver's, unless
// they say otherwise.
type Compactor struct {
	// Finished counts the compactions that have succeeded.
	Finished uint64

	session *session.Session
	config  Config
	count   func(id string) uint64

	schedule  schedule
	sightings sightings
	attempt   uint64 // of this handle's latest snapshot
	auditing  bool

	owed   debt
	missed bool // the policy went unasked while a compaction was under way
	wrote  bool
	warned bool // that this binary cannot compact

	job     atomic.Pointer[Job] // the one under way
	overdue atomic.Pointer[Job]

	mu      sync.Mutex
	failure error
}

// A debt is a snapshot that is owed, whatever the policy says.
type debt uint8

const (
	// beforeWriting: a binary that is new to the log fixes its reading of the calls
	// that others have logged, before it answers anyone on the strength of it.
	beforeWriting debt = 1 << iota
	// atOnce: the committed copy holds what others cannot replay.
	atOnce
)

// New returns the compactor of a session that has adopted a log.
func New(s *session.Session, config Config) *Compactor {
	c := &Compactor{session: s, config: config}
	c.count = func(id string) uint64 { return s.Cursor.Totals.Calls(id) - s.Cursor.Base.Totals.Calls(id) }
	// Whoever recorded this schema may have crashed before its snapshot.
	if own := s.Program.Schema.ID; s.Cursor.Catalog.Find(own) != nil && s.Cursor.Base.Catalog.Find(own) == nil {
		c.owed = beforeWriting
	}
	c.sightings.note(s.Cursor.Read, time.Now())
	s.Observer = c
	return c
}

// Saw implements [session.Observer].
func (c *Compactor) Saw(r *journal.Record, s *journal.Snapshot, audit bool) {
	switch {
	case s != nil:
		now := time.Now()
		c.session.Cursor.Keys.Sweep(now.UnixNano())
		if c.schedule.completed(now); audit && s.Attempt != c.attempt {
			c.audit(s)
		}
	case r.Writer != c.attempt:
		c.schedule.saw(r, time.Now())
	}
}

// RivalAtWork reports whether another process seems to be writing a snapshot.
func (c *Compactor) RivalAtWork(now time.Time) bool {
	return c.schedule.resting(now, c.session.Cursor.Base.Size)
}

// Log measures the log since the newest snapshot.
func (c *Compactor) Log() Log {
	cursor := &c.session.Cursor
	return Log{
		Updates: cursor.Head() - cursor.Base.StateRevision(), Bytes: cursor.Totals.Bytes - cursor.Base.Totals.Bytes,
		SnapshotBytes: uint64(cursor.Base.Size), ReplayTime: c.session.Replay.Total, Count: c.count,
	}
}

// Obstacle says why this binary cannot write a snapshot, or is nil.
func (c *Compactor) Obstacle() error {
	switch s := c.session; {
	case s.Replica.Stall() != nil:
		return s.Replica.Stall()
	case s.Cursor.Sealed != 0:
		return replica.Sealed(s.Cursor.Sealed)
	default:
		return s.Replica.Verdict().Lossy
	}
}

// fit reports whether the committed copy is one that others can be given.
func (c *Compactor) fit() bool {
	s := c.session
	return c.Obstacle() == nil && !s.Replica.Verdict().MustRecord && s.Replica.Level() && !s.Config.ReadOnly
}

// able is fit for a compaction that is wanted. It warns once if this binary is too old.
func (c *Compactor) able() bool {
	s := c.session
	if lossy := s.Replica.Verdict().Lossy; lossy != nil {
		if c.owed = 0; !c.warned {
			c.warned = true
			s.Config.Logger.Warn("syncgen: this binary cannot compact the log", "error", lossy)
		}
	}
	return c.fit()
}

// SchemaRecorded notes that this binary's schema may have been added to the log.
func (c *Compactor) SchemaRecorded() { c.owed |= beforeWriting }

// OwesBeforeWriting reports whether a write has to wait for [Compactor.PayBeforeWriting].
func (c *Compactor) OwesBeforeWriting() bool {
	return c.owed&beforeWriting != 0 && c.job.Load() == nil && c.able()
}

// PayBeforeWriting writes a snapshot, and returns when it is in the log or has failed.
// The log must have no unreported batch.
func (c *Compactor) PayBeforeWriting() { <-c.begin(!c.config.Never, true).written }

// Committed asks the policy after a record of this handle's. Only writers compact, so
// a process that just reads needs no right to write.
func (c *Compactor) Committed(now time.Time) {
	first := !c.wrote
	if c.wrote = true; c.job.Load() != nil {
		c.missed = true
		return
	}
	// A program that exits without Close leaves its compaction unfinished. If the log
	// shows that this has been happening, the first write waits for the rest.
	if s := c.session; first && s.Cursor.Since.Untruncated && !c.config.Never {
		_ = s.Log.Truncate(s.Ctx, journal.Through(s.Cursor.Base.Landmarks, s.Cursor.Base.Start)) // A compaction reports a failure.
	}
	if !c.due(now) {
		return
	}
	job := c.begin(true, false)
	if first && c.ask(2) {
		c.overdue.Store(job)
	}
}

// Tend follows every round. It begins a snapshot that is owed or has been asked for.
func (c *Compactor) Tend(now time.Time) {
	s := c.session
	if s.Cursor.Format > 1 {
		c.sightings.note(s.Cursor.Read, now)
		s.Cursor.Keys.Expire(now.UnixNano())
	}
	if s.Replica.TakeDebt() {
		c.owed |= atOnce
	}
	asked := s.Cursor.Since.Requested && s.Replica.Agrees() && !c.RivalAtWork(now)
	if (c.owed&atOnce == 0 && !asked) || c.job.Load() != nil || c.schedule.failing(now) || !c.able() {
		return
	}
	owed := c.owed&atOnce != 0
	if job := c.begin(!c.config.Never || s.Cursor.Since.Compact, false); owed {
		c.overdue.Store(job)
	}
}

// Owes reports whether the committed copy holds what others cannot replay.
func (c *Compactor) Owes() bool {
	if c.session.Replica.TakeDebt() {
		c.owed |= atOnce
	}
	return c.owed&atOnce != 0
}

// AwaitOverdue has a caller whose write has succeeded wait for a compaction that must
// not be left to chance. Any goroutine may call it.
func (c *Compactor) AwaitOverdue(ctx context.Context) {
	if c.overdue.Load() == nil {
		return
	}
	for job := c.overdue.Swap(nil); job != nil; job = c.job.Load() {
		select {
		case <-job.done:
		case <-ctx.Done():
			return
		}
		if !job.Outdated {
			return
		}
	}
}

func (c *Compactor) due(now time.Time) bool {
	s := c.session
	if !c.ask(1) || c.RivalAtWork(now) || c.schedule.failing(now) {
		return false
	}
	rank := 0
	if s.Writer.InCompany() && s.Cursor.Format > 1 {
		if c.config.Default && now.Sub(c.schedule.completedAt) < companyGap {
			return false
		}
		rank = s.Cursor.Writers.Rank(s.Writer.ID(), s.Cursor.Count-min(s.Cursor.Count, activeBatches))
	}
	return c.schedule.ripe(now, rank) && c.able()
}

// ask asks the policy about a share of the log. A panic in it spares the write that
// has just landed.
func (c *Compactor) ask(share uint64) bool {
	defer func() {
		if v := recover(); v != nil {
			c.NoteFailure(fmt.Errorf("the compaction policy failed: %w", &replica.Panic{Value: v, Stack: debug.Stack()}))
		}
	}()
	log := c.Log()
	if log.Bytes += c.session.Cursor.Since.SpareBytes; share > 1 {
		log.Updates, log.Bytes, log.ReplayTime = log.Updates/share, log.Bytes/share, log.ReplayTime/time.Duration(share)
		log.Count = func(id string) uint64 { return c.count(id) / share }
	}
	return c.config.Due(log)
}

// Begin returns the compaction under way, or a new one. The replica must be level,
// and have no obstacle.
func (c *Compactor) Begin() *Job {
	if job := c.job.Load(); job != nil {
		return job
	}
	return c.begin(true, false)
}

// Landmarks returns those for a snapshot of the log as it is now.
func (c *Compactor) Landmarks(now time.Time) []journal.Landmark {
	s := c.session
	forgotten := c.sightings.forget(now)
	for _, l := range s.Cursor.Landmarks() {
		if now.Sub(time.Unix(0, l.Time)) > ancientSnapshot {
			forgotten = max(forgotten, l.Start)
		}
	}
	return s.Cursor.Keep(now.UnixNano(), s.Cursor.Writers.OldestHeld(s.Writer.ID(), forgotten))
}

// begin copies the committed state, and leaves the rest to another goroutine.
func (c *Compactor) begin(truncate, urgent bool) *Job {
	s, now := c.session, time.Now()
	state, revision := s.Replica.Committed()
	base := s.Cursor.Base
	// The cursor's Position, never its Read: parts of this snapshot or of a newer one
	// may lie between the two.
	job := &Job{Position: s.Cursor.Position, Truncates: truncate, written: make(chan struct{}), done: make(chan struct{})}
	w := &snapshotWriter{Compactor: c, job: job, base: base, urgent: urgent, unread: s.Unread > base.Position && !s.Instant}

	s.Cursor.Keys.Sweep(now.UnixNano())
	w.head = journal.Snapshot{Header: s.Cursor.CloneHeader(), Time: now.UnixNano(), Landmarks: c.Landmarks(now)}
	if w.head.Revision = revision; !truncate {
		w.head.Landmarks = s.Cursor.Keep(now.UnixNano(), 1)
	}
	w.head.Landmarks = slices.DeleteFunc(w.head.Landmarks, func(l journal.Landmark) bool { return l.Start == job.Position })
	if truncate {
		w.through = journal.Through(w.head.Landmarks, job.Position)
	}

	// Another handle may have written this very snapshot, and not have truncated.
	if base.Position != job.Position || base.Origin || base.Schema.ID != s.Program.Schema.ID ||
		base.Retention > 0 && len(base.Landmarks) > len(w.head.Landmarks) || s.Cursor.Since.Requested || c.owed&atOnce != 0 {
		c.attempt = journal.NewID()
		w.like = journal.Record{Writer: c.attempt}
		s.Cursor.Address(&w.like)
		w.state, w.copyErr = s.Program.Copy(state)
		w.doubts = s.Replica.Doubts()
		if len(s.Cursor.Pending) > 0 {
			w.unreported = s.Cursor.Count
		}
	}
	job.owed, c.owed, c.missed = c.owed&atOnce, 0, false
	c.job.Store(job)
	c.config.Go(func() { c.end(job, w.run()) })
	return job
}

// end makes way for the next compaction, and begins it if that is due.
func (c *Compactor) end(job *Job, err error) {
	defer close(job.done)
	life := c.session.Health.Life
	if job.Err = err; err != nil && life.Err() != nil {
		job.Err = context.Cause(life)
		return
	}
	if job.Outdated = errors.Is(err, errContradicted); job.Outdated {
		job.Err = nil
	} else {
		c.NoteFailure(err)
	}
	_ = job.await(func() error {
		return c.config.Do(func() error { // It fails only if the handle has stopped.
			now := time.Now()
			if err == nil {
				c.Finished++
			} else if c.owed |= job.owed; !job.Outdated {
				c.schedule.failedAt = now
			}
			if c.owed != 0 && c.able() && !c.schedule.failing(now) || c.missed && c.due(now) {
				c.begin(!c.config.Never, false)
			} else {
				c.job.Store(nil)
			}
			return nil
		})
	})
}

// NoteFailure records why the state cannot be compacted, or that it can. Any goroutine may call it.
func (c *Compactor) NoteFailure(err error) {
	c.mu.Lock()
	was := c.failure
	c.failure = err
	c.mu.Unlock()
	if err != nil && was == nil {
		c.session.Config.Logger.Warn("syncgen: the log cannot be compacted", "error", err)
	}
}

// Failure returns what NoteFailure has recorded. Any goroutine may call it.
func (c *Compactor) Failure() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.failure
}

// closeGrace is how long Finish waits for a store that gives no answer.
const closeGrace = 3 * time.Second

// Finish waits for the compaction under way, and any that is owed after it, for as
// long as the store answers. It reports whether they ended. Any goroutine may call it.
func (c *Compactor) Finish() bool {
	life := c.session.Health.Life
	for job := c.job.Load(); job != nil && life.Err() == nil; job = c.job.Load() {
		before := job.steps.Load()
		select {
		case <-job.done:
		case <-life.Done():
		case <-time.After(closeGrace):
			if waiting := before%2 == 1; waiting && job.steps.Load() == before {
				return false
			}
		}
	}
	return life.Err() == nil
}
