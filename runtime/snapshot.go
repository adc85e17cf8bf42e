package runtime

import (
	"context"
	"errors"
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

	// A compaction fails if the store refuses one of its steps for this long.
	stepPatience = time.Minute

	// Close gives up on a compaction that has had no answer from the store for
	// this long.
	closeGrace = 3 * time.Second
)

// A compaction is one that this handle has begun.
type compaction struct {
	position segment.Position // that its snapshot describes
	// urgent says that the driver may be waiting for written, and so must not be
	// asked for anything until then.
	urgent  bool
	written chan struct{}
	// steps rises before and after each wait for the store, so it is odd during one.
	steps atomic.Uint64
	done  chan struct{}
	err   error
}

// writeSnapshot appends, in parts, a snapshot that is to follow base.
func (s *Synchronizer[S]) writeSnapshot(c *compaction, base journal.Base, attempt uint64, header journal.Header, state *S) error {
	appendAny := func(r *journal.Record) error {
		data := r.Append(make([]byte, 0, len(r.Part.Data)+journal.Overhead))
		return s.persist(c, func() error {
			_, err := s.seg.Append(s.ctx, segment.Any, data)
			return err
		})
	}
	if base.Size > largeSnapshot {
		if err := appendAny(&journal.Record{Kind: journal.KindNotice, Identity: header.Identity, Writer: attempt, Seq: math.MaxUint64}); err != nil {
			return err
		}
	}
	if err := s.checkChain(c, base); err != nil {
		return err
	}
	encoded, err := s.codec.snapshot(header, state, base.Size+base.Size/8)
	if err != nil {
		return err
	}
	parts, err := journal.Split(encoded, header.Identity, attempt, c.position, s.seg.MaxRecordSize())
	if err != nil {
		return err
	}
	for i := range parts {
		if len(parts) > 1 && !c.urgent {
			if err := c.await(s.yieldToTurns); err != nil {
				return unnamed(err)
			}
		}
		if err := appendAny(&parts[i]); err != nil {
			return err
		}
	}
	return nil
}

// checkChain reads back what the snapshot will cover. A writer does not otherwise
// read its own records, and after a failover they may follow ones that it has never
// seen, which its snapshot would erase without a trace.
func (s *Synchronizer[S]) checkChain(c *compaction, base journal.Base) error {
	if s.instant {
		return nil // nothing to fail over to
	}
	return s.persist(c, func() error {
		err := journal.Reread(s.ctx, s.seg, base.Position, base.Link, c.position, func(journal.Batch) { c.steps.Add(2) })
		if errors.Is(err, segment.ErrTruncated) {
			return nil // whoever compacted has checked
		}
		return err
	})
}

// truncate drops what a snapshot covers, once the handle has read a whole one
// back from the log.
func (s *Synchronizer[S]) truncate(c *compaction) error {
	covered := func() bool {
		base := &s.cursor.Base
		return base.Position > c.position || base.Position == c.position && !base.Origin
	}
	err := c.await(func() error {
		return s.do(func() error {
			if covered() {
				return nil
			}
			if err := s.confirm(); err != nil || covered() {
				return again(err)
			}
			return s.noteStore(errWentBack("the snapshot just written is not in it"))
		})
	})
	if err != nil {
		return unnamed(err)
	}
	return s.persist(c, func() error { return s.seg.Truncate(s.ctx, c.position) })
}

// persist retries a step for a while, and shows its failures in the stats.
func (s *Synchronizer[S]) persist(c *compaction, step func() error) error {
	ctx, cancel := context.WithTimeout(s.ctx, stepPatience)
	defer cancel()
	return c.await(func() error {
		return journal.Retry(ctx, func() error {
			err := step()
			if journal.Fatal(err) {
				return s.noteStore(err)
			}
			if err != nil && s.ctx.Err() == nil {
				s.noteCompaction(err)
			}
			return err
		})
	})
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
