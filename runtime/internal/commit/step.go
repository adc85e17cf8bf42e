package commit

import (
	"time"

	"github.com/syncgen/syncgen/runtime/segment"
)

// An Op is something that a writer asks to be done.
type Op uint8

// The operations. Whatever is read goes through the cursor and [Writer.Saw].
const (
	// Done ends the steps, with an [Outcome].
	Done Op = iota
	// Append appends Data after the position After, which may be [segment.Any].
	Append
	// Exchange appends Data anywhere, and reads what the store offers with its answer.
	Exchange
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

	// These are set if Op is Done.
	Outcome Outcome
	At      segment.Position
	Err     error
}

// Committed reports whether the steps have ended with the record in the log, where it counts.
func (s Step) Committed() bool { return s.Outcome == Appended || s.Outcome == Counted }

// An Answer is what came of a step.
type Answer struct {
	At  segment.Position // of a record that was appended
	Err error
	// Moved says that the record is no longer what its writer would send now.
	Moved bool
	// Unwanted says that nobody waits for it any more.
	Unwanted bool
}

// An Outcome says how a run of steps has ended.
type Outcome uint8

// The outcomes.
const (
	// Retry means that the record is not in the log and never will be, or that a
	// wait is over and another may follow. Err is set if the store has failed.
	Retry Outcome = iota
	// Ready means that there was nothing to wait for.
	Ready
	// Appended means that the record has landed at At, and the cursor has yet to take it in.
	Appended
	// Counted means that the cursor is past the record.
	Counted
	// Abandoned is like Retry, but says that a caller has left before the record was sent.
	Abandoned
	// Failed is like Retry, but Err is the caller's to deal with.
	Failed
	// Unknown means that the record may count, or may yet. Err says why that is all.
	Unknown
)
