package bench

import (
	"bytes"
	"fmt"
	"runtime"
	"sync"
	"testing"

	"github.com/fxamacker/cbor/v2"

	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/runtime/wire"
)

func BenchmarkMemory(b *testing.B) {
	add, ctx := open(b, memory.New(), increment), b.Context()
	loop := func(n int, do op) func() sample {
		return timed(n, func() {
			for i := range n {
				check(do(ctx, i))
			}
		})
	}
	s := compare(loop(1_000_000, add), func() sample {
		// A node keeps its whole log, which would slow the next samples.
		apply, stop := raftCounter()
		defer runtime.GC()
		defer stop()
		return loop(100_000, apply)()
	})
	row("memory: one goroutine", thousands(s[0].Rate)+"/s", "hashicorp/raft "+thousands(s[1].Rate)+"/s", s[0].Rate/s[1].Rate, atLeast(7))

	const n = 100_000
	allocs := testing.AllocsPerRun(1, func() { loop(n, add)() }) / n
	line("memory: allocations for an update, compaction included", "", "", fmt.Sprintf("%.2f", allocs), "≤ 4", allocs <= 4)
}

type lockedMap struct {
	mu   sync.RWMutex
	rows map[string]string
}

func (m *lockedMap) get(key string) string {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.rows[key]
}

func BenchmarkRead(b *testing.B) {
	const passes = 1000
	reads := func(get func(string) string) func() sample {
		return timed(passes*keyCount, func() {
			for range passes {
				for _, key := range keys {
					if get(key) == "" {
						b.Fatal("no value")
					}
				}
			}
		})
	}
	t, plain := openTable(b, memory.New(), filled(keys)), &lockedMap{rows: filled(keys).Rows}
	s := compare(reads(t.Get), reads(plain.get))
	row("local read: time", s[0].each(), "map behind sync.RWMutex "+s[1].each(), s[1].Rate/s[0].Rate, atMost(1.5))
	allocs := testing.AllocsPerRun(1000, func() { t.Get(keys[0]) })
	line("local read: allocations", "", "", fmt.Sprint(allocs), "0", allocs == 0)
}

func BenchmarkCodec(b *testing.B) {
	const n = 1_000_000
	update := TablePutUpdate{Key: keys[0], Value: value}
	var decode func(*wire.Decoder) TableUpdate
	for _, m := range (tableCodec{}).schema().Mutators {
		if m.ID == update.UpdateID() {
			decode = m.Decode
		}
	}

	type named struct{ Key, Value string }
	type positional struct {
		_          struct{} `cbor:",toarray"`
		Key, Value string
	}
	s := compare(timed(n, func() {
		var e wire.Encoder
		var d wire.Decoder
		var buf []byte
		for range n {
			e.Reset(buf[:0])
			update.EncodeArgs(&e)
			buf = must(e.Result())
			d.Reset(buf)
			decode(&d)
			check(d.Result())
		}
	}), timed(n, func() {
		in := &named{update.Key, update.Value}
		for range n {
			check(cbor.Unmarshal(must(cbor.Marshal(in)), new(named)))
		}
	}), timed(n, func() {
		in := &positional{Key: update.Key, Value: update.Value}
		var buf bytes.Buffer
		for range n {
			buf.Reset()
			check(cbor.MarshalToBuffer(in, &buf))
			check(cbor.Unmarshal(buf.Bytes(), new(positional)))
		}
	}))
	for i, peer := range []string{"fxamacker/cbor ", "fxamacker/cbor, toarray and one buffer "} {
		row("encoding and decoding a small update", s[0].each(), peer+s[i+1].each(), s[0].Rate/s[i+1].Rate, atLeast(3))
	}
}
