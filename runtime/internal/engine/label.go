package engine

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

// WithActor returns a context whose writes are logged as made by who.
func WithActor(ctx context.Context, who string) context.Context {
	return withLabel(ctx, func(l *label) { l.actor = who })
}

// WithKey returns a context whose write has an idempotency key.
func WithKey(ctx context.Context, key string) context.Context {
	return withLabel(ctx, func(l *label) { l.key, l.keyID = key, journal.NewKeyID(key) })
}
