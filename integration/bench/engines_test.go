package bench

import (
	"context"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/segment"
)

// crowd is the number of goroutines that write at once.
const crowd = 64

// BenchmarkEngine has a part for each engine and row, such as Engine/NATS/fleet-put.
func BenchmarkEngine(b *testing.B) {
	for _, e := range engines {
		b.Run(e.name, func(b *testing.B) {
			r := &rig{engine: e, location: e.start(b), prepared: map[work]bool{}}
			if e.name == "file" {
				b.Run("fleet-counter", r.sharedSyncs)
			} else {
				b.Run("fleet-counter", r.fleetRow("one counter", increment, 1, e.counter))
				b.Run("fleet-put", r.fleetRow("put, 10,000 keys", put, 1, e.put))
				b.Run("fleet-busy", r.fleetRow("put, 8 goroutines each", put, 8, e.busyPut))
				b.Run("fleet-transfer", r.fleetRow("transfer", transfer, 1, 1))
				b.Run("fleet-light", r.lightLoad)
			}
			if e.name == "PostgreSQL" {
				b.Run("fleet-keyed", r.variant("puts with idempotency keys", keyed, atLeast(0.7)))
				b.Run("fleet-clocked", r.variant("puts that are not replayable", clocked, target{}))
				b.Run("fleet-deploy", r.deploy)
			}
			b.Run("fleet-32", r.manyProcesses)
			b.Run("fleet-transactions", r.transactions)
			b.Run("crowd-counter", r.crowdRow("one counter", increment, 1.5))
			b.Run("crowd-put", r.crowdRow("put, 10,000 keys", put, 1.5))
			b.Run("alone", r.alone)
			b.Run("follower", r.follower)
			b.Run("history", r.history)
			if e.name == "file" || e.name == "PostgreSQL" {
				b.Run("registry", r.registry)
			}
		})
	}
}

// A rig is an engine that is running.
type rig struct {
	engine
	location string
	prepared map[work]bool
}

// client connects this process, with no delay.
func (r *rig) client(b *testing.B, goroutines int) client {
	c := r.connect(b.Context(), r.location, link{Goroutines: goroutines})
	b.Cleanup(c.close)
	return c
}

func (r *rig) store(b *testing.B) segment.Store { return r.client(b, 1).store(b.Context()) }

func (r *rig) idioms(b *testing.B, w work, goroutines int) []idiom {
	c := r.client(b, goroutines)
	if !r.prepared[w] {
		c.prepare(b.Context(), w)
		r.prepared[w] = true
	}
	return c.idioms(b.Context(), w)
}

// open returns our side of a work, on a state that is the benchmark's own.
func open(b *testing.B, store segment.Store, w work) op {
	do, state := ours(b.Context(), store, b.Name(), w)
	b.Cleanup(func() { check(state.Close()) })
	return do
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

// versus compares the first sample, ours, with those of the peer's idioms: with the
// fastest, and with each that has a name.
func (r *rig) versus(title string, s []sample, idioms []idiom, t target) {
	our, best := s[0], sample{}
	for i, their := range s[1:] {
		if name := idioms[i].name; name != "" {
			defer row(r.name+": "+title, our.String(), r.peer+", "+name+" "+their.String(), our.Rate/their.Rate, target{})
		} else if their.Rate > best.Rate {
			best = their
		}
	}
	row(r.name+": "+title, our.String(), r.peer+" "+best.String(), our.Rate/best.Rate, t)
}

// crowdRow races 64 goroutines against the peer's.
func (r *rig) crowdRow(title string, w work, wanted float64) func(*testing.B) {
	return func(b *testing.B) {
		contenders, idioms := []func() sample{loaded(crowd, open(b, r.store(b), w))}, r.idioms(b, w, crowd)
		for _, idiom := range idioms {
			contenders = append(contenders, loaded(crowd, idiom.do))
		}
		r.versus("64 goroutines, "+title, compare(contenders...), idioms, atLeast(wanted))
	}
}

func (r *rig) alone(b *testing.B) {
	ops := []op{open(b, r.store(b), increment), r.idioms(b, bare, 1)[0].do}
	if r.name == "file" {
		ops = append(ops, r.idioms(b, increment, 1)[0].do)
	}
	s := alternate(ops...)
	row(r.name+": one goroutine", s[0].String(), "bare append "+s[1].String(), s[0].Rate/s[1].Rate, atLeast(0.9))
	if r.name == "file" {
		row(r.name+": one goroutine", s[0].String(), r.peer+" "+s[2].String(), s[0].Rate/s[2].Rate, target{})
	}
}

// follower times a write from its start until another connection has it.
func (r *rig) follower(b *testing.B) {
	ctx := b.Context()
	writer, follower := openTable(b, r.store(b), Table{}), openTable(b, r.store(b), Table{}, runtime.Follow())
	var writes, arrivals []time.Duration
	for i, begun := 0, time.Now(); time.Since(begun) < 3**window; i++ {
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
	line(r.name+": a write reaching a follower", arrival.latencies(), "the write "+write.latencies(),
		fmt.Sprintf("%.3g×", ratio), "≤ 2×, or 1 ms", ratio <= 2 || arrival.P50 <= time.Millisecond)
}
