package retry_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/internal/retry"
	"github.com/syncgen/syncgen/runtime/segment"
	"github.com/syncgen/syncgen/runtime/segment/segmenttest"
)

// A slow segment runs delay before each append and each record that it reads.
// It has none of the optional interfaces.
type slow struct {
	segment.Segment
	delay func(context.Context) error
}

func (s slow) Append(ctx context.Context, after segment.Position, data []byte) (segment.Position, error) {
	if err := s.delay(ctx); err != nil {
		return 0, fmt.Errorf("%w: %w", segment.ErrRejected, err)
	}
	return s.Segment.Append(ctx, after, data)
}

func (s slow) Read(ctx context.Context, after segment.Position) iter.Seq2[segment.Record, error] {
	return func(yield func(segment.Record, error) bool) {
		for record, err := range s.Segment.Read(ctx, after) {
			if !yield(record, errors.Join(err, s.delay(ctx))) {
				return
			}
		}
	}
}

func watch(tb testing.TB, awaited bool, delay func(context.Context) error) *retry.Watched {
	tb.Helper()
	seg, err := memory.New().Open(tb.Context(), "log")
	if err != nil {
		tb.Fatal(err)
	}
	return retry.Watch(slow{seg, delay}, func() bool { return awaited })
}

func taking(d time.Duration) func(context.Context) error {
	return func(ctx context.Context) error { return retry.Sleep(ctx, d) }
}

// cuts appends until it succeeds, at most n times, and returns after how many
// seconds each failure came.
func cuts(t *testing.T, seg segment.Segment, size, n int) (seconds []int) {
	t.Helper()
	for range n {
		start := time.Now()
		_, err := seg.Append(t.Context(), segment.Any, make([]byte, size))
		if err == nil {
			break
		}
		if !errors.Is(err, retry.ErrSilent) || segment.Definite(err) || errors.Is(err, context.Canceled) {
			t.Fatalf("a silent append returned %v", err)
		}
		seconds = append(seconds, int(time.Since(start)/time.Second))
	}
	return seconds
}

func TestSilenceIsCutOff(t *testing.T) {
	var inner retry.Watchdog
	for name, test := range map[string]struct {
		awaited bool
		size    int
		delay   func(context.Context) error
		want    []int
	}{
		"dead":                   {false, 0, taking(time.Hour), []int{1, 2, 4, 8, 16, 32, 60, 60}},
		"dead and awaited":       {true, 0, taking(time.Hour), []int{10, 20, 40, 60, 60, 60, 60, 60}},
		"slow":                   {false, 0, taking(5 * time.Second), []int{1, 2, 4}},
		"large, at 3 Mbit/s":     {false, 4 << 20, taking(11 * time.Second), nil},
		"large, at 100 kbit/s":   {false, 4 << 20, taking(335 * time.Second), []int{33, 65, 129, 257}},
		"under a second guard":   {false, 0, func(ctx context.Context) error { return inner.Do(ctx, taking(2500*time.Millisecond)) }, []int{2}},
		"allowed to take longer": {false, 0, func(ctx context.Context) error { retry.Allow(ctx, time.Minute); return retry.Sleep(ctx, time.Minute) }, nil},
		"making progress": {false, 0, func(ctx context.Context) error {
			for range 1000 {
				time.Sleep(900 * time.Millisecond)
				retry.Progress(ctx)
			}
			return ctx.Err()
		}, nil},
	} {
		synctest.Test(t, func(t *testing.T) {
			if got := cuts(t, watch(t, test.awaited, test.delay), test.size, 8); !slices.Equal(got, test.want) {
				t.Errorf("%s: cut off after %v seconds, want %v", name, got, test.want)
			}
		})
	}
}

func TestCallsThatHangTogetherFailTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		seg, start := watch(t, true, taking(time.Hour)), time.Now()
		var calls sync.WaitGroup
		for range 5 {
			calls.Go(func() { _, _ = seg.Append(t.Context(), 0, nil) })
			time.Sleep(100 * time.Millisecond)
		}
		if calls.Wait(); time.Since(start) > retry.Patience+time.Second {
			t.Errorf("the last call was cut off after %v", time.Since(start))
		}
	})
}

func TestLongerLimitLastsWhileNeeded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		seg := watch(t, false, taking(1500*time.Millisecond))
		cuts(t, seg, 0, 2)
		for range 200 {
			if got := cuts(t, seg, 0, 1); got != nil {
				t.Fatal("a store that is still slow was cut off again")
			}
		}
		time.Sleep(3 * time.Minute)
		if got := cuts(t, seg, 0, 1); !slices.Equal(got, []int{1}) {
			t.Errorf("after a rest, cut off after %v seconds", got)
		}
	})
}

func TestReadIsTimedRecordByRecord(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var delay time.Duration
		seg := watch(t, false, func(ctx context.Context) error { return retry.Sleep(ctx, delay) })
		for range 10 {
			cuts(t, seg, 0, 1)
		}
		delay = 900 * time.Millisecond
		var failure error
		var last segment.Position
		for record, err := range seg.Read(t.Context(), 0) {
			if failure = err; err == nil {
				last = record.Position
			}
			switch last {
			case 4:
				time.Sleep(time.Hour) // the reader's own time
			case 8:
				delay = time.Hour
			}
		}
		if last != 8 || !errors.Is(failure, retry.ErrSilent) {
			t.Errorf("the read ended after %d with %v", last, failure)
		}
	})
}

// watching hides a store's optional interfaces, and watches its segments.
type watching struct{ segment.Store }

func (s watching) Open(ctx context.Context, name string) (segment.Segment, error) {
	seg, err := s.Store.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	return retry.Watch(struct{ segment.Segment }{seg}, nil), nil
}

func TestWatchedSegmentsConform(t *testing.T) {
	segmenttest.Run(t, func(*testing.T) func() segment.Store {
		store := watching{memory.New()}
		return func() segment.Store { return store }
	})
}

func BenchmarkWatchedTail(b *testing.B) {
	seg := watch(b, true, nil)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := seg.Tail(b.Context()); err != nil {
			b.Fatal(err)
		}
	}
}
