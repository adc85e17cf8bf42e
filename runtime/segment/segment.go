// Package segment is the contract between the runtime and a backend.
//
// A backend is a [Store] of named, append-only logs. It treats records as
// opaque bytes and needs one atomic step: append if the log has not moved.
// Package segmenttest checks an implementation against every rule stated here.
package segment

import (
	"context"
	"iter"
	"math"
	"slices"
)

// A Position is a record's place in its segment. Positions rise, but need not
// be dense. No record has position 0, which stands for "before everything".
type Position uint64

// Any is the position that makes [Segment.Append] unconditional.
const Any Position = math.MaxUint64

// A Record is one entry of a segment.
type Record struct {
	Position Position
	// Data stays valid after the read that yielded it. Nobody may modify it.
	Data []byte
}

// A Store holds segments by name. It is safe for concurrent use.
//
// A name is any text but the empty one, which Open refuses, and is only ever
// data: "scope/name" is a name, and so is "..".
//
// For a Store and its segments alike, a call whose context has already ended
// returns that context's error and has no effect, and a second Close is harmless.
type Store interface {
	// Open returns a handle on the named segment, creating it if need be.
	Open(ctx context.Context, name string) (Segment, error)

	// List returns the names of all segments, sorted.
	List(ctx context.Context) ([]string, error)

	// Delete removes a segment, if there is one. From then on its open handles
	// get [ErrGone], even if the name is used again.
	Delete(ctx context.Context, name string) error

	// Close releases the store. Its handles then get [ErrClosed].
	Close() error
}

// A Segment is a handle on one append-only log. It is safe for concurrent use.
//
// Every call is fenced: once the segment is deleted, the call fails with
// [ErrGone] and never touches a later segment of the same name.
type Segment interface {
	// Append adds a durable record if after is the tail (0 when the segment has
	// never held a record) or [Any]. Otherwise it returns [ErrConflict]. It
	// adds at most one record, and does not keep data.
	//
	// Unless [Definite] holds for the error, the record may have landed or may
	// land later. Append never hides such a doubt behind a definite error.
	Append(ctx context.Context, after Position, data []byte) (Position, error)

	// Read yields the durable records that follow after, in order; 0 starts at
	// the oldest one kept. It ends at the tail or, as it may lag, before it.
	// It never skips: if a record after a non-zero after is gone, or goes while
	// reading, it yields [ErrTruncated]. An error ends the sequence. The loop's
	// body may call the segment.
	//
	// Any position will do for after, not only a record's, and the cost of a
	// read does not grow with the number of records before it.
	Read(ctx context.Context, after Position) iter.Seq2[Record, error]

	// Tail returns the position of the last record appended, even if that has
	// been truncated, or 0. It is linearizable.
	Tail(ctx context.Context) (Position, error)

	// Wait blocks until a record follows after. It is a hint: it may return
	// nil early, though not so readily that a loop over it spins. After a fault
	// it may miss a record, so a caller also asks for the tail now and then, as
	// the runtime does.
	Wait(ctx context.Context, after Position) error

	// Truncate drops the records up to and including through. It is idempotent,
	// and neither moves the tail nor affects records appended later.
	Truncate(ctx context.Context, through Position) error

	// MaxRecordSize is the length of the longest record that Append accepts.
	MaxRecordSize() int

	// Close releases the handle, whose calls then get [ErrClosed].
	Close() error
}

// An Instant is a [Segment] whose calls, Wait aside, never wait for I/O or for
// another process. Implementing it is optional: since such calls cannot block, the
// runtime can make them on the caller's goroutine, and save a switch to another.
type Instant interface {
	// Instant is a marker, and is never called.
	Instant()
}

// An Exchanger is a [Segment] that can append and read in one round trip.
// Implementing it is optional: it speeds up writers that share a log.
type Exchanger interface {
	// Exchange is Append with [Any], and its errors are Append's. It also returns
	// a prefix of the records that Read would yield from after. Ideally that ends
	// with the new record, but it may be shorter, longer or empty. A failure to read,
	// such as [ErrTruncated], is not an error here: the caller learns of it from Read.
	Exchange(ctx context.Context, after Position, data []byte) (at Position, records []Record, err error)
}

// A Poller is a [Segment] that can share the cost of reading its tail with the
// other segments of its store. Implementing it is optional: it keeps many idle
// followers from loading the server.
type Poller interface {
	// PollTail is Tail, and as linearizable, but it may wait for about a second
	// so that one request serves many segments.
	PollTail(ctx context.Context) (Position, error)
}

// A Finder is a [Store] that can open a segment without creating it.
// Implementing it is optional.
type Finder interface {
	// Find is like Open, but returns [ErrNotFound] for an unused name.
	Find(ctx context.Context, name string) (Segment, error)
}

// Find opens a segment that exists, or returns [ErrNotFound]. If store is not a
// [Finder] it consults List, and may then recreate, empty, a segment that is
// deleted at that very moment.
func Find(ctx context.Context, store Store, name string) (Segment, error) {
	if finder, ok := store.(Finder); ok {
		return finder.Find(ctx, name)
	}
	names, err := store.List(ctx)
	if err != nil {
		return nil, err
	}
	if !slices.Contains(names, name) {
		return nil, ErrNotFound
	}
	return store.Open(ctx, name)
}
