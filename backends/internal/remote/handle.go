package remote

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"sync/atomic"
	"time"

	"github.com/syncgen/syncgen/runtime/segment"
)

// A handle is a segment.Segment on a [Log].
type handle struct {
	scope
	store *Store
	log   Log
	news  news

	// lost is set for good once the server has lost a record. Later writes may
	// hide the loss, but what the caller has built on that record stays wrong.
	lost atomic.Bool
}

func newHandle(s *Store, log Log) *handle {
	return &handle{
		scope: newScope(s.life, s.engine),
		store: s,
		log:   log,
		news:  news{changed: make(chan struct{}), emptyAfter: Unknown},
	}
}

// guard makes the loss of history stick.
func (h *handle) guard(try func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		if h.lost.Load() {
			return ErrLost
		}
		err := try(ctx)
		if errors.Is(err, ErrLost) {
			h.lost.Store(true)
		}
		return err
	}
}

func (h *handle) do(ctx context.Context, limit time.Duration, try func(context.Context) error) error {
	return h.call(ctx, limit, h.guard(try))
}

func (h *handle) Append(ctx context.Context, after segment.Position, data []byte) (at segment.Position, err error) {
	if err := h.check(ctx); errors.Is(err, segment.ErrClosed) {
		return 0, err
	} else if err != nil {
		return 0, Reject(err)
	}
	if limit := h.log.MaxRecordSize(); len(data) > limit {
		return 0, fmt.Errorf("%s: %w: %d bytes, and the limit is %d", h.engine, segment.ErrTooLarge, len(data), limit)
	}
	if after != segment.Any {
		after = min(after, MaxPosition)
	}
	err = h.attempt(ctx, Timeout, h.guard(func(ctx context.Context) (err error) {
		at, err = h.log.Append(ctx, after, data)
		return err
	}))
	if err != nil {
		return 0, err
	}
	h.log.See(at)
	return at, nil
}

func (h *handle) Read(ctx context.Context, after segment.Position) iter.Seq2[segment.Record, error] {
	return func(yield func(segment.Record, error) bool) {
		for cursor, more := after, true; more; {
			page, err := h.page(ctx, cursor)
			if err != nil {
				yield(segment.Record{}, err)
				return
			}
			for _, record := range page.Records {
				if !yield(record, nil) {
					return
				}
				cursor = record.Position
			}
			more = page.More
		}
	}
}

func (h *handle) page(ctx context.Context, after segment.Position) (page Page, err error) {
	err = h.do(ctx, Timeout, func(ctx context.Context) (err error) {
		page, err = h.log.Page(ctx, min(after, MaxPosition))
		return err
	})
	if n := len(page.Records); err == nil && n > 0 {
		h.log.See(page.Records[n-1].Position)
	}
	return page, err
}

func (h *handle) Tail(ctx context.Context) (tail segment.Position, err error) {
	err = h.do(ctx, Timeout, func(ctx context.Context) (err error) {
		seen := h.log.Seen()
		if tail, err = h.log.Tail(ctx); err == nil && tail < seen {
			return ErrLost
		}
		return err
	})
	if err != nil {
		return 0, err
	}
	h.log.See(tail)
	return tail, nil
}

func (h *handle) Truncate(ctx context.Context, through segment.Position) error {
	return h.do(ctx, bulkTimeout, func(ctx context.Context) error {
		return h.log.Truncate(ctx, min(through, MaxPosition))
	})
}

func (h *handle) MaxRecordSize() int { return h.log.MaxRecordSize() }

func (h *handle) Close() error {
	h.end()
	return nil
}
