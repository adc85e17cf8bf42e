// Package inspect lets this module's tools work on a handle whose state type they
// do not know. States and arguments pass through it in their stored form.
package inspect

import (
	"context"
	"reflect"
	"time"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/schema"
	"github.com/syncgen/syncgen/runtime/segment"
)

// Of returns the view of a runtime.Handle. Package runtime sets it, which keeps the
// view out of its API.
var Of func(handle any) Handle

// A Handle is a runtime.Synchronizer without its type parameter.
type Handle interface {
	Refresh(ctx context.Context) error
	Compact(ctx context.Context) error
	Revision() uint64
	Err() error
	Close() error
	Stats() Stats

	Name() string
	Describe() Description

	// Encoded returns the local state.
	Encoded() ([]byte, error)
	// Working returns the copy on which the handle runs its calls. With none under way,
	// that differs from the local state only if a call has left its footprint.
	Working(ctx context.Context) ([]byte, error)
	// Current returns the local state with its revision.
	Current(ctx context.Context) (state []byte, revision uint64, err error)
	// EncodedAt is StateAt.
	EncodedAt(ctx context.Context, revision uint64) ([]byte, error)
	// Log returns the handle's log, to be read beside it.
	Log() segment.Segment
	// Replace is Rewrite.
	Replace(ctx context.Context, fn func(current []byte) ([]byte, error)) error
	// Normalize decodes a state and encodes it again.
	Normalize(state []byte) ([]byte, error)
	// Copy returns a copy of the local state that belongs to no handle.
	Copy() (Plain, error)
	// Follow calls changed now and whenever the local state may have changed. It
	// returns the error that would end a watch.
	Follow(ctx context.Context, changed func()) error

	// Decode makes a value of a generated update type.
	Decode(id string, args []byte) (Update, error)
	// Encode returns an update's arguments.
	Encode(u Update) ([]byte, error)
	// Transact runs the updates in a transaction whose function then returns result.
	// It ends early with the error of an update that fails.
	Transact(ctx context.Context, updates []Update, result error) error
}

// A RuntimeError is an error of the runtime or the store, as opposed to a mutator's own.
type RuntimeError interface {
	error
	FromRuntime()
}

// An Update is a runtime.Update. Its struct has a field for each argument.
type Update interface{ UpdateID() string }

// A Plain is a state on its own, as a program without syncgen would have it.
type Plain interface {
	// Pointer returns the state's address, on which its methods can be called.
	Pointer() reflect.Value
	Apply(u Update, at time.Time, revision uint64) error
	Encoded() ([]byte, error)
	Copy() (Plain, error)
	// Decode returns another state, with this one's local fields.
	Decode(data []byte) (Plain, error)
}

// A Description is what the generated code says of a state.
type Description struct {
	Schema *schema.State
	// Logged is Schema as the log records it.
	Logged  *journal.Schema
	Type    reflect.Type
	Methods []Method
	// Replayable holds the ids of the mutators that the generator has proved deterministic.
	Replayable []string
}

// A Method holds what reflection cannot tell about a method of the wrapper.
type Method struct {
	Name string
	// Update is a mutator's id, and is empty for a read.
	Update string
	// Params are the names of its parameters, without the context and the stamp.
	Params []string
}

// Stats describes a handle and its log. Package runtime documents its fields.
type Stats struct {
	Revision                            uint64
	Confirmed                           time.Time
	Commits, Conflicts                  uint64
	LogUpdates, LogBytes, SnapshotBytes uint64
	Compactions                         uint64
	CompactionBlocked                   error
	Divergences                         uint64
	Format                              int
	Retention                           time.Duration
	OldestRevision                      uint64
}
