package coord

import (
	"errors"

	"github.com/syncgen/syncgen/runtime"
)

// Test for these errors with [errors.Is].
var (
	// ErrHeld means that [Session.TryLock] found the key taken.
	ErrHeld = errors.New("the lock is held")

	// ErrMismatch means that others are using the key with another limit, or the
	// group with another number of shards.
	ErrMismatch = errors.New("callers disagree")

	// ErrLost is the [context.Cause] of a hold that ended because its session lapsed.
	ErrLost = errors.New("the session lapsed, and its holds are lost")

	// ErrClosed means that the session, or its store, has been closed.
	ErrClosed = runtime.ErrClosed
)

var (
	errNotMember = errors.New("the session is not a member")
	errMoved     = errors.New("the member's heartbeat has moved")
)
