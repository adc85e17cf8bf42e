package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"sync/atomic"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/retry"
	"github.com/syncgen/syncgen/runtime/internal/commit"
	"github.com/syncgen/syncgen/runtime/internal/typed"
	"github.com/syncgen/syncgen/runtime/segment"
)

const (
	// A snapshot above this size takes long enough to announce, so that the other
	// writers, whose policies are due as well, do not all write one too.
	largeSnapshot = 256 << 10

	// A compaction fails if the store refuses one of its steps for this long.
	stepPatience = time.Minute
)

// errContradicted ends a compaction whose state has been given up, as after a veto.
var errContradicted = errors.New("the log may give a call another outcome than the snapshot would")

// A compaction writes one snapshot, on a goroutine of its own. It truncates only once the
// handle has read a whole snapshot back. It reaches the cursor and the replica through tasks.
type compaction struct {
	compactor *compactor
	plan

	like journal.Record
	// state is nil if there is nothing to write.
	state typed.State
	// unread says that the snapshot covers records that the handle has not read back.
	unread bool
	// loads is the replica's count when the state was copied.
	loads uint64

	// err is final once done is closed.
	err  error
	done chan struct{}
	// steps rises before and after each wait for the store, so it is odd during one.
	steps atomic.Uint64
}

func (c *compaction) engine() *Engine { return c.compactor.reader.engine }

func (c *compaction) run() error {
	if c.err != nil {
		return fmt.Errorf("cannot store the state: %w", c.err)
	}
	if err := c.write(); err != nil {
		return err
	}
	if err := c.do(c.readBack); err != nil || c.through == 0 {
		return err
	}
	return c.persist(func(ctx context.Context) error { return c.compactor.reader.log.Truncate(ctx, c.through) })
}

func (c *compaction) write() error {
	if c.state == nil {
		return nil
	}
	if c.base.Size > largeSnapshot {
		notice := c.like
		notice.Kind, notice.Seq = journal.KindNotice, math.MaxUint64
		if err := c.append(&notice); err != nil {
			return err
		}
	}
	if err := c.checkChain(); err != nil {
		return err
	}
	encoded, err := c.engine().Program.Store(&c.head, c.state, c.base.Size+c.base.Size/8)
	c.state = nil
	if err == nil && c.unreported != 0 {
		err = c.do(c.awaitReports)
	}
	if err != nil {
		return err
	}
	parts, err := journal.Split(encoded, c.like, c.position, c.engine().log.MaxRecordSize())
	for i := 0; i < len(parts) && err == nil; i++ {
		if len(parts) > 1 {
			err = c.yieldToTurns()
		}
		if err == nil {
			err = c.append(&parts[i])
		}
	}
	return err
}

func (c *compaction) append(r *journal.Record) error {
	data := r.Encode()
	return c.persist(func(ctx context.Context) error {
		_, err := c.compactor.reader.log.Append(ctx, segment.Any, data)
		return err
	})
}

// checkChain reads back what the snapshot will cover. A writer does not otherwise
// read its conditional records, and after a failover they may follow ones that it has
// never seen, which its snapshot would erase without a trace.
func (c *compaction) checkChain() error {
	if !c.unread {
		return nil
	}
	log := c.compactor.reader.log
	h := journal.NewHistory(log, c.base)
	return c.persist(func(ctx context.Context) error {
		for _, err := range h.Read(ctx, c.position) {
			if errors.Is(err, segment.ErrTruncated) {
				// Whoever compacted has checked up to its snapshot, and a load checks the rest.
				_, err = journal.Load(ctx, log)
				return err
			} else if err != nil {
				return err
			}
			c.steps.Add(2)
		}
		if h.Cursor.Position != c.position || h.Cursor.Checksum != c.head.Checksum {
			return journal.WentBack("position %d no longer holds the record that was appended there", c.position)
		}
		return nil
	})
}

// awaitReports makes sure that the log has the outcomes that the snapshot rests on.
// Otherwise a reader that starts from it could disagree with one that has read a report.
func (c *compaction) awaitReports() commit.Outcome {
	r := c.compactor.reader
	reported := func() bool { return len(r.cursor.Pending) == 0 || r.cursor.Pending[0].Number > c.unreported }
	var err error
	if !reported() && r.replica.Loads == c.loads {
		err = c.compactor.sender.sendReceipt()
	}
	switch {
	case r.replica.Loads != c.loads || r.replica.Err != nil:
		return commit.Fail(cmp.Or(r.replica.Err, errContradicted))
	case err != nil || !reported():
		return commit.Retry(err)
	}
	return commit.Outcome{}
}

// readBack makes sure that the handle has read a whole snapshot that covers the position.
func (c *compaction) readBack() commit.Outcome {
	r := c.compactor.reader
	covered := func() bool {
		base := r.cursor.Base
		return base.Position > c.position || base.Position == c.position && !base.Origin && (c.like.Writer == 0 || base != c.base)
	}
	for _, read := range [...]func() error{r.catchUp, r.confirm} {
		if covered() {
			return commit.Outcome{}
		}
		if err := read(); err != nil {
			return commit.Of(err)
		}
	}
	if covered() {
		return commit.Outcome{}
	}
	return commit.Fail(r.note(journal.WentBack("the snapshot just written is not in it")))
}

// yieldToTurns keeps the next part out of the way of the requests that are open now.
// Later ones wait for the next gap, so it cannot starve.
func (c *compaction) yieldToTurns() error {
	r := c.compactor.reader
	var through segment.Position
	for {
		var first journal.Turn
		var pause time.Duration
		err := c.do(func() commit.Outcome {
			err := r.catchUp()
			through = cmp.Or(through, r.cursor.Read)
			first, pause = r.writer.FirstTurn(time.Now())
			return commit.Of(err)
		})
		if err != nil || pause <= 0 || first.Position > through {
			return err
		}
		_ = retry.Sleep(r.engine.health.life, pause) // A handle that has stopped fails the next read.
	}
}

// do has the loop run a task.
func (c *compaction) do(task func() commit.Outcome) error {
	c.steps.Add(1)
	defer c.steps.Add(1)
	return c.engine().housekeep(task)
}

// persist retries a step for a while, and shows its failures in the stats.
func (c *compaction) persist(step func(context.Context) error) error {
	c.steps.Add(1)
	defer c.steps.Add(1)
	health := c.engine().health
	patience, cancel := context.WithTimeout(health.life, stepPatience)
	defer cancel()
	return retry.Do(patience, func() error {
		err := step(health.life)
		if retry.Fatal(err) {
			return health.note(err)
		}
		if err != nil && health.life.Err() == nil {
			c.compactor.jobs.noteFailure(err)
		}
		return err
	})
}
