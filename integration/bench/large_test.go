package bench

import (
	"context"
	"fmt"
	goruntime "runtime"
	"runtime/debug"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/syncgen/syncgen/backends/file"
	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/segment"
)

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
	folder := &rig{engine: engineNamed("file"), location: b.TempDir()}
	ctx, store, keys := b.Context(), folder.store(b), makeKeys(large)
	before := heap()
	state := filled(keys)
	plain := heap() - before
	check(must(OpenTable(ctx, store, b.Name(), state)).Close())

	before = heap()
	t := openTable(b, store, Table{}, runtime.Follow())
	report := func(who string, t target) {
		used := heap() - before
		row("heap of a "+who+" of 1,000,000 entries, at rest", fmt.Sprintf("%.0f MB", used/1e6),
			fmt.Sprintf("plain struct %.0f MB", plain/1e6), used/plain, t)
	}
	runJobs(slices.Repeat([]Job{{Engine: folder.name, Location: folder.location, Link: link{Goroutines: 1}, Work: put, State: b.Name(), Window: *window}}, 2))
	check(t.Refresh(ctx))
	report("follower", atMost(1.3))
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
