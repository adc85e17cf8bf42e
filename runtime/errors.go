package runtime

import (
	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/runtime/internal/engine"
	"github.com/syncgen/syncgen/runtime/internal/replica"
	"github.com/syncgen/syncgen/runtime/segment"
)

// Test for these errors with [errors.Is]. A mutator's own error comes back as it is.
var (
	// ErrOutcomeUnknown means that a write may have happened, or may yet: the
	// context ended or the handle stopped while it was being appended, or the
	// evidence was compacted away. Once a later write on the same handle has
	// succeeded, it has landed or never will. After any other error, a write has
	// not happened.
	ErrOutcomeUnknown = engine.ErrOutcomeUnknown

	// ErrClosed means that the handle, or its store, has been closed.
	ErrClosed = segment.ErrClosed

	// ErrNotFound means that an opener with [ReadOnly] or [MustExist] found no state,
	// or that the state was deleted while the handle was open.
	ErrNotFound = segment.ErrNotFound

	// ErrReadOnly means that a handle opened with [ReadOnly] was asked to write.
	ErrReadOnly = engine.ErrReadOnly

	// ErrTooLarge means that the arguments of one call or transaction do not fit in
	// a record of the store. What it writes has no such limit, nor has the state.
	ErrTooLarge = segment.ErrTooLarge

	// ErrCorrupt means that the log is damaged or has lost records.
	ErrCorrupt = segment.ErrCorrupt

	// ErrIncompatible means that the stored state is not of this type, or is of
	// an earlier version that was not migrated.
	ErrIncompatible = replica.ErrIncompatible

	// ErrNewerSchema means that the log holds something that only newer code
	// understands, or that a call would lose a field that only newer code has. In the
	// first case the handle keeps serving its last reads, and tries again at each snapshot.
	ErrNewerSchema = journal.ErrNewer

	// ErrDiverged means that the log holds a call whose effect nobody has recorded, and
	// that this binary has other code for: all the processes with the old code died amid
	// ordered calls, or an earlier release wrote the log. The error names the ways out. The
	// handle keeps serving its reads from before that call.
	ErrDiverged = replica.ErrDiverged

	// ErrCompacted means that the log no longer holds the history asked for. The
	// error names the oldest revision kept. See [Retain].
	ErrCompacted = journal.ErrCompacted

	// ErrKeyReused means that an idempotency key was first used with another method
	// or other arguments, or by another actor.
	ErrKeyReused = engine.ErrKeyReused

	// ErrRepeated means that a write did not run, because one has already committed
	// under its idempotency key, and that there are no results to return: it was a
	// transaction or a rewrite, or was made by a binary with other types.
	ErrRepeated = engine.ErrRepeated

	// ErrTooManyKeys means that a call did not run, because the log remembers as many
	// idempotency keys as [WithKeyLimits] allows.
	ErrTooManyKeys = engine.ErrTooManyKeys
)

// A PanicError reports that a mutator, transaction or migration panicked, and that nothing
// was changed. Its field Value is what was passed to panic, and Stack the stack trace there.
// A panic in a [Monitor], a log handler or a backend is not recovered; it stops the handle
// with a PanicError too.
type PanicError = replica.PanicError
