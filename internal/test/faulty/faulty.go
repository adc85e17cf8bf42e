// Package faulty wraps a store so that tests can step into its calls.
package faulty

import (
	"context"
	"iter"

	"github.com/syncgen/syncgen/runtime/segment"
)

// A Store passes each call of its segments to the hook for it, if there is one.
// A hook is given the real segment.
type Store struct {
	segment.Store
	// Limit, if not 0, is the segments' MaxRecordSize.
	Limit int

	OnAppend   func(ctx context.Context, seg segment.Segment, after segment.Position, data []byte) (segment.Position, error)
	OnRead     func(ctx context.Context, seg segment.Segment, after segment.Position) iter.Seq2[segment.Record, error]
	OnTail     func(ctx context.Context, seg segment.Segment) (segment.Position, error)
	OnWait     func(ctx context.Context, seg segment.Segment, after segment.Position) error
	OnTruncate func(ctx context.Context, seg segment.Segment, through segment.Position) error
}

// Open implements [segment.Store].
func (s *Store) Open(ctx context.Context, name string) (segment.Segment, error) {
	seg, err := s.Store.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	return hooked{seg, s}, nil
}

type hooked struct {
	segment.Segment
	hooks *Store
}

func (h hooked) MaxRecordSize() int {
	if h.hooks.Limit == 0 {
		return h.Segment.MaxRecordSize()
	}
	return h.hooks.Limit
}

func (h hooked) Append(ctx context.Context, after segment.Position, data []byte) (segment.Position, error) {
	if len(data) > h.MaxRecordSize() {
		return 0, segment.ErrTooLarge
	}
	if h.hooks.OnAppend == nil {
		return h.Segment.Append(ctx, after, data)
	}
	return h.hooks.OnAppend(ctx, h.Segment, after, data)
}

func (h hooked) Read(ctx context.Context, after segment.Position) iter.Seq2[segment.Record, error] {
	if h.hooks.OnRead == nil {
		return h.Segment.Read(ctx, after)
	}
	return h.hooks.OnRead(ctx, h.Segment, after)
}

func (h hooked) Tail(ctx context.Context) (segment.Position, error) {
	if h.hooks.OnTail == nil {
		return h.Segment.Tail(ctx)
	}
	return h.hooks.OnTail(ctx, h.Segment)
}

func (h hooked) Wait(ctx context.Context, after segment.Position) error {
	if h.hooks.OnWait == nil {
		return h.Segment.Wait(ctx, after)
	}
	return h.hooks.OnWait(ctx, h.Segment, after)
}

func (h hooked) Truncate(ctx context.Context, through segment.Position) error {
	if h.hooks.OnTruncate == nil {
		return h.Segment.Truncate(ctx, through)
	}
	return h.hooks.OnTruncate(ctx, h.Segment, through)
}
