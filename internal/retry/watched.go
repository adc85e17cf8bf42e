package retry

import (
	"context"
	"iter"

	"github.com/syncgen/syncgen/runtime/segment"
)

// A Watched is a segment whose calls, Wait aside, run under a [Watchdog]. It is
// always a [segment.Exchanger] and a [segment.Poller], whatever the backend is.
type Watched struct {
	segment.Segment
	exchanger segment.Exchanger // nil if the backend is none
	poller    segment.Poller    // likewise
	instant   bool              // an instant segment cannot hang, and is not watched
	watchdog  Watchdog
}

// Watch puts seg under a watchdog. The function awaited reports whether a caller
// is still waiting on the store: a silent call then gets [Patience], and
// otherwise a second. It is called from a timer's goroutine; nil means always.
func Watch(seg segment.Segment, awaited func() bool) *Watched {
	w := &Watched{Segment: seg, watchdog: Watchdog{awaited: awaited}}
	w.exchanger, _ = seg.(segment.Exchanger)
	w.poller, _ = seg.(segment.Poller)
	_, w.instant = seg.(segment.Instant)
	return w
}

func (w *Watched) do(ctx context.Context, call func(context.Context) error) error {
	if w.instant {
		return call(ctx)
	}
	return w.watchdog.Do(ctx, call)
}

// send is do for a call that has to send data before it can hear anything.
func (w *Watched) send(ctx context.Context, data []byte, call func(context.Context) error) error {
	if w.instant || len(data) < slowLink {
		return w.do(ctx, call)
	}
	return w.do(ctx, func(ctx context.Context) error {
		Expect(ctx, len(data))
		return call(ctx)
	})
}

// Append is [segment.Segment.Append].
func (w *Watched) Append(ctx context.Context, after segment.Position, data []byte) (at segment.Position, err error) {
	err = w.send(ctx, data, func(ctx context.Context) (err error) {
		at, err = w.Segment.Append(ctx, after, data)
		return err
	})
	return at, err
}

// Exchange is [segment.Exchanger.Exchange]. On a backend that lacks it, it
// appends and returns no records.
func (w *Watched) Exchange(ctx context.Context, after segment.Position, data []byte) (at segment.Position, records []segment.Record, err error) {
	if w.exchanger == nil {
		at, err = w.Append(ctx, segment.Any, data)
		return at, nil, err
	}
	err = w.send(ctx, data, func(ctx context.Context) (err error) {
		at, records, err = w.exchanger.Exchange(ctx, after, data)
		return err
	})
	return at, records, err
}

// Tail is [segment.Segment.Tail].
func (w *Watched) Tail(ctx context.Context) (tail segment.Position, err error) {
	err = w.do(ctx, func(ctx context.Context) (err error) {
		tail, err = w.Segment.Tail(ctx)
		return err
	})
	return tail, err
}

// PollTail is [segment.Poller.PollTail], or Tail on a backend that lacks it.
func (w *Watched) PollTail(ctx context.Context) (tail segment.Position, err error) {
	if w.poller == nil {
		return w.Tail(ctx)
	}
	err = w.do(ctx, func(ctx context.Context) (err error) {
		Allow(ctx, Patience) // it waits for other segments' calls, and holds up nobody
		tail, err = w.poller.PollTail(ctx)
		return err
	})
	return tail, err
}

// Truncate is [segment.Segment.Truncate].
func (w *Watched) Truncate(ctx context.Context, through segment.Position) error {
	return w.do(ctx, func(ctx context.Context) error { return w.Segment.Truncate(ctx, through) })
}

// Read is [segment.Segment.Read]. Each record counts as progress, and the time
// that the loop's body takes does not count as silence.
func (w *Watched) Read(ctx context.Context, after segment.Position) iter.Seq2[segment.Record, error] {
	if w.instant {
		return w.Segment.Read(ctx, after)
	}
	return func(yield func(segment.Record, error) bool) {
		g := w.watchdog.guard(ctx)
		defer func() { _ = g.end(nil) }()
		for record, err := range w.Segment.Read(g, after) {
			if err != nil {
				yield(record, g.end(err))
				return
			}
			g.paused.Store(true)
			if !yield(record, nil) {
				return
			}
			g.heard.Store(true)
			g.paused.Store(false)
		}
	}
}
