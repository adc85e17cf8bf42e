package runtime

import "log/slog"

// An Option changes how a state is opened.
type Option func(*options)

type options struct {
	follow, readOnly, migrate bool

	policy Policy
	logger *slog.Logger
}

func newOptions(name string, opts []Option) options {
	var o options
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
	return o
}

// Follow keeps the local copy fresh in the background. Without it, the copy
// advances when the handle writes, refreshes, watches or waits.
func Follow() Option { return func(o *options) { o.follow = true } }

// ReadOnly makes a handle that never creates, writes, compacts or migrates,
// even with [Migrate]. Opening a state that does not exist fails with
// [ErrNotFound].
func ReadOnly() Option { return func(o *options) { o.readOnly = true } }

// Migrate lets the opener migrate a state stored under an earlier version.
// From then on, processes of that version get [ErrNewerSchema].
func Migrate() Option { return func(o *options) { o.migrate = true } }

// WithCompaction replaces the default policy, [Proportional]. To add to the
// default instead, use [AnyOf].
func WithCompaction(policy Policy) Option { return func(o *options) { o.policy = policy } }

// WithLogger sends warnings (a failing store, a blocked compaction, a copy that
// diverged) to logger instead of [slog.Default].
func WithLogger(logger *slog.Logger) Option { return func(o *options) { o.logger = logger } }
