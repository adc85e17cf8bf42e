package runtime

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/runtime/segment"
)

// Open is for generated code. It returns a handle on the named state, caught up
// with the log. If there is no such state it stores initial, unless another
// opener's comes first. ctx covers the opening only.
func Open[S any](ctx context.Context, store segment.Store, name string, schema *Schema[S], initial S, opts ...Option) (*Synchronizer[S], error) {
	s, err := open(ctx, store, name, schema, initial, newOptions(name, opts))
	return s, named(name, err)
}

func open[S any](ctx context.Context, store segment.Store, name string, schema *Schema[S], initial S, opts options) (*Synchronizer[S], error) {
	switch {
	case store == nil:
		return nil, errors.New("the store is nil")
	case name == "":
		return nil, errors.New("a state needs a name")
	}
	c, err := newCodec(schema)
	if err != nil {
		return nil, err
	}
	if err := checkPolicy(opts.policy, c.desc); err != nil {
		return nil, err
	}

	var seg segment.Segment
	if opts.readOnly {
		seg, err = segment.Find(ctx, store, name)
	} else {
		seg, err = store.Open(ctx, name)
	}
	if err != nil {
		return nil, err
	}
	s, err := openOn(ctx, place{name, seg, opts}, c, initial)
	if err != nil {
		_ = seg.Close() // err says more
		return nil, err
	}
	if opts.follow {
		s.mu.Lock()
		s.addFollower()
		s.mu.Unlock()
	}
	return s, nil
}

// A place is a log that has been opened, and how.
type place struct {
	name string
	seg  segment.Segment
	opts options
}

// openOn brings the log to this version of the state, and attaches a handle.
func openOn[S any](ctx context.Context, p place, c *codec[S], initial S) (*Synchronizer[S], error) {
	for {
		start := time.Now()
		img, err := load(ctx, p.seg)
		if err == nil && img.Snapshot == nil {
			img, err = create(ctx, p, c, initial)
		}
		if err != nil {
			return nil, err
		}

		stored, sealed := img.Cursor.Catalog.Latest(), img.Cursor.Sealed
		older := stored.ID == c.desc.ID && stored.Version < c.desc.Version
		switch {
		case stored.ID == c.desc.ID && sealed > c.desc.Version:
			return nil, errSealed(sealed)
		case older && !p.opts.readOnly && (p.opts.migrate || sealed == c.desc.Version):
			if err := migrate(ctx, p, c, img); err != nil {
				return nil, err
			}
		default:
			return attach(p, c, img, start)
		}
	}
}

// load is [journal.Load], retried while the store fails.
func load(ctx context.Context, seg segment.Segment) (img *journal.Image, err error) {
	err = journal.Retry(ctx, func() error {
		img, err = journal.Load(ctx, seg)
		return err
	})
	return img, err
}

func create[S any](ctx context.Context, p place, c *codec[S], initial S) (*journal.Image, error) {
	if p.opts.readOnly {
		return nil, fmt.Errorf("%w: no process has created it yet", ErrNotFound)
	}
	identity := journal.NewID()
	encoded, err := c.origin(journal.Header{Identity: identity}, initial)
	if err != nil {
		return nil, err
	}
	return journal.Create(ctx, p.seg, identity, encoded, nil)
}

// attach makes a handle out of an image that was loaded after start.
func attach[S any](p place, c *codec[S], img *journal.Image, start time.Time) (*Synchronizer[S], error) {
	s := &Synchronizer[S]{place: p, codec: c}
	if _, s.instant = p.seg.(segment.Instant); !s.instant {
		s.seg = &watchdog{Segment: p.seg, awaited: s.awaited}
	}
	s.idle.L, s.collected.L = &s.mu, &s.mu
	s.writer = journal.NewID()
	s.replayer = replayer[S]{codec: c, logger: p.opts.logger}
	s.compactor.count = s.countCalls
	if err := s.adopt(img); err != nil {
		return nil, err
	}
	// Whoever recorded this schema may have crashed before its snapshot.
	s.compactor.wanted = s.cursor.Catalog.Find(c.stored.ID) != nil && s.cursor.Base.Catalog.Find(c.stored.ID) == nil
	s.ctx, s.cancel = context.WithCancelCause(context.Background())
	s.confirmedAt(start)
	s.report()
	return s, nil
}
