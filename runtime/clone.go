package runtime

import "github.com/syncgen/syncgen/runtime/wire"

// Clone returns a deep copy of v, for a mutator that keeps one value in two places
// of the state. The generator knows that the copy shares nothing with v.
//
// Like a copy of a state, it has its own unlocked mutexes, the same local fields,
// and derived fields that are built afresh. It shares functions, channels and
// errors with v. Clone panics if v contains itself.
func Clone[T any](v T) T { return wire.DeepCopy(v) }
