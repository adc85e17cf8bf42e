package session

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

// Health is how a handle and its store are doing. It is safe for concurrent use.
type Health struct {
	// Life ends when the handle stops, with the reason as its cause.
	Life context.Context
	Stop context.CancelCauseFunc

	logger   *slog.Logger
	troubled atomic.Bool
	mu       sync.Mutex
	trouble  error
}

// NewHealth returns the health of a handle that is well.
func NewHealth(logger *slog.Logger) *Health {
	h := &Health{logger: logger}
	h.Life, h.Stop = context.WithCancelCause(context.Background())
	return h
}

// Trouble returns the store's last error, until it answers again.
func (h *Health) Trouble() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.trouble
}

// Note takes in the result of reading from the store, and returns it. A fatal error
// stops the handle.
func (h *Health) Note(err error) error {
	switch {
	case err == nil && !h.troubled.Load(), h.Life.Err() != nil:
	case errors.Is(err, journal.ErrNewer): // It stalls the replica, and the store is well.
	case retry.Fatal(err):
		if h.Stop(err); !errors.Is(err, segment.ErrClosed) {
			h.logger.Error("syncgen: the handle has stopped", "error", err)
		}
	default:
		h.mu.Lock()
		h.trouble = err
		was := h.troubled.Swap(err != nil)
		h.mu.Unlock()
		if err != nil && !was {
			h.logger.Warn("syncgen: the store is failing; retrying", "error", err)
		}
	}
	return err
}

// NoteAppend is Note for an append. A refusal of one record is only its writer's business.
func (h *Health) NoteAppend(err error) error {
	if err != nil && segment.Definite(err) && !retry.Fatal(err) {
		return err
	}
	return h.Note(err)
}
