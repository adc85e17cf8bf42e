package compact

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

// A Job is one compaction.
type Job struct {
	// Position is the one that its snapshot describes.
	Position segment.Position
	// Truncates says that it goes on to drop what it can.
	Truncates bool
	// These are set once it is done. Outdated says that it has written nothing, and
	// that another should take its place.
	Err      error
	Outdated bool

	owed          debt // that it is to pay
	written, done chan struct{}
	// steps rises before and after each wait for the store, so it is odd during one.
	steps atomic.Uint64
}

// Done returns a channel that is closed when the job has ended.
func (j *Job) Done() <-chan struct{} { return j.done }

// await runs a step that depends on the store.
func (j *Job) await(step func() error) error {
	j.steps.Add(1)
	defer j.steps.Add(1)
	return step()
}

// A snapshotWriter is the goroutine of a job. It reaches the session's cursor and
// replica only through [Config.Do].
type snapshotWriter struct {
	*Compactor
	job *Job
	// urgent says that the driver is waiting for the snapshot to be written, and so
	// must not be asked for anything until then.
	urgent bool

	base    *journal.Snapshot
	head    journal.Snapshot
	like    journal.Record
	through segment.Position

	// state is nil if there is nothing to write.
	state   typed.State
	copyErr error
	// unread says that the snapshot covers records that the handle has not read back.
	unread bool
	// unreported, if not 0, is the number of the last ordered record that it covers,
	// whose outcome the log did not have. doubts is the replica's count then.
	unreported, doubts uint64
}

func (w *snapshotWriter) run() error {
	err := w.write()
	if close(w.job.written); err != nil {
		return err
	}
	if err := w.do(w.readBack); err != nil || w.through == 0 {
		return err
	}
	return w.persist(func(ctx context.Context) error { return w.session.Log.Truncate(ctx, w.through) })
}

func (w *snapshotWriter) write() error {
	switch {
	case w.copyErr != nil:
		return fmt.Errorf("cannot store the state: %w", w.copyErr)
	case w.state == nil:
		return nil
	case w.base.Size > largeSnapshot:
		notice := w.like
		notice.Kind, notice.Seq = journal.KindNotice, math.MaxUint64
		if err := w.append(&notice); err != nil {
			return err
		}
	}
	if err := w.checkChain(); err != nil {
		return err
	}
	encoded, err := w.session.Program.Store(&w.head, w.state, w.base.Size+w.base.Size/8)
	if w.state = nil; err != nil {
		return err
	}
	if w.unreported != 0 {
		if err := w.do(w.awaitReports); err != nil {
			return err
		}
	}
	parts, err := journal.Split(encoded, w.like, w.job.Position, w.session.Log.MaxRecordSize())
	if err != nil {
		return err
	}
	for i := range parts {
		if len(parts) > 1 && !w.urgent {
			if err := w.yieldToTurns(); err != nil {
				return err
			}
		}
		if err := w.append(&parts[i]); err != nil {
			return err
		}
	}
	return nil
}

func (w *snapshotWriter) append(r *journal.Record) error {
	data := r.Encode()
	return w.persist(func(ctx context.Context) error {
		_, err := w.session.Log.Append(ctx, segment.Any, data)
		return err
	})
}

// checkChain reads back what the snapshot will cover. A writer does not otherwise
// read its conditional records, and after a failover they may follow ones that it has
// never seen, which its snapshot would erase without a trace.
func (w *snapshotWriter) checkChain() error {
	if !w.unread {
		return nil
	}
	cursor, _ := journal.NewCursor(w.base)
	return w.persist(func(ctx context.Context) error {
		for _, err := range cursor.Events(ctx, w.session.Log, w.job.Position) {
			if errors.Is(err, segment.ErrTruncated) {
				// Whoever compacted has checked up to its snapshot, and a load checks the rest.
				_, err = journal.Load(ctx, w.session.Log)
				return err
			} else if err != nil {
				return err
			}
			w.job.steps.Add(2)
		}
		if cursor.Position != w.job.Position || cursor.Checksum != w.head.Checksum {
			return journal.WentBack("position %d no longer holds the record that was appended there", w.job.Position)
		}
		return nil
	})
}

// errContradicted ends a job whose state has been given up, after a veto or a report that differs.
var errContradicted = errors.New("the log gives a call another outcome than the snapshot would")

// awaitReports makes sure that the log has the outcomes that the snapshot rests on.
// Otherwise a reader that starts from it could disagree with one that has read a report.
func (w *snapshotWriter) awaitReports() (failure, err error) {
	s := w.session
	for pace := (retry.Backoff{}); s.Replica.Doubts() == w.doubts && s.Replica.Stall() == nil; {
		if len(s.Cursor.Pending) == 0 || s.Cursor.Pending[0].Number > w.unreported {
			return nil, nil
		}
		if err := cmp.Or(pace.Sleep(s.Ctx), s.SendReceipts()); err != nil {
			return nil, err
		}
		if err := s.Confirm(); err != nil {
			return nil, err
		}
	}
	return cmp.Or(s.Replica.Stall(), errContradicted), nil
}

// readBack makes sure that the handle has read a whole snapshot that covers the job's position.
func (w *snapshotWriter) readBack() (failure, err error) {
	s := w.session
	covered := func() bool {
		base := s.Cursor.Base
		return base.Position > w.job.Position || base.Position == w.job.Position && !base.Origin && (w.like.Writer == 0 || base != w.base)
	}
	if covered() {
		return nil, nil
	}
	if err := s.CatchUp(); err != nil || covered() {
		return nil, err
	}
	if err := s.Confirm(); err != nil || covered() {
		return nil, err
	}
	return s.Health.Note(journal.WentBack("the snapshot just written is not in it")), nil
}

// yieldToTurns keeps the next part out of the way of the requests that are open now.
// Later ones wait for the next gap, so it cannot starve.
func (w *snapshotWriter) yieldToTurns() error {
	var through segment.Position
	for s := w.session; ; {
		var first journal.Turn
		var pause time.Duration
		err := w.do(func() (_, err error) {
			err = s.CatchUp()
			through = cmp.Or(through, s.Cursor.Read)
			first, pause = s.Writer.FirstTurn(time.Now())
			return nil, err
		})
		if err != nil || pause <= 0 || first.Position > through {
			return err
		}
		_ = retry.Sleep(s.Health.Life, pause) // A handle that has stopped fails the next read.
	}
}

// do runs a task in the driver's role. The task returns a failure that is final, or
// the store's error, after which it may be run again.
func (w *snapshotWriter) do(task func() (failure, err error)) error {
	var failure error
	err := w.job.await(func() error {
		return w.config.Do(func() (err error) {
			failure, err = task()
			return err
		})
	})
	return cmp.Or(err, failure)
}

// persist retries a step for a while, and shows its failures in the stats.
func (w *snapshotWriter) persist(step func(context.Context) error) error {
	health := w.session.Health
	patience, cancel := context.WithTimeout(health.Life, stepPatience)
	defer cancel()
	return w.job.await(func() error {
		return retry.Do(patience, func() error {
			err := step(health.Life)
			if retry.Fatal(err) {
				return health.Note(err)
			}
			if err != nil && health.Life.Err() == nil {
				w.NoteFailure(err)
			}
			return err
		})
	})
}
