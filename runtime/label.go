package runtime

import (
	"context"

	"github.com/syncgen/syncgen/internal/journal"
)

// A label is what a context says about the calls that are made under it. It is nil
// if that is nothing.
type label struct {
	actor, key string
	keyID      journal.KeyID
}

type labelKey struct{}

func labelOf(ctx context.Context) *label {
	l, _ := ctx.Value(labelKey{}).(*label)
	return l
}

func (l *label) who() string {
	if l == nil {
		return ""
	}
	return l.actor
}

func withLabel(ctx context.Context, change func(*label)) context.Context {
	l := new(label)
	if outer := labelOf(ctx); outer != nil {
		*l = *outer
	}
	change(l)
	return context.WithValue(ctx, labelKey{}, l)
}

// WithActor returns a context whose writes are logged as made by who, which
// [Change.Actor] and the tools show. "" means nobody. It needs format 2.
func WithActor(ctx context.Context, who string) context.Context {
	return withLabel(ctx, func(l *label) { l.actor = who })
}

// WithIdempotencyKey returns a context under which a write happens once, across
// processes, restarts and compactions. Use it for one write on each state. "" means no
// key. It needs format 2.
//
// A repeat of a mutator's call, or of Apply, logs nothing and returns the first results.
// With another method or other arguments it returns [ErrKeyReused]. A repeated
// transaction or rewrite does not run, and returns [ErrRepeated]. So does a call whose
// arguments or results cannot be matched with those of another binary's first call. A
// call that is refused, or writes nothing, is not remembered. See [WithKeyLimits] for how
// long the others are.
func WithIdempotencyKey(ctx context.Context, key string) context.Context {
	return withLabel(ctx, func(l *label) { l.key, l.keyID = key, journal.NewKeyID(key) })
}
