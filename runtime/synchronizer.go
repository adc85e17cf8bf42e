package runtime

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/runtime/wire"
)

// A Synchronizer is one process's handle on a shared state of type S. It is safe
// for concurrent use, and calls made at the same time share a record, so use one
// handle for each state.
type Synchronizer[S any] struct {
	place
	codec   *codec[S]
	instant bool // seg is a segment.Instant

	// ctx ends when the handle stops, with the reason as its cause. All I/O
	// runs under it, so that no caller's cancellation touches another's call.
	ctx        context.Context
	cancel     context.CancelCauseFunc
	background sync.WaitGroup
	closeOnce  sync.Once

	// view guards the committed copy. Only the driver writes it, so the driver
	// reads it without the lock.
	view      sync.RWMutex
	committed *S
	revision  uint64

	mu        sync.Mutex
	queue     []*request[S] // not yet seen by the driver
	spare     []*request[S]
	driving   bool
	idle      sync.Cond // signals that driving has become false
	closing   bool
	status    status
	watchers  []*watcher
	followers int
	unfollow  context.CancelFunc

	uncollected int       // results that their callers have yet to take
	collected   sync.Cond // signals that there are none

	compaction atomic.Pointer[compaction] // the one under way
	troubled   atomic.Bool                // status.trouble is set
	watched    atomic.Bool                // there are watchers

	driver[S]
}

// status is what the driver has last reported.
type status struct {
	stats   Stats
	stall   error
	trouble error // the store's last error, until it answers again
	// compactionErr is why the last compaction failed.
	compactionErr error
}

// Stats describes a handle and its log.
type Stats struct {
	// Revision is that of the local copy.
	Revision uint64
	// Confirmed is when the handle last knew that it had read the whole log. A
	// handle that follows confirms it every few seconds, which suits a
	// readiness probe.
	Confirmed time.Time
	// Commits counts the records that the handle has committed, each with one
	// or more calls, and Conflicts its appends that found the log had moved.
	Commits, Conflicts uint64
	// LogUpdates and LogBytes measure the log since the newest snapshot, and
	// SnapshotBytes that snapshot.
	LogUpdates, LogBytes, SnapshotBytes uint64
	// Compactions counts those that the handle has finished.
	Compactions uint64
	// CompactionBlocked says why the handle cannot compact, or is nil.
	CompactionBlocked error
}

// State returns a deep copy of the local state.
//
// A state must be a tree. If a mutator has tied it into a cycle, State panics
// with an error that names the path.
func (s *Synchronizer[S]) State() S {
	state, _, err := s.copyCommitted()
	if err != nil {
		panic(err)
	}
	return *state
}

func (s *Synchronizer[S]) copyCommitted() (*S, uint64, error) {
	s.view.RLock()
	defer s.view.RUnlock()
	state, err := s.copyOut(s.committed)
	return state, s.revision, err
}

// copyOut copies a state for the caller. A pointer held in two places spoils
// snapshots but not such a copy, so it is reported where compaction is.
func (s *Synchronizer[S]) copyOut(state *S) (*S, error) {
	dst, err := s.codec.clone(state)
	if errors.Is(err, wire.ErrShared) {
		s.noteCompaction(err)
		return dst, nil
	}
	return dst, named(s.name, err)
}

// View calls fn on the local state without copying it. fn must not change the
// state or keep any of it, and should be quick: commits wait for it.
func (s *Synchronizer[S]) View(fn func(state *S)) {
	s.view.RLock()
	defer s.view.RUnlock()
	fn(s.committed)
}

// Revision returns the number of updates in the local state since the initial one.
func (s *Synchronizer[S]) Revision() uint64 {
	s.view.RLock()
	defer s.view.RUnlock()
	return s.revision
}

// Refresh brings the local state up to the log's tail as of the call.
func (s *Synchronizer[S]) Refresh(ctx context.Context) error {
	return s.submit(ctx, work[S]{})
}

// Apply commits ready-made updates as one: all of them or, if one fails, none.
func (s *Synchronizer[S]) Apply(ctx context.Context, updates ...Update[S]) error {
	return UpdateState(ctx, s, func(tx *Tx[S]) error {
		for _, u := range updates {
			if err := tx.apply(u); err != nil {
				return err
			}
		}
		return nil
	})
}

// Stats returns the handle's current figures.
func (s *Synchronizer[S]) Stats() Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	stats := s.status.stats
	if stats.CompactionBlocked == nil {
		stats.CompactionBlocked = s.status.compactionErr
	}
	stats.CompactionBlocked = named(s.name, stats.CompactionBlocked)
	return stats
}

// Err says why the handle has stopped or is not keeping up, and is nil if all is
// well. [ErrClosed], [ErrNotFound] and [ErrCorrupt] are final. An error from the
// store lasts until the store answers again.
func (s *Synchronizer[S]) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.failure(); err != nil {
		return err
	}
	return named(s.name, s.status.trouble)
}

// failure returns the error that ends a watch. The caller holds mu.
func (s *Synchronizer[S]) failure() error {
	if s.ctx.Err() != nil {
		return named(s.name, context.Cause(s.ctx))
	}
	return named(s.name, s.status.stall)
}

// Close stops the handle, once it has finished a compaction that it began. Calls
// under way fail, reads go on serving the last state, and the store stays open.
func (s *Synchronizer[S]) Close() (err error) {
	s.closeOnce.Do(func() {
		s.halt()
		err = named(s.name, s.seg.Close())
	})
	return err
}

var errHandleClosed = fmt.Errorf("the handle is %w", ErrClosed)

// halt is Close, but leaves the segment open.
func (s *Synchronizer[S]) halt() {
	s.mu.Lock()
	s.closing = true
	s.mu.Unlock()

	s.finishCompaction()
	s.cancel(errHandleClosed)

	s.mu.Lock()
	for s.driving {
		s.idle.Wait()
	}
	s.mu.Unlock()
	s.background.Wait()
	s.working = nil
}

// noteStore takes in the result of an exchange with the store, and returns it.
func (s *Synchronizer[S]) noteStore(err error) error {
	if err == nil && !s.troubled.Load() || s.ctx.Err() != nil {
		return err
	}
	if journal.Fatal(err) {
		s.cancel(err)
		if !errors.Is(err, ErrClosed) {
			s.opts.logger.Error("syncgen: the handle has stopped", "error", err)
		}
		return err
	}
	if journal.Permanent(err) {
		return err // the caller's business, not the handle's
	}
	s.mu.Lock()
	s.status.trouble = err
	was := s.troubled.Swap(err != nil)
	s.mu.Unlock()
	if err != nil && !was {
		s.opts.logger.Warn("syncgen: the store is failing; retrying", "error", err)
	}
	return err
}
