package remote

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/syncgen/syncgen/internal/retry"
	"github.com/syncgen/syncgen/runtime/segment"
)

// A Store is a segment.Store and a segment.Finder on a [Driver].
type Store struct {
	scope
	driver Driver
	close  func() error
	looks  chan struct{} // holds a token for each Wait that is asking the server
	polls  poller

	mu      sync.Mutex // orders the start of a goroutine with the end of the scope
	running sync.WaitGroup
}

// NewStore returns a store on the driver that connect makes, in bounded time.
// The engine's name prefixes errors.
func NewStore(ctx context.Context, engine string, connect func(context.Context) (Driver, error)) (*Store, error) {
	s := &Store{scope: newScope(engine), looks: make(chan struct{}, maxLooks)}
	err := s.call(ctx, func(ctx context.Context) (err error) {
		retry.Allow(ctx, Timeout) // so that the driver can say why it cannot connect
		s.driver, err = connect(ctx)
		return err
	})
	if err != nil {
		s.end()
		return nil, err
	}
	s.polls.store = s
	s.polls.driver, _ = s.driver.(Poller)
	s.close = sync.OnceValue(func() error {
		s.mu.Lock()
		s.end()
		s.mu.Unlock()
		s.running.Wait()
		return s.driver.Close()
	})
	return s, nil
}

// Open returns a handle on the named segment, creating it if need be.
func (s *Store) Open(ctx context.Context, name string) (segment.Segment, error) {
	if name == "" {
		return nil, errors.New("a segment's name must not be empty")
	}
	for {
		seg, err := s.Find(ctx, name)
		if !errors.Is(err, segment.ErrNotFound) {
			return seg, err
		}
		err = s.call(ctx, func(ctx context.Context) error { return s.driver.Create(ctx, name) })
		if err != nil {
			return nil, err
		}
	}
}

// Find is like Open, but returns segment.ErrNotFound for an unused name.
func (s *Store) Find(ctx context.Context, name string) (segment.Segment, error) {
	var log Log
	err := s.call(ctx, func(ctx context.Context) (err error) {
		log, err = s.driver.Find(ctx, name)
		return err
	})
	if err != nil {
		return nil, err
	}
	return newHandle(s, log), nil
}

// List returns the names of all segments, sorted.
func (s *Store) List(ctx context.Context) (names []string, err error) {
	err = s.call(ctx, func(ctx context.Context) (err error) {
		retry.Allow(ctx, bulkTime)
		names, err = s.driver.List(ctx)
		return err
	})
	slices.Sort(names)
	return slices.Compact(names), err // a name reused during a paged listing comes twice
}

// Delete removes a segment, if there is one.
func (s *Store) Delete(ctx context.Context, name string) error {
	return s.call(ctx, func(ctx context.Context) error {
		retry.Allow(ctx, bulkTime)
		log, err := s.driver.Find(ctx, name)
		if errors.Is(err, segment.ErrNotFound) {
			return nil
		}
		if err != nil {
			return err
		}
		return log.Delete(ctx)
	})
}

// Close interrupts the calls in progress and releases the store.
func (s *Store) Close() error { return s.close() }

// background runs work in a goroutine that Close waits for.
func (s *Store) background(work func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.life.Err() == nil {
		s.running.Go(work)
	}
}
