package runtime

import "context"

// Call is for generated code. It commits one call of a mutator. run applies u to
// a state, and returns results that share nothing with that state; R is struct{}
// if there are none. With an error the results are zero.
func Call[S any, U Update[S], R any](ctx context.Context, s *Synchronizer[S], u U, run func(u U, state *S, at Stamp) (R, error)) (R, error) {
	var out R
	err := UpdateState(ctx, s, func(tx *Tx[S]) (err error) {
		out, err = CallIn(tx, u, run)
		return err
	})
	if err != nil {
		var zero R
		return zero, err
	}
	return out, nil
}

// CallIn is for generated code. It is [Call] as one step of a transaction. If run
// returns an error the step leaves no trace. Any other failure ends the transaction.
func CallIn[S any, U Update[S], R any](tx *Tx[S], u U, run func(u U, state *S, at Stamp) (R, error)) (out R, err error) {
	err = Step(tx, u, func(u U, state *S, at Stamp) (err error) {
		out, err = run(u, state, at)
		return err
	})
	return out, err
}
