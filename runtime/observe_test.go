package runtime_test

import (
	"context"
	"iter"
	"math"
	"testing"
	"testing/synctest"

	"github.com/syncgen/syncgen/backends/memory"
	"github.com/syncgen/syncgen/runtime"
)

func TestObserveYieldsOnlyChanges(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		writer, reader := openBank(t, store), openBank(t, store)
		next, stop := iter.Pull2(runtime.Observe(t.Context(), reader, func() []int { return []int{reader.Balance(0)} }))
		defer stop()
		pull := func() (int, error) {
			value, err, _ := next()
			return append(value, -1)[0], err
		}
		equal(t, <-start(pull), result{0, nil})

		waiting := start(pull)
		_, err := writer.Deposit(t.Context(), 0, 1, 5) // another account
		ok(t, err)
		synctest.Wait()
		equal(t, len(waiting), 0)
		deposit(t, writer, 7)
		equal(t, <-waiting, result{7, nil})

		// A slow consumer blocks nobody, and gets the latest value, even from a closed handle.
		deposit(t, reader, 1)
		deposit(t, reader, 1)
		ok(t, reader.Close())
		equal(t, <-start(pull), result{9, nil})
		is(t, (<-start(pull)).err, runtime.ErrClosed)
	})
}

func TestObserveEndsWithItsContext(t *testing.T) {
	bubble(t, func(t *testing.T, store *memory.Store) {
		b := openBank(t, store)
		ctx, cancel := context.WithCancel(t.Context())
		done := start(func() (values int, _ error) {
			for _, err := range runtime.Observe(ctx, b, math.NaN) {
				if err != nil {
					return values, err
				}
				values++
			}
			return values, nil
		})
		deposit(t, b, 1)
		synctest.Wait()
		cancel()
		equal(t, <-done, result{1, context.Canceled})
	})
}
