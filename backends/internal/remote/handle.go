package remote

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"sync/atomic"
	"time"

	"github.com/syncgen/syncgen/internal/retry"
	"github.com/syncgen/syncgen/runtime/segment"
)

// A handle is a segment.Segment, a segment.Exchanger and a segment.Poller on a [Log].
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
		scope: s.child(),
		store: s,
		log:   log,
		news:  news{changed: make(chan struct{}), emptyAfter: Unknown},
	}
}

// unlessLost makes try fail for good once the server has lost history.
func (h *handle) unlessLost(try func(context.Context) error) func(context.Context) error {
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

func (h *handle) do(ctx context.Context, try func(context.Context) error) error {
	return h.call(ctx, h.unlessLost(try))
}

// write is do for a call that appends data.
func (h *handle) write(ctx context.Context, data []byte, try func(context.Context) error) error {
	if err := h.check(ctx); errors.Is(err, segment.ErrClosed) {
		return err
	} else if err != nil {
		return Reject(err)
	}
	if limit := h.log.MaxRecordSize(); len(data) > limit {
		return fmt.Errorf("%s: %w: %d bytes, and the limit is %d", h.engine, segment.ErrTooLarge, len(data), limit)
	}
	return h.attempt(ctx, h.unlessLost(func(ctx context.Context) error {
		retry.Expect(ctx, len(data))
		return try(ctx)
	}))
}

func (h *handle) Append(ctx context.Context, after segment.Position, data []byte) (at segment.Position, err error) {
	if after != segment.Any {
		after = min(after, MaxPosition)
	}
	err = h.write(ctx, data, func(ctx context.Context) (err error) {
		at, err = h.log.Append(ctx, after, data)
		return err
	})
	if err != nil {
		return 0, err
	}
	h.log.See(at)
	return at, nil
}

func (h *handle) Exchange(ctx context.Context, after segment.Position, data []byte) (at segment.Position, records []segment.Record, err error) {
	exchanger, ok := h.log.(segment.Exchanger)
	if !ok {
		at, err = h.Append(ctx, segment.Any, data)
		return at, nil, err
	}
	err = h.write(ctx, data, func(ctx context.Context) (err error) {
		at, records, err = exchanger.Exchange(ctx, min(after, MaxPosition), data)
		return err
	})
	if err != nil {
		return 0, nil, err
	}
	h.log.See(at)
	h.seeLast(records)
	return at, records, nil
}

func (h *handle) seeLast(records []segment.Record) {
	if len(records) > 0 {
		h.log.See(records[len(records)-1].Position)
	}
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
	start := time.Now()
	err = h.do(ctx, func(ctx context.Context) (err error) {
		page, err = h.log.Page(ctx, min(after, MaxPosition))
		return err
	})
	h.log.Pace(time.Since(start), err == nil && page.More)
	if err != nil {
		return Page{}, err
	}
	h.seeLast(page.Records)
	return page, nil
}

func (h *handle) Tail(ctx context.Context) (tail segment.Position, err error) {
	err = h.do(ctx, func(ctx context.Context) (err error) {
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
	return h.do(ctx, func(ctx context.Context) error {
		retry.Allow(ctx, bulkTime)
		return h.log.Truncate(ctx, min(through, MaxPosition))
	})
}

func (h *handle) MaxRecordSize() int { return h.log.MaxRecordSize() }

func (h *handle) Close() error {
	h.end()
	return nil
}
