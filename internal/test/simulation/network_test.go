package simulation

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/syncgen/syncgen/internal/retry"
	"github.com/syncgen/syncgen/internal/test/faulty"
	"github.com/syncgen/syncgen/runtime/segment"
)

// dice are a source of randomness that goroutines can share.
type dice struct {
	mu  sync.Mutex
	rng *rand.Rand
}

func newDice(seed, stream uint64) *dice { return &dice{rng: rand.New(rand.NewPCG(seed, stream))} }

func (d *dice) n(n int) int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.rng.IntN(n)
}

func (d *dice) chance(percent int) bool { return d.n(100) < percent }

func (d *dice) upTo(limit time.Duration) time.Duration { return time.Duration(d.n(int(limit)) + 1) }

func pick[T any](d *dice, choices ...T) T { return choices[d.n(len(choices))] }

var (
	errNetwork = errors.New("connection reset")
	errCrashed = fmt.Errorf("the process has crashed: %w", segment.ErrClosed)
)

// A link is one process's connection to the store, for one life of the process.
type link struct {
	*world
	dice    *dice
	latency time.Duration
	// life counts the messages left before the process crashes.
	life atomic.Int64
}

func (w *world) connect(d *dice) *link {
	l := &link{world: w, dice: d, latency: pick(d, 100*time.Microsecond, time.Millisecond, 5*time.Millisecond)}
	l.life.Store(int64(pick(d, 1<<30, 1<<30, 1+d.n(30), 1+d.n(300))))
	return l
}

func (l *link) store() segment.Store {
	return &faulty.Store{
		Store: l.memory, Limit: l.recordLimit,
		OnAppend: l.append, OnRead: l.read, OnTail: l.tail, OnWait: l.wait, OnTruncate: l.truncate,
	}
}

func (l *link) faulty() bool { return !l.healed.Load() && l.dice.chance(l.faultPercent) }

// travel carries one message, which may be slow or lost.
func (l *link) travel(ctx context.Context) error {
	delay := l.dice.upTo(l.latency)
	if l.faulty() {
		delay = l.dice.upTo(200 * time.Millisecond)
	}
	if err := retry.Sleep(ctx, delay); err != nil {
		return err
	}
	if !l.healed.Load() {
		l.life.Add(-1)
	}
	if l.life.Load() <= 0 || l.faulty() {
		return errNetwork
	}
	return nil
}

// exchange does one call. The request may be lost, or arrive long after its
// sender has given up; the reply may be lost.
func (l *link) exchange(ctx context.Context, call func() error) error {
	if l.life.Load() <= 0 {
		return errCrashed
	}
	if l.faulty() {
		delay := l.dice.upTo(pick(l.dice, 2*time.Millisecond, 300*time.Millisecond))
		l.late.Go(func() {
			time.Sleep(delay)
			_ = call() // nobody hears the answer
		})
		return errNetwork
	}
	if err := l.travel(ctx); err != nil {
		return err
	}
	result := call()
	if err := l.travel(ctx); err != nil {
		return err
	}
	return result
}

func (l *link) append(ctx context.Context, _ segment.Segment, after segment.Position, data []byte) (segment.Position, error) {
	if l.faulty() && l.dice.chance(20) {
		return 0, segment.ErrRejected
	}
	var at segment.Position
	err := l.exchange(ctx, func() (err error) {
		at, err = l.appendNow(after, data)
		return err
	})
	if err != nil {
		return 0, err
	}
	return at, nil
}

func (l *link) tail(ctx context.Context, _ segment.Segment) (segment.Position, error) {
	var tail segment.Position
	err := l.exchange(ctx, func() (err error) {
		tail, err = l.log.Tail(context.Background())
		return err
	})
	if err != nil {
		return 0, err
	}
	return tail * stride, nil
}

func (l *link) truncate(ctx context.Context, _ segment.Segment, through segment.Position) error {
	return l.exchange(ctx, func() error { return l.log.Truncate(context.Background(), through/stride) })
}

func (l *link) wait(ctx context.Context, _ segment.Segment, after segment.Position) error {
	if err := l.exchange(ctx, func() error { return nil }); err != nil || l.faulty() {
		return err
	}
	return l.log.Wait(ctx, after/stride)
}

// read pages through the log, and may stop early as a replica that lags does.
func (l *link) read(ctx context.Context, _ segment.Segment, after segment.Position) iter.Seq2[segment.Record, error] {
	return func(yield func(segment.Record, error) bool) {
		for !l.faulty() {
			var page []segment.Record
			from, size := after/stride, 1+l.dice.n(64)
			err := l.exchange(ctx, func() error {
				for r, err := range l.log.Read(context.Background(), from) {
					if err != nil || len(page) == size {
						return err
					}
					page = append(page, segment.Record{Position: r.Position * stride, Data: r.Data})
				}
				return nil
			})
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
