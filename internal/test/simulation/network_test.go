package simulation

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"sync/atomic"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/retry"
	"github.com/syncgen/syncgen/runtime/segment"
)

var (
	errNetwork = errors.New("connection reset")
	errCrashed = fmt.Errorf("the process has crashed: %w", segment.ErrClosed)
)

const (
	// A writer that is paused for promisedPause still gets its results. After longPause it may not.
	promisedPause = 10 * time.Second
	longPause     = 25 * time.Second
	// No replica lags so far that it lacks all of a log older than maxLag. That looks like a loss.
	maxLag = 9 * time.Second
)

// A link is one process's connection to the store, for one life of the process. It is
// a [segment.Segment].
type link struct {
	w        *world
	name     string
	binary   binary
	readOnly bool
	dice     *dice
	latency  time.Duration
	// messages counts those left before the process crashes.
	messages atomic.Int64
	closed   atomic.Bool

	// The process is paused once, for pause, and goes on at wake, in Unix nanoseconds.
	// That is after an ordered append, or else when it has pauseAt messages left.
	pause   time.Duration
	pauseAt int64
	wake    atomic.Int64
}

func (w *world) connect(name string, d *dice, b binary) *link {
	l := &link{w: w, name: name, binary: b, dice: d, latency: pick(d, 100*time.Microsecond, time.Millisecond, 5*time.Millisecond)}
	l.messages.Store(1 << 30)
	if w.crashes {
		l.messages.Store(int64(pick(d, 1<<30, 1<<30, 1<<30, 1+d.n(30), 1+d.n(300))))
	}
	if w.cutAt != 0 && name == "A0" {
		l.messages.Store(int64(w.cutAt))
	}
	if w.busy {
		l.latency = time.Millisecond
	}
	if w.pauses {
		l.pause = pick(d, 0, time.Second, promisedPause, promisedPause, longPause)
		l.pauseAt = l.messages.Load() - int64(pick(d, 0, 1+d.n(60)))
	}
	w.server.connect(l)
	return l
}

// A store opens a link, and does little else.
type store struct {
	segment.Store
	link *link
}

func (s store) Open(context.Context, string) (segment.Segment, error) {
	if s.link.w.exchanger {
		return exchanger{s.link}, nil
	}
	return s.link, nil
}

func (store) List(context.Context) ([]string, error) { return []string{stateName}, nil }

func (l *link) crashed() bool { return l.messages.Load() <= 0 }
func (l *link) faulty() bool  { return !l.w.healed.Load() && l.dice.chance(l.w.faultPercent) }

func (l *link) beginPause() {
	if l.pause != 0 && !l.w.healed.Load() && l.wake.CompareAndSwap(0, time.Now().Add(l.pause).UnixNano()) {
		l.w.wake.Store(max(l.w.wake.Load(), l.wake.Load()))
		l.w.tracef("%s is paused for %v", l.name, l.pause)
	}
}

// travel carries one message, which may be slow or lost.
func (l *link) travel(ctx context.Context) error {
	delay := l.dice.upTo(l.latency)
	if l.faulty() {
		delay = l.dice.upTo(pick(l.dice, 5*time.Millisecond, 20*time.Millisecond, 200*time.Millisecond))
	}
	if wake := l.wake.Load(); wake != 0 {
		delay += max(time.Until(time.Unix(0, wake)), 0)
	}
	if err := retry.Sleep(ctx, delay); err != nil {
		return err
	}
	if !l.w.healed.Load() && l.messages.Add(-1) == l.pauseAt {
		l.beginPause()
	}
	if l.crashed() || l.faulty() {
		return errNetwork
	}
	return nil
}

