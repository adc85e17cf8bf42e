package memory

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/syncgen/syncgen/runtime/segment"
)

// maxRecordSize is the file backend's, so that what fits in a test fits on disk.
const maxRecordSize = 16 << 20

// A handle is a [segment.Segment].
type handle struct {
	*log
	closed bool // guarded by log.mu
}

// check returns the reason, if any, why a call cannot go ahead.
func (h *handle) check(ctx context.Context) error {
	switch {
	case h.closed:
		return segment.ErrClosed
	case h.ended != nil:
		return h.ended
	}
	return ctx.Err()
}

func (h *handle) Append(ctx context.Context, after segment.Position, data []byte) (segment.Position, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch err := h.check(ctx); {
	case segment.Definite(err):
		return 0, err
	case err != nil:
		return 0, fmt.Errorf("%w: %w", segment.ErrRejected, err)
	case len(data) > maxRecordSize:
		return 0, segment.ErrTooLarge
	case after != segment.Any && after != h.tail():
		return 0, segment.ErrConflict
	}
	h.add(data)
	return h.tail(), nil
}

// Exchange makes the handle a [segment.Exchanger], so that tests on this backend
// take the same path through the runtime as programs on a server.
func (h *handle) Exchange(ctx context.Context, after segment.Position, data []byte) (segment.Position, []segment.Record, error) {
	at, err := h.Append(ctx, segment.Any, data)
	if err != nil {
		return 0, nil, err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	return at, h.between(after, at), nil
}

func (h *handle) Read(ctx context.Context, after segment.Position) iter.Seq2[segment.Record, error] {
	return func(yield func(segment.Record, error) bool) {
		// The end is fixed first, or a loop that appends would never finish.
		last, err := h.Tail(ctx)
		for at := after; err == nil && at < last; {
			var record segment.Record
			if record, err = h.next(ctx, at); err != nil {
				break
			}
			if record.Position == 0 || !yield(record, nil) {
				return
			}
			at = record.Position
		}
		if err != nil {
			yield(segment.Record{}, err)
		}
	}
}

// next returns the record that follows after, or the zero Record.
func (h *handle) next(ctx context.Context, after segment.Position) (segment.Record, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if after == 0 {
		after = h.dropped
	}
	switch err := h.check(ctx); {
	case err != nil:
		return segment.Record{}, err
	case after < h.dropped:
		return segment.Record{}, segment.ErrTruncated
	case after >= h.tail():
		return segment.Record{}, nil
	}
	return segment.Record{Position: after + 1, Data: h.records[after-h.dropped]}, nil
}

func (h *handle) Tail(ctx context.Context) (segment.Position, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err := h.check(ctx); err != nil {
		return 0, err
	}
	return h.tail(), nil
}

func (h *handle) Wait(ctx context.Context, after segment.Position) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	for {
		if err := h.check(ctx); err != nil || h.tail() > after {
			return err
		}
		woken := make(chan struct{})
		h.waiters = append(h.waiters, woken)
		h.mu.Unlock()
		select {
		case <-woken:
		case <-ctx.Done():
		}
		h.mu.Lock()
		if i := slices.Index(h.waiters, woken); i >= 0 {
			h.waiters = slices.Delete(h.waiters, i, i+1)
		}
	}
}

func (h *handle) Truncate(ctx context.Context, through segment.Position) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err := h.check(ctx); err != nil {
		return err
	}
	h.drop(through)
	return nil
}

func (h *handle) MaxRecordSize() int { return maxRecordSize }

// Instant marks the handle as a [segment.Instant].
func (h *handle) Instant() {}

func (h *handle) Close() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.closed = true
	h.wake()
	return nil
}
