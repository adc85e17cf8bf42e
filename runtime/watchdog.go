package runtime

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"sync"
	"sync/atomic"
	"time"

	"github.com/syncgen/syncgen/runtime/segment"
)

// A call that has been silent for the limit is cut off. The limit doubles each
// time, so that a store that is merely slow gets through, until all has been well
// for as long as the longest limit.
const (
	minSilence = time.Second
	maxSilence = time.Minute
)

// A watchdog is a segment whose calls cannot hang for ever. They run under the
// handle's context, so without it one dead connection would hold up the handle
// long after the callers concerned had left.
type watchdog struct {
	segment.Segment
	// awaited reports whether a caller is still waiting on the store. Its own
	// context then says how long is too long.
	awaited func() bool

	mu      sync.Mutex
	limit   time.Duration
	lastCut time.Time
}

func (w *watchdog) currentLimit() time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.limit == 0 || w.limit > minSilence && time.Since(w.lastCut) > 2*maxSilence {
		w.limit = minSilence
	}
	return w.limit
}

func (w *watchdog) noteCut(limit time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.limit, w.lastCut = min(2*limit, maxSilence), time.Now()
}

// errSilent is indefinite, whatever the backend makes of its context's end.
var errSilent = errors.New("the store did not answer")

// A guard watches one call.
type guard struct {
	// ticks rises whenever the call yields a record and whenever it resumes, so
	// it is odd while the time is the reader's own.
	ticks atomic.Uint64

	mu     sync.Mutex
	timer  *time.Timer // nil once the call is over
	cancel context.CancelFunc
	cut    error
}

func (w *watchdog) guard(ctx context.Context) (context.Context, *guard) {
	g, limit := new(guard), w.currentLimit()
	ctx, g.cancel = context.WithCancel(ctx)
	var seen uint64
	g.mu.Lock()
	defer g.mu.Unlock()
	g.timer = time.AfterFunc(limit, func() {
		ticks, awaited := g.ticks.Load(), w.awaited()
		g.mu.Lock()
		defer g.mu.Unlock()
		switch {
		case g.timer == nil:
		case awaited || ticks != seen || ticks%2 == 1:
			seen = ticks
			g.timer.Reset(limit)
		default:
			w.noteCut(limit)
			g.cut = fmt.Errorf("%w in %s", errSilent, limit)
			g.cancel()
		}
	})
	return ctx, g
}

// end stops watching, and returns the error to report for the call.
func (g *guard) end(err error) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.timer != nil {
		g.timer.Stop()
		g.timer = nil
		g.cancel()
	}
	if err != nil && g.cut != nil {
		return g.cut
	}
	return err
}

func (w *watchdog) Append(ctx context.Context, after segment.Position, data []byte) (segment.Position, error) {
	ctx, g := w.guard(ctx)
	at, err := w.Segment.Append(ctx, after, data)
	return at, g.end(err)
}

func (w *watchdog) Tail(ctx context.Context) (segment.Position, error) {
	ctx, g := w.guard(ctx)
	tail, err := w.Segment.Tail(ctx)
	return tail, g.end(err)
}

func (w *watchdog) Truncate(ctx context.Context, through segment.Position) error {
	ctx, g := w.guard(ctx)
	return g.end(w.Segment.Truncate(ctx, through))
}

func (w *watchdog) Read(ctx context.Context, after segment.Position) iter.Seq2[segment.Record, error] {
	return func(yield func(segment.Record, error) bool) {
		ctx, g := w.guard(ctx)
		for r, err := range w.Segment.Read(ctx, after) {
			if err != nil {
				yield(r, g.end(err))
				return
			}
			if g.ticks.Add(1); !yield(r, nil) {
				break
			}
			g.ticks.Add(1)
		}
		_ = g.end(nil)
	}
}
