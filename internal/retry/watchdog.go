package retry

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// Patience is how long a call may be silent while somebody waits for it.
	Patience = 10 * time.Second

	// tick is how often a call is checked, and how long it may be silent once
	// nobody waits for it.
	tick = time.Second

	// After a cut, calls may be silent for twice as long as that one was, so that
	// a store that is merely slow gets through. This stops at maxSilence, plus
	// maxStretch times what a call has asked for with Allow.
	maxSilence = time.Minute
	maxStretch = 64

	// forgetAfter is how long the longer limit outlasts the last call to need it.
	forgetAfter = 2 * time.Minute

	// slowLink is the rate, in bytes a second, that Expect allows for at first.
	slowLink = 128 << 10
)

// ErrSilent is the error of a call that was cut off. It is never definite,
// whatever the backend made of its context's end.
var ErrSilent = errors.New("the store did not answer")

// A Watchdog cuts off calls that have fallen silent, so that a dead connection
// cannot hang a caller whose context has no deadline. A call shows that it is
// alive through [Progress], [Expect] and [Allow]. The zero value is ready to
// use, and takes every call to be awaited.
type Watchdog struct {
	awaited func() bool

	mu      sync.Mutex
	learned atomic.Int64 // twice the longest silence that was cut off lately; set under mu
	needed  time.Time    // when a call was last silent beyond its usual limit
}

// Do runs call under a context that ends if the call falls silent. If another
// watchdog guards ctx already, Do leaves the timing to it, and only reports the
// start and the end of call as progress.
func (w *Watchdog) Do(ctx context.Context, call func(context.Context) error) error {
	if outer := guardOf(ctx); outer != nil {
		outer.allow(0)
		defer outer.allow(0)
		return call(ctx)
	}
	g := w.guard(ctx)
	return g.end(call(g))
}

// Progress reports that the call which was given ctx has heard from the store.
func Progress(ctx context.Context) { Allow(ctx, 0) }

// Expect is like [Progress], and adds that so many bytes have to cross the link
// before the call can report again.
func Expect(ctx context.Context, bytes int) { Allow(ctx, time.Duration(bytes)*(time.Second/slowLink)) }

// Allow is like [Progress], and lets the silence that follows last d longer.
func Allow(ctx context.Context, d time.Duration) {
	if g := guardOf(ctx); g != nil {
		g.allow(d)
	}
}

// tolerates reports whether a call may go on after the given silence.
func (w *Watchdog) tolerates(g *guard, silence time.Duration) bool {
	usual, extra := tick, time.Duration(g.extra.Load())
	if w.awaited == nil || w.awaited() {
		usual = Patience
	}
	if silence < usual+extra.Truncate(tick) {
		return true
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if time.Since(w.needed) > forgetAfter+extra {
		w.learned.Store(0)
	}
	w.needed = time.Now()
	return silence < min(g.learned, time.Duration(w.learned.Load()), maxSilence+maxStretch*extra)
}

func (w *Watchdog) noteCut(silence time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.learned.Store(max(w.learned.Load(), int64(2*silence)))
}

// A guard is the context of one call, with the call's only timer.
type guard struct {
	context.Context
	cancel   context.CancelFunc
	watchdog *Watchdog

	// learned is the watchdog's as the call began. Calls that hang together thus
	// fail together, and do not double the limit for each other.
	learned time.Duration

	heard  atomic.Bool  // whether there has been progress since the last check
	paused atomic.Bool  // whether the time is the caller's own, as in a loop over Read
	extra  atomic.Int64 // what Allow last asked for

	mu      sync.Mutex
	timer   *time.Timer // nil once the call is over
	silence time.Duration
	cut     bool
}

type guardKey struct{}

func guardOf(ctx context.Context) *guard {
	g, _ := ctx.Value(guardKey{}).(*guard)
	return g
}

func (g *guard) Value(key any) any {
	if key == (guardKey{}) {
		return g
	}
	return g.Context.Value(key)
}

func (w *Watchdog) guard(ctx context.Context) *guard {
	g := &guard{watchdog: w, learned: time.Duration(w.learned.Load())}
	g.Context, g.cancel = context.WithCancel(ctx)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.timer = time.AfterFunc(tick, g.check)
	return g
}

func (g *guard) allow(d time.Duration) {
	g.extra.Store(int64(d))
	g.heard.Store(true)
}

// check runs at every tick of a call. It holds no lock while it asks whether
// the call is awaited, since that takes the caller's own.
func (g *guard) check() {
	alive := g.paused.Load() || g.heard.Swap(false)
	g.mu.Lock()
	if g.silence += tick; alive {
		g.silence = 0
	}
	silence := g.silence
	g.mu.Unlock()

	alive = alive || g.watchdog.tolerates(g, silence)

	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case g.timer == nil:
	case alive:
		g.timer.Reset(tick)
	default:
		g.watchdog.noteCut(silence)
		g.cut = true
		g.cancel()
	}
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
	if err != nil && g.cut {
		return fmt.Errorf("%w in %s", ErrSilent, g.silence)
	}
	return err
}
