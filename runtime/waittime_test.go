package runtime_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/examples/counter"
	"github.com/syncgen/syncgen/runtime"
)

// The time awaited is as many minutes after the start as a counter says, or zero if that is 0.
func TestWaitTime(t *testing.T) {
	type handle = *counter.SharedCounter
	add := func(n int64) func(writer, waiter handle) error {
		return func(writer, _ handle) error {
			_, err := writer.Add(context.Background(), n)
			return err
		}
	}
	const timeout = time.Hour
	for name, c := range map[string]struct {
		minutes  int64
		change   func(writer, waiter handle) error // made after two minutes
		wantTook time.Duration
		wantErr  error
	}{
		"past":                {-1, add(0), 0, nil},
		"unchanged":           {5, add(0), 5 * time.Minute, nil},
		"postponed":           {5, add(4), 9 * time.Minute, nil},
		"brought forward":     {5, add(-2), 3 * time.Minute, nil},
		"moved into the past": {5, add(-4), 2 * time.Minute, nil},
		"set later":           {0, add(7), 7 * time.Minute, nil},
		"cleared":             {5, add(-5), timeout, context.DeadlineExceeded},
		"after the deadline":  {90, add(0), timeout, context.DeadlineExceeded},
		"closed":              {5, func(_, waiter handle) error { return waiter.Close() }, 2 * time.Minute, runtime.ErrClosed},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), timeout)
				defer cancel()
				store, began := memory.New(), time.Now()
				open := func() handle {
					h, err := counter.OpenCounter(ctx, store, "c", counter.Counter{N: c.minutes})
					if err != nil {
						t.Fatal(err)
					}
					t.Cleanup(func() { h.Close() })
					return h
				}
				writer, waiter := open(), open()
				defer time.AfterFunc(2*time.Minute, func() {
					if err := c.change(writer, waiter); err != nil {
						t.Error(err)
					}
				}).Stop()

				err := runtime.WaitTime(ctx, waiter, func() time.Time {
					if n := waiter.Value(); n != 0 {
						return began.Add(time.Duration(n) * time.Minute)
					}
					return time.Time{}
				})
				if took := time.Since(began).Round(time.Second); took != c.wantTook || !errors.Is(err, c.wantErr) {
					t.Errorf("got %v after %v, want %v after %v", err, took, c.wantErr, c.wantTook)
				}
			})
		})
	}
}
