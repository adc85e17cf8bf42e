package runtime

import (
	"context"
	"iter"
	"slices"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
)

// A Change is one step in a state's history: either the whole State, or one
// Update and its Time. Both belong to the receiver.
type Change[S any] struct {
	// Revision is the state's revision after the change.
	Revision uint64
	// State, if not nil, replaces all that came before.
	State *S
	// Update is a value of one of the generated update types.
	Update Update[S]
	// Time is the one in the update's [Stamp].
	Time time.Time
}

// maxBacklog bounds the bytes of updates that wait for one slow consumer.
const maxBacklog = 1 << 20

// batchCost is what a waiting batch is taken to cost beyond its calls.
const batchCost = 128

// A watcher is one call of Watch or WaitUntil. The handle's mu guards it.
type watcher struct {
	wake chan struct{}
	// behind says that it needs the whole state, and so no batches.
	behind  bool
	batches []journal.Batch
	size    int
}

// Watch yields the whole local state, then each update in order, and follows the
// log meanwhile. It blocks no writer: a consumer that falls behind, or whose
// updates were compacted away before the handle read them, gets the whole state
// again.
//
// The sequence ends with an error: that of ctx, or the one that stops the handle
// following. It rides out a store that is down.
func (s *Synchronizer[S]) Watch(ctx context.Context) iter.Seq2[Change[S], error] {
	return func(yield func(Change[S], error) bool) {
		w := s.addWatcher(ctx)
		defer s.removeWatcher(w)
		if err := s.feed(ctx, w, func(c Change[S]) bool { return yield(c, nil) }); err != nil {
			yield(Change[S]{}, err)
		}
	}
}

// feed passes changes to yield until that declines one, or there is an error.
func (s *Synchronizer[S]) feed(ctx context.Context, w *watcher, yield func(Change[S]) bool) error {
	replayer := s.quietReplayer()
	var revision uint64
	for ctx.Err() == nil {
		s.mu.Lock()
		behind, batches, failure := w.behind, w.batches, s.failure()
		w.behind, w.batches, w.size = false, nil, 0
		s.mu.Unlock()

		for i := 0; i < len(batches) && !behind; i++ {
			if batches[i].Revision < revision {
				continue // the whole state had it
			}
			calls, ok := replayer.decodeAccepted(&batches[i])
			if behind = !ok; behind {
				break
			}
			for _, c := range calls {
				if revision = c.at.Revision; !yield(Change[S]{Revision: revision, Update: c.update, Time: c.at.Time}) {
					return nil
				}
			}
		}
		if behind {
			state, at, err := s.copyCommitted()
			if err != nil {
				return err
			}
			if revision = at; !yield(Change[S]{Revision: at, State: state}) {
				return nil
			}
		}
		if failure != nil {
			return failure
		}
		s.sleep(ctx, w)
	}
	return ctx.Err()
}

// WaitUntil blocks until the local state satisfies cond, and follows the log
// meanwhile. It may miss a state that does not last. cond is called as by
// [Synchronizer.View], and errors are as for [Synchronizer.Watch].
func (s *Synchronizer[S]) WaitUntil(ctx context.Context, cond func(state *S) bool) error {
	w := s.addWatcher(ctx)
	defer s.removeWatcher(w)
	for {
		s.mu.Lock()
		failure := s.failure()
		s.mu.Unlock()

		var holds bool
		s.View(func(state *S) { holds = cond(state) })
		switch {
		case holds:
			return nil
		case failure != nil:
			return failure
		case ctx.Err() != nil:
			return ctx.Err()
		}
		s.sleep(ctx, w)
	}
}

func (s *Synchronizer[S]) sleep(ctx context.Context, w *watcher) {
	select {
	case <-w.wake:
	case <-ctx.Done():
	case <-s.ctx.Done():
	}
}

func (s *Synchronizer[S]) addWatcher(ctx context.Context) *watcher {
	s.mu.Lock()
	stalled := s.status.stall != nil
	s.mu.Unlock()
	if stalled {
		_ = s.Refresh(ctx) // a snapshot may have come since; if not, the watch reports the stall
	}

	w := &watcher{wake: make(chan struct{}, 1), behind: true}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watchers = append(s.watchers, w)
	s.watched.Store(true)
	s.addFollower()
	return w
}

func (s *Synchronizer[S]) removeWatcher(w *watcher) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watchers = slices.DeleteFunc(s.watchers, func(other *watcher) bool { return other == w })
	s.watched.Store(len(s.watchers) > 0)
	s.removeFollower()
}

// publish tells the watchers that the committed copy has taken in a batch or, if
// b is nil, has been replaced.
func (s *Synchronizer[S]) publish(b *journal.Batch) {
	if !s.watched.Load() {
		return
	}
	var kept journal.Batch
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, w := range s.watchers {
		if w.behind = w.behind || b == nil || w.size > maxBacklog; w.behind {
			w.batches = nil
			continue
		}
		if kept.Encoded == nil {
			kept = *b
			kept.Encoded = slices.Clone(b.Encoded)
		}
		w.batches, w.size = append(w.batches, kept), w.size+len(kept.Encoded)+batchCost
	}
	s.wakeWatchers()
}

// wakeWatchers has every watcher look again. The caller holds mu.
func (s *Synchronizer[S]) wakeWatchers() {
	for _, w := range s.watchers {
		select {
		case w.wake <- struct{}{}:
		default:
		}
	}
}
