package runtime

import (
	"context"
	"time"
)

// WaitTime blocks until the time that read returns has come, by this process's
// clock. It follows the log meanwhile and calls read after each change, so the time
// may move either way. While it is zero, WaitTime waits on. read is usually one of
// the handle's own reads:
//
//	for runtime.WaitTime(ctx, jobs, jobs.NextDue) == nil {
//
// Like any read it sees the local copy, so the mutator that acts on the time should
// check it again. Errors are as for [Synchronizer.Watch].
func WaitTime(ctx context.Context, h Handle, read func() time.Time) error {
	for ctx.Err() == nil {
		due := read()
		if !due.IsZero() && !due.After(time.Now()) {
			return nil
		}
		err := sleepUnlessChanged(ctx, h, read, due)
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// sleepUnlessChanged returns nil when it is worth looking at due and ctx again.
func sleepUnlessChanged(ctx context.Context, h Handle, read func() time.Time, due time.Time) error {
	if !due.IsZero() {
		// A timer does not notice that the wall clock was set or the machine suspended,
		// so it is not trusted for long.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, min(time.Until(due), time.Minute))
		defer cancel()
	}
	for latest, err := range Observe(ctx, h, read) {
		if err != nil && ctx.Err() == nil {
			return err
		}
		if !latest.Equal(due) {
			break
		}
	}
	return nil
}
