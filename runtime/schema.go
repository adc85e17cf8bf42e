package runtime

import (
	"time"

	"github.com/syncgen/syncgen/runtime/wire"
)

// A Stamp tells a mutator when it runs, in a way that every process replays
// alike. Declare it as the mutator's first parameter; the wrapper fills it in.
type Stamp struct {
	// Time is the writer's clock, in UTC, at the attempt that commits. Between
	// writers it can go back.
	Time time.Time
	// Revision is this update's own number, fit for a fencing token: it survives
	// compaction and migration, and only restoring an older savepoint reissues it.
	Revision uint64
}

// An Update is one call of a mutator of S, as a value. Only the types that
// syncgen generates implement it.
type Update[S any] interface {
	// UpdateID returns the id under which the mutator is logged.
	UpdateID() string
	// ApplyTo calls the mutator on a plain state, and returns its error.
	ApplyTo(state *S, at Stamp) error
	// EncodeArgs is for the runtime. It writes the arguments as one array.
	EncodeArgs(e *wire.Encoder)
}

// SupportsGenerator1 is for generated code, which names it so that it fails to
// compile against a runtime that cannot serve it.
const SupportsGenerator1 = true

// A Schema is for generated code. It tells the runtime all about a state type.
type Schema[S any] struct {
	// Description is the state's entry in syncgen.lock.
	Description string
	// TypeArgs are the type arguments of a generic state.
	TypeArgs []wire.TypeArg

	Encode func(e *wire.Encoder, state *S)
	// Decode fills a zero state.
	Decode func(d *wire.Decoder, state *S)
	// Clone overwrites dst with a deep copy of src.
	Clone func(c *wire.Cloner, dst, src *S)
	// MakeMaps, if set, replaces the state's top-level nil maps with empty ones.
	MakeMaps func(state *S)

	Mutators []Mutator[S]
	// Previous, if set, leads here from an earlier version.
	Previous Migration[S]
}

// A Mutator is for generated code. It describes one kind of [Update].
type Mutator[S any] struct {
	ID string
	// Decode reads what EncodeArgs wrote. Missing trailing arguments are zero,
	// and extra ones are skipped.
	Decode func(d *wire.Decoder) Update[S]

	// Plain says that the arguments hold nothing mutable and decode to exactly
	// what was encoded, so that every copy can be given the caller's own values.
	Plain bool
	// FailsClean says that the mutator writes nothing before it returns an error.
	FailsClean bool

	// Restore copies from src to dst every place that u can have written in dst.
	// The updates of a batch are restored in any order. If neither Restore nor
	// Capture is set, the whole state is copied.
	Restore func(c *wire.Cloner, u Update[S], dst, src *S)
	// Capture stands in for Restore where the places depend on the state. It is
	// called just before u runs on state.
	Capture func(u Update[S], state *S) (restore func(c *wire.Cloner, dst, src *S))
}
