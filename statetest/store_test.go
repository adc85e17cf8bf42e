package statetest_test

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/examples/counter"
	"github.com/syncgen/syncgen/runtime"
	"github.com/syncgen/syncgen/runtime/segment"
	"github.com/syncgen/syncgen/runtime/segment/segmenttest"
	"github.com/syncgen/syncgen/statetest"
)

func TestStoreFaults(t *testing.T) {
	for name, c := range map[string]struct {
		fault           func(*statetest.Store)
		unknown, landed bool
	}{
		"outage":       {(*statetest.Store).Fail, false, false},
		"lost reply":   {(*statetest.Store).LoseReply, true, true},
		"lost request": {(*statetest.Store).LoseRequest, true, false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				inner := memory.New()
				store := statetest.NewStore(inner)
				cut, other := open(t, store), open(t, inner)

				c.fault(store)
				ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
				defer cancel()
				_, err := cut.Add(ctx, 1)
				if err == nil || errors.Is(err, runtime.ErrOutcomeUnknown) != c.unknown {
					t.Errorf("the call gave %v", err)
				}
				if err := other.Refresh(t.Context()); err != nil || (other.Value() == 1) != c.landed {
					t.Errorf("another handle sees %d, %v", other.Value(), err)
				}

				store.Recover()
				if n, err := cut.Add(t.Context(), 10); err != nil || n < 10 || !c.unknown && n != 10 || c.landed && n != 11 {
					t.Errorf("after the outage: %d, %v", n, err)
				}
			})
		})
	}
}

func TestRewriteLosesItsReply(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		inner := memory.New()
		store := statetest.NewStore(inner)
		store.LoseReply() // Creating the state does not use it up.
		c := open(t, store)

		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		err := c.Rewrite(ctx, func(c *counter.Counter) error { c.N = 7; return nil })
		if n := open(t, inner).Value(); !errors.Is(err, runtime.ErrOutcomeUnknown) || n != 7 {
			t.Errorf("the rewrite gave %v, and another handle sees %d", err, n)
		}
	})
}

func TestStoreDelay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := statetest.NewStore(memory.New())
		c := open(t, store)
		store.Delay(50 * time.Millisecond)
		start := time.Now()
		if _, err := c.Add(t.Context(), 1); err != nil || time.Since(start) < 50*time.Millisecond {
			t.Errorf("the call took %v: %v", time.Since(start), err)
		}
	})
}

func TestStoreConforms(t *testing.T) {
	segmenttest.Run(t, func(*testing.T) func() segment.Store {
		store := statetest.NewStore(memory.New())
		return func() segment.Store { return store }
	})
}

func open(t *testing.T, store segment.Store) *counter.SharedCounter {
	c, err := counter.OpenCounter(t.Context(), store, "c", counter.Counter{}, runtime.WithLogger(slog.New(slog.DiscardHandler)))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close() })
	return c
}
