package runtime

import (
	"context"
	"fmt"
	"iter"
	"reflect"
	"time"

	"github.com/syncgen/syncgen/internal/inspect"
	"github.com/syncgen/syncgen/internal/schema"
	"github.com/syncgen/syncgen/runtime/wire"
)

// A Handle is any generated wrapper, or a [*Synchronizer].
type Handle interface {
	untyped() inspect.Handle
}

func init() {
	inspect.Of = func(h any) inspect.Handle { return h.(Handle).untyped() }
}

func (s *Synchronizer[S]) untyped() inspect.Handle { return untyped[S]{s, s.schema} }

// FromRuntime implements [inspect.RuntimeError].
func (*stateError) FromRuntime() {}

// untyped implements [inspect.Handle]. Its methods are the runtime's own, even
// where a wrapper has a mutator of the same name.
type untyped[S any] struct {
	*Synchronizer[S]
	generated *Schema[S]
}

func (h untyped[S]) Figures() any { return h.Stats() }
func (h untyped[S]) Name() string { return h.name }

func (h untyped[S]) Describe() inspect.Description {
	// Neither step can fail, since Open has taken both.
	args := make([]*schema.Type, len(h.generated.TypeArgs))
	for i, arg := range h.generated.TypeArgs {
		args[i], _ = arg.Shape()
	}
	state, _ := schema.Parse(h.generated.Description, args...)

	d := inspect.Description{Schema: state, Type: reflect.TypeFor[S]()}
	for _, m := range h.generated.Methods {
		d.Methods = append(d.Methods, inspect.Method(m))
	}
	return d
}

func (h untyped[S]) Encoded() (data []byte, err error) {
	h.View(func(state *S) { data, err = plain[S]{state, h.generated}.Encoded() })
	return data, err
}

func (h untyped[S]) Current(ctx context.Context) (state []byte, revision uint64, err error) {
	next, stop := iter.Pull2(h.Watch(ctx)) // its first change is the whole state
	defer stop()
	first, err, _ := next()
	if err == nil {
		state, err = plain[S]{first.State, h.generated}.Encoded()
	}
	return state, first.Revision, err
}

func (h untyped[S]) EncodedAt(ctx context.Context, revision uint64) ([]byte, error) {
	state, err := h.StateAt(ctx, revision)
	if err != nil {
		return nil, err
	}
	return plain[S]{&state, h.generated}.Encoded()
}

func (h untyped[S]) History(ctx context.Context, after uint64) iter.Seq2[inspect.Change, error] {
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

func (h untyped[S]) Replace(ctx context.Context, fn func(current []byte) ([]byte, error)) error {
	return h.Rewrite(ctx, func(state *S) error {
		data, err := plain[S]{state, h.generated}.Encoded()
		if err == nil {
			data, err = fn(data)
		}
		if err != nil {
			return err
		}
		return wire.DecodeState(data, state, h.generated.Decode)
	})
}

func (h untyped[S]) Normalize(data []byte) ([]byte, error) {
	state := new(S)
	if err := wire.DecodeState(data, state, h.generated.Decode); err != nil {
		return nil, err
	}
	return plain[S]{state, h.generated}.Encoded()
}

func (h untyped[S]) Copy() (p inspect.Plain, err error) {
	h.View(func(state *S) { p, err = plain[S]{state, h.generated}.Copy() })
	return p, err
}

func (h untyped[S]) Follow(ctx context.Context, changed func()) error {
	return h.WaitUntil(ctx, func(*S) bool {
		changed()
		return false
	})
}

func (h untyped[S]) Decode(id string, args []byte) (inspect.Update, error) {
	for _, m := range h.generated.Mutators {
		if m.ID == id {
			var d wire.Decoder
			d.Reset(args)
			u := m.Decode(&d)
			return u, d.Result()
		}
	}
	return nil, fmt.Errorf("there is no update %s", id)
}

func (h untyped[S]) Encode(u inspect.Update) ([]byte, error) {
	typed, ok := u.(Update[S])
	if !ok {
		return nil, fmt.Errorf("%T is not an update of %s", u, reflect.TypeFor[S]())
	}
	var e wire.Encoder
	typed.EncodeArgs(&e)
	return e.Result()
}

func (h untyped[S]) Transact(ctx context.Context, updates []inspect.Update, result error) error {
	return UpdateState(ctx, h.Synchronizer, func(tx *Tx[S]) error {
		for _, u := range updates {
			if err := Step(tx, u.(Update[S]), Update[S].ApplyTo); err != nil {
				return err
			}
		}
		return result
	})
}

// plain implements [inspect.Plain].
type plain[S any] struct {
	state     *S
	generated *Schema[S]
}

func (p plain[S]) Pointer() reflect.Value { return reflect.ValueOf(p.state) }

func (p plain[S]) Apply(u inspect.Update, at time.Time, revision uint64) error {
	return u.(Update[S]).ApplyTo(p.state, Stamp{Time: at, Revision: revision})
}

func (p plain[S]) Encoded() ([]byte, error) {
	return wire.EncodeState(nil, p.state, p.generated.Encode)
}

func (p plain[S]) Copy() (inspect.Plain, error) {
	state := new(S)
	if err := wire.CloneState(state, p.state, p.generated.Clone); err != nil {
		return nil, err
	}
	return p.rebuilt(state), nil
}

func (p plain[S]) Decode(data []byte) (inspect.Plain, error) {
	state := new(S)
	if err := wire.DecodeState(data, state, p.generated.Decode); err != nil {
		return nil, err
	}
	if p.generated.SetLocal != nil {
		p.generated.SetLocal(state, p.state)
	}
	return p.rebuilt(state), nil
}

func (p plain[S]) rebuilt(state *S) plain[S] {
	if p.generated.Rebuild != nil {
		p.generated.Rebuild(state)
	}
	return plain[S]{state, p.generated}
}