// request does one call. The request may be lost, or arrive long after its sender has
// given up; the reply may be lost.
func request[T any](ctx context.Context, l *link, call func() (T, error)) (none T, _ error) {
	switch {
	case l.crashed():
		return none, errCrashed
	case l.closed.Load():
		return none, segment.ErrClosed
	case l.faulty():
		delay := l.dice.upTo(pick(l.dice, 2*time.Millisecond, 20*time.Millisecond, 300*time.Millisecond))
		l.w.late.Go(func() {
			time.Sleep(delay)
			_, _ = call() // Nobody hears the answer.
		})
		return none, errNetwork
	}
	if err := l.travel(ctx); err != nil {
		return none, err
	}
	reply, failure := call()
	if err := l.travel(ctx); err != nil {
		return none, err
	}
	return reply, failure
}

type appended struct {
	at      segment.Position
	records []segment.Record
}

// send appends a record, and then reads up to size records after from.
func (l *link) send(ctx context.Context, after segment.Position, data []byte, from segment.Position, size int) (appended, error) {
	l.checkMayWrite()
	switch {
	case len(data) > l.MaxRecordSize():
		return appended{}, segment.ErrTooLarge
	case l.faulty() && l.dice.chance(20):
		return appended{}, segment.ErrRejected
	}
	data, pause := bytes.Clone(data), l.pause != 0 && l.dice.chance(25)
	sentEarly := !l.w.server.wentBack()
	return request(ctx, l, func() (a appended, err error) {
		var kind journal.Kind
		if a.at, kind, err = l.w.server.append(l, after, data, sentEarly); err != nil {
			return appended{}, err
		}
		if pause && kind == journal.KindOrdered {
			l.beginPause()
		}
		a.records, _ = l.w.server.contents().page(from, size) // A failure to read is no error.
		return a, nil
	})
}

func (l *link) checkMayWrite() {
	if l.readOnly {
		l.w.t.Errorf("%s is read-only, and changes the log", l.name)
	}
}

func (l *link) Append(ctx context.Context, after segment.Position, data []byte) (segment.Position, error) {
	a, err := l.send(ctx, after, data, 0, 0)
	return a.at, err
}

// An exchanger is a link that is a [segment.Exchanger].
type exchanger struct{ *link }

func (e exchanger) Exchange(ctx context.Context, after segment.Position, data []byte) (segment.Position, []segment.Record, error) {
	a, err := e.send(ctx, segment.Any, data, after, pick(e.dice, 0, 1+e.dice.n(4), 1000, 1000))
	return a.at, a.records, err
}

func (l *link) Tail(ctx context.Context) (segment.Position, error) {
	return request(ctx, l, func() (segment.Position, error) { return l.w.server.contents().tail, nil })
}

func (l *link) Truncate(ctx context.Context, through segment.Position) error {
	l.checkMayWrite()
	_, err := request(ctx, l, func() (struct{}, error) {
		l.w.server.truncate(l.name, through)
		return struct{}{}, nil
	})
	return err
}

func (l *link) Wait(ctx context.Context, after segment.Position) error {
	if _, err := l.Tail(ctx); err != nil || l.faulty() {
		return err
	}
	if err := l.w.server.wait(ctx, after); err != nil {
		return err
	}
	return l.travel(ctx)
}

// Read pages through the log, and may stop early as a replica that lags does.
func (l *link) Read(ctx context.Context, after segment.Position) iter.Seq2[segment.Record, error] {
	return func(yield func(segment.Record, error) bool) {
		for !l.faulty() || after == 0 && time.Since(l.w.start) > maxLag {
			from, size := after, 1+l.dice.n(64)
			page, err := request(ctx, l, func() ([]segment.Record, error) { return l.w.server.contents().page(from, size) })
			if err != nil {
				yield(segment.Record{}, err)
				return
			}
			for _, r := range page {
				if after = r.Position; !yield(r, nil) {
					return
				}
			}
			if len(page) < size {
				return
			}
		}
	}
}

func (l *link) MaxRecordSize() int { return l.w.recordLimit }

func (l *link) Close() error {
	l.closed.Store(true)
	return nil
}
