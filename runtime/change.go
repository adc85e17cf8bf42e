package runtime

import (
	"iter"
	"time"

	"github.com/syncgen/syncgen/runtime/internal/engine"
	"github.com/syncgen/syncgen/runtime/internal/typed"
)

// A Change is one step in a state's history: either the whole State, or one
// Update. Both belong to the receiver.
type Change[S any] struct {
	// Revision is the state's revision after the change.
	Revision uint64
	// State, if not nil, replaces all that came before.
	State *S
	// Update is a value of one of the generated update types.
	Update Update[S]
	// Time is the one in the update's [Stamp], and Actor the one given to [WithActor].
	// With a State they are set only by [Synchronizer.Changes].
	Time  time.Time
	Actor string
	// EndsTransaction says that the state after this change is one that readers could see.
	// It is false for all but the last step of a transaction, and for all but the last of
	// the calls that were logged with one patch between them.
	EndsTransaction bool

	patch *engine.Patch
	codec *typed.Codec[S]
}

// ApplyTo takes the receiver's own copy of the state past the change. It runs no mutator,
// and so does just what the writer's did, whatever that was. All that a transaction did
// comes with the change that ends it. state must have had every change before this one.
func (c Change[S]) ApplyTo(state *S) error {
	switch {
	case c.State != nil:
		*state = *c.State
	case c.patch != nil:
		wrapped := c.codec.Wrap(*state)
		err := c.patch.ApplyTo(wrapped)
		*state = *typed.Unwrap[S](wrapped)
		return err
	}
	return nil
}

func (s *Synchronizer[S]) changes(feed iter.Seq2[engine.Change, error]) iter.Seq2[Change[S], error] {
	codec := s.schema.codec()
	return func(yield func(Change[S], error) bool) {
		feed(func(c engine.Change, err error) bool {
			next := Change[S]{Revision: c.Revision, Time: c.Time, Actor: c.Actor, EndsTransaction: c.Ends, patch: c.Patch, codec: codec}
			next.Update, _ = c.Update.(Update[S])
			if c.State != nil {
				next.State = typed.Unwrap[S](c.State)
			}
			return yield(next, err)
		})
	}
}
