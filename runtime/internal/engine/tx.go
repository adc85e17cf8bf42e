package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/syncgen/syncgen/runtime/internal/replica"
	"github.com/syncgen/syncgen/runtime/internal/typed"
)

// A Tx is one attempt at a transaction.
type Tx struct {
	drafter *drafter // nil once the attempt is over
	ctx     context.Context
	label   *label
	// aborted fails the attempt even if the function recovers from the panic
	// that came with it.
	aborted error
}

// Call adds a step, and returns the mutator's own error.
func (tx *Tx) Call(u replica.Update, body replica.Body) error {
	return tx.add(replica.Call{Mutator: tx.program().Mutators[u.UpdateID()], Update: u, Body: body})
}

// Apply adds steps that the caller has made, as far as the first that fails.
func (tx *Tx) Apply(updates []replica.Update) error {
	p := tx.program()
	for _, u := range updates {
		if u == nil {
			tx.abort(errors.New("a nil update"))
		}
		switch desc := p.Schema.State.Update(u.UpdateID()); {
		case desc == nil:
			tx.abort(fmt.Errorf("%s has no update %s", p.Schema.State.ID, u.UpdateID()))
		case desc.Retired:
			tx.abort(fmt.Errorf("the update %s is retired", desc.ID))
		}
		m := p.Mutators[u.UpdateID()]
		if err := tx.add(replica.Call{Mutator: m, Update: u, Body: m.NewBody(), Untyped: true}); err != nil {
			return err
		}
	}
	return nil
}

func (tx *Tx) add(c replica.Call) error {
	c.Ctx = tx.ctx
	err := tx.live().add(&c, tx.label, replica.Step)
	if refusal, ok := err.(*replica.Refusal); ok { //nolint:errorlint // A panic's value may be anything.
		return refusal.Err
	}
	if err != nil {
		tx.abort(err)
	}
	return nil
}

// View calls fn on the state, with the transaction's writes so far.
func (tx *Tx) View(fn func(state typed.State)) { tx.live().draft.Read(fn) }

// Copy returns a deep copy of that state.
func (tx *Tx) Copy() typed.State {
	state, err := tx.live().draft.Copy()
	if err != nil {
		tx.abort(err)
	}
	return state
}

func (tx *Tx) program() *replica.Program { return tx.live().reader.engine.Program }

func (tx *Tx) live() *drafter {
	if tx.drafter == nil {
		panic("syncgen: a transaction was used after its function returned")
	}
	if tx.aborted != nil {
		panic(tx.aborted)
	}
	return tx.drafter
}

// abort ends the attempt. It has to panic, since a step has the mutator's own
// signature, which may have no error.
func (tx *Tx) abort(err error) {
	tx.aborted = err
	panic(err)
}
