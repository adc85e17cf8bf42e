package commit

import (
	"errors"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/retry"
	"github.com/syncgen/syncgen/runtime/segment"
)

// An Op is something that a writer asks to be done.
type Op uint8

// The operations. Whatever is read goes through the cursor and [Writer.Saw].
const (
	// End ends the steps, with an [Outcome].
	End Op = iota
	// Append appends Data after the position After, which may be [segment.Any].
	Append
	// Exchange appends Data anywhere, and reads what the store offers with its answer.
	Exchange
	// Accept moves the cursor past the record in flight, which has landed at After.
	Accept
	// Read reads what the store has after the cursor.
	Read
	// ReadPast is Read for a cursor that is said to be at or before After. If that
	// does not get it further, it reads through the tail.
	ReadPast
	// Peek is Read while appends fail: its success does not show that the store is well.
	Peek
	// Sleep waits for Pause.
	Sleep
)

// A Step is one operation.
type Step struct {
	Op    Op
	After segment.Position
	Data  []byte
	Pause time.Duration
	// InDoubt says that from the start of this step the record may be in the log.
	InDoubt bool
	// Outcome is set if Op is End.
	Outcome Outcome
}

// An Answer is what came of a step.
type Answer struct {
	At  segment.Position // of a record that was appended
	Err error
	// Moved says that the record is no longer what its writer would send now.
	Moved bool
	// Unwanted says that nobody waits for it any more.
	Unwanted bool
}

// An Outcome says how an attempt has ended: at a write, or at any other task of a handle.
// The zero value is success.
type Outcome struct {
	Status Status
	Err    error
}

// A Status is the kind of an [Outcome].
type Status uint8

// The statuses.
const (
	// Done means that the record counts, and that the cursor is past it.
	Done Status = iota
	// Again means that the record is not in the log and never will be, and that another
	// attempt should follow. Err is set if the store has failed.
	Again
	// Failed is like Again, but Err is final.
	Failed
	// Unknown means that the record may count, or may yet. Err says why that is all.
	Unknown
)

// Of returns the outcome of an attempt that has ended with an error from the store, or
// with none.
func Of(err error) Outcome {
	switch {
	case err == nil:
		return Outcome{}
	case retry.Permanent(err) || errors.Is(err, journal.ErrNewer):
		return Outcome{Failed, err}
	}
	return Outcome{Again, err}
}

// Retry returns the outcome that asks for another attempt, unless the store's error is final.
func Retry(err error) Outcome {
	if err == nil {
		return Outcome{Status: Again}
	}
	return Of(err)
}

// Fail returns the outcome with a final error, or success if that is nil.
func Fail(err error) Outcome {
	if err == nil {
		return Outcome{}
	}
	return Outcome{Failed, err}
}
