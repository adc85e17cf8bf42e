package runtime

import (
	"context"
	"errors"
	"fmt"

	"github.com/syncgen/syncgen/runtime/internal/replica"
	"github.com/syncgen/syncgen/runtime/internal/typed"
)

// A Tx is one attempt at a transaction. A generated transaction type embeds it.
// It may be used only by the function it was passed to, and only until that returns.
type Tx[S any] struct {
	attempt *transaction
	ctx     context.Context
}

// UpdateState is for generated code. It runs fn as one transaction, again and
// again until its updates commit or its result is confirmed against the log.
func UpdateState[S any](ctx context.Context, s *Synchronizer[S], fn func(*Tx[S]) error) error {
	return s.core.write(ctx, "UpdateState", work{tx: func(tx *transaction) error { return fn(&Tx[S]{tx, ctx}) }})
}

// CallIn is for generated code. It is [Call] as one step of a transaction. If run
// returns an error the step leaves no trace. Any other failure ends the transaction.
func CallIn[S any, U Update[S], R any](tx *Tx[S], u U, run func(U, context.Context, *S, Stamp) (R, error)) (results R, err error) {
	err = tx.attempt.add(u, true, func(u replica.Update, state typed.State, at replica.Stamp) (err error) {
		results, err = run(u.(U), tx.ctx, typed.Unwrap[S](state), Stamp(at))
		return err
	})
	return results, err
}

// State returns a deep copy of the state, with the transaction's writes so far.
func (tx *Tx[S]) State() S { return *typed.Unwrap[S](tx.attempt.copy()) }

// View calls fn on the state, with the transaction's writes so far, without
// copying it. fn must not change the state or keep any of it.
func (tx *Tx[S]) View(fn func(state *S)) {
	tx.attempt.live().Replica.Draft.Read(func(state typed.State) { fn(typed.Unwrap[S](state)) })
}

// A transaction is a [Tx] without its type.
type transaction struct {
	driver *driver // nil once the attempt is over
	label  *label
	// aborted fails the attempt even if the function recovers from the panic
	// that came with it.
	aborted error
}

// apply adds an update that the caller made, and whose type may be anything.
func (tx *transaction) apply(u replica.Update) error {
	p := tx.live().Program
	if u == nil {
		tx.abort(errors.New("a nil update"))
	}
	if desc := p.Schema.State.Update(u.UpdateID()); desc != nil && desc.Retired {
		tx.abort(fmt.Errorf("the update %s is retired", desc.ID))
	}
	return tx.add(u, false, p.Apply)
}

// add adds a step, and returns the mutator's own error.
func (tx *transaction) add(u replica.Update, generated bool, body replica.Body) error {
	d := tx.live()
	if err := d.refusesWrites(tx.label); err != nil {
		tx.abort(fmt.Errorf("%s: %w", u.UpdateID(), err))
	}
	result := d.Replica.Draft.Add(u, generated, tx.label.who(), body)
	if result.Err != nil && !result.Refused {
		tx.abort(result.Err)
	}
	return result.Err
}

func (tx *transaction) copy() typed.State {
	d := tx.live()
	state, err := d.Program.Copy(d.Replica.Draft.State())
	if err = d.excuse(err); err != nil {
		panic(err)
	}
	return state
}

func (tx *transaction) live() *driver {
	if tx.driver == nil {
		panic("syncgen: a transaction was used after its function returned")
	}
	if tx.aborted != nil {
		panic(tx.aborted)
	}
	return tx.driver
}

// abort ends the attempt. It has to panic, since a step has the mutator's own
// signature, which may have no error.
func (tx *transaction) abort(err error) {
	tx.aborted = named(tx.driver.name, err)
	panic(tx.aborted)
}
