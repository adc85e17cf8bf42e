package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/retry"
	"github.com/syncgen/syncgen/runtime/internal/commit"
	"github.com/syncgen/syncgen/runtime/internal/queue"
	"github.com/syncgen/syncgen/runtime/internal/replica"
	"github.com/syncgen/syncgen/runtime/internal/typed"
	"github.com/syncgen/syncgen/runtime/segment"
)

// An opening is one call of Open.
type opening struct {
	name    string
	seg     segment.Segment
	opts    Options
	program *replica.Program
	initial typed.State
}

// Open returns a handle on the named state, caught up with the log. If there is no such
// state it stores initial. Its errors lack the state's name.
func Open(ctx context.Context, store segment.Store, name string, p *replica.Program, initial typed.State, opts Options) (_ *Engine, err error) {
	switch {
	case store == nil:
		return nil, errors.New("the store is nil")
	case name == "":
		return nil, errors.New("a state needs a name")
	}
	opts.Logger = opts.Logger.With("state", brief(name))
	if stale := p.Unverified(); len(stale) > 0 {
		opts.Logger.Error("syncgen: the source has changed since the code was generated; run go generate. "+
			"Until then each call of these mutators compares the whole state", "updates", stale)
	}

	o := &opening{name: name, opts: opts, program: p, initial: initial}
	if opts.MustExist {
		o.seg, err = segment.Find(ctx, store, name)
	} else {
		o.seg, err = store.Open(ctx, name)
	}
	if err != nil {
		return nil, err
	}
	e, err := o.open(ctx)
	if err != nil {
		_ = o.seg.Close() // err says more
		return nil, err
	}
	for _, attach := range opts.Monitors {
		e.monitors = append(e.monitors, attach(name, e.Stats))
	}
	if opts.Follow {
		e.hub.watch(false)
	}
	return e, nil
}

func (o *opening) open(ctx context.Context) (*Engine, error) {
	own, log := o.program.Schema.State, retry.Watch(o.seg, nil)
	for {
		start := time.Now()
		img, err := journal.LoadPatiently(ctx, log)
		if err == nil && img.Snapshot == nil {
			img, err = o.create(ctx, log)
		}
		if err != nil {
			return nil, err
		}

		stored, sealed := img.Cursor.Catalog.Latest(), img.Cursor.Sealed
		older := stored.ID == own.ID && stored.Version < own.Version
		switch {
		case stored.ID == own.ID && sealed > own.Version:
			return nil, replica.Sealed(sealed)
		case !older || o.opts.ReadOnly || !o.opts.Migrate && sealed != own.Version:
			return o.start(ctx, o.program, o.opts, img, start)
		}
		if err := o.migrate(ctx, img, start); err != nil {
			return nil, err
		}
	}
}

func (o *opening) create(ctx context.Context, log segment.Segment) (*journal.Image, error) {
	if o.opts.MustExist {
		return nil, fmt.Errorf("%w: no process has created it yet", segment.ErrNotFound)
	}
	head := journal.Snapshot{Header: journal.Header{Identity: journal.NewID(), Retention: o.opts.Retention}, Time: time.Now().UnixNano()}
	encoded, err := o.program.StoreFirst(&head, o.initial)
	if err != nil {
		return nil, err
	}
	return journal.Create(ctx, log, head.Identity, encoded, nil)
}

// start makes a handle of an image, which was loaded after a time.
func (o *opening) start(ctx context.Context, p *replica.Program, opts Options, img *journal.Image, loaded time.Time) (*Engine, error) {
	e, err := newEngine(ctx, o.name, o.seg, p, opts, img, loaded)
	if err != nil {
		return nil, err
	}
	// The image may end with calls whose report it has to wait for.
	err = e.submit(ctx, &work{confirmed: true, through: img.Cursor.Count}, false)
	if err == nil && !opts.ReadOnly {
		err = e.run(ctx, e.loop.establish)
	}
	if err != nil {
		err = e.cause(err)
		e.halt()
		return nil, err
	}
	return e, nil
}

// cause is explain for an error that will be named further up.
func (e *Engine) cause(err error) error {
	if _, left := errors.AsType[*queue.Left](err); !left {
		return err
	}
	err = e.explain(err)
	if named, ok := errors.AsType[*stateError](err); ok {
		return named.err
	}
	return err
}

// establish does what a writer's opening owes the log. Most often that is nothing.
func (l *loop) establish() commit.Outcome {
	r, opts := &l.reader, &l.engine.opts
	longer := opts.Retention > r.cursor.Retention
	// What this binary has made of other code's calls must become everyone's.
	if opts.Reinterpret || longer && r.cursor.Base.Legacy() {
		if o := l.sender.introduce(); o.Status != commit.Done {
			return o
		}
	}
	if longer {
		record := journal.Record{Kind: journal.KindRetain, Writer: journal.NewID(), Retention: opts.Retention}
		r.cursor.Address(&record)
		at, err := r.append(segment.Any, record.Encode())
		if err == nil {
			err = r.catchUpPast(at - 1)
		}
		return commit.Retry(err)
	}
	// The writers of ordered calls may all have died, and this may be the last process with
	// their code. If it fails, the timer tries again.
	_ = l.sender.sendReceipt()
	return commit.Outcome{}
}
