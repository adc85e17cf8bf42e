package runtime

import (
	"context"

	"github.com/syncgen/syncgen/runtime/internal/engine"
)

// WithActor returns a context whose writes are logged as made by who, which
// [Change.Actor] and the tools show. "" means nobody.
func WithActor(ctx context.Context, who string) context.Context { return engine.WithActor(ctx, who) }

// WithIdempotencyKey returns a context under which a write happens once, across
// processes, restarts and compactions. Use it for one write on each state. "" means no key.
//
// A repeat of a mutator's call, or of Apply, logs nothing and returns the first results.
// With another method, other arguments or another actor it returns [ErrKeyReused]. A
// repeated transaction or rewrite does not run, and returns [ErrRepeated]. So does a call
// whose arguments or results cannot be matched with those of another binary's first call. A
// call that is refused, or a transaction with no step, is not remembered. See
// [WithKeyLimits] for how long the others are.
func WithIdempotencyKey(ctx context.Context, key string) context.Context {
	return engine.WithKey(ctx, key)
}
