package runtime

import (
	"context"

	"github.com/syncgen/syncgen/runtime/internal/engine"
	"github.com/syncgen/syncgen/runtime/internal/typed"
	"github.com/syncgen/syncgen/runtime/wire"
)

// A Tx is one attempt at a transaction. A generated transaction type embeds it.
// It may be used only by the function it was passed to, and only until that returns.
type Tx[S any] struct {
	attempt *engine.Tx
	stale   map[string]*Mutator[S]
	writes  *wire.WriteLog
}

// WritesIn is for generated code. It returns the log of what tx's steps write through their arguments.
func WritesIn[S any](tx *Tx[S]) *wire.WriteLog { return tx.writes }

// UpdateState is for generated code. It runs fn as one transaction, again and
// again until its updates commit or its result is confirmed against the log.
func UpdateState[S any](ctx context.Context, s *Synchronizer[S], fn func(*Tx[S]) error) error {
	writes := new(wire.WriteLog)
	err := s.engine.UpdateState(ctx, func(tx *engine.Tx) error {
		writes.Undo()
		return fn(&Tx[S]{tx, s.stale, writes})
	})
	if err != nil {
		writes.Undo()
	}
	return err
}

// State returns a deep copy of the state, with the transaction's writes so far.
func (tx *Tx[S]) State() S { return *typed.Unwrap[S](tx.attempt.Copy()) }

// View calls fn on the state, with the transaction's writes so far, without
// copying it. fn must not change the state or keep any of it.
func (tx *Tx[S]) View(fn func(state *S)) {
	tx.attempt.View(func(state typed.State) { fn(typed.Unwrap[S](state)) })
}
