package bench

import (
	"context"
	"errors"
	"fmt"
	goruntime "runtime"
	"runtime/debug"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/syncgen/syncgen/backends/file"
	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/segment"
)

const small, large = 1000, 1_000_000

// BenchmarkSize runs on memory, where no I/O hides a cost that grows with the state.
func BenchmarkSize(b *testing.B) {
	sized := func(name, title string, measure func(b *testing.B, store segment.Store, keys []string) sample) {
		b.Run(name, func(b *testing.B) {
			var s [2]sample
			for i, size := range []int{large, small} {
				b.Run(strconv.Itoa(size), func(b *testing.B) { s[i] = measure(b, memory.New(), makeKeys(size)) })
			}
			row("memory: time of "+title+" at 1,000,000 entries", s[0].each(), "at 1,000 "+s[1].each(), s[1].Rate/s[0].Rate, atMost(3))
		})
	}

	// There are enough calls for the large state to be compacted, and the clock
	// runs until the last compaction has ended.
	sized("put", "a put", func(b *testing.B, store segment.Store, keys []string) sample {
		const calls = 1_500_000
		t := openTable(b, store, filled(keys))
		do := putter(t, keys)
		warmUp(do)
		return timed(calls, func() {
			for n := range calls {
				check(do(b.Context(), n))
			}
			check(t.Close())
		})()
	})
	sized("refused", "a refused put", func(b *testing.B, store segment.Store, keys []string) sample {
		t := openTable(b, store, filled(keys))
		return inTurn(func(ctx context.Context, n int) error {
			if err := t.Claim(ctx, pick(keys, n), value); !errors.Is(err, ErrTaken) {
				return fmt.Errorf("a claim was not refused: %w", err)
			}
			return nil
		})
	})

	// Two handles write in turn, so each is always behind.
	contended := func(name, title string, call func(context.Context, *SharedTable, int) error) {
		sized(name, title+", under contention,", func(b *testing.B, store segment.Store, keys []string) sample {
			tables := []*SharedTable{openTable(b, store, filled(keys)), openTable(b, store, Table{})}
			return inTurn(func(ctx context.Context, n int) error { return call(ctx, tables[n%2], n) })
		})
	}
	contended("computed", "a put of a computed key", func(ctx context.Context, t *SharedTable, n int) error {
		return t.PutNumbered(ctx, n%100, value)
	})
	contended("stamped", "a put of a key from the Stamp", func(ctx context.Context, t *SharedTable, _ int) error {
		return t.PutStamped(ctx, value)
	})
	sized("nested", "a put in a nested map, under contention,", func(b *testing.B, store segment.Store, keys []string) sample {
		depots := openDepots(b, store, Depot{Shelves: map[string]map[string]string{"top": filled(keys).Rows}})
		return inTurn(func(ctx context.Context, n int) error { return depots[n%2].Shelve(ctx, "top", pick(keys, n), value) })
	})
	sized("queue", "a pop or a push, under contention,", func(b *testing.B, store segment.Store, keys []string) sample {
		depots := openDepots(b, store, Depot{Queue: keys})
		return inTurn(func(ctx context.Context, n int) error {
			if n%4 < 2 {
				return depots[n%2].Push(ctx, keys[0])
			}
			_, err := depots[n%2].Pop(ctx)
			return err
		})
	})
}

// warmUp gets past the first calls of a kind, which may copy or compare the state.
func warmUp(do op) {
	for n := range 64 {
		check(do(context.Background(), n))
	}
	goruntime.GC()
}

func inTurn(do op) sample {
	warmUp(do)
	return summarize(load(1, 2**window, do))
}

func openDepots(b *testing.B, store segment.Store, initial Depot) (depots [2]*SharedDepot) {
	for i := range depots {
		depots[i] = must(OpenDepot(b.Context(), store, b.Name(), initial))
		b.Cleanup(func() { check(depots[i].Close()) })
	}
	return depots
}

func fileStore(b *testing.B) segment.Store {
	store := must(file.Open(b.TempDir()))
	b.Cleanup(func() { check(store.Close()) })
	return store
}

func heap() float64 {
	goruntime.GC()
	goruntime.GC()
	var m goruntime.MemStats
	goruntime.ReadMemStats(&m)
	return float64(m.HeapAlloc)
}

func BenchmarkHeap(b *testing.B) {
	ctx, store, keys := b.Context(), fileStore(b), makeKeys(large)
	before := heap()
	state := filled(keys)
	plain := heap() - before
	check(must(OpenTable(ctx, store, b.Name(), state)).Close())

	before = heap()
	t := openTable(b, store, Table{})
	report := func(who string, t target) {
		used := heap() - before
		row("heap of a "+who+" of 1,000,000 entries, at rest", fmt.Sprintf("%.0f MB", used/1e6),
			fmt.Sprintf("plain struct %.0f MB", plain/1e6), used/plain, t)
	}
	report("reader", atMost(1.3))
	must(t.Put(ctx, keys[0], value))
	check(t.Compact(ctx))
	report("writer", atMost(2.5))
	goruntime.KeepAlive(keys)
}

func BenchmarkCompactionPause(b *testing.B) {
	ctx, keys := b.Context(), makeKeys(large)
	t := openTable(b, fileStore(b), filled(keys), runtime.WithCompaction(runtime.Never()))
	put := putter(t, keys)
	check(put(ctx, 0))

	var read, write time.Duration
	s := compare(func() sample {
		check(put(ctx, 0))
		goruntime.GC()
		compacting, stop := context.WithCancel(ctx)
		var wg sync.WaitGroup
		longest := func(into *time.Duration, do func(n int)) {
			for n := 0; compacting.Err() == nil; n++ {
				start := time.Now()
				do(n)
				*into = max(*into, time.Since(start))
				time.Sleep(100 * time.Microsecond)
			}
		}
		wg.Go(func() { longest(&read, func(n int) { t.Get(pick(keys, n)) }) })
		wg.Go(func() { longest(&write, func(n int) { check(put(ctx, n)) }) })
		defer wg.Wait()
		defer stop()
		return timed(1, func() { check(t.Compact(ctx)) })()
	})
	for what, pause := range []time.Duration{read, write} {
		line("file: longest "+[]string{"read", "write"}[what]+" while 1,000,000 entries are compacted", short(pause),
			"the compaction "+s[0].each(), "", "", true)
	}
}

func BenchmarkOpen(b *testing.B) {
	ctx, store := b.Context(), fileStore(b)
	at := func(size int) func() sample {
		name := fmt.Sprint(size)
		check(must(OpenTable(ctx, store, name, filled(makeKeys(size)))).Close())
		return func() sample {
			debug.FreeOSMemory() // a process that opens a state has no heap to reuse
			return timed(1, func() { check(must(OpenTable(ctx, store, name, Table{})).Close()) })()
		}
	}
	s := compare(at(large), at(large/10))
	row("file: time to open 1,000,000 entries", s[0].each(), "100,000 entries "+s[1].each(), s[1].Rate/s[0].Rate, atMost(12))
}
