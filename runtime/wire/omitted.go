package wire

import (
	"reflect"
	"sync"
)

// This file looks after the fields that are not stored: mutexes, and local and
// derived fields.

// NewMutex gives a copy its own unlocked mutex. T is a mutex, a pointer to one, or
// an array of them.
func NewMutex[T any](p *T) { newMutex(reflect.ValueOf(p).Elem()) }

func newMutex(v reflect.Value) {
	eachMutex(v, func(v reflect.Value) {
		if v.SetZero(); v.Kind() == reflect.Pointer {
			v.Set(reflect.New(v.Type().Elem()))
		}
	})
}

func unlock(v reflect.Value) {
	eachMutex(v, func(v reflect.Value) {
		if v = reflect.Indirect(v); v.IsValid() {
			v.SetZero()
		}
	})
}

func eachMutex(v reflect.Value, f func(reflect.Value)) {
	if v.Kind() != reflect.Array {
		f(v)
		return
	}
	for i := range v.Len() {
		eachMutex(v.Index(i), f)
	}
}

// Forget clears a copy's derived field, which would share memory with the original.
func Forget[T any](p *T) { *p = *new(T) }

// Assign is *dst = *src for a type that holds mutexes. It leaves them alone, since
// a reader may be locking those of src.
func Assign[T any](dst, src *T) { assign(reflect.ValueOf(dst).Elem(), reflect.ValueOf(src).Elem()) }

var guardedTypes sync.Map // from a reflect.Type to what guarded says of it

func assign(dst, src reflect.Value) {
	switch t := src.Type(); {
	case !cached(&guardedTypes, t, func() bool { return guarded(t) }):
		dst.Set(src)
	case isMutex(t):
	case t.Kind() == reflect.Array:
		for i := range src.Len() {
			assign(dst.Index(i), src.Index(i))
		}
	default:
		for i := range src.NumField() {
			assign(fieldOf(dst, i), fieldOf(src, i))
		}
	}
}

// Initial returns the value of an initial state that is passed by pointer, since it
// holds mutexes. A nil pointer stands for the zero state.
func Initial[S any](p *S) (state S) {
	if p != nil {
		Assign(&state, p)
	}
	return state
}

// ByValue adapts a migration between pointers to one between values.
func ByValue[Old, New any](migrate func(*Old) (*New, error)) func(Old) (New, error) {
	return func(old Old) (New, error) {
		state, err := migrate(&old)
		return Initial(state), err
	}
}

// Unlocker returns a function that resets every mutex in an S, or nil if it has none.
func Unlocker[Home, S any]() func(*S) { return visitFunc[Home, S](holdsMutex, (*visitor).unlock) }

func (*visitor) unlock(p *plan, v reflect.Value) bool {
	for _, f := range p.omitted {
		if f.role == holdsMutex {
			unlock(fieldOf(v, f.index))
		}
	}
	return false
}

// Rebuilder returns a function that computes the derived fields in an S afresh,
// from the inside out, or nil if it has none.
func Rebuilder[Home, S any]() func(*S) { return visitFunc[Home, S](holdsDerived, (*visitor).rebuild) }

func (*visitor) rebuild(p *plan, v reflect.Value) (changed bool) {
	changed = p.forget(v)
	if p.rebuild != nil {
		p.rebuild(v)
	}
	return changed || p.rebuild != nil
}

// forget clears a struct's own derived fields, and reports whether it has any.
func (p *plan) forget(v reflect.Value) (cleared bool) {
	for _, f := range p.omitted {
		if f.role == holdsDerived {
			fieldOf(v, f.index).SetZero()
			cleared = true
		}
	}
	return cleared
}

// rebuildValue rebuilds an argument or result.
func (p *plan) rebuildValue(v reflect.Value) {
	(&visitor{want: holdsDerived, at: (*visitor).rebuildLoose}).visit(p, v)
}

// rebuildLoose is rebuild for a struct outside a state, where local fields need not be
// set. If its method cannot do without them, the value was never built, and stays so.
func (t *visitor) rebuildLoose(p *plan, v reflect.Value) (changed bool) {
	defer func() {
		if p.holds&holdsLocal != 0 && recover() != nil {
			changed = p.forget(v)
		}
	}()
	return t.rebuild(p, v)
}

// DecodeRebuilt is [DecodeAny] for an argument or result that has derived fields.
func DecodeRebuilt[Home, T any](d *Decoder, p *T) {
	if DecodeAny[Home](d, p); !d.ok() {
		return
	}
	rebuild := func() (err error) {
		defer explain("rebuilding", reflect.TypeFor[T](), &err)
		planFor[Home, T]().rebuildValue(reflect.ValueOf(p).Elem())
		return nil
	}
	if err := rebuild(); err != nil {
		d.r.Fail(err)
	}
}

// LocalSetter returns a function that gives a state the local fields of an initial
// one, or nil if it has none.
func LocalSetter[Home, S any]() func(state, initial *S) {
	p := planFor[Home, S]()
	if p.holds&holdsLocal == 0 {
		return nil
	}
	return func(state, initial *S) {
		p.setLocal(reflect.ValueOf(state).Elem(), reflect.ValueOf(initial).Elem(), nil)
	}
}

// Locals is for syncgen's own use. It returns a value that serves a [LocalSetter] as
// well as initial does, but keeps none of its stored data alive.
func Locals[S any](initial *S) *S {
	t := reflect.TypeFor[S]()
	p := registry.near(t).plan(t)
	if p.holds&holdsLocal == 0 { // The state is opened before its package's init function has run.
		return initial
	}
	locals := new(S)
	p.setLocal(reflect.ValueOf(locals).Elem(), reflect.ValueOf(initial).Elem(), map[span]bool{})
	return locals
}

// setLocal follows the pointers that both values have. Given a set in which to note
// those it has passed, it also adds to v the ones that only initial has.
func (p *plan) setLocal(v, initial reflect.Value, passed map[span]bool) {
	if p.holds&holdsLocal == 0 {
		return
	}
	if v.Kind() == reflect.Pointer && !initial.IsNil() {
		if at := valueSpan(initial); passed != nil && !passed[at] {
			passed[at] = true
			v.Set(reflect.New(p.elem.typ))
		}
		if !v.IsNil() {
			p.elem.setLocal(v.Elem(), initial.Elem(), passed)
		}
	}
	for _, f := range p.omitted {
		if f.role == holdsLocal {
			fieldOf(v, f.index).Set(fieldOf(initial, f.index))
		}
	}
	for _, f := range p.fields {
		f.setLocal(fieldOf(v, f.index), fieldOf(initial, f.index), passed)
	}
}
