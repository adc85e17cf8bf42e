package retry_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/syncgen/syncgen/internal/retry"
	"github.com/syncgen/syncgen/runtime/segment"
)

func TestBackoffDoublesUpToASecond(t *testing.T) {
	var b retry.Backoff
	if first := b.Next(); first != 0 {
		t.Errorf("the first pause is %v", first)
	}
	for i := range 20 {
		full := min(500*time.Microsecond<<i, time.Second)
		if got := b.Next(); got < full*3/4 || got > full {
			t.Errorf("pause %d is %v, want three quarters of %v or more", i+1, got, full)
		}
	}
}

func TestDo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		passing := errors.New("passing")
		for _, last := range []error{nil, segment.ErrRejected, segment.ErrTooLarge, segment.ErrGone, segment.ErrClosed, segment.ErrCorrupt} {
			tries := 0
			err := retry.Do(t.Context(), func() error {
				if tries++; tries < 3 {
					return passing
				}
				return last
			})
			if !errors.Is(err, last) || tries != 3 {
				t.Errorf("Do returned %v after %d tries, want %v after 3", err, tries, last)
			}
		}

		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		err := retry.Do(ctx, func() error { return passing })
		if !errors.Is(err, context.DeadlineExceeded) || !errors.Is(err, passing) {
			t.Errorf("Do returned %v, want the deadline and its cause", err)
		}
	})
}
