package engine

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/retry"
	"github.com/syncgen/syncgen/runtime/segment"
)

// health is how a handle and its store are doing, and which goroutines the handle has.
// It is safe for concurrent use.
type health struct {
	// life ends when the handle stops, with the reason as its cause.
	life context.Context
	stop context.CancelCauseFunc

	logger   *slog.Logger
	troubled atomic.Bool
	mu       sync.Mutex
	lastErr  error

	background sync.WaitGroup
}

func newHealth(logger *slog.Logger) *health {
	h := &health{logger: logger}
	h.life, h.stop = context.WithCancelCause(context.Background())
	return h
}

// trouble returns the store's last error, until it answers again.
func (h *health) trouble() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.lastErr
}

// note takes in the result of reading from the store, and returns it. A fatal error
// stops the handle.
func (h *health) note(err error) error {
	switch {
	case err == nil && !h.troubled.Load(), h.life.Err() != nil:
	case errors.Is(err, journal.ErrNewer): // It blocks the replica, and the store is well.
	case retry.Fatal(err):
		h.stop(err)
		if !errors.Is(err, segment.ErrClosed) {
			h.logger.Error("syncgen: the handle has stopped", "error", err)
		}
	default:
		h.mu.Lock()
		h.lastErr = err
		was := h.troubled.Swap(err != nil)
		h.mu.Unlock()
		if err != nil && !was {
			h.logger.Warn("syncgen: the store is failing; retrying", "error", err)
		}
	}
	return err
}

// noteAppend is note for an append. A refusal of one record is only its writer's business.
func (h *health) noteAppend(err error) error {
	if err != nil && segment.Definite(err) && !retry.Fatal(err) {
		return err
	}
	return h.note(err)
}

// start runs fn on a goroutine that wait waits for, and reports whether it has. Once the
// handle has stopped, it does not.
func (h *health) start(fn func()) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.life.Err() != nil {
		return false
	}
	h.background.Go(fn)
	return true
}

// wait waits for those goroutines. The handle must have stopped.
func (h *health) wait() {
	h.mu.Lock()   // A start that is under way either has its goroutine counted, or sees the stop.
	h.mu.Unlock() //nolint:staticcheck // That is all that the lock is for.
	h.background.Wait()
}
