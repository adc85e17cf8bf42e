package runtime

import (
	"context"
	"fmt"
	"iter"
	"reflect"
	"time"

	"github.com/syncgen/syncgen/internal/inspect"
	"github.com/syncgen/syncgen/runtime/internal/replica"
	"github.com/syncgen/syncgen/runtime/internal/typed"
	"github.com/syncgen/syncgen/runtime/wire"
)

// A Handle is any generated wrapper, or a [*Synchronizer].
type Handle interface {
	untyped() untyped
}

func init() {
	inspect.Of = func(h any) inspect.Handle { return h.(Handle).untyped() }
}

func (s *Synchronizer[S]) untyped() untyped { return untyped{s.core} }

// FromRuntime implements [inspect.RuntimeError].
func (*stateError) FromRuntime() {}

// untyped implements [inspect.Handle].
type untyped struct{ *core }

func (h untyped) Figures() any { return h.Stats() }
func (h untyped) Name() string { return h.name }

func (h untyped) Describe() inspect.Description {
	d := inspect.Description{Schema: h.program.Schema.State, Type: h.program.Zero.Struct().Type()}
	for _, m := range h.program.methods {
		d.Methods = append(d.Methods, inspect.Method(m))
	}
	return d
}

func (h untyped) Encoded() (data []byte, err error) {
	h.view.Read(func(state typed.State) { data, err = state.Append(nil) })
	return data, err
}

func (h untyped) Current(ctx context.Context) (state []byte, revision uint64, err error) {
	next, stop := iter.Pull2(h.Watch(ctx)) // its first change is the whole state
	defer stop()
	first, err, _ := next()
	if err == nil {
		state, err = first.State.Append(nil)
	}
	return state, first.Revision, err
}

func (h untyped) EncodedAt(ctx context.Context, revision uint64) ([]byte, error) {
	state, err := h.StateAt(ctx, revision)
	if err != nil {
		return nil, err
	}
	return state.Append(nil)
}

func (h untyped) History(ctx context.Context, after uint64) iter.Seq2[inspect.Change, error] {
	return func(yield func(inspect.Change, error) bool) {
		for c, err := range h.Changes(ctx, after) {
			change := inspect.Change{Revision: c.Revision, Time: c.Time, Actor: c.Actor}
			if c.Update != nil {
				change.Update = c.Update.UpdateID()
				change.Args, err = h.Encode(c.Update)
			}
			if !yield(change, err) || err != nil {
				return
			}
		}
	}
}

func (h untyped) Replace(ctx context.Context, fn func(current []byte) ([]byte, error)) error {
	return h.Rewrite(ctx, func(state typed.State) error {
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
	state, err := h.program.Zero.Decode(data)
	if err != nil {
		return nil, err
	}
	return state.Append(nil)
}

func (h untyped) Copy() (p inspect.Plain, err error) {
	h.view.Read(func(state typed.State) { p, err = plain{state, h.program}.Copy() })
	return p, err
}

func (h untyped) Follow(ctx context.Context, changed func()) error {
	return h.WaitUntil(ctx, func(typed.State) bool {
		changed()
		return false
	})
}

func (h untyped) Decode(id string, args []byte) (inspect.Update, error) {
	m := h.program.Mutators[id]
	if m == nil {
		return nil, fmt.Errorf("there is no update %s", id)
	}
	return m.DecodeArgs(new(wire.Decoder), args)
}

func (h untyped) Encode(u inspect.Update) ([]byte, error) {
	own, ok := u.(replica.Update)
	if !ok || !h.program.owns(own) {
		return nil, fmt.Errorf("%T is not an update of %s", u, h.program.Zero.Struct().Type())
	}
	var e wire.Encoder
	own.EncodeArgs(&e)
	return e.Result()
}

func (h untyped) Transact(ctx context.Context, updates []inspect.Update, result error) error {
	return h.write(ctx, "UpdateState", work{tx: func(tx *transaction) error {
		for _, u := range updates {
			if err := tx.add(u.(replica.Update), true, h.program.Apply); err != nil {
				return err
			}
		}
		return result
	}})
}

// plain implements [inspect.Plain].
type plain struct {
	state   typed.State
	program *program
}

func (p plain) Pointer() reflect.Value   { return p.state.Struct().Addr() }
func (p plain) Encoded() ([]byte, error) { return p.state.Append(nil) }

func (p plain) Apply(u inspect.Update, at time.Time, revision uint64) error {
	return p.program.Apply(u.(replica.Update), p.state, replica.Stamp{Time: at, Revision: revision})
}

func (p plain) Copy() (inspect.Plain, error) {
	state, err := p.program.Copy(p.state)
	if err != nil {
		return nil, err
	}
	return plain{state, p.program}, nil
}

func (p plain) Decode(data []byte) (inspect.Plain, error) {
	state, err := p.state.Decode(data)
	if err != nil {
		return nil, err
	}
	p.program.complete(state)
	return plain{state, p.program}, nil
}
