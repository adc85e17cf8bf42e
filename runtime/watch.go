package runtime

import (
	"context"
	"iter"
	"math"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/runtime/internal/feed"
	"github.com/syncgen/syncgen/runtime/internal/replica"
)

// A Change is one step in a state's history: either the whole State, or one
// Update. Both belong to the receiver.
type Change[S any] struct {
	// Revision is the state's revision after the change.
	Revision uint64
	// State, if not nil, replaces all that came before.
	State *S
	// Update is a value of one of the generated update types.
	Update Update[S]
	// Time is the one in the update's [Stamp], and Actor the one given to [WithActor].
	// With a State they are set only by [Synchronizer.Changes], to the rewrite's.
	Time  time.Time
	Actor string
}

func changeOf[S any](b *journal.Batch, call journal.Call, u replica.Update) Change[S] {
	return Change[S]{Revision: call.Revision, Update: u.(Update[S]), Time: b.When(), Actor: string(call.Actor)}
}

// Watch yields the whole local state, then each update in order, and follows the
// log meanwhile. It blocks no writer: a consumer that falls behind, or whose
// updates were compacted away before the handle read them, gets the whole state
// again. For every update without a gap, use [Synchronizer.Changes].
//
// The sequence ends with an error: that of ctx, or the one that stops the handle
// following. It rides out a store that is down.
func (s *Synchronizer[S]) Watch(ctx context.Context) iter.Seq2[Change[S], error] {
	return func(yield func(Change[S], error) bool) {
		w := s.watch(ctx, true)
		defer w.Stop()
		if err := s.feed(ctx, w, func(c Change[S]) bool { return yield(c, nil) }); err != nil {
			yield(Change[S]{}, err)
		}
	}
}

// feed passes changes to yield until that declines one, or there is an error.
func (s *Synchronizer[S]) feed(ctx context.Context, w *feed.Watcher, yield func(Change[S]) bool) error {
	decoder := replica.NewDecoder(s.program, nil)
	var revision uint64
	for first := true; ctx.Err() == nil; first = false {
		failure := s.failure()
		batches, gap := w.Take()
		gap = gap || first
		for i := 0; i < len(batches) && !gap; i++ {
			for call := range batches[i].Calls {
				if call.Revision <= revision {
					continue // The whole state had it.
				}
				u, err := decoder.Accepted(call)
				if gap = u == nil || err != nil; gap {
					break
				}
				if revision = call.Revision; !yield(changeOf[S](batches[i], call, u)) {
					return nil
				}
			}
		}
		if gap {
			state, at, err := s.wholeState(ctx)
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
		w.Sleep(ctx)
	}
	return ctx.Err()
}

// wholeState returns a copy of the state that is at least as new as the local one.
// Commits would wait for a copy of that, so a large state is built from the log instead.
func (s *Synchronizer[S]) wholeState(ctx context.Context) (*S, uint64, error) {
	if s.Err() == nil && !s.view.Small() {
		if img, err := journal.Load(ctx, s.log); err == nil && img.Snapshot != nil {
			state, revision, err := replica.Replay(s.program, img, math.MaxUint64, s.replayConfig(ctx, false))
			if err == nil && s.WaitRevision(ctx, revision) == nil {
				return state, revision, nil
			}
		}
		if err := ctx.Err(); err != nil {
			return nil, 0, err
		}
	}
	state, revision, err := s.view.Copy()
	return state, revision, s.driver.excuse(err)
}

func (s *Synchronizer[S]) replayConfig(ctx context.Context, strict bool) replica.Config {
	return replica.Config{Strict: strict, MaxRecord: s.log.MaxRecordSize(), Interrupt: ctx.Err}
}

// WaitUntil blocks until the local state satisfies cond, and follows the log
// meanwhile. It may miss a state that does not last. cond is called as by
// [Synchronizer.View], and errors are as for [Synchronizer.Watch].
func (s *Synchronizer[S]) WaitUntil(ctx context.Context, cond func(state *S) bool) error {
	return s.wait(ctx, func() (holds bool) {
		s.View(func(state *S) { holds = cond(state) })
		return holds
	})
}

// WaitRevision blocks until the local state has reached a revision, such as one that
// another process has written. If it is there already, that costs nothing. Errors are
// as for [Synchronizer.Watch].
func (s *Synchronizer[S]) WaitRevision(ctx context.Context, revision uint64) error {
	if s.Revision() >= revision {
		return nil
	}
	return s.wait(ctx, func() bool { return s.Revision() >= revision })
}

func (s *Synchronizer[S]) wait(ctx context.Context, holds func() bool) error {
	w := s.watch(ctx, false)
	defer w.Stop()
	for {
		switch failure := s.failure(); {
		case holds():
			return nil
		case failure != nil:
			return failure
		case ctx.Err() != nil:
			return ctx.Err()
		}
		w.Sleep(ctx)
	}
}

func (s *Synchronizer[S]) watch(ctx context.Context, wantsBatches bool) *feed.Watcher {
	if s.status.get().stall != nil {
		_ = s.Refresh(ctx) // A snapshot may have come since. If not, the watch reports the stall.
	}
	return s.hub.Watch(wantsBatches)
}
