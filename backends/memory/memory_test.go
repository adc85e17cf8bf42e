package memory_test

import (
	"context"
	"errors"
	"runtime"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/runtime/segment"
	"github.com/syncgen/syncgen/runtime/segment/segmenttest"
)

func TestConformance(t *testing.T) {
	segmenttest.Run(t, func(*testing.T) func() segment.Store {
		store := memory.New()
		return func() segment.Store { return store }
	})
}

func open(tb testing.TB) segment.Segment {
	tb.Helper()
	seg, err := memory.New().Open(tb.Context(), "log")
	if err != nil {
		tb.Fatal(err)
	}
	return seg
}

func add(tb testing.TB, seg segment.Segment, data []byte) {
	if _, err := seg.Append(context.Background(), segment.Any, data); err != nil {
		tb.Fatal(err)
	}
}

// The bubble's clock advances only if Wait blocks durably, and the last append
// is fatal if Wait has left one of the bubble's channels behind.
func TestSynctest(t *testing.T) {
	seg := open(t)
	synctest.Test(t, func(t *testing.T) {
		time.AfterFunc(time.Minute, func() { add(t, seg, nil) })
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		if err := seg.Wait(ctx, 0); err != nil {
			t.Fatal(err)
		}
		if err := seg.Wait(ctx, 1); !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("Wait = %v, want the deadline", err)
		}
	})
	add(t, seg, nil)
}

func TestAppendRarelyAllocates(t *testing.T) {
	seg, data := open(t), make([]byte, 100)
	allocs := testing.AllocsPerRun(10, func() {
		for range 1000 {
			add(t, seg, data)
		}
	})
	if allocs > 20 {
		t.Errorf("1000 appends made %v allocations", allocs)
	}
}

func TestTruncateFreesMemory(t *testing.T) {
	for _, size := range []int{100, 100_000} {
		for _, through := range []segment.Position{40, 99} {
			seg := open(t)
			for range 100 {
				add(t, seg, make([]byte, size))
			}
			var first weak.Pointer[byte]
			for record, err := range seg.Read(t.Context(), 0) {
				if err != nil {
					t.Fatal(err)
				}
				first = weak.Make(&record.Data[0])
				break
			}
			if err := seg.Truncate(t.Context(), through); err != nil {
				t.Fatal(err)
			}
			runtime.GC()
			if first.Value() != nil {
				t.Errorf("a record of %d bytes outlived Truncate(%d)", size, through)
			}
			runtime.KeepAlive(seg)
		}
	}
}

func BenchmarkAppend(b *testing.B) {
	seg, data := open(b), make([]byte, 64)
	for i := segment.Position(0); b.Loop(); i++ {
		add(b, seg, data)
		if i%1024 == 0 {
			if err := seg.Truncate(b.Context(), i); err != nil {
				b.Fatal(err)
			}
		}
	}
}
