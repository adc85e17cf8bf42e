package runtime

import (
	"context"
	"fmt"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/runtime/segment"
)

// A policy is ignored for this long after a sign that another process is
// compacting, and after a failure.
const compactionRest = 10 * time.Second

// compactorState is the driver's part in compaction.
type compactorState struct {
	// wanted says that a snapshot is owed before the next write, whatever the policy says.
	wanted bool
	// missed says that the policy went unasked while a compaction was under way.
	missed bool
	// warned says that a lossy verdict has been logged.
	warned bool
	// attempt is that of this handle's latest snapshot.
	attempt uint64
	// rivalAt is when another process last showed signs of compacting, and
	// failedAt when this one last failed.
	rivalAt, failedAt time.Time
	count             func(id string) uint64
}

// saw notes a part or notice, and whether it completed a snapshot.
func (c *compactorState) saw(r *journal.Record, whole bool) {
	switch {
	case whole:
		c.rivalAt = time.Time{}
	case r.Writer != c.attempt && (r.Kind == journal.KindNotice || r.Seq+1 < r.Part.Count):
		c.rivalAt = time.Now()
	}
}

func (c *compactorState) resting() bool {
	return time.Since(c.rivalAt) < compactionRest || time.Since(c.failedAt) < compactionRest
}

// Compact writes a snapshot of the state as of the call, or later, and drops the
// records that it covers. Reads and writes go on meanwhile. If ctx ends first,
// the compaction continues in the background.
func (s *Synchronizer[S]) Compact(ctx context.Context) error {
	if s.opts.readOnly {
		return named(s.name, ErrReadOnly)
	}
	if err := s.Refresh(ctx); err != nil {
		return err
	}
	var target segment.Position
	for {
		var c *compaction
		err := s.submit(ctx, work[S]{task: func() error {
			if err := s.cannotCompact(); err != nil {
				return err
			}
			if s.verdict.mustRecord {
				return s.recordSchema()
			}
			if target == 0 {
				target = s.cursor.Position
			}
			if c = s.compaction.Load(); c == nil {
				c = s.beginCompaction()
			}
			return nil
		}})
		if err != nil {
			return err
		}
		select {
		case <-c.done:
		case <-ctx.Done():
			return ctx.Err()
		}
		if c.position >= target {
			return named(s.name, c.err)
		}
	}
}

func (s *Synchronizer[S]) cannotCompact() error {
	switch {
	case s.stall != nil:
		return s.stall
	case s.cursor.Sealed != 0:
		return errSealed(s.cursor.Sealed)
	}
	return s.verdict.lossy
}

func (s *Synchronizer[S]) logSize() Log {
	c := &s.cursor
	return Log{
		Updates:       c.Revision - c.Base.Revision,
		Bytes:         c.Totals.Bytes - c.Base.Totals.Bytes,
		SnapshotBytes: uint64(c.Base.Size),
		Count:         s.compactor.count,
	}
}

func (s *Synchronizer[S]) countCalls(id string) uint64 {
	return s.cursor.Totals.Calls(id) - s.cursor.Base.Totals.Calls(id)
}

// compactIfDue asks the policy after a commit. Only writers compact, so a
// process that just reads needs no right to write.
func (s *Synchronizer[S]) compactIfDue() {
	if s.compaction.Load() != nil {
		s.compactor.missed = true
	} else if s.compactionDue() {
		s.beginCompaction()
	}
}

func (s *Synchronizer[S]) compactionDue() bool {
	if !s.compactor.wanted && (!s.askPolicy() || s.compactor.resting()) {
		return false
	}
	if s.verdict.lossy != nil {
		s.compactor.wanted = false
		if !s.compactor.warned {
			s.compactor.warned = true
			s.opts.logger.Warn("syncgen: this binary cannot compact the log", "error", s.verdict.lossy)
		}
	}
	return s.cannotCompact() == nil && !s.verdict.mustRecord && !s.mustReload
}

// askPolicy keeps a panic in the policy from the write that has just landed.
func (s *Synchronizer[S]) askPolicy() bool {
	var err error
	defer func() {
		if err != nil {
			s.noteCompaction(fmt.Errorf("the compaction policy failed: %w", err))
		}
	}()
	defer catch(&err)
	return s.opts.policy.Due(s.logSize())
}

// beginCompaction copies the committed state, which is all that writes wait
// for, and leaves the rest to another goroutine.
func (s *Synchronizer[S]) beginCompaction() *compaction {
	// The cursor's Position, never its Read: parts of this snapshot or of a
	// newer one may lie between the two.
	c := &compaction{position: s.cursor.Position, urgent: s.compactor.wanted, written: make(chan struct{}), done: make(chan struct{})}
	s.compaction.Store(c)
	base, header := s.cursor.Base, s.cursor.CloneHeader()
	s.compactor.wanted, s.compactor.missed = false, false

	write := func() error { return nil } // another handle has done it, but may not have truncated
	if base.Position != c.position || base.Origin || base.Schema != s.codec.stored.ID {
		attempt := journal.NewID()
		s.compactor.attempt = attempt
		state, err := s.codec.clone(s.committed)
		write = func() error {
			if err != nil {
				return fmt.Errorf("cannot store the state: %w", err)
			}
			return s.writeSnapshot(c, base, attempt, header, state)
		}
	}
	s.background.Go(func() {
		c.err = write()
		if close(c.written); c.err == nil {
			c.err = s.truncate(c)
		}
		s.endCompaction(c)
	})
	return c
}

// endCompaction makes way for the next compaction, and begins it if it is owed.
func (s *Synchronizer[S]) endCompaction(c *compaction) {
	defer close(c.done)
	if c.err != nil && s.ctx.Err() != nil {
		c.err = context.Cause(s.ctx)
		return
	}
	s.noteCompaction(c.err)
	_ = c.await(func() error {
		return s.do(func() error { // fails only if the handle has stopped
			if c.err == nil {
				s.stats.Compactions++
			} else {
				s.compactor.failedAt = time.Now()
			}
			if (s.compactor.missed || s.compactor.wanted) && s.compactionDue() {
				s.beginCompaction()
			} else {
				s.compaction.Store(nil)
			}
			return nil
		})
	})
}

// noteCompaction records why the state cannot be compacted, or that it can.
func (s *Synchronizer[S]) noteCompaction(err error) {
	s.mu.Lock()
	was := s.status.compactionErr
	s.status.compactionErr = err
	s.mu.Unlock()
	if err != nil && was == nil {
		s.opts.logger.Warn("syncgen: the log cannot be compacted", "error", err)
	}
}
