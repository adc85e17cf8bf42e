package statetest

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"sync"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/retry"
	"github.com/syncgen/syncgen/runtime/segment"
)

// ErrOutage is the error of a [Store] that is down.
var ErrOutage = errors.New("the store is down (statetest)")

// A Store passes calls on to another store, with the faults that a test asks for.
// To cut off only some handles, give them a Store of their own around the same
// inner one. It is safe for concurrent use.
//
// A write is a mutator's call, a transaction, a rewrite or a migration, but not the
// creation of a state or a snapshot.
//
// A handle that has lost an answer keeps asking, so give its calls a deadline.
// Inside [testing/synctest] the wait takes no real time.
type Store struct {
	inner segment.Store

	mu    sync.Mutex
	delay time.Duration
	down  bool
	lose  loss
}

// A loss is what becomes of the next write.
type loss uint8

const (
	nothing loss = iota
	request
	reply
)

// NewStore returns a Store around inner, with no faults yet.
func NewStore(inner segment.Store) *Store { return &Store{inner: inner} }

// Delay makes every later call of the store take d longer.
func (s *Store) Delay(d time.Duration) { s.set(func() { s.delay = d }) }

// Fail begins an outage. A write that is begun meanwhile does not happen: it fails at
// once or at its deadline, with an error that does not match runtime.ErrOutcomeUnknown.
func (s *Store) Fail() { s.set(func() { s.down = true }) }

// LoseReply lets the next write land, and begins an outage before its writer hears
// of it. If that call times out it gets runtime.ErrOutcomeUnknown, and has happened.
func (s *Store) LoseReply() { s.set(func() { s.lose = reply }) }

// LoseRequest begins an outage just after the next write is sent, so that it does not
// land. If that call times out it gets runtime.ErrOutcomeUnknown too.
func (s *Store) LoseRequest() { s.set(func() { s.lose = request }) }

// Recover ends an outage, and cancels a loss that has not happened yet.
func (s *Store) Recover() { s.set(func() { s.down, s.lose = false, nothing }) }

func (s *Store) set(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

// reach is the way to the inner store.
func (s *Store) reach(ctx context.Context) (err error) {
	var delay time.Duration
	if s.set(func() { delay = s.delay }); delay > 0 {
		_ = retry.Sleep(ctx, delay) // its error is that of ctx
	}
	s.set(func() {
		if err = ctx.Err(); err == nil && s.down {
			err = ErrOutage
		}
	})
	return err
}

// suffer reports whether the loss was due. If so, the outage has begun.
func (s *Store) suffer(l loss, record []byte) (due bool) {
	s.set(func() {
		if due = s.lose == l && isWrite(record); due {
			s.down, s.lose = true, nothing
		}
	})
	return due
}

// isWrite tells a program's write from the records that a handle adds by itself. An
// origin with a link is a migration or an upgrade, and one without creates the state.
func isWrite(record []byte) bool {
	r, err := journal.Parse(segment.Record{Data: record})
	return err == nil && (r.Kind == journal.KindUpdates || r.Kind == journal.KindOrdered ||
		r.Kind == journal.KindOrigin && r.Link != journal.Link{})
}

// Open implements [segment.Store].
func (s *Store) Open(ctx context.Context, name string) (segment.Segment, error) {
	if err := s.reach(ctx); err != nil {
		return nil, err
	}
	return s.wrap(s.inner.Open(ctx, name))
}

// Find implements [segment.Finder].
func (s *Store) Find(ctx context.Context, name string) (segment.Segment, error) {
	if err := s.reach(ctx); err != nil {
		return nil, err
	}
	return s.wrap(segment.Find(ctx, s.inner, name))
}

// List implements [segment.Store].
func (s *Store) List(ctx context.Context) ([]string, error) {
	if err := s.reach(ctx); err != nil {
		return nil, err
	}
	return s.inner.List(ctx)
}

// Delete implements [segment.Store].
func (s *Store) Delete(ctx context.Context, name string) error {
	if err := s.reach(ctx); err != nil {
		return err
	}
	return s.inner.Delete(ctx, name)
}

// Close closes the inner store.
func (s *Store) Close() error { return s.inner.Close() }

func (s *Store) wrap(seg segment.Segment, err error) (segment.Segment, error) {
	if err != nil {
		return nil, err
	}
	return faultySegment{seg, s}, nil
}

// A faultySegment has none of the optional interfaces, so every call passes through it.
type faultySegment struct {
	segment.Segment
	store *Store
}

func (f faultySegment) Append(ctx context.Context, after segment.Position, data []byte) (segment.Position, error) {
	if err := f.store.reach(ctx); err != nil {
		return 0, fmt.Errorf("%w: %w", segment.ErrRejected, err)
	}
	if f.store.suffer(request, data) {
		return 0, ErrOutage
	}
	at, err := f.Segment.Append(ctx, after, data)
	if err == nil && f.store.suffer(reply, data) {
		return 0, ErrOutage
	}
	return at, err
}

func (f faultySegment) Read(ctx context.Context, after segment.Position) iter.Seq2[segment.Record, error] {
	return func(yield func(segment.Record, error) bool) {
		if err := f.store.reach(ctx); err != nil {
			yield(segment.Record{}, err)
			return
		}
		f.Segment.Read(ctx, after)(yield)
	}
}

func (f faultySegment) Tail(ctx context.Context) (segment.Position, error) {
	if err := f.store.reach(ctx); err != nil {
		return 0, err
	}
	return f.Segment.Tail(ctx)
}

func (f faultySegment) Wait(ctx context.Context, after segment.Position) error {
	if err := f.store.reach(ctx); err != nil {
		return err
	}
	return f.Segment.Wait(ctx, after)
}

func (f faultySegment) Truncate(ctx context.Context, through segment.Position) error {
	if err := f.store.reach(ctx); err != nil {
		return err
	}
	return f.Segment.Truncate(ctx, through)
}
