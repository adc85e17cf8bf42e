package runtime

import (
	"context"
	"iter"
	"math"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/runtime/internal/feed"
	"github.com/syncgen/syncgen/runtime/internal/replica"
	"github.com/syncgen/syncgen/runtime/internal/typed"
)

// A change is a [Change] without its type.
type change struct {
	Revision uint64
	State    typed.State
	Update   replica.Update
	Time     time.Time
	Actor    string
}

func changeOf(b *journal.Batch, call journal.Call, u replica.Update) change {
	return change{Revision: call.Revision, Update: u, Time: b.When(), Actor: string(call.Actor)}
}

func (s *core) Watch(ctx context.Context) iter.Seq2[change, error] {
	return func(yield func(change, error) bool) {
		w := s.watch(ctx, true)
		defer w.Stop()
		if err := s.feed(ctx, w, func(c change) bool { return yield(c, nil) }); err != nil {
			yield(change{}, err)
		}
	}
}

// feed passes changes to yield until that declines one, or there is an error.
func (s *core) feed(ctx context.Context, w *feed.Watcher, yield func(change) bool) error {
	decoder := replica.NewDecoder(&s.program.Program, nil)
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
				if revision = call.Revision; !yield(changeOf(batches[i], call, u)) {
					return nil
				}
			}
		}
		if gap {
			state, at, err := s.wholeState(ctx)
			if err != nil {
				return err
			}
			if revision = at; !yield(change{Revision: at, State: state}) {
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
func (s *core) wholeState(ctx context.Context) (typed.State, uint64, error) {
	if s.Err() == nil && !s.view.Small() {
		if img, err := journal.Load(ctx, s.log); err == nil && img.Snapshot != nil {
			state, revision, err := replica.Replay(&s.program.Program, img, math.MaxUint64, s.replayConfig(ctx, false))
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

func (s *core) replayConfig(ctx context.Context, strict bool) replica.Config {
	return replica.Config{Strict: strict, MaxRecord: s.log.MaxRecordSize(), Interrupt: ctx.Err}
}

func (s *core) WaitUntil(ctx context.Context, cond func(state typed.State) bool) error {
	return s.wait(ctx, func() (holds bool) {
		s.view.Read(func(state typed.State) { holds = cond(state) })
		return holds
	})
}

func (s *core) WaitRevision(ctx context.Context, revision uint64) error {
	if s.Revision() >= revision {
		return nil
	}
	return s.wait(ctx, func() bool { return s.Revision() >= revision })
}

func (s *core) wait(ctx context.Context, holds func() bool) error {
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

func (s *core) watch(ctx context.Context, wantsBatches bool) *feed.Watcher {
	if s.status.get().stall != nil {
		_ = s.Refresh(ctx) // A snapshot may have come since. If not, the watch reports the stall.
	}
	return s.hub.Watch(wantsBatches)
}
