package file

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/syncgen/syncgen/runtime/segment"
)

// defaultFileSize is large enough that starting and removing files costs little,
// and small enough that trimming one does.
const defaultFileSize = 1 << 20

var errEmptyName = errors.New("file: a segment's name must not be empty")

// A Store is a [segment.Store] and a [segment.Finder] on one folder.
type Store struct {
	fs         fileSystem
	root       string
	fileSize   int64 // for new segments
	trimPolicy trimPolicy

	rootDurable atomic.Bool
	watcher     watcher
	awake       awakeList
	closed      chan struct{}

	mu      sync.Mutex
	handles map[*handle]struct{} // nil once closed
}

// Open returns a store on the folder dir. The folder need not exist: it is
// created with the first segment, and only its owner may then enter it. A folder
// that exists keeps its mode. A process that may only read the folder can still
// open and follow the segments in it.
func Open(dir string) (*Store, error) {
	if dir == "" {
		return nil, errors.New("file: the folder's path must not be empty")
	}
	root, err := filepath.Abs(dir)
	if err != nil {
		return nil, fmt.Errorf("file: %w", err)
	}
	info, err := os.Stat(root)
	if ignoreMissing(err) != nil {
		return nil, fmt.Errorf("file: %w", err)
	}
	if err == nil && !info.IsDir() {
		return nil, fmt.Errorf("file: %s is not a folder", root)
	}
	return newStore(osFS{}, root, defaultFileSize), nil
}

func newStore(fsys fileSystem, root string, fileSize int64) *Store {
	return &Store{
		fs:         fsys,
		root:       root,
		fileSize:   fileSize,
		trimPolicy: defaultTrimPolicy,
		closed:     make(chan struct{}),
		handles:    map[*handle]struct{}{},
	}
}

// Open returns a handle on the named segment, creating it if need be.
func (s *Store) Open(ctx context.Context, name string) (segment.Segment, error) {
	// An attempt fails if it loses a race with another process. Only one that
	// keeps failing is an error. Among processes that create and delete one name
	// without a pause, ten losses in a row do happen.
	const attempts = 100
	var failure error
	for failures := 0; ; {
		h, at, err := s.find(ctx, name)
		switch {
		case err == nil:
			return h, nil
		case failures == attempts:
			return nil, fmt.Errorf("file: open %q: %w", name, failure)
		case errors.Is(err, segment.ErrNotFound):
			failure = s.create(name)
		case !errors.Is(err, segment.ErrGone):
			return nil, err
		case errors.Is(at.checkMark(), segment.ErrGone):
			// Finish a deletion that is under way, or was cut short.
			failure = at.destroy(ctx, s.closed)
		default:
			failure = fmt.Errorf("%s changed while it was being opened", at.dir)
		}
		if failure != nil {
			failures++
		}
	}
}

// Find is like Open, but returns [segment.ErrNotFound] for an unused name.
func (s *Store) Find(ctx context.Context, name string) (segment.Segment, error) {
	h, _, err := s.find(ctx, name)
	switch {
	case errors.Is(err, segment.ErrGone), errors.Is(err, errEmptyName):
		return nil, segment.ErrNotFound
	case err != nil:
		return nil, err
	}
	return h, nil
}

// find returns ErrGone, and the location, for what is left of a deleted segment.
func (s *Store) find(ctx context.Context, name string) (*handle, location, error) {
	at, err := s.locate(ctx, name)
	if err != nil {
		return nil, at, err
	}
	h, err := openHandle(s, at)
	if err != nil {
		return nil, at, err
	}
	if !s.register(h) {
		err = segment.ErrClosed
	} else if _, err = h.settled(ctx); err == nil {
		s.awake.add(h)
		return h, at, nil
	}
	_ = h.Close() // err says more
	return nil, at, err
}

func (s *Store) locate(ctx context.Context, name string) (location, error) {
	if err := alive(ctx, s.closed); err != nil {
		return location{}, err
	}
	if name == "" {
		return location{}, errEmptyName
	}
	return locate(s.fs, filepath.Join(s.root, dirName(name)))
}

// List returns the names of all segments, sorted.
func (s *Store) List(ctx context.Context) ([]string, error) {
	if err := alive(ctx, s.closed); err != nil {
		return nil, err
	}
	entries, err := s.fs.readDir(s.root, 0)
	if err != nil {
		return nil, ignoreMissing(err)
	}
	var names []string
	for _, entry := range entries {
		if err := alive(ctx, s.closed); err != nil {
			return nil, err
		}
		if !dirPattern.MatchString(entry) {
			continue
		}
		switch name, err := nameOf(s.fs, filepath.Join(s.root, entry)); {
		case err == nil:
			names = append(names, name)
		case !errors.Is(err, segment.ErrNotFound) && !errors.Is(err, segment.ErrGone):
			return nil, err
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil // one that was made anew may have been seen twice
}

// Delete removes a segment, if there is one, even if it is damaged.
func (s *Store) Delete(ctx context.Context, name string) error {
	at, err := s.locate(ctx, name)
	switch {
	case errors.Is(err, segment.ErrNotFound), errors.Is(err, errEmptyName):
		return nil
	case err != nil:
		return err
	}
	return at.destroy(ctx, s.closed)
}

// Close closes the store and its handles. It waits for writes in progress, but
// not for other processes.
func (s *Store) Close() error {
	s.mu.Lock()
	handles := slices.Collect(maps.Keys(s.handles))
	if s.handles != nil {
		s.handles = nil
		close(s.closed)
	}
	s.mu.Unlock()

	var errs []error
	for _, h := range handles {
		errs = append(errs, h.Close())
	}
	s.watcher.close()
	return errors.Join(errs...)
}

func (s *Store) register(h *handle) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.handles == nil {
		return false
	}
	s.handles[h] = struct{}{}
	return true
}

func (s *Store) countHandles() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.handles)
}

func (s *Store) unregister(h *handle) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.handles, h)
}

// alive returns the reason, if any, why a call should not go on.
func alive(ctx context.Context, closed <-chan struct{}) error {
	select {
	case <-closed:
		return segment.ErrClosed
	default:
		return ctx.Err()
	}
}
