package runtime

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/retry"
	"github.com/syncgen/syncgen/runtime/internal/replica"
	"github.com/syncgen/syncgen/runtime/internal/session"
	"github.com/syncgen/syncgen/runtime/internal/typed"
	"github.com/syncgen/syncgen/runtime/segment"
)

// An opening is one call of Open.
type opening struct {
	name    string
	seg     segment.Segment
	opts    options
	program *program
	initial typed.State
}

func open(ctx context.Context, store segment.Store, name string, p *program, initial typed.State, opts []Option) (_ *core, err error) {
	switch {
	case store == nil:
		return nil, errors.New("the store is nil")
	case name == "":
		return nil, errors.New("a state needs a name")
	}
	o := &opening{name: name, program: p, initial: initial}
	if o.opts, err = newOptions(name, opts); err != nil {
		return nil, err
	}
	if err := checkPolicy(o.opts.policy, o.program.Schema.State); err != nil {
		return nil, err
	}

	if o.opts.mustExist {
		o.seg, err = segment.Find(ctx, store, name)
	} else {
		o.seg, err = store.Open(ctx, name)
	}
	if err != nil {
		return nil, err
	}
	s, err := o.attach(ctx)
	if err != nil {
		_ = o.seg.Close() // err says more
		return nil, err
	}
	return s, nil
}

// load returns the log, once that is at this version of the state or cannot be brought
// to it, and a time before it was read.
func (o *opening) load(ctx context.Context) (*journal.Image, time.Time, error) {
	own, log := o.program.Schema.State, retry.Watch(o.seg, nil)
	for {
		start := time.Now()
		img, err := journal.LoadPatiently(ctx, log)
		if err == nil && img.Snapshot == nil {
			img, err = o.create(ctx, log)
		}
		if err != nil {
			return nil, start, err
		}

		stored, sealed := img.Cursor.Catalog.Latest(), img.Cursor.Sealed
		older := stored.ID == own.ID && stored.Version < own.Version
		switch {
		case stored.ID == own.ID && sealed > own.Version:
			return nil, start, replica.Sealed(sealed)
		case older && !o.opts.readOnly && (o.opts.migrate || sealed == own.Version):
			if err := o.migrate(ctx, img); err != nil {
				return nil, start, err
			}
		default:
			return img, start, nil
		}
	}
}

func (o *opening) create(ctx context.Context, log segment.Segment) (*journal.Image, error) {
	if o.opts.mustExist {
		return nil, fmt.Errorf("%w: no process has created it yet", ErrNotFound)
	}
	head := journal.Snapshot{Header: journal.Header{Format: 1, Identity: journal.NewID()}, Time: time.Now().UnixNano()}
	settings, err := o.settings(&head.Header, true)
	if err != nil {
		return nil, err
	} else if settings != nil {
		head.Format, head.Retention = settings.Format, settings.Retention
	}
	encoded, err := o.program.encodeOrigin(&head, o.initial)
	if err != nil {
		return nil, err
	}
	return journal.Create(ctx, log, &head.Header, encoded, nil)
}

// settings returns the record that gives a log this opener's format and retention, or
// nil if it has them.
func (o *opening) settings(log *journal.Header, creating bool) (*journal.Record, error) {
	r := &journal.Record{Kind: journal.KindSettings, Format: log.Format, Retention: log.Retention}
	if creating || o.program.upgrade {
		r.Format = max(r.Format, o.program.format)
	}
	if o.opts.retention != nil {
		r.Retention = *o.opts.retention
	}
	switch {
	case o.opts.readOnly || r.Format == log.Format && r.Retention == log.Retention:
		return nil, nil
	case r.Format < 2:
		return nil, needsFormat2("runtime.Retain")
	}
	return r, nil
}

// configure makes one attempt to give the log this opener's settings.
func (o *opening) configure(log *journal.Header, announce func(*journal.Record) session.Result) session.Result {
	r, err := o.settings(log, false)
	if r == nil {
		return session.Result{Err: err}
	}
	return announce(r)
}

// attach makes the handle.
func (o *opening) attach(ctx context.Context) (*core, error) {
	img, start, err := o.load(ctx)
	if err != nil {
		return nil, err
	}
	s, err := newCore(ctx, o, img, start)
	if err != nil {
		return nil, err
	}
	if err := o.establish(ctx, s); err != nil {
		if s.halt(); ctx.Err() != nil && errors.Is(s.status.get().stall, ErrDiverged) {
			err = fmt.Errorf("%w, while waiting for a snapshot: %w", ctx.Err(), s.status.get().stall)
		}
		return nil, err
	}
	s.driver.opened.Store(true)
	for _, attach := range *o.opts.monitors {
		s.driver.monitors = append(s.driver.monitors, attach(o.name, s.Stats))
	}
	if o.opts.follow {
		s.hub.Watch(false)
	}
	return s, nil
}

// helpPatience is how long an opener that has diverged waits for a sign that another
// process is writing a snapshot for it.
const helpPatience = 2 * time.Second

// establish does what stands between loading a log and using it. Most often that is nothing.
func (o *opening) establish(ctx context.Context, s *core) error {
	d := &s.driver
	var (
		pace     retry.Backoff
		deadline = time.Now().Add(helpPatience)
		owes     bool
	)
	helpable := func(stall error) bool { return errors.Is(stall, ErrDiverged) && !o.opts.readOnly }
	err := s.run(ctx, func() session.Result {
		if !d.Replica.Level() && (d.Replica.Stall() == nil || helpable(d.Replica.Stall())) {
			const maxPause = 50 * time.Millisecond
			_ = retry.Sleep(d.Ctx, min(pace.Next(), maxPause)) // A handle that has stopped fails the read.
			if err := d.CatchUp(); err != nil {
				return session.FromStore(err)
			}
			if err := d.Confirm(); err != nil {
				return session.FromStore(err)
			}
		}
		now, stall := time.Now(), d.Replica.Stall()
		if stall != nil {
			if helpable(stall) && (now.Before(deadline) || d.compactor.RivalAtWork(now)) {
				return session.Result{Again: true}
			}
			return session.Result{Err: stall}
		}
		owes = d.compactor.Owes() && !o.opts.readOnly
		return o.configure(&d.Cursor.Header, d.Announce)
	})
	if err == nil && owes {
		err = s.Compact(ctx)
	}
	return err
}
