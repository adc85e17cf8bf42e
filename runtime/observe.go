package runtime

import (
	"context"
	"iter"

	"github.com/syncgen/syncgen/runtime/wire"
)

// Observe yields the result of read now, and again whenever it has changed. It
// follows the log meanwhile. read is usually one of the handle's own reads, so the
// state is not copied, and many observers can each watch one key:
//
//	for total, err := range runtime.Observe(ctx, till, till.Total) {
//
// It blocks no writer, and may miss a value that does not last. Each result is kept
// for comparison with the next, field by field, so do not modify it.
// The sequence ends with an error, as that of [Synchronizer.Watch] does.
func Observe[T any](ctx context.Context, h Handle, read func() T) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		changed := make(chan struct{}, 1)
		var failure error
		// read takes the handle's lock, so it cannot run in the callback.
		go func() {
			defer close(changed)
			failure = h.untyped().Follow(ctx, func() {
				select {
				case changed <- struct{}{}:
				default:
				}
			})
		}()
		defer func() {
			cancel()
			for range changed { // wait for the goroutine
			}
		}()

		var last *T
		for range changed {
			if value := read(); last == nil || !wire.Same(*last, value) {
				if last = &value; !yield(value, nil) {
					return
				}
			}
		}
		yield(*new(T), failure)
	}
}
