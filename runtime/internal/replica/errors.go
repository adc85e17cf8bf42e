package replica

import (
	"errors"
	"fmt"
	"runtime/debug"
)

var (
	// ErrIncompatible means that the stored state is not of this binary's type.
	ErrIncompatible = errors.New("incompatible state")
	// ErrDiverged means that this binary cannot tell what a logged call did.
	ErrDiverged = errors.New("replay diverged")
	// ErrResultsLost means that a call has happened, but not as it did in this process.
	ErrResultsLost = errors.New("the call is in the log, but with other results than it gave here")

	errVetoed = errors.New("an operator has marked the call as failed")
)

// A Refusal holds a mutator's own error, which its caller is to get as it is.
type Refusal struct{ Err error }

func (r *Refusal) Error() string { return r.Err.Error() }

// A PanicError is a panic in the user's code.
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

// Catch turns a panic into *err. It must be deferred.
func Catch(err *error) {
	if v := recover(); v != nil {
		*err = &PanicError{Value: v, Stack: debug.Stack()}
	}
}

// A Finding is something wrong that a replica has noticed and put right. Its owner
// should log it.
type Finding struct {
	Message string
	// Updates are the ids of the mutators that may be to blame.
	Updates  []string
	Revision uint64
}
