package runtime

import (
	"context"
	"errors"
	"fmt"

	"github.com/syncgen/syncgen/runtime/internal/replica"
)

// A Tx is one attempt at a transaction. A generated transaction type embeds it.
// It may be used only by the function it was passed to, and only until that returns.
type Tx[S any] struct {
	driver *driver[S] // nil once the attempt is over
	origin *origin
	// aborted fails the attempt even if the function recovers from the panic
	// that came with it.
	aborted error
}

// UpdateState is for generated code. It runs fn as one transaction, again and
// again until its updates commit or its result is confirmed against the log.
func UpdateState[S any](ctx context.Context, s *Synchronizer[S], fn func(*Tx[S]) error) error {
	return s.write(ctx, "UpdateState", work[S]{tx: fn})
}

// CallIn is for generated code. It is [Call] as one step of a transaction. If run
// returns an error the step leaves no trace. Any other failure ends the transaction.
func CallIn[S any, U Update[S], R any](tx *Tx[S], u U, run func(u U, state *S, at Stamp) (R, error)) (results R, err error) {
	err = tx.add(u, true, func(u replica.Update, state *S, at replica.Stamp) (err error) {
		results, err = run(u.(U), state, Stamp(at))
		return err
	})
	return results, err
}

// Step is for the code that the first release generated. It is [CallIn] for a
// function that keeps the results itself.
func Step[S any, U Update[S]](tx *Tx[S], u U, run func(u U, state *S, at Stamp) error) error {
	return tx.add(u, true, func(u replica.Update, state *S, at replica.Stamp) error { return run(u.(U), state, Stamp(at)) })
}

// apply adds an update that the caller made, and whose type may be anything.
func (tx *Tx[S]) apply(u Update[S]) error {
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
func (tx *Tx[S]) add(u replica.Update, generated bool, body replica.Body[S]) error {
	d := tx.live()
	if err := d.refusesWrites(tx.origin); err != nil {
		tx.abort(fmt.Errorf("%s: %w", u.UpdateID(), err))
	}
	result := d.Replica.Draft.Add(u, generated, tx.origin.who(), body)
	if result.Err != nil && !result.Refused {
		tx.abort(result.Err)
	}
	return result.Err
}

// State returns a deep copy of the state, with the transaction's writes so far.
func (tx *Tx[S]) State() S {
	d := tx.live()
	state, err := d.Program.Copy(d.Replica.Draft.State())
	if err = d.excuse(err); err != nil {
		panic(err)
	}
	return *state
}

// View calls fn on the state, with the transaction's writes so far, without
// copying it. fn must not change the state or keep any of it.
func (tx *Tx[S]) View(fn func(state *S)) { tx.live().Replica.Draft.Read(fn) }

func (tx *Tx[S]) live() *driver[S] {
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
func (tx *Tx[S]) abort(err error) {
	tx.aborted = named(tx.driver.name, err)
	panic(tx.aborted)
}
