package remote

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/syncgen/syncgen/runtime/segment"
)

// A Store is a segment.Store and a segment.Finder on a [Driver].
type Store struct {
	scope
	driver Driver
	close  func() error
	looks  chan struct{} // holds a token for each Wait that is asking the server

	mu    sync.Mutex // orders the start of a feed with the end of the scope
	feeds sync.WaitGroup
}

// NewStore returns a store on the driver that connect makes, in bounded time.
// The engine's name prefixes errors.
func NewStore(ctx context.Context, engine string, connect func(context.Context) (Driver, error)) (*Store, error) {
	s := &Store{scope: newScope(context.Background(), engine), looks: make(chan struct{}, maxLooks)}
	err := s.call(ctx, 2*Timeout, func(ctx context.Context) (err error) {
		s.driver, err = connect(ctx)
		return err
	})
	if err != nil {
		s.end()
		return nil, err
	}
	s.close = sync.OnceValue(func() error {
		s.mu.Lock()
		s.end()
		s.mu.Unlock()
		s.feeds.Wait()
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
		err = s.call(ctx, Timeout, func(ctx context.Context) error { return s.driver.Create(ctx, name) })
		if err != nil {
			return nil, err
		}
	}
}

// Find is like Open, but returns segment.ErrNotFound for an unused name.
func (s *Store) Find(ctx context.Context, name string) (segment.Segment, error) {
	var log Log
	err := s.call(ctx, Timeout, func(ctx context.Context) (err error) {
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
	err = s.call(ctx, bulkTimeout, func(ctx context.Context) (err error) {
		names, err = s.driver.List(ctx)
		return err
	})
	slices.Sort(names)
	return slices.Compact(names), err // a name reused during a paged listing comes twice
}

// Delete removes a segment, if there is one.
func (s *Store) Delete(ctx context.Context, name string) error {
	return s.call(ctx, bulkTimeout, func(ctx context.Context) error {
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

// startFeed runs feed in a goroutine that Close waits for.
func (s *Store) startFeed(feed func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.life.Err() == nil {
		s.feeds.Go(feed)
	}
}
