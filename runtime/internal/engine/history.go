package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/retry"
	"github.com/syncgen/syncgen/runtime/internal/commit"
	"github.com/syncgen/syncgen/runtime/internal/typed"
	"github.com/syncgen/syncgen/runtime/segment"
)

// A Past is one caller's access to a handle's log, beside the driver's.
type Past struct {
	engine *Engine
	ctx    context.Context
}

// Past returns the handle's past, to be read under ctx.
func (e *Engine) Past(ctx context.Context) Past { return Past{e, ctx} }

// Log returns the handle's log, for tools that only read it.
func (e *Engine) Log() segment.Segment { return e.log }

// StateAt returns the state as it was at a revision.
func (p Past) StateAt(revision uint64) (typed.State, error) {
	if err := p.reach(revision); err != nil {
		return nil, err
	}
	final := revision <= p.engine.hub.reported.Load()
	var img *journal.Image
	err := p.patiently(func() (err error) {
		img, err = journal.LoadAt(p.ctx, p.engine.log, p.landmarks(), revision)
		return err
	})
	if err != nil {
		return nil, err
	}
	state, reached, err := p.engine.Program.Replay(p.ctx, img, revision)
	switch {
	case err != nil || reached == revision:
	case final:
		err = journal.WentBack("it ends at revision %d", reached)
	default: // A veto has taken back a call that the local copy has had.
		err = fmt.Errorf("there is no revision %d: the state is at %d", revision, reached)
	}
	if err != nil {
		return nil, Named(p.engine.Name, fmt.Errorf("the state at revision %d: %w", revision, err))
	}
	return state, nil
}

// RevisionAt returns the revision that the state had at a time.
func (p Past) RevisionAt(t time.Time) (uint64, error) {
	e := p.engine
	for {
		var revision uint64
		var unreported *journal.Batch
		err := p.patiently(func() (err error) {
			revision, unreported, err = journal.RevisionAt(p.ctx, e.log, p.landmarks(), t)
			return err
		})
		if err != nil || unreported == nil {
			return revision, err
		}
		if err := e.Refresh(p.ctx); err != nil {
			return 0, err
		}
		if t.After(time.Now()) { // A busy log would go on ending with such batches until then.
			return e.View.Revision(), nil
		}
		// The handle has run that batch by now, or else the log has its report.
		end := make(chan uint64, 1)
		err = e.run(p.ctx, func() commit.Outcome {
			for b := range e.loop.reader.replica.Ledger.Batches {
				if b.Number == unreported.Number {
					end <- b.End()
				}
			}
			return commit.Outcome{}
		})
		if err != nil {
			return 0, e.explain(err)
		} else if len(end) > 0 {
			return <-end, nil
		}
	}
}

// reach brings the local copy to a revision, or says that the log has none such.
func (p Past) reach(revision uint64) error {
	e := p.engine
	if revision <= e.View.Revision() {
		return nil
	}
	if err := e.Refresh(p.ctx); err != nil {
		return err
	}
	if now := e.View.Revision(); revision > now {
		return Named(e.Name, fmt.Errorf("there is no revision %d: the state is at %d", revision, now))
	}
	return nil
}

func (p Past) landmarks() []journal.Landmark { return p.engine.status.get().base.Kept() }

// patiently retries a read while the store fails.
func (p Past) patiently(read func() error) error {
	var final error
	err := retry.Do(p.ctx, func() error {
		// Once the handle has stopped, the log may no longer be the one that it has read.
		final = context.Cause(p.engine.health.life)
		if final != nil {
			return nil //nolint:nilerr // That ends the retries.
		}
		final = read()
		if commit.Of(final).Status == commit.Again && !errors.Is(final, journal.ErrCompacted) {
			return final
		}
		return nil
	})
	if err != nil {
		return Named(p.engine.Name, err)
	}
	return Named(p.engine.Name, final)
}

// WaitUntil blocks until a condition holds, and asks it after each change of the local copy.
func (e *Engine) WaitUntil(ctx context.Context, holds func() bool) error {
	w := e.watch(ctx, false)
	defer w.stop()
	for {
		switch failure := e.failure(); {
		case holds():
			return nil
		case failure != nil:
			return failure
		case ctx.Err() != nil:
			return ctx.Err()
		}
		w.sleep(ctx)
	}
}

func (e *Engine) watch(ctx context.Context, feed bool) *watcher {
	if e.status.get().blocked != nil {
		_ = e.Refresh(ctx) // A snapshot or a report may have come since. If not, the watch says so.
	}
	return e.hub.watch(feed)
}
