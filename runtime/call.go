package runtime

import (
	"context"
	"errors"
	"time"
	"unsafe"

	"github.com/syncgen/syncgen/runtime/internal/replica"
	"github.com/syncgen/syncgen/runtime/internal/typed"
	"github.com/syncgen/syncgen/runtime/wire"
)

// Call is for generated code. It commits one call of a mutator. run applies u to
// a state, and returns results that share nothing with that state; R is struct{}
// if there are none. With any error but the mutator's own, the results are zero.
func Call[S any, U Update[S], R any](ctx context.Context, s *Synchronizer[S], u U, run func(U, context.Context, *S, Stamp) (R, error)) (R, error) {
	c := &call[S, U, R]{run: run, schema: s.schema}
	writeBack := c.lendIfStale(s.stale, u)
	refused, err := s.engine.Call(ctx, u, c)
	if err == nil && writeBack != nil {
		writeBack(nil)
	}
	if err != nil && !refused {
		return *new(R), err
	}
	return c.results, err
}

// CallIn is for generated code. It is [Call] as one step of a transaction. If run
// returns an error the step leaves no trace. Any other failure ends the transaction.
func CallIn[S any, U Update[S], R any](tx *Tx[S], u U, run func(U, context.Context, *S, Stamp) (R, error)) (R, error) {
	c := &call[S, U, R]{run: run}
	writeBack := c.lendIfStale(tx.stale, u)
	err := tx.attempt.Call(u, c)
	if err == nil && writeBack != nil {
		writeBack(tx.writes)
	}
	return c.results, err
}

// A Body is for generated code. It runs a mutator, and stores what that returns.
type Body[S any] interface {
	// newCall returns one call of the mutator, which is one of a schema's.
	newCall(schema *Schema[S]) replica.Body
}

// BodyOf is for generated code. run is as for [Call]. encode and decode are nil if there
// are no results, or they cannot be stored.
func BodyOf[S any, U Update[S], R any](run func(U, context.Context, *S, Stamp) (R, error), encode func(*wire.Encoder, *R), decode func(*wire.Decoder, *R)) Body[S] {
	return &body[S, U, R]{run, encode, decode}
}

type body[S any, U Update[S], R any] struct {
	run    func(U, context.Context, *S, Stamp) (R, error)
	encode func(*wire.Encoder, *R)
	decode func(*wire.Decoder, *R)
}

func (b *body[S, U, R]) newCall(schema *Schema[S]) replica.Body {
	return &call[S, U, R]{run: b.run, schema: schema}
}

// A call implements [replica.Body].
type call[S any, U Update[S], R any] struct {
	run     func(U, context.Context, *S, Stamp) (R, error)
	schema  *Schema[S]
	results R
}

func (c *call[S, U, R]) Run(ctx context.Context, u replica.Update, state typed.State, at time.Time, revision uint64) (err error) {
	c.results, err = c.run(u.(U), ctx, typed.Unwrap[S](state), Stamp{Time: at, Revision: revision})
	return err
}

// codec returns the body that can store the call's results. Each mutator has its own U.
func (c *call[S, U, R]) codec() (*body[S, U, R], error) {
	for i := range c.schema.Mutators {
		if b, ok := c.schema.Mutators[i].Body.(*body[S, U, R]); ok && b.encode != nil {
			return b, nil
		}
	}
	return nil, errors.New("they are of a type that cannot be stored")
}

func (c *call[S, U, R]) Results() ([]byte, error) {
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

func (c *call[S, U, R]) SetResults(stored []byte) error {
	if unsafe.Sizeof(c.results) == 0 {
		return nil
	}
	codec, err := c.codec()
	if err != nil {
		return err
	}
	c.results = *new(R) // An earlier attempt may have left some.
	var d wire.Decoder
	d.Reset(stored)
	codec.decode(&d, &c.results)
	if d.Result() == nil && d.Skipped() {
		return errors.New("they have a field that it lacks")
	}
	return d.Result()
}
