package segment

import "errors"

// A backend wraps these errors as it likes; callers use [errors.Is].
var (
	// ErrConflict means that a conditional append did not name the tail.
	ErrConflict = errors.New("the log has moved")

	// ErrTooLarge means that a record is over [Segment.MaxRecordSize].
	ErrTooLarge = errors.New("record too large")

	// ErrRejected marks any other failed append that has not landed and never
	// will, such as one that was not sent or that the server turned down.
	ErrRejected = errors.New("append rejected")

	// ErrTruncated means that a read would have skipped a dropped record.
	ErrTruncated = errors.New("the log was truncated")

	// ErrGone means that the segment was deleted after the handle was opened.
	ErrGone = errors.New("the log was deleted")

	// ErrNotFound means that no segment has the name given to [Find].
	ErrNotFound = errors.New("not found")

	// ErrClosed means that the handle or its store was closed before the call.
	ErrClosed = errors.New("closed")

	// ErrCorrupt means that stored data is damaged or lost. Retrying cannot help.
	ErrCorrupt = errors.New("corrupt data")
)

// Definite reports whether an error from [Segment.Append] proves that the call
// added no record and never will.
func Definite(err error) bool {
	return err != nil && (errors.Is(err, ErrConflict) || errors.Is(err, ErrTooLarge) ||
		errors.Is(err, ErrRejected) || errors.Is(err, ErrGone) || errors.Is(err, ErrClosed))
}
