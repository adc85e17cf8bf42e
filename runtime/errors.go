package runtime

import (
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/syncgen/syncgen/internal/journal"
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
	ErrOutcomeUnknown = errors.New("outcome unknown")

	// ErrClosed means that the handle, or its store, has been closed.
	ErrClosed = segment.ErrClosed

	// ErrNotFound means that an opener with [ReadOnly] or [MustExist] found no state,
	// or that the state was deleted while the handle was open.
	ErrNotFound = segment.ErrNotFound

	// ErrReadOnly means that a handle opened with [ReadOnly] was asked to write.
	ErrReadOnly = errors.New("the handle is read-only")

	// ErrTooLarge means that one call or transaction does not fit in a record
	// of the store. The state itself has no such limit.
	ErrTooLarge = segment.ErrTooLarge

	// ErrCorrupt means that the log is damaged or has lost records.
	ErrCorrupt = segment.ErrCorrupt

	// ErrIncompatible means that the stored state is not of this type, or is of
	// an earlier version that was not migrated.
	ErrIncompatible = replica.ErrIncompatible

	// ErrNewerSchema means that the log holds something that only newer code
	// understands. The handle keeps serving its last reads and, unless the state
	// was migrated, recovers at the next snapshot.
	ErrNewerSchema = journal.ErrNewer

	// ErrDiverged means that a logged call does not do for this code what it did for
	// its writer. The handle keeps serving its reads from before that call, asks the
	// other processes for a snapshot, and recovers when one comes.
	ErrDiverged = replica.ErrDiverged

	// ErrCompacted means that the log no longer holds the history asked for. The
	// error names the oldest revision kept. See [Retain].
	ErrCompacted = journal.ErrCompacted

	// ErrKeyReused means that an idempotency key was first used with another method
	// or other arguments.
	ErrKeyReused = errors.New("the idempotency key was used for another call")

	// ErrRepeated means that a write did not run, because one has already committed
	// under its idempotency key, and that there are no results to return: it was a
	// transaction or a rewrite, or was made by a binary with other types.
	ErrRepeated = errors.New("already done under this idempotency key")

	// ErrTooManyKeys means that a call did not run, because the log remembers as many
	// idempotency keys as [WithKeyLimits] allows.
	ErrTooManyKeys = errors.New("too many idempotency keys")
)

// A PanicError reports that a mutator, transaction or migration panicked.
// Nothing was changed. A panic in a [Monitor], a log handler or a backend is not
// recovered; it stops the handle with a PanicError too.
type PanicError struct {
	// Value is what was passed to panic.
	Value any
	// Stack is the stack trace at the panic.
	Stack []byte
}

func (e *PanicError) Error() string { return fmt.Sprintf("panic: %v", e.Value) }

// Unwrap returns the panic's value, if that is an error.
func (e *PanicError) Unwrap() error {
	err, _ := e.Value.(error)
	return err
}

// catch, when deferred, turns a panic into *err.
func catch(err *error) {
	if v := recover(); v != nil {
		*err = &PanicError{Value: v, Stack: debug.Stack()}
	}
}

// named prefixes err, if there is one, with the name of the state it is about.
func named(name string, err error) error {
	if err == nil {
		return nil
	}
	if p, ok := err.(*replica.Panic); ok { //nolint:errorlint // one that is wrapped says more
		err = &PanicError{Value: p.Value, Stack: p.Stack}
	} else if errors.Is(err, segment.ErrGone) && !errors.Is(err, ErrNotFound) {
		err = fmt.Errorf("%w: %w; open it again", ErrNotFound, err)
	}
	return &stateError{name, err}
}

// unnamed undoes named, for an error that will be named further up.
func unnamed(err error) error {
	if e, ok := errors.AsType[*stateError](err); ok {
		return e.err
	}
	return err
}

type stateError struct {
	name string
	err  error
}

func (e *stateError) Error() string { return fmt.Sprintf("syncgen: state %q: %v", e.name, e.err) }
func (e *stateError) Unwrap() error { return e.err }

func outcomeUnknown(cause error) error {
	return fmt.Errorf("%w (the call has happened or may yet, so a blind retry can repeat it): %w", ErrOutcomeUnknown, cause)
}

var errHandleClosed = fmt.Errorf("the handle is %w", ErrClosed)

// needsFormat2 returns the error for a feature that a log of format 1 cannot hold.
func needsFormat2(feature string) error {
	return fmt.Errorf("%s needs a log of format 2, and this one has format 1; once no binary built with the first release "+
		"shares the state, declare //syncgen:state format=2", feature)
}
