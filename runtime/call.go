package runtime

import (
	"context"
	"errors"
	"unsafe"

	"github.com/syncgen/syncgen/runtime/internal/replica"
	"github.com/syncgen/syncgen/runtime/internal/typed"
	"github.com/syncgen/syncgen/runtime/wire"
)

// Call is for generated code. It commits one call of a mutator. run applies u to
// a state, and returns results that share nothing with that state; R is struct{}
// if there are none.
func Call[S any, U Update[S], R any](ctx context.Context, s *Synchronizer[S], u U, run func(U, context.Context, *S, Stamp) (R, error)) (R, error) {
	c := &typedCall[S, U, R]{ctx: ctx, u: u, body: run, schema: s.schema}
	if err := s.core.write(ctx, u.UpdateID(), work{call: c}); err != nil {
		if ctx.Err() == nil && errors.Is(err, c.refusal) {
			return c.results, err
		}
		return *new(R), err
	}
	return c.results, nil
}

// A mutatorCall is a [Call] without the types of its update and results.
type mutatorCall interface {
	update() replica.Update
	// run is a [replica.Body] that keeps the results.
	run(u replica.Update, state typed.State, at replica.Stamp) error
	encodeResults() ([]byte, error)
	decodeResults(data []byte) error
}

type typedCall[S any, U Update[S], R any] struct {
	u       replica.Update
	ctx     context.Context
	refusal error
	body    func(U, context.Context, *S, Stamp) (R, error)
	schema  *Schema[S]
	results R
}

func (c *typedCall[S, U, R]) update() replica.Update { return c.u }

func (c *typedCall[S, U, R]) run(u replica.Update, state typed.State, at replica.Stamp) (err error) {
	c.results, err = c.body(u.(U), c.ctx, typed.Unwrap[S](state), Stamp(at))
	c.refusal = err
	return err
}

func (c *typedCall[S, U, R]) codec() (results[R], error) {
	for i := range c.schema.Mutators {
		if codec, ok := c.schema.Mutators[i].Body.(results[R]); ok && codec.encode != nil && c.schema.Mutators[i].ID == c.u.UpdateID() {
			return codec, nil
		}
	}
	return results[R]{}, errors.New("they are of a type that cannot be stored")
}

func (c *typedCall[S, U, R]) encodeResults() ([]byte, error) {
	if unsafe.Sizeof(c.results) == 0 {
		return nil, nil
	}
	codec, err := c.codec()
	if err != nil {
		return nil, err
	}
	var e wire.Encoder
	codec.encode(&e, &c.results)
	return e.Result()
}

func (c *typedCall[S, U, R]) decodeResults(data []byte) error {
	if unsafe.Sizeof(c.results) == 0 {
		return nil
	}
	codec, err := c.codec()
	if err != nil {
		return err
	}
	c.results = *new(R) // An earlier attempt may have left some.
	var d wire.Decoder
	d.Reset(data)
	if codec.decode(&d, &c.results); d.Result() == nil && d.Skipped() {
		return errors.New("they have a field that it lacks")
	}
	return d.Result()
}
