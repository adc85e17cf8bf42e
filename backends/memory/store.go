// Package memory is a backend that keeps its segments in the process's memory,
// for tests and for state that need not outlive the program.
//
// It starts no goroutines and sets no timers, so it works inside
// [testing/synctest]. Handles opened on one [Store] stand in for processes.
package memory

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/syncgen/syncgen/runtime/segment"
)

var errEmptyName = errors.New("memory: a segment's name must not be empty")

// A Store is a [segment.Store] and a [segment.Finder].
type Store struct {
	mu     sync.Mutex
	logs   map[string]*log
	closed bool
}

// New returns an empty store.
func New() *Store {
	return &Store{logs: map[string]*log{}}
}

// Open returns a handle on the named segment, creating it if need be.
func (s *Store) Open(ctx context.Context, name string) (segment.Segment, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.check(ctx); err != nil {
		return nil, err
	}
	if name == "" {
		return nil, errEmptyName
	}
	l := s.logs[name]
	if l == nil {
		l = new(log)
		s.logs[name] = l
	}
	return &handle{log: l}, nil
}

// Find is like Open, but returns [segment.ErrNotFound] for an unused name.
func (s *Store) Find(ctx context.Context, name string) (segment.Segment, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.check(ctx); err != nil {
		return nil, err
	}
	l := s.logs[name]
	if l == nil {
		return nil, segment.ErrNotFound
	}
	return &handle{log: l}, nil
}

// List returns the names of all segments, sorted.
func (s *Store) List(ctx context.Context) ([]string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.check(ctx); err != nil {
		return nil, err
	}
	return slices.Sorted(maps.Keys(s.logs)), nil
}

// Delete removes a segment, if there is one.
func (s *Store) Delete(ctx context.Context, name string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.check(ctx); err != nil {
		return err
	}
	if l := s.logs[name]; l != nil {
		l.end(segment.ErrGone)
		delete(s.logs, name)
	}
	return nil
}

// Close discards every segment.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, l := range s.logs {
		l.end(segment.ErrClosed)
	}
	s.logs, s.closed = nil, true
	return nil
}

func (s *Store) check(ctx context.Context) error {
	if s.closed {
		return segment.ErrClosed
	}
	return ctx.Err()
}
