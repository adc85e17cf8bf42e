package runtime

import (
	"context"
	"fmt"
	"reflect"
	"time"

	"github.com/syncgen/syncgen/internal/inspect"
	"github.com/syncgen/syncgen/runtime/internal/engine"
	"github.com/syncgen/syncgen/runtime/internal/replica"
	"github.com/syncgen/syncgen/runtime/internal/typed"
	"github.com/syncgen/syncgen/runtime/segment"
	"github.com/syncgen/syncgen/runtime/wire"
)

// A Handle is any generated wrapper, or a [*Synchronizer].
type Handle interface {
	untyped() untyped
}

func init() {
	inspect.Of = func(h any) inspect.Handle { return h.(Handle).untyped() }
}

func (s *Synchronizer[S]) untyped() untyped {
	return untyped{s.engine, s.schema.Methods, s.schema.replayable, func(u inspect.Update) bool {
		_, ok := u.(Update[S])
		return ok
	}}
}

// replayable returns the ids of the mutators that the generator has proved deterministic.
func (s *Schema[S]) replayable() (ids []string) {
	for _, m := range s.Mutators {
		if m.Code != "" && !m.NeverOrdered {
			ids = append(ids, m.ID)
		}
	}
	return ids
}

// untyped implements [inspect.Handle].
type untyped struct {
	engine     *engine.Engine
	methods    []Method
	replayable func() []string
	// owns reports whether u is an update of this state.
	owns func(u inspect.Update) bool
}

func (h untyped) Name() string                      { return h.engine.Name }
func (h untyped) Revision() uint64                  { return h.engine.View.Revision() }
func (h untyped) Stats() Stats                      { return h.engine.Stats() }
func (h untyped) Log() segment.Segment              { return h.engine.Log() }
func (h untyped) Err() error                        { return h.engine.Err() }
func (h untyped) Close() error                      { return h.engine.Close() }
func (h untyped) Refresh(ctx context.Context) error { return h.engine.Refresh(ctx) }
func (h untyped) Compact(ctx context.Context) error { return h.engine.Compact(ctx) }

func (h untyped) Describe() inspect.Description {
	p := h.engine.Program
	return inspect.Description{Schema: p.Schema.State, Logged: &p.Schema, Type: p.Zero.Struct().Type(), Methods: h.methods, Replayable: h.replayable()}
}

func (h untyped) Encoded() (data []byte, err error) {
	h.engine.View.Read(func(state typed.State) { data, err = state.Append(nil) })
	return data, err
}

func (h untyped) Working(ctx context.Context) (data []byte, err error) {
	err = h.engine.UpdateState(ctx, func(tx *engine.Tx) (err error) {
		tx.View(func(state typed.State) { data, err = state.Append(nil) })
		return err
	})
	return data, err
}

func (h untyped) Current(context.Context) (data []byte, revision uint64, err error) {
	state, revision, err := h.engine.View.Copy()
	if err == nil {
		data, err = state.Append(nil)
	}
	return data, revision, err
}

func (h untyped) EncodedAt(ctx context.Context, revision uint64) ([]byte, error) {
	state, err := h.engine.Past(ctx).StateAt(revision)
	if err != nil {
		return nil, err
	}
	return state.Append(nil)
}

func (h untyped) Replace(ctx context.Context, fn func(current []byte) ([]byte, error)) error {
	return h.engine.Rewrite(ctx, func(state typed.State) error {
		data, err := state.Append(nil)
		if err == nil {
			data, err = fn(data)
		}
		if err != nil {
			return err
		}
		next, err := state.Decode(data)
		if err == nil {
			state.Struct().Set(next.Struct())
		}
		return err
	})
}

func (h untyped) Normalize(data []byte) ([]byte, error) {
	state, err := h.engine.Program.Zero.Decode(data)
	if err != nil {
		return nil, err
	}
	return state.Append(nil)
}

func (h untyped) Copy() (inspect.Plain, error) {
	state, _, err := h.engine.View.Copy()
	if err != nil {
		return nil, err
	}
	return plain{state, h.engine.Program}, nil
}

func (h untyped) Follow(ctx context.Context, changed func()) error {
	return h.engine.WaitUntil(ctx, func() bool {
		changed()
		return false
	})
}

func (h untyped) Decode(id string, args []byte) (inspect.Update, error) {
	m := h.engine.Program.Mutators[id]
	if m == nil {
		return nil, fmt.Errorf("there is no update %s", id)
	}
	return m.DecodeArgs(new(wire.Decoder), args)
}

func (h untyped) Encode(u inspect.Update) ([]byte, error) {
	if !h.owns(u) {
		return nil, fmt.Errorf("%T is not an update of %s", u, h.engine.Program.Zero.Struct().Type())
	}
	var e wire.Encoder
	u.(replica.Update).EncodeArgs(&e)
	return e.Result()
}

func (h untyped) Transact(ctx context.Context, updates []inspect.Update, result error) error {
	return h.engine.UpdateState(ctx, func(tx *engine.Tx) error {
		for _, u := range updates {
			if err := tx.Call(u.(replica.Update), h.engine.Program.Mutators[u.UpdateID()].NewBody()); err != nil {
				return err
			}
		}
		return result
	})
}

// plain implements [inspect.Plain].
type plain struct {
	state   typed.State
	program *replica.Program
}

func (p plain) Pointer() reflect.Value   { return p.state.Struct().Addr() }
func (p plain) Encoded() ([]byte, error) { return p.state.Append(nil) }

func (p plain) Apply(u inspect.Update, at time.Time, revision uint64) error {
	return p.program.Mutators[u.UpdateID()].NewBody().Run(context.Background(), u.(replica.Update), p.state, at, revision)
}

func (p plain) Copy() (inspect.Plain, error) {
	state, err := p.program.Copy(p.state)
	if err != nil {
		return nil, err
	}
	return plain{state, p.program}, nil
}

func (p plain) Decode(data []byte) (inspect.Plain, error) {
	state, err := p.program.Load(data)
	if err != nil {
		return nil, err
	}
	return plain{state, p.program}, nil
}
