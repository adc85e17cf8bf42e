package runtime

import (
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/syncgen/syncgen/internal/schema"
	"github.com/syncgen/syncgen/runtime/internal/engine"
)

// An Option changes how a state is opened.
type Option func(*engine.Options) error

func newOptions(opts []Option, state *schema.State) (engine.Options, error) {
	o := engine.Options{KeyBytes: 64 << 20}
	for _, opt := range opts {
		if err := opt(&o); err != nil {
			return o, err
		}
	}
	if o.Policy == nil {
		o.Policy = Proportional()
	}
	if o.Logger == nil {
		o.Logger = slog.Default()
	}
	if o.Follow && o.Manual {
		return o, errors.New("runtime.Follow and runtime.Manual exclude each other")
	}
	_, o.DefaultPolicy = o.Policy.(proportional)
	o.NeverCompact = isNever(o.Policy)
	return o, checkPolicy(o.Policy, state)
}

func setting(set func(*engine.Options)) Option {
	return func(o *engine.Options) error {
		set(o)
		return nil
	}
}

// Follow brings other processes' writes to the local copy at once. Without it, they arrive
// within five seconds, or sooner if the handle writes, refreshes, watches or waits.
func Follow() Option { return setting(func(o *engine.Options) { o.Follow = true }) }

// Manual keeps the handle from reading the log unasked. The local copy then advances only
// when the handle writes, refreshes, watches or waits.
func Manual() Option { return setting(func(o *engine.Options) { o.Manual = true }) }

// ReadOnly makes a handle that never creates, writes, compacts or migrates,
// even with [Migrate] or [Retain]. Opening a state that does not exist fails with
// [ErrNotFound].
func ReadOnly() Option {
	return setting(func(o *engine.Options) { o.ReadOnly, o.MustExist = true, true })
}

// MustExist opens a state for writing without creating it. If there is none, opening
// fails with [ErrNotFound].
func MustExist() Option { return setting(func(o *engine.Options) { o.MustExist = true }) }

// Migrate lets the opener migrate a state stored under an earlier version.
// From then on, processes of that version get [ErrNewerSchema].
func Migrate() Option { return setting(func(o *engine.Options) { o.Migrate = true }) }

// Reinterpret is a way out of [ErrDiverged]. The handle runs, with this binary's code, the
// logged calls whose effect nobody has recorded, and makes the outcome everyone's. A call
// that now fails does nothing. That can change acknowledged writes for good, so use it for
// one run, after an export.
func Reinterpret() Option { return setting(func(o *engine.Options) { o.Reinterpret = true }) }

// Retain keeps at least so much history for [Synchronizer.Changes] and
// [Synchronizer.StateAt]. It is recorded in the log, so every compactor honours it. The
// longest that any opener has given holds, until "syncctl retain" shortens it.
func Retain(d time.Duration) Option {
	return func(o *engine.Options) error {
		if d < 0 {
			return fmt.Errorf("the retention %v is negative", d)
		}
		o.Retention = d
		return nil
	}
}

// WithKeyLimits says how long idempotency keys are remembered, and how many bytes they may
// all take before the handle refuses new ones with [ErrTooManyKeys]. A key counts as 64
// bytes and its call's results. The defaults are a day and 64 MiB. A lifetime that is given
// here also ends the keys that exist, whoever made them. See [WithIdempotencyKey].
func WithKeyLimits(lifetime time.Duration, bytes int) Option {
	return func(o *engine.Options) error {
		if lifetime <= 0 || bytes <= 0 {
			return fmt.Errorf("the limits on idempotency keys, %v and %d bytes, must be positive", lifetime, bytes)
		}
		o.KeyLife, o.KeyBytes = lifetime, bytes
		return nil
	}
}

// WithCompaction replaces the default policy, [Proportional]. To add to the
// default instead, use [AnyOf].
func WithCompaction(policy Policy) Option {
	return setting(func(o *engine.Options) { o.Policy = policy })
}

// WithLogger sends warnings (a failing store, a blocked compaction, stale generated
// code) to logger instead of [slog.Default].
func WithLogger(logger *slog.Logger) Option {
	return setting(func(o *engine.Options) { o.Logger = logger })
}
