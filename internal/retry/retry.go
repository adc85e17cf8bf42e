// Package retry owns the timeouts and retries of calls to a store: how long to
// pause between tries, which errors are worth another try, and when a call has
// been silent for too long.
package retry

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/syncgen/syncgen/runtime/segment"
)

const (
	firstPause = 500 * time.Microsecond
	maxPause   = time.Second
)

// A Backoff paces retries: no pause before the first, then jittered pauses that
// double up to a second. The zero value is ready to use.
type Backoff struct{ pause time.Duration }

// Next returns the next pause, and does not wait for it.
func (b *Backoff) Next() time.Duration {
	pause := b.pause
	b.pause = min(max(2*pause, firstPause), maxPause)
	return Jitter(pause)
}

// Sleep waits out the next pause, or until ctx ends.
func (b *Backoff) Sleep(ctx context.Context) error { return Sleep(ctx, b.Next()) }

// Jitter returns a random duration from three quarters of d up to d.
func Jitter(d time.Duration) time.Duration {
	if d <= 0 {
		return 0
	}
	var b [8]byte
	rand.Read(b[:])
	return d - time.Duration(binary.BigEndian.Uint64(b[:])%uint64(d/4+1))
}

// Sleep waits for d, or until ctx ends. It returns ctx's error.
func Sleep(ctx context.Context, d time.Duration) error {
	if d > 0 {
		timer := time.NewTimer(d)
		defer timer.Stop()
		select {
		case <-timer.C:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// Permanent reports whether trying again cannot fix err.
func Permanent(err error) bool {
	return Fatal(err) || errors.Is(err, segment.ErrTooLarge) || errors.Is(err, segment.ErrRejected)
}

// Fatal reports whether err leaves a handle on the log of no further use.
func Fatal(err error) bool {
	return errors.Is(err, segment.ErrGone) || errors.Is(err, segment.ErrClosed) || errors.Is(err, segment.ErrCorrupt)
}

// Do calls try, paced by a [Backoff], until it succeeds, its error is
// [Permanent] or ctx ends.
func Do(ctx context.Context, try func() error) error {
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
