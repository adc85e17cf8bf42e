package invoke

import (
	"context"
	"fmt"
	"reflect"
	"runtime/debug"
	"slices"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/internal/inspect"
	"github.com/syncgen/syncgen/internal/render"
	"github.com/syncgen/syncgen/runtime"
)

// A Call is a method with its arguments, each in its stored form.
type Call struct {
	*Method
	Args [][]byte
}

func (c Call) encoded() []byte {
	return append(cbor.AppendArray(nil, len(c.Args)), slices.Concat(c.Args...)...)
}

// String returns the call much as Go would write it.
func (c Call) String() string {
	return c.Name + render.ArgsText(render.Line, Types(c.Params), c.encoded())
}

// An Outcome is what a call gave.
type Outcome struct {
	// Results are those that are not errors.
	Results []reflect.Value
	// Err is a [*runtime.PanicError] after a panic.
	Err error
	// Args are the arguments as the call left them.
	Args []reflect.Value
}

// Update returns a call of a mutator as a value of its generated type.
func (t *Target) Update(c Call) (inspect.Update, error) { return t.Decode(c.Update, c.encoded()) }

// Arguments returns new Go values for a call, which may lack trailing arguments.
func (t *Target) Arguments(c Call) (args []reflect.Value, err error) {
	if c.Update != "" {
		u, err := t.Update(c)
		for i := 0; err == nil && i < len(c.Args); i++ {
			args = append(args, reflect.ValueOf(u).Field(i))
		}
		return args, err
	}
	args = make([]reflect.Value, len(c.Args))
	for i := 0; err == nil && i < len(c.Args); i++ {
		args[i], err = t.Program.Decode(c.Params[i].Declared, c.Args[i])
	}
	return args, err
}

// Call makes the call through the wrapper. A mutator that the wrapper does not show
// to reflection is committed all the same, and gives no results.
func (t *Target) Call(ctx context.Context, c Call) Outcome {
	fn := t.wrapper.MethodByName(c.Name)
	switch {
	case c.Update == "" && fn.IsValid() && !takesContext(fn.Type()):
		return t.run(fn, c)
	case c.Update == "":
		state, err := t.Copy()
		if err != nil {
			return Outcome{Err: err}
		}
		return t.CallPlain(state, c, runtime.Stamp{})
	case fn.IsValid() && takesContext(fn.Type()) && fn.Type().NumIn() == 1+len(c.Params):
		return t.run(fn, c, reflect.ValueOf(ctx))
	}
	u, err := t.Update(c)
	if err == nil {
		err = t.Transact(ctx, []inspect.Update{u}, nil)
	}
	return Outcome{Err: err}
}

// CallPlain makes the call on a state of its own, which a failure leaves as it falls.
func (t *Target) CallPlain(state inspect.Plain, c Call, at runtime.Stamp) (out Outcome) {
	fn := state.Pointer().MethodByName(c.Name)
	if fn.IsValid() {
		var leading []reflect.Value
		if takesContext(fn.Type()) {
			leading = append(leading, reflect.ValueOf(context.Background()))
		}
		if fn.Type().NumIn() > len(leading)+len(c.Params) {
			leading = append(leading, reflect.ValueOf(at))
		}
		return t.run(fn, c, leading...)
	}
	defer catch(&out.Err)
	u, err := t.Update(c)
	if err == nil {
		err = state.Apply(u, at.Time, at.Revision)
	}
	return Outcome{Err: err}
}

// run calls fn with the leading arguments, and then the call's.
func (t *Target) run(fn reflect.Value, c Call, leading ...reflect.Value) (out Outcome) {
	if out.Args, out.Err = t.Arguments(c); out.Err != nil {
		return Outcome{Err: fmt.Errorf("the arguments of %s: %w", c.Name, out.Err)}
	}
	defer catch(&out.Err)
	call := fn.Call
	if fn.Type().IsVariadic() {
		call = fn.CallSlice
	}
	for _, result := range call(append(leading, out.Args...)) {
		if result.Type() != reflect.TypeFor[error]() {
			out.Results = append(out.Results, result)
		} else if !result.IsNil() {
			out.Err = result.Interface().(error)
		}
	}
	return out
}

func catch(err *error) {
	if v := recover(); v != nil {
		*err = &runtime.PanicError{Value: v, Stack: debug.Stack()}
	}
}

func takesContext(fn reflect.Type) bool {
	return fn.NumIn() > 0 && fn.In(0) == reflect.TypeFor[context.Context]()
}
