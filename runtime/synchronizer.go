package runtime

import (
	"context"
	"iter"
	"time"

	"github.com/syncgen/syncgen/runtime/internal/replica"
	"github.com/syncgen/syncgen/runtime/internal/typed"
	"github.com/syncgen/syncgen/runtime/segment"
)

// A Synchronizer is one process's handle on a shared state of type S. It is safe
// for concurrent use, and calls made at the same time share a record, so use one
// handle for each state.
type Synchronizer[S any] struct {
	core   *core
	schema *Schema[S]
}

// Open is for generated code. It returns a handle on the named state, caught up
// with the log. If there is no such state it stores initial, unless another
// opener's comes first. ctx covers the opening only.
func Open[S any](ctx context.Context, store segment.Store, name string, schema *Schema[S], initial S, opts ...Option) (*Synchronizer[S], error) {
	p, err := newProgram(schema, &initial)
	if err != nil {
		return nil, named(name, err)
	}
	c, err := open(ctx, store, name, p, schema.codec().Wrap(initial), opts)
	if err != nil {
		return nil, named(name, unnamed(err))
	}
	return &Synchronizer[S]{c, schema}, nil
}

// State returns a deep copy of the local state. Commits wait for it, and reads do not.
//
// A state must be a tree. If a mutator has tied it into a cycle, State panics
// with an error that names the path.
func (s *Synchronizer[S]) State() S { return *typed.Unwrap[S](s.core.State()) }

// View calls fn on the local state without copying it. fn must not change the
// state or keep any of it, and should be quick: commits wait for it.
func (s *Synchronizer[S]) View(fn func(state *S)) { replica.ReadAs(s.core.view, fn) }

// Revision returns the number of updates in the local state since the initial one.
func (s *Synchronizer[S]) Revision() uint64 { return s.core.Revision() }

// Refresh brings the local state up to the log's tail as of the call.
func (s *Synchronizer[S]) Refresh(ctx context.Context) error { return s.core.Refresh(ctx) }

// Apply commits ready-made updates as one: all of them or, if one fails, none.
func (s *Synchronizer[S]) Apply(ctx context.Context, updates ...Update[S]) error {
	all := make([]replica.Update, len(updates))
	for i, u := range updates {
		all[i] = u
	}
	return s.core.Apply(ctx, all)
}

// Rewrite has fn change a copy of the whole state, of any size, and logs the result
// as one revision. It serves a restore, a backfill or a repair, while programs run.
//
// fn is called as a transaction's function is: perhaps more than once, and if it
// returns an error nothing changes. It is never replayed, so it need not be
// deterministic. Watchers get the whole state. Rewrite needs format 2.
func (s *Synchronizer[S]) Rewrite(ctx context.Context, fn func(state *S) error) error {
	return s.core.Rewrite(ctx, func(state typed.State) error { return fn(typed.Unwrap[S](state)) })
}

// Watch yields the whole local state, then each update in order, and follows the
// log meanwhile. It blocks no writer: a consumer that falls behind, or whose
// updates were compacted away before the handle read them, gets the whole state
// again. For every update without a gap, use [Synchronizer.Changes].
//
// The sequence ends with an error: that of ctx, or the one that stops the handle
// following. It rides out a store that is down.
func (s *Synchronizer[S]) Watch(ctx context.Context) iter.Seq2[Change[S], error] {
	return typedChanges[S](s.core.Watch(ctx))
}

// Changes yields every update after a revision, in order and with no gap, and then
// follows the log. A [Synchronizer.Rewrite] comes as the whole state. A consumer that is
// behind reads from the log, in bounded memory, and blocks nobody.
//
// The sequence ends with an error. That is [ErrCompacted] if the log no longer has the
// next update; see [Retain]. It is [ErrIncompatible] before a migration, and [ErrDiverged]
// if an operator marks a call that it has yielded as failed. It also ends at an update
// that this binary cannot decode, and as that of [Synchronizer.Watch] does.
func (s *Synchronizer[S]) Changes(ctx context.Context, after uint64) iter.Seq2[Change[S], error] {
	return typedChanges[S](s.core.Changes(ctx, after))
}

// WaitUntil blocks until the local state satisfies cond, and follows the log
// meanwhile. It may miss a state that does not last. cond is called as by
// [Synchronizer.View], and errors are as for [Synchronizer.Watch].
func (s *Synchronizer[S]) WaitUntil(ctx context.Context, cond func(state *S) bool) error {
	return s.core.WaitUntil(ctx, func(state typed.State) bool { return cond(typed.Unwrap[S](state)) })
}

// WaitRevision blocks until the local state has reached a revision, such as one that
// another process has written. If it is there already, that costs nothing. Errors are
// as for [Synchronizer.Watch].
func (s *Synchronizer[S]) WaitRevision(ctx context.Context, revision uint64) error {
	return s.core.WaitRevision(ctx, revision)
}

// StateAt returns the state as it was at a revision, by replaying the log. If that is
// too long ago, the error is [ErrCompacted]; see [Retain]. It is [ErrIncompatible]
// before a migration, and [ErrDiverged] if this binary cannot be shown to replay the
// calls as they ran.
func (s *Synchronizer[S]) StateAt(ctx context.Context, revision uint64) (S, error) {
	state, err := s.core.StateAt(ctx, revision)
	if err != nil {
		return *new(S), err
	}
	return *typed.Unwrap[S](state), nil
}

// RevisionAt returns the revision that the state had at a time: the one before the first
// update whose [Stamp] is later. It is 0 before the state was created. If the time is
// too long ago, the error is [ErrCompacted]; see [Retain].
func (s *Synchronizer[S]) RevisionAt(ctx context.Context, t time.Time) (uint64, error) {
	return s.core.RevisionAt(ctx, t)
}

// Compact writes a snapshot of the state as of the call, or later, and drops the
// records that it covers, as far as [Retain] allows. Reads and writes go on
// meanwhile. If ctx ends first, the compaction continues in the background.
func (s *Synchronizer[S]) Compact(ctx context.Context) error { return s.core.Compact(ctx) }

// Stats returns the handle's current figures.
func (s *Synchronizer[S]) Stats() Stats { return s.core.Stats() }

// Err says why the handle has stopped or is not keeping up, and is nil if all is
// well. [ErrClosed], [ErrNotFound], [ErrCorrupt] and a [PanicError] are final. An
// error from the store lasts until the store answers again.
func (s *Synchronizer[S]) Err() error { return s.core.Err() }

// Close stops the handle, once it has finished a compaction that it began. It may
// take up to 3 s more for last records that spare the other processes a wait. Calls
// under way fail, reads go on serving the last state, and the store stays open.
func (s *Synchronizer[S]) Close() error { return s.core.Close() }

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
	// With a State they are set only by [Synchronizer.Changes], to the rewrite's.
	Time  time.Time
	Actor string
}

func typedChanges[S any](changes iter.Seq2[change, error]) iter.Seq2[Change[S], error] {
	return func(yield func(Change[S], error) bool) {
		changes(func(c change, err error) bool {
			next := Change[S]{Revision: c.Revision, Time: c.Time, Actor: c.Actor}
			if next.Update, _ = c.Update.(Update[S]); c.State != nil {
				next.State = typed.Unwrap[S](c.State)
			}
			return yield(next, err)
		})
	}
}
