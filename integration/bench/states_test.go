package bench

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"testing"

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
	created := timed(states, func() {
		var wg sync.WaitGroup
		for first := range goroutines {
			wg.Go(func() {
				for tenant := first; tenant < states; tenant += goroutines {
					check(add(b.Context(), tenant))
				}
			})
		}
		wg.Wait()
	})()
	among := func(n int) sample {
		return loaded(goroutines, func(ctx context.Context, _ int) error { return add(ctx, states-1-rand.N(n)) })()
	}
	among(maxOpen / 2) // opens any that were closed
	held, all := among(maxOpen/2), among(states)
	row(r.name+": writes to 10,000 states through a registry of 1,000", all.String(), "to states that are open "+held.String(), all.Rate/held.Rate, target{})
	line(r.name+": creating them, and the heap afterwards", thousands(created.Rate)+"/s", "", fmt.Sprintf("%.0f MB", (heap()-before)/1e6), "", true)
}
