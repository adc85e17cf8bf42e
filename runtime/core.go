package runtime

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/retry"
	"github.com/syncgen/syncgen/runtime/internal/compact"
	"github.com/syncgen/syncgen/runtime/internal/feed"
	"github.com/syncgen/syncgen/runtime/internal/queue"
	"github.com/syncgen/syncgen/runtime/internal/replica"
	"github.com/syncgen/syncgen/runtime/internal/session"
	"github.com/syncgen/syncgen/runtime/internal/typed"
	"github.com/syncgen/syncgen/runtime/wire"
)

// A core is a [Synchronizer] without its type. Its exported methods are documented there.
type core struct {
	name    string
	program *program
	// log is for I/O under a caller's own context, beside the driver's.
	log *retry.Watched

	view   *replica.View
	health *session.Health
	status status
	hub    feed.Hub

	queue *queue.Queue[work]
	// driver is for tasks in the queue. Others use only its fields that are marked so.
	driver driver

	background sync.WaitGroup
	closeOnce  sync.Once
}

// newCore replays an image, which was loaded after start, under ctx.
func newCore(ctx context.Context, o *opening, img *journal.Image, start time.Time) (*core, error) {
	s := &core{name: o.name, program: o.program, log: retry.Watch(o.seg, nil)}
	d := &s.driver
	d.name, d.opts, d.status, d.hub = o.name, o.opts, &s.status, &s.hub
	d.Session = session.New(ctx, o.seg, &o.program.Program, session.Config{
		ReadOnly: o.opts.readOnly, Reinterpret: o.opts.reinterpret, Logger: o.opts.logger,
		Awaited: func() bool { return s.queue.Awaited() }, Publish: s.hub.Publish, Retract: s.hub.Retract,
	})
	s.view, s.health, s.queue = d.Replica.View, d.Health, queue.New[work](d, d.Instant)
	s.hub.Init(s.health.Life, source{s}, s.background.Go)
	if err := d.Adopt(img, start); err != nil {
		return nil, err
	}

	d.Ctx, d.housekeep = s.health.Life, s.housekeep
	policy := o.opts.policy
	d.compactor = compact.New(d.Session, compact.Config{
		Due: func(l compact.Log) bool { return policy.Due(Log(l)) }, Never: isNever(policy), Default: policy == Proportional(),
		Do: s.housekeep, Go: s.background.Go,
	})
	d.report()
	return s, nil
}

// submit has the driver do some work, and waits for the result or for ctx.
func (s *core) submit(ctx context.Context, w work, housekeeping bool) error {
	reply := s.queue.Submit(ctx, w, housekeeping)
	switch {
	case reply.Err == nil:
		return nil
	case reply.Err == queue.ErrClosed && s.health.Life.Err() != nil: //nolint:errorlint // a mutator's own error may wrap anything
		return s.failure()
	case reply.Err == queue.ErrClosed: //nolint:errorlint // likewise
		return named(s.name, errHandleClosed)
	case !reply.Left:
		return reply.Err
	}
	trouble := s.health.Trouble()
	switch err := retry.Explain(reply.Err, trouble); {
	case reply.Sent:
		return named(s.name, outcomeUnknown(err))
	case trouble != nil:
		return named(s.name, err)
	default:
		return err
	}
}

// write is submit for a caller's work that may write.
func (s *core) write(ctx context.Context, method string, w work) (err error) {
	if ms := s.driver.monitors; len(ms) > 0 {
		defer func(start time.Time) { ms.call(ctx, method, time.Since(start), err) }(time.Now())
	}
	w.label = labelOf(ctx)
	if err = s.submit(ctx, w, false); err == nil {
		s.driver.compactor.AwaitOverdue(ctx)
	}
	return err
}

// run has the driver run a task for a caller, again and again until its result is final.
func (s *core) run(ctx context.Context, task func() session.Result) error {
	return s.submit(ctx, work{task: func(*request) session.Result { return task() }}, false)
}

// housekeep has the driver run a task for one of the handle's own goroutines, which
// stop with it. The task is run again while it fails as a store can.
func (s *core) housekeep(task func() error) error {
	w := work{task: func(*request) session.Result { return session.FromStore(task()) }}
	return unnamed(s.submit(context.Background(), w, true))
}

func (s *core) State() typed.State {
	state, _, err := s.view.Copy()
	if err = s.driver.excuse(err); err != nil {
		panic(err)
	}
	return state
}

// excuse returns the error of a copy that was made for the caller. A pointer held in two
// places spoils snapshots but not such a copy, so it is reported where compaction is.
// Any goroutine may call it.
func (d *driver) excuse(err error) error {
	if errors.Is(err, wire.ErrShared) {
		d.compactor.NoteFailure(err)
		return nil
	}
	return named(d.name, err)
}

func (s *core) Revision() uint64 { return s.view.Revision() }

func (s *core) Refresh(ctx context.Context) error { return s.submit(ctx, work{}, false) }

func (s *core) Apply(ctx context.Context, updates []replica.Update) error {
	return s.write(ctx, "Apply", work{
		updates: updates,
		tx: func(tx *transaction) error {
			for _, u := range updates {
				if err := tx.apply(u); err != nil {
					return err
				}
			}
			return nil
		},
	})
}

func (s *core) Err() error {
	if err := s.failure(); err != nil {
		return err
	}
	return named(s.name, s.health.Trouble())
}

// failure returns the error that ends a watch.
func (s *core) failure() error {
	if s.health.Life.Err() != nil {
		return named(s.name, context.Cause(s.health.Life))
	}
	return named(s.name, s.status.get().stall)
}

func (s *core) Close() (err error) {
	s.closeOnce.Do(func() {
		s.halt()
		err = named(s.name, s.log.Close())
		s.driver.monitors.close()
	})
	return err
}

// partingTime bounds what a closing handle writes for the sake of the others.
const partingTime = 3 * time.Second

// halt is Close, but leaves the segment open.
func (s *core) halt() {
	d := &s.driver
	s.queue.Close()
	s.hub.Close()
	answering := d.compactor.Finish()
	s.health.Stop(errHandleClosed)
	s.queue.Stop()
	s.background.Wait()

	if d.receipt != nil {
		d.receipt.Stop()
	}
	if answering {
		ctx, cancel := context.WithTimeout(context.Background(), partingTime)
		defer cancel()
		d.Part(ctx)
		if s.health.Trouble() == nil {
			d.compactor.LeaveSpare()
		}
	}
	d.Replica.Rest()
}
