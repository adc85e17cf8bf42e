package runtime_test

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/internal/test/bank"
	"github.com/syncgen/syncgen/internal/test/faulty"
	"github.com/syncgen/syncgen/internal/test/shop"
	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/segment"
)

// A send stands in for one append. land does the real one.
type send func(land func() (segment.Position, error)) (segment.Position, error)

// scripted returns a store whose next appends go through the given sends.
func scripted(store segment.Store, sends *[]send) segment.Store {
	return &faulty.Store{Store: store, OnAppend: func(ctx context.Context, seg segment.Segment, after segment.Position, data []byte) (segment.Position, error) {
		land := func() (segment.Position, error) { return seg.Append(ctx, after, data) }
		if len(*sends) == 0 {
			return land()
		}
		next := (*sends)[0]
		*sends = (*sends)[1:]
		return next(land)
	}}
}

func fail(err error, meanwhile func()) send {
	return func(func() (segment.Position, error)) (segment.Position, error) {
		meanwhile()
		return 0, err
	}
}

func loseReply(meanwhile func()) send {
	return func(land func() (segment.Position, error)) (segment.Position, error) {
		_, _ = land()
		meanwhile()
		return 0, errNetwork
	}
}

func nothing() {}

func TestCallInDoubtHappensOnce(t *testing.T) {
	// Each case disturbs a deposit of 1. The rival deposits 10, and may compact.
	type rival struct{ write, compact func() }
	for name, c := range map[string]struct {
		sends          func(rival) []send
		result, stored int
	}{
		"lost request":                 {func(rival) []send { return []send{fail(errNetwork, nothing)} }, 1, 1},
		"lost reply":                   {func(rival) []send { return []send{loseReply(nothing)} }, 1, 1},
		"lost request, position taken": {func(r rival) []send { return []send{fail(errNetwork, r.write)} }, 11, 11},
		"lost reply, log moved on":     {func(r rival) []send { return []send{loseReply(r.write)} }, 1, 11},
		"lost request, compacted":      {func(r rival) []send { return []send{fail(errNetwork, r.compact)} }, 11, 11},
		"lost reply, compacted":        {func(r rival) []send { return []send{loseReply(r.compact)} }, 1, 11},
		"resend rejected": {func(rival) []send {
			return []send{loseReply(nothing), fail(segment.ErrRejected, nothing)}
		}, 1, 1},
		"lands after the resend is refused": {func(rival) []send {
			var late func() (segment.Position, error)
			return []send{
				func(land func() (segment.Position, error)) (segment.Position, error) {
					late = land
					return 0, errNetwork
				},
				fail(segment.ErrConflict, nothing),
				fail(segment.ErrRejected, nothing),
				fail(errNetwork, func() { _, _ = late() }),
			}
		}, 1, 1},
		"a driver's own resend conflicts": {func(rival) []send {
			return []send{func(land func() (segment.Position, error)) (segment.Position, error) {
				_, _ = land()
				return land()
			}}
		}, 1, 1},
		"conflict with a write that never lands": {func(rival) []send { return []send{fail(segment.ErrConflict, nothing)} }, 1, 1},
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T, store *memory.Store) {
				var sends []send
				other, b := openBank(t, store), openBank(t, scripted(store, &sends))
				write := func() { deposit(t, other, 10) }
				sends = c.sends(rival{write, func() { write(); ok(t, other.Compact(t.Context())) }})
				equal(t, deposit(t, b, 1), c.result)
				equal(t, len(sends), 0)
				equal(t, b.Balance(0), c.stored)
				equal(t, deposit(t, b, 0), c.stored)
				equal(t, stored(t, store), c.stored)
			})
		})
	}
}

func TestEvictedWriterNeverRunsItsCallAgain(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		var sends []send
		b := openBank(t, scripted(store, &sends))
		sends = []send{loseReply(func() {
			for range 600 {
				other := openBank(t, store, runtime.WithCompaction(runtime.Every(20)))
				deposit(t, other, 0)
				ok(t, other.Close())
			}
		})}
		_, err := b.Deposit(t.Context(), 0, 0, 1)
		is(t, err, runtime.ErrOutcomeUnknown, "compacted")
		equal(t, deposit(t, b, 10), 11)
	})
}

func TestRejectedAppendIsADefiniteFailure(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		var sends []send
		b := openBank(t, scripted(store, &sends))
		sends = []send{fail(segment.ErrRejected, nothing)}
		_, err := b.Deposit(t.Context(), 0, 0, 1)
		definite(t, err, segment.ErrRejected)
		equal(t, deposit(t, b, 10), 10)
	})
}

