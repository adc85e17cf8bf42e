package bench

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/syncgen/syncgen/backends"
	"github.com/syncgen/syncgen/examples/counter"
	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/segment"
)

// crowd is the number of goroutines that write at once.
const crowd = 64

func BenchmarkEngine(b *testing.B) {
	for _, e := range engines {
		b.Run(e.name, func(b *testing.B) {
			url, p := e.start(b)
			on := rig{e.name, url, p}
			b.Run("counter", on.counter)
			b.Run("put", on.put)
			b.Run("alone", on.alone)
			b.Run("follower", on.follower)
			b.Run("processes", on.processes)
			b.Run("unrelated", on.unrelated)
		})
	}
}

// A rig is an engine that is running.
type rig struct {
	name, url string
	peer      peer
}

func (r rig) store(b *testing.B) segment.Store {
	store := must(backends.Open(b.Context(), r.url))
	b.Cleanup(func() { check(store.Close()) })
	return store
}

func adder(b *testing.B, store segment.Store) op {
	c := must(counter.OpenCounter(b.Context(), store, b.Name(), counter.Counter{}))
	b.Cleanup(func() { check(c.Close()) })
	return func(ctx context.Context, _ int) error {
		_, err := c.Add(ctx, 1)
		return err
	}
}

func openTable(b *testing.B, store segment.Store, initial Table, opts ...runtime.Option) *SharedTable {
	t := must(OpenTable(b.Context(), store, b.Name(), initial, opts...))
	b.Cleanup(func() { check(t.Close()) })
	return t
}

func putter(t *SharedTable, keys []string) op {
	return func(ctx context.Context, n int) error {
		_, err := t.Put(ctx, pick(keys, n), value)
		return err
	}
}

// versus compares the first sample, ours, with the fastest of the peer's idioms.
func (r rig) versus(work, peer string, s []sample, t target) {
	our, their := s[0], slices.MaxFunc(s[1:], func(a, b sample) int { return cmp.Compare(a.Rate, b.Rate) })
	row(r.name+": "+work, our.String(), peer+" "+their.String(), our.Rate/their.Rate, t)
}

// crowded races 64 goroutines against the peer, and against its tuned form.
func (r rig) crowded(work string, ours op, idioms func(*peer) []op, t target) {
	for p := &r.peer; p != nil; p = p.tuned {
		contenders := []func() sample{loaded(crowd, ours)}
		for _, idiom := range idioms(p) {
			contenders = append(contenders, loaded(crowd, idiom))
		}
		r.versus(work+", 64 goroutines", p.name, compare(contenders...), t)
	}
}

func (r rig) counter(b *testing.B) {
	r.crowded("one counter", adder(b, r.store(b)), func(p *peer) []op { return p.increment }, atLeast(25))
}

func (r rig) put(b *testing.B) {
	r.crowded("put, 10,000 keys", putter(openTable(b, r.store(b), filled(keys)), keys), func(p *peer) []op { return p.put }, atLeast(5))
}

func (r rig) alone(b *testing.B) {
	add := adder(b, r.store(b))
	r.versus("one goroutine", "bare append", alternate(add, r.peer.bare), atLeast(0.85))
	if r.name == "file" {
		r.versus("one goroutine", r.peer.name, alternate(append([]op{add}, r.peer.increment...)...), atLeast(2))
	}
}

// follower times a write from its start until another connection has it.
func (r rig) follower(b *testing.B) {
	ctx := b.Context()
	writer, follower := openTable(b, r.store(b), Table{}), openTable(b, r.store(b), Table{}, runtime.Follow())
	var writes, arrivals []time.Duration
	for i := range 500 {
		want, arrived := strconv.Itoa(i), make(chan time.Time)
		go func() {
			check(follower.WaitUntil(ctx, func(t *Table) bool { return t.Rows["k"] == want }))
			arrived <- time.Now()
		}()
		time.Sleep(2 * time.Millisecond)
		start := time.Now()
		must(writer.Put(ctx, "k", want))
		writes = append(writes, time.Since(start))
		arrivals = append(arrivals, (<-arrived).Sub(start))
	}
	write, arrival := summarize(writes, 1), summarize(arrivals, 1)
	ratio := float64(arrival.P50) / float64(write.P50)
	line(r.name+": a write reaching a follower", short(arrival.P50)+" / "+short(arrival.P99),
		"the write "+short(write.P50)+" / "+short(write.P99), fmt.Sprintf("%.3g×", ratio), "≤ 2×, or 1 ms",
		ratio <= 2 || arrival.P50 <= time.Millisecond)
}

func (r rig) processes(b *testing.B) {
	near, far := worker{URL: r.url, Name: b.Name()}, worker{URL: r.url, Name: b.Name(), Delay: time.Millisecond}
	var longest time.Duration
	s := compare(together(b, near), func() sample {
		s := together(b, near, near, near, far)()
		longest = max(longest, s.Max)
		return s
	})
	ratio := s[1].Rate / s[0].Rate
	line(r.name+": 4 processes, one 1 ms farther", fmt.Sprintf("%s/s, longest call %s", thousands(s[1].Rate), short(longest)),
		fmt.Sprintf("one process %s/s", thousands(s[0].Rate)), fmt.Sprintf("%.3g×", ratio), "≥ 0.6×, under 1 s",
		ratio >= 0.6 && longest < time.Second)
}

// unrelated is where one log loses: its writers take turns, while the peer's, and
// those with a name each, work side by side.
func (r rig) unrelated(b *testing.B) {
	var shared, sharded []worker
	for i := range 4 {
		shared = append(shared, worker{URL: r.url, Name: b.Name()})
		sharded = append(sharded, worker{URL: r.url, Name: fmt.Sprint(b.Name(), i)})
	}
	s := compare(together(b, shared...), together(b, sharded...), loaded(4, r.peer.put[0]))
	for i, how := range []string{"one name", "a name each"} {
		row(r.name+": 4 single-threaded writers of unrelated keys, "+how, thousands(s[i].Rate)+"/s",
			r.peer.name+" "+thousands(s[2].Rate)+"/s", s[i].Rate/s[2].Rate, target{})
	}
}
