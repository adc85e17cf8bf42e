package runtime

import (
	"context"
	"fmt"
	"math"
	"sync/atomic"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/runtime/segment"
)

const (
	// A snapshot above this size takes long enough to announce, so that the other
	// writers, whose policies are due as well, do not all write one too.
	largeSnapshot = 256 << 10

	// A policy is ignored for this long after a sign that another process is
	// compacting, and after a failure.
	compactionRest = 10 * time.Second

	// Close gives up on a compaction that has had no answer from the store for
	// this long.
	closeGrace = 3 * time.Second
)

// A compaction is one that this handle has begun.
type compaction struct {
	position segment.Position // that its snapshot describes
	// steps rises before and after each wait for the store, so it is odd during one.
	steps atomic.Uint64
	done  chan struct{}
	err   error
}

// compactorState is the driver's part in compaction.
type compactorState struct {
	// wanted says that a compaction is owed, whatever the policy says.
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
			return c.err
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
	if !s.compactor.wanted && (!s.opts.policy.Due(s.logSize()) || s.compactor.resting()) {
		return false
	}
	if s.verdict.lossy != nil {
		s.compactor.wanted = false
		if !s.compactor.warned {
			s.compactor.warned = true
			s.opts.logger.Warn("syncgen: this binary cannot compact the log", "error", s.verdict.lossy)
		}
	}
	return s.cannotCompact() == nil && !s.verdict.mustRecord
}

// beginCompaction copies the committed state, which is all that writes wait
// for, and leaves the rest to another goroutine.
func (s *Synchronizer[S]) beginCompaction() *compaction {
	// The cursor's Position, never its Read: parts of this snapshot or of a
	// newer one may lie between the two.
	c := &compaction{position: s.cursor.Position, done: make(chan struct{})}
	s.compaction.Store(c)
	base, header := s.cursor.Base, s.cursor.Header.Clone()
	s.compactor.wanted, s.compactor.missed = false, false

	write := func() error { return nil } // another handle has done it, but may not have truncated
	if base.Position != c.position || base.Origin || base.Schema != s.codec.stored.ID {
		attempt := journal.NewID()
		s.compactor.attempt = attempt
		state, err := s.codec.clone(s.committed)
		write = func() error {
			if err != nil {
				return named(s.name, fmt.Errorf("cannot store the state: %w", err))
			}
			return s.writeSnapshot(c, attempt, header, state, base.Size)
		}
	}
	s.background.Go(func() {
		if c.err = write(); c.err == nil {
			c.err = s.truncate(c)
		}
		s.endCompaction(c)
	})
	return c
}

func (s *Synchronizer[S]) writeSnapshot(c *compaction, attempt uint64, header journal.Header, state *S, lastSize int) error {
	if lastSize > largeSnapshot {
		notice := journal.Record{Kind: journal.KindNotice, Identity: header.Identity, Writer: attempt, Seq: math.MaxUint64}
		if err := c.await(func() error { return journal.AppendAny(s.ctx, s.seg, &notice) }); err != nil {
			return named(s.name, err)
		}
	}
	encoded, err := s.codec.snapshot(header, state, lastSize+lastSize/8)
	if err != nil {
		return named(s.name, err)
	}
	parts, err := journal.Split(encoded, header.Identity, attempt, c.position, s.seg.MaxRecordSize())
	if err != nil {
		return named(s.name, err)
	}
	for i := range parts {
		err := c.await(func() error {
			if len(parts) > 1 {
				if err := s.yieldToTurns(); err != nil {
					return err
				}
			}
			return named(s.name, journal.AppendAny(s.ctx, s.seg, &parts[i]))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// truncate drops what a snapshot covers, once the handle has read a whole one
// back from the log.
func (s *Synchronizer[S]) truncate(c *compaction) error {
	return c.await(func() error {
		err := s.do(func() error {
			if s.cursor.Base.Position < c.position || s.cursor.Base.Origin {
				if err := s.confirm(); err != nil {
					return again(err)
				}
			}
			if base := s.cursor.Base; base.Position < c.position || base.Position == c.position && base.Origin {
				return s.noteStore(errWentBack("the snapshot just written is not in it"))
			}
			return nil
		})
		if err != nil {
			return err
		}
		return named(s.name, journal.Retry(s.ctx, func() error { return s.seg.Truncate(s.ctx, c.position) }))
	})
}

// endCompaction makes way for the next compaction, and begins it if it is owed.
func (s *Synchronizer[S]) endCompaction(c *compaction) {
	defer close(c.done)
	if c.err != nil && s.ctx.Err() != nil {
		c.err = named(s.name, context.Cause(s.ctx))
		return
	}
	s.noteCompaction(unnamed(c.err))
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
		s.opts.logger.Error("syncgen: the log cannot be compacted", "error", err)
	}
}

// await runs a step that depends on the store.
func (c *compaction) await(step func() error) error {
	c.steps.Add(1)
	defer c.steps.Add(1)
	return step()
}

// finishCompaction waits for the compaction under way, and any that is owed
// after it, for as long as the store answers.
func (s *Synchronizer[S]) finishCompaction() {
	for c := s.compaction.Load(); c != nil && s.ctx.Err() == nil; c = s.compaction.Load() {
		before := c.steps.Load()
		select {
		case <-c.done:
		case <-s.ctx.Done():
		case <-time.After(closeGrace):
			if waiting := before%2 == 1; waiting && c.steps.Load() == before {
				return
			}
		}
	}
}
