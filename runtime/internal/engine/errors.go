package engine

import (
	"errors"
	"fmt"

	"github.com/syncgen/syncgen/runtime/segment"
)

// Package runtime documents these.
var (
	ErrOutcomeUnknown = errors.New("outcome unknown")
	ErrReadOnly       = errors.New("the handle is read-only")
	ErrKeyReused      = errors.New("the idempotency key was used for another call")
	ErrRepeated       = errors.New("already done under this idempotency key")
	ErrTooManyKeys    = errors.New("too many idempotency keys")
)

var errHandleClosed = fmt.Errorf("the handle is %w", segment.ErrClosed)

func outcomeUnknown(cause error) error {
	return fmt.Errorf("%w (the call has happened or may yet, so a blind retry can repeat it): %w", ErrOutcomeUnknown, cause)
}

// Named prefixes err, if there is one, with the name of the state it is about.
func Named(name string, err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, segment.ErrGone) && !errors.Is(err, segment.ErrNotFound) {
		err = fmt.Errorf("%w: %w; open it again", segment.ErrNotFound, err)
	}
	return &stateError{name, err}
}

type stateError struct {
	name string
	err  error
}

func (e *stateError) Error() string {
	return fmt.Sprintf("syncgen: state %q: %v", brief(e.name), e.err)
}
func (e *stateError) Unwrap() error { return e.err }

// FromRuntime implements [inspect.RuntimeError].
func (*stateError) FromRuntime() {}

// brief returns the start of a name or key, which may be of any size.
func brief(text string) string {
	if start := fmt.Sprintf("%.200s", text); len(start) < len(text) {
		return start + "…"
	}
	return text
}
