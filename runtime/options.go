package runtime

import (
	"fmt"
	"log/slog"
	"time"
)

// An Option changes how a state is opened.
type Option func(*options)

type options struct {
	follow, readOnly, mustExist, migrate, reinterpret bool

	policy Policy
	logger *slog.Logger
	// A pointer keeps the type comparable, as released.
	monitors *[]func(name string, stats func() Stats) Monitor

	retention   *time.Duration
	keyLifetime time.Duration
	keyBytes    int
}

func newOptions(name string, opts []Option) (options, error) {
	o := options{monitors: new([]func(string, func() Stats) Monitor), keyLifetime: 24 * time.Hour, keyBytes: 64 << 20}
	for _, opt := range opts {
		opt(&o)
	}
	if o.policy == nil {
		o.policy = Proportional()
	}
	if o.logger == nil {
		o.logger = slog.Default()
	}
	o.logger = o.logger.With("state", name)
	switch {
	case o.retention != nil && *o.retention < 0:
		return o, fmt.Errorf("the retention %v is negative", *o.retention)
	case o.keyLifetime <= 0 || o.keyBytes <= 0:
		return o, fmt.Errorf("the limits on idempotency keys, %v and %d bytes, must be positive", o.keyLifetime, o.keyBytes)
	}
	return o, nil
}

// Follow keeps the local copy fresh in the background. Without it, the copy
// advances when the handle writes, refreshes, watches or waits.
func Follow() Option { return func(o *options) { o.follow = true } }

// ReadOnly makes a handle that never creates, writes, compacts or migrates,
// even with [Migrate] or [Retain]. Opening a state that does not exist fails with
// [ErrNotFound].
func ReadOnly() Option { return func(o *options) { o.readOnly, o.mustExist = true, true } }

// MustExist opens a state for writing without creating it. If there is none, opening
// fails with [ErrNotFound].
func MustExist() Option { return func(o *options) { o.mustExist = true } }

// Migrate lets the opener migrate a state stored under an earlier version.
// From then on, processes of that version get [ErrNewerSchema].
func Migrate() Option { return func(o *options) { o.migrate = true } }

// Reinterpret accepts this binary's own replay where it differs from what a call's
// writer saw, in place of [ErrDiverged]; a call that now fails does nothing. The handle
// then compacts, which makes its version everyone's. That changes acknowledged
// writes for good, so use it for one run, after an export.
func Reinterpret() Option { return func(o *options) { o.reinterpret = true } }

// Retain keeps at least so much history for [Synchronizer.Changes] and
// [Synchronizer.StateAt]. It is recorded in the log, so every compactor honours it
// until another opener gives another duration. It needs format 2.
func Retain(d time.Duration) Option { return func(o *options) { o.retention = &d } }

// WithKeyLimits says how long the keys of this handle's calls are remembered, and how
// many bytes all keys may take before it refuses new ones with [ErrTooManyKeys]. A key
// takes 64 bytes and its call's results. The defaults are a day and 64 MiB.
// See [WithIdempotencyKey].
func WithKeyLimits(lifetime time.Duration, bytes int) Option {
	return func(o *options) { o.keyLifetime, o.keyBytes = lifetime, bytes }
}

// WithCompaction replaces the default policy, [Proportional]. To add to the
// default instead, use [AnyOf].
func WithCompaction(policy Policy) Option { return func(o *options) { o.policy = policy } }

// WithLogger sends warnings (a failing store, a blocked compaction, a copy that
// diverged) to logger instead of [slog.Default].
func WithLogger(logger *slog.Logger) Option { return func(o *options) { o.logger = logger } }
