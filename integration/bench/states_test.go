package bench

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/syncgen/syncgen/runtime"
)

// registry writes to 10,000 states, of which 1,000 stay open. Picked at random,
// nine in ten have to be opened first.
func (r *rig) registry(b *testing.B) {
	const states, maxOpen, goroutines = 10_000, 1000, 8
	store, before := r.store(b), heap()
	tenants := runtime.NewRegistry(func(ctx context.Context, name string) (*SharedTally, error) {
		return OpenTally(ctx, store, name, Tally{})
	}, maxOpen)
	defer func() { check(tenants.Close()) }()
	add := func(ctx context.Context, tenant int) error {
		return tenants.Do(ctx, strconv.Itoa(tenant), func(t *SharedTally) error {
			_, err := t.Add(ctx, 1)
			return err
		})
	}
	created := timed(states, func() { each(states, goroutines, func(tenant int) { check(add(b.Context(), tenant)) }) })()
	among := func(n int) sample {
		return loaded(goroutines, func(ctx context.Context, _ int) error { return add(ctx, states-1-rand.N(n)) })()
	}
	among(maxOpen / 2) // opens any that were closed
	held, all := among(maxOpen/2), among(states)
	row(r.name+": writes to 10,000 states through a registry of 1,000", all.String(), "to states that are open "+held.String(), all.Rate/held.Rate, target{})
	line(r.name+": creating them, and the heap afterwards", thousands(created.Rate)+"/s", "", fmt.Sprintf("%.0f MB", (heap()-before)/1e6), "", true)
}

// history opens a state that has kept a day of updates, one a second, and one that
// has kept none. Both have as many updates after their last snapshot.
func (r *rig) history(b *testing.B) {
	const day, recent = 24 * 60 * 60, 100
	ctx, store := b.Context(), r.store(b)
	opener := func(name string, updates int, opts ...runtime.Option) op {
		t := must(OpenTable(ctx, store, name, filled(keys[:100]), opts...))
		do := putter(t, keys[:100])
		each(updates, 32, func(n int) { check(do(ctx, n)) })
		check(t.Compact(ctx))
		each(recent, 1, func(n int) { check(do(ctx, n)) })
		check(t.Close())
		return func(ctx context.Context, _ int) error { return must(OpenTable(ctx, store, name, Table{})).Close() }
	}
	s := alternate(opener("long", day, runtime.Retain(24*time.Hour)), opener("short", 0))
	row(r.name+": time to open with 86,400 updates retained", short(s[0].P50), "with none "+short(s[1].P50),
		float64(s[0].P50)/float64(s[1].P50), atMost(1.5))
}

// each calls f(0) to f(n-1), on several goroutines.
func each(n, goroutines int, f func(int)) {
	var wg sync.WaitGroup
	for first := range goroutines {
		wg.Go(func() {
			for i := first; i < n; i += goroutines {
				f(i)
			}
		})
	}
	wg.Wait()
}
