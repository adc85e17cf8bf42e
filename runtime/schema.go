package runtime

import (
	"time"

	"github.com/syncgen/syncgen/internal/inspect"
	"github.com/syncgen/syncgen/runtime/verify"
	"github.com/syncgen/syncgen/runtime/wire"
)

// A Stamp tells a mutator when it runs, in a way that is the same in every process that
// runs the call. Declare it as the mutator's first parameter; the wrapper fills it in.
type Stamp struct {
	// Time is the writer's clock, in UTC, at the attempt that commits, or that of a
	// writer that overtook it. It can go back only if their clocks differ.
	Time time.Time
	// Revision is this update's own number, fit for a fencing token: it keeps
	// rising through compaction, migration, a restore and an import.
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

// SupportsGenerator3 is for generated code, which names it so that it fails to
// compile against a runtime that cannot serve it.
const SupportsGenerator3 = true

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
	// SetLocal, if set, gives state the local fields of an opener's initial value.
	// It is called on every state that is decoded or migrated. Clone keeps them.
	SetLocal func(state, initial *S)
	// Rebuild, if set, computes the derived fields afresh. It is called after
	// SetLocal and Clone, and at the first use after a patch.
	Rebuild func(state *S)
	// Unlock is set if the state holds mutexes, and resets them all. Functions that
	// look at a copy then run one at a time, and Unlock follows any panic on it.
	Unlock func(state *S)

	// Source is nil under -nosource.
	Source   *verify.Source
	Mutators []Mutator[S]
	// Methods lists the mutators and reads that the wrapper offers.
	Methods []Method
	// Previous, if set, leads here from an earlier version.
	Previous Migration[S]
}

// A Mutator is for generated code. It describes one kind of [Update].
type Mutator[S any] struct {
	ID string
	// Decode reads what EncodeArgs wrote. Missing trailing arguments are zero,
	// and extra ones are skipped.
	Decode func(d *wire.Decoder) Update[S]

	// ArgsMeaning and ResultsMeaning say what those stand for, where their stored types
	// leave that in doubt.
	ArgsMeaning, ResultsMeaning string
	// Plain says that the arguments hold nothing mutable and decode to exactly
	// what was encoded, so that every copy can be given the caller's own values.
	Plain bool
	// Lent holds the indices of the arguments whose writes the wrapper passes on.
	Lent []int
	// FailsClean says that the mutator writes nothing before it returns an error.
	FailsClean bool

	// Footprint lists in f all that u can write, if it is run next on state. It
	// changes nothing, never panics, and is deterministic. Nil means the whole state.
	Footprint func(f *wire.Footprint, u Update[S], state *S, at Stamp)

	Body Body[S]
	// Code is empty unless other processes may run the mutator.
	Code string
	// NeverOrdered says that they may only in order to keep derived fields current, since
	// those can differ between processes.
	NeverOrdered bool
	// Modules are the paths of the other modules whose code it reaches.
	Modules []string
}

// A Method is for generated code. It holds what reflection cannot tell about a
// method of the wrapper.
type Method = inspect.Method
