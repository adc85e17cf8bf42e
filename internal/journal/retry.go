package journal

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/syncgen/syncgen/runtime/segment"
)

const (
	firstPause = 500 * time.Microsecond
	maxPause   = time.Second
)

// A Backoff paces retries: none before the first, then jittered pauses that
// double up to a second. The zero value is ready to use.
type Backoff struct{ pause time.Duration }

// Sleep waits out the next pause, or until ctx ends.
func (b *Backoff) Sleep(ctx context.Context) error {
	pause := b.pause
	b.pause = min(max(2*pause, firstPause), maxPause)
	if pause == 0 {
		return ctx.Err()
	}
	return Sleep(ctx, Jitter(pause))
}

// Jitter returns a random duration from three quarters of d up to d.
func Jitter(d time.Duration) time.Duration {
	return d - time.Duration(NewID()%uint64(d/4+1))
}

// Sleep waits for d, or until ctx ends.
func Sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-ctx.Done():
	}
	return ctx.Err()
}

// Permanent reports whether trying again cannot mend err.
func Permanent(err error) bool {
	return Fatal(err) || errors.Is(err, segment.ErrTooLarge) || errors.Is(err, segment.ErrRejected)
}

// Fatal reports whether err leaves a handle on the log of no further use.
func Fatal(err error) bool {
	return errors.Is(err, segment.ErrGone) || errors.Is(err, segment.ErrClosed) ||
		errors.Is(err, segment.ErrCorrupt) || errors.Is(err, ErrNewer)
}

// Retry calls try, paced, until it succeeds or fails for good, or ctx ends.
func Retry(ctx context.Context, try func() error) error {
	var pace Backoff
	var last error
	for {
		err := try()
		if err == nil || Permanent(err) {
			return err
		}
		if ctx.Err() == nil {
			last = err
		}
		if err := pace.Sleep(ctx); err != nil {
			return Explain(err, last)
		}
	}
}

// Explain adds to a context's error the store's last one, if there is any.
func Explain(ctxErr, storeErr error) error {
	if storeErr == nil {
		return ctxErr
	}
	return fmt.Errorf("%w (the store last failed with: %w)", ctxErr, storeErr)
}
