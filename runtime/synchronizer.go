package runtime

import (
	"context"
	"iter"
	"time"

	"github.com/syncgen/syncgen/runtime/internal/engine"
	"github.com/syncgen/syncgen/runtime/internal/replica"
	"github.com/syncgen/syncgen/runtime/internal/typed"
	"github.com/syncgen/syncgen/runtime/segment"
)

// A Synchronizer is one process's handle on a shared state of type S. It is safe
// for concurrent use, and calls made at the same time share a record, so use one
// handle for each state.
type Synchronizer[S any] struct {
	engine *engine.Engine
	schema *Schema[S]
	stale  map[string]*Mutator[S]
}

// Open is for generated code. It returns a handle on the named state, caught up
// with the log. If there is no such state it stores initial, unless another
// opener's comes first. ctx covers the opening only.
func Open[S any](ctx context.Context, store segment.Store, name string, schema *Schema[S], initial S, opts ...Option) (*Synchronizer[S], error) {
	p, err := schema.program(&initial)
	if err != nil {
		return nil, engine.Named(name, err)
	}
	options, err := newOptions(opts, p.Schema.State)
	if err != nil {
		return nil, engine.Named(name, err)
	}
	schema.logChangedReads(options.Logger, name)
	e, err := engine.Open(ctx, store, name, p, schema.codec().Wrap(initial), options)
	if err != nil {
		return nil, engine.Named(name, err)
	}
	return &Synchronizer[S]{e, schema, schema.staleMutators()}, nil
}

// State returns a deep copy of the local state. Commits wait for it, and reads do not.
func (s *Synchronizer[S]) State() S {
	state, _, err := s.engine.View.Copy()
	if err != nil { // One of the state's own marshalling or rebuild methods has failed.
		panic(engine.Named(s.engine.Name, err))
	}
	return *typed.Unwrap[S](state)
}

// View calls fn on the local state without copying it. fn must not change the
// state or keep any of it, and should be quick: commits wait for it.
func (s *Synchronizer[S]) View(fn func(state *S)) { replica.ReadAs(s.engine.View, fn) }

// Revision returns the number of updates in the local state since the initial one.
func (s *Synchronizer[S]) Revision() uint64 { return s.engine.View.Revision() }

// Refresh brings the local state up to the log's tail as of the call.
func (s *Synchronizer[S]) Refresh(ctx context.Context) error { return s.engine.Refresh(ctx) }

// Apply commits ready-made updates as one: all of them or, if one fails, none.
func (s *Synchronizer[S]) Apply(ctx context.Context, updates ...Update[S]) error {
	all := make([]replica.Update, len(updates))
	for i, u := range updates {
		all[i] = u
	}
	return s.engine.Apply(ctx, all)
}

// Rewrite has fn change a copy of the whole state, of any size, and logs the result
// as one revision. It serves a restore, a backfill or a repair, while programs run.
//
// fn is called as a transaction's function is: perhaps more than once, and if it
// returns an error nothing changes. Only what it has changed is logged. Feeds get the
// whole state.
func (s *Synchronizer[S]) Rewrite(ctx context.Context, fn func(state *S) error) error {
	return s.engine.Rewrite(ctx, func(state typed.State) error { return fn(typed.Unwrap[S](state)) })
}

// Watch yields the whole local state, then each update in order, and follows the
// log meanwhile. It blocks no writer: a consumer that falls behind, or meets an
// update that was compacted away or that this binary cannot decode, gets the whole state
// again. For every update without a gap, use [Synchronizer.Changes].
//
// The sequence ends with an error: that of ctx, or the one that stops the handle
// following. It rides out a store that is down.
func (s *Synchronizer[S]) Watch(ctx context.Context) iter.Seq2[Change[S], error] {
	return s.changes(s.engine.Past(ctx).Watch())
}

// Changes yields every update after a revision, in order and with no gap, and then
// follows the log. It never takes one back. A [Synchronizer.Rewrite] or a migration comes
// as the whole state, and so does a call of a method that this binary lacks or has with
// other parameters. A consumer that is behind reads from the log, in bounded memory, and
// blocks nobody.
//
// The sequence ends with an error. That is [ErrCompacted] if the log no longer has the
// next update; see [Retain]. It is [ErrIncompatible] for an update from before a migration,
// and otherwise as for [Synchronizer.Watch].
func (s *Synchronizer[S]) Changes(ctx context.Context, after uint64) iter.Seq2[Change[S], error] {
	return s.changes(s.engine.Past(ctx).Changes(after))
}

// WaitUntil blocks until the local state satisfies cond, and follows the log
// meanwhile. It may miss a state that does not last. cond is called as by
// [Synchronizer.View], and errors are as for [Synchronizer.Watch].
func (s *Synchronizer[S]) WaitUntil(ctx context.Context, cond func(state *S) bool) error {
	return s.engine.WaitUntil(ctx, func() (holds bool) {
		s.View(func(state *S) { holds = cond(state) })
		return holds
	})
}

// WaitRevision blocks until the local state has reached a revision, such as one that
// another process has written. If it is there already, that costs nothing. Errors are
// as for [Synchronizer.Watch].
func (s *Synchronizer[S]) WaitRevision(ctx context.Context, revision uint64) error {
	reached := func() bool { return s.Revision() >= revision }
	if reached() {
		return nil
	}
	return s.engine.WaitUntil(ctx, reached)
}

// StateAt returns the state as it was at a revision. If that is too long ago, the error is
// [ErrCompacted]; see [Retain]. It is [ErrIncompatible] before a migration. Inside a
// transaction there is no state, and the error names the nearest revisions that have one.
func (s *Synchronizer[S]) StateAt(ctx context.Context, revision uint64) (S, error) {
	state, err := s.engine.Past(ctx).StateAt(revision)
	if err != nil {
		return *new(S), err
	}
	return *typed.Unwrap[S](state), nil
}

// RevisionAt returns the revision that the state had at a time: the one before the first
// update whose [Stamp] is later. It is 0 before the state was created. If the time is
// too long ago, the error is [ErrCompacted]; see [Retain].
func (s *Synchronizer[S]) RevisionAt(ctx context.Context, t time.Time) (uint64, error) {
	return s.engine.Past(ctx).RevisionAt(t)
}

// Compact writes a snapshot of the state as of the call, or later, and drops the
// records that it covers, as far as [Retain] allows. Reads and writes go on
// meanwhile. If ctx ends first, the compaction continues in the background.
func (s *Synchronizer[S]) Compact(ctx context.Context) error { return s.engine.Compact(ctx) }

// Stats returns the handle's current figures.
func (s *Synchronizer[S]) Stats() Stats { return s.engine.Stats() }

// Err says why the handle has stopped or is not keeping up, and is nil if all is
// well. [ErrClosed], [ErrNotFound], [ErrCorrupt] and a [PanicError] are final. An
// error from the store lasts until the store answers again.
func (s *Synchronizer[S]) Err() error { return s.engine.Err() }

// Close stops the handle, once it has finished a compaction that it began. It may
// take up to 3 s more to log what other processes would otherwise wait for, such as the
// outcomes of its last calls. Calls under way fail, reads go on serving the last state,
// and the store stays open.
func (s *Synchronizer[S]) Close() error { return s.engine.Close() }