func TestSentBytesAreNeverWrittenOver(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		var sent, copies [][]byte
		b := openBank(t, &faulty.Store{Store: store,
			OnAppend: func(ctx context.Context, seg segment.Segment, after segment.Position, data []byte) (segment.Position, error) {
				sent, copies = append(sent, data), append(copies, bytes.Clone(data))
				return seg.Append(ctx, after, data)
			}})
		deposit(t, b, 1)
		deposit(t, b, 2)
		equal(t, slices.EqualFunc(sent, copies, bytes.Equal), true)
	})
}

func TestOutageIsRiddenOut(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		var down atomic.Bool
		var calls atomic.Int64
		var log diary
		b := openBank(t, checked(store, func(context.Context) error {
			if calls.Add(1); down.Load() {
				return errNetwork
			}
			return nil
		}), log.option())
		deposit(t, b, 1)

		down.Store(true)
		calls.Store(0)
		for i := range 1000 {
			began := time.Now()
			_, err := b.Deposit(expiring(t, 100*time.Millisecond), 0, 0, 10)
			is(t, err, context.DeadlineExceeded, errNetwork.Error())
			equal(t, errors.Is(err, runtime.ErrOutcomeUnknown), i == 0) // the others were never sent
			equal(t, time.Since(began), 100*time.Millisecond)
			equal(t, b.Balance(0), 1)
			is(t, b.WaitUntil(expiring(t, time.Microsecond), func(*bank.Bank) bool { return false }), context.DeadlineExceeded)
		}
		synctest.Wait()
		is(t, b.Err(), errNetwork)
		if n := calls.Load(); n > 300 {
			t.Errorf("100 s of outage saw %d calls", n)
		}
		if n := b.Pending(); n > 2 {
			t.Errorf("%d requests are left waiting", n)
		}
		equal(t, log.count("the store is failing"), 1)

		down.Store(false)
		time.Sleep(2 * time.Second)
		ok(t, b.Err())
		equal(t, b.Balance(0), 11)
		equal(t, deposit(t, b, 100), 111)
	})
}

func TestCallsThatHangAreCutOffOnceNobodyWaits(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		var down atomic.Bool
		b := openBank(t, checked(store, func(ctx context.Context) error {
			if down.Load() {
				<-ctx.Done()
			}
			return ctx.Err()
		}), runtime.Follow())
		down.Store(true)
		_, err := b.Deposit(expiring(t, time.Minute), 0, 0, 1)
		is(t, err, runtime.ErrOutcomeUnknown)
		time.Sleep(time.Hour)
		mentions(t, b.Err(), "did not answer")

		down.Store(false)
		balance, err := b.Deposit(expiring(t, 2*time.Minute), 0, 0, 10)
		equal(t, result{balance, err}, result{value: 11})
	})
}

func TestDoubtIsSettledByReadsAlone(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		sends := slices.Repeat([]send{fail(errNetwork, nothing)}, 1000)
		other, b := openBank(t, store), openBank(t, scripted(store, &sends))
		_, err := b.Deposit(expiring(t, time.Second), 0, 0, 1)
		is(t, err, runtime.ErrOutcomeUnknown)
		deposit(t, other, 10)
		ok(t, b.Refresh(expiring(t, 5*time.Second)))
		equal(t, b.Balance(0), 10)
	})
}

func TestFirstWriteSurvivesAReloadThatFails(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		var down atomic.Bool
		other := openShop(t, store, runtime.Retain(time.Hour))
		put(t, other, 1)
		var once sync.Once
		s := build{}.rewritten("Take").open(t, &faulty.Store{
			Store: store,
			OnTail: func(ctx context.Context, seg segment.Segment) (segment.Position, error) {
				if down.Swap(false) {
					return 0, errNetwork
				}
				return seg.Tail(ctx)
			},
			// The reply for its schema record is lost, and a snapshot follows that record.
			OnAppend: func(ctx context.Context, seg segment.Segment, after segment.Position, data []byte) (segment.Position, error) {
				at, err := seg.Append(ctx, after, data)
				once.Do(func() {
					ok(t, other.Compact(ctx))
					down.Store(true)
					at, err = 0, errNetwork
				})
				return at, err
			},
		})
		s.View(func(s *shop.Shop) { s.Left = 5 }) // so that the audit of that snapshot discards the draft
		equal(t, put(t, s, 10), 11)
		equal(t, openShop(t, store).InStock(0), 11)
	})
}
