// Package runtime keeps each process's copy of a shared state in step with an
// append-only log.
//
// Programs reach it through the code that the syncgen command generates. For a
// state Ledger, OpenLedger takes this package's [Option] values and returns a
// wrapper that embeds a [Synchronizer].
//
// # What programs use
//
//   - A handle's methods: [Synchronizer], [Tx] and [Change].
//   - Options: [Follow], [Manual], [ReadOnly], [MustExist], [Migrate], [Reinterpret], [Retain],
//     [WithKeyLimits], [WithCompaction] with a [Policy], [WithLogger] and [WithMonitor].
//   - For one write: [WithActor] and [WithIdempotencyKey].
//   - In a mutator: [Stamp] and [Clone].
//   - Around handles: [Observe], [WaitTime] and [Registry].
//   - The errors, starting with [ErrOutcomeUnknown].
//
// # Guarantees
//
// Updates and transactions behave as calls on one struct under one mutex, across
// processes. Each happens exactly once or, if it returns an error, not at all;
// the one exception is an error that matches [ErrOutcomeUnknown]. Reads use the
// local copy, which may be stale but holds only committed state, never goes
// back, and includes the handle's own finished writes.
//
// # Callbacks
//
// A function given to a handle (a transaction, a rewrite, a view, a condition, a [Policy])
// must not call that handle, and must not keep what it is passed. A transaction
// may run more than once and on another goroutine, but never after the call that
// it was given to has returned.
//
// # Generated code
//
// [Open], [Call], [CallIn], [LendIn], [WritesIn], [UpdateState], [MigrateFrom], [Migration],
// [Schema], [Mutator], [Method], [Body], [BodyOf] and the SupportsGenerator names are
// exported for generated code only.
package runtime
