package wire

import (
	"reflect"
	"unsafe"

	"github.com/syncgen/syncgen/internal/schema"
)

// The functions in this file serve types that generated code cannot spell out,
// such as type parameters and interfaces. The slow paths work on a copy, so that the
// fast ones do not force the caller's value onto the heap.

// A TypeArg describes a type argument of a generic state.
type TypeArg struct{ plan *plan }

// TypeArgOf describes T as an argument of a state declared beside Home.
func TypeArgOf[Home, T any]() TypeArg { return TypeArg{planFor[Home, T]()} }

// Shape returns how the argument is stored, or why it cannot be. The caller must
// not change the shape.
func (a TypeArg) Shape() (*schema.Type, error) {
	if a.plan.err != nil {
		return nil, a.plan.err
	}
	return a.plan.shape, nil
}

// KeyArgOf is [TypeArgOf] for an argument that the state uses in a map's key.
func KeyArgOf[Home, T any]() TypeArg {
	key := reflect.TypeFor[T]()
	if !key.Comparable() {
		return TypeArg{&plan{err: refusal(key.String(), "a map's key must be comparable")}}
	}
	p := ruleSetOf(reflect.TypeFor[Home]()).plan(reflect.MapOf(key, reflect.TypeFor[bool]()))
	if p.err != nil {
		return TypeArg{p}
	}
	if p.key.boxed {
		return TypeArg{&plan{err: refusal(p.key.typ.String(), "a type argument for a map's key cannot hold an interface; use a concrete type")}}
	}
	return TypeArg{p.key}
}

// IsPlain reports whether a T holds nothing mutable and decodes to exactly what
// was encoded.
func IsPlain[Home, T any]() bool { return planFor[Home, T]().plain }

// EncodeAny encodes a value of any type that can be stored.
func EncodeAny[Home, T any](e *Encoder, p *T) {
	if kind, ok := basicKind[Home, T](); ok {
		encodeBasic(e, kind, unsafe.Pointer(p))
	} else if plan := planFor[Home, T](); plan.err != nil {
		e.fail(plan.err)
	} else {
		plan.encode(e, reflect.ValueOf(new(*p)).Elem())
	}
}

// EncodeValue is like [EncodeAny], but does not copy *p first. It is for a value that
// holds a mutex, where copying would race with a reader that locks it.
func EncodeValue[Home, T any](e *Encoder, p *T) {
	if plan := planFor[Home, T](); plan.err != nil {
		e.fail(plan.err)
	} else {
		plan.encode(e, reflect.ValueOf(p).Elem())
	}
}

// DecodeAny decodes a value of any type that can be stored.
func DecodeAny[Home, T any](d *Decoder, p *T) {
	if kind, ok := basicKind[Home, T](); ok {
		decodeBasic(d, kind, unsafe.Pointer(p))
	} else if plan := planFor[Home, T](); plan.err != nil {
		d.r.Fail(plan.err)
	} else {
		var v T
		plan.decode(d, reflect.ValueOf(&v).Elem())
		*p = v
	}
}

// CloneAny clones a value of any type that can be stored.
func CloneAny[Home, T any](c *Cloner, p *T) {
	if isFlat[Home, T]() {
		return
	}
	var v T
	if plan := planFor[Home, T](); plan.err != nil {
		c.fail(plan.err)
	} else {
		v = *p
		plan.clone(c, reflect.ValueOf(&v).Elem())
	}
	*p = v
}

// CloneFunc returns [CloneAny], or nil if assignment copies all of a T.
func CloneFunc[Home, T any]() func(*Cloner, *T) {
	if isFlat[Home, T]() {
		return nil
	}
	return CloneAny[Home, T]
}

// CopyAny is [Copy] for a value of any type that can be stored. It allocates
// nothing if assignment copies all of a T.
func CopyAny[Home, T any](v T) T {
	if isFlat[Home, T]() {
		return v
	}
	return Copy(v, func(c *Cloner, p *T) {
		if CloneAny[Home](c, p); c.err == nil {
			planFor[Home, T]().rebuildValue(reflect.ValueOf(p).Elem())
		}
	})
}

// DeepCopy is for syncgen's own use; programs call runtime.Clone. It is like
// [CopyAny] for a value of any type at all, stored or not.
func DeepCopy[T any](v T) T {
	plan := registry.copyPlan(reflect.TypeFor[T]())
	if plan.flat {
		return v
	}
	return Copy(v, func(c *Cloner, p *T) {
		value := reflect.ValueOf(p).Elem()
		if plan.cloneChecked(c, value); c.err == nil {
			plan.rebuildValue(value)
		}
	})
}

// basicKind returns the kind of a T that is stored as a boolean, number or string.
func basicKind[Home, T any]() (reflect.Kind, bool) {
	t := reflect.TypeFor[T]()
	return t.Kind(), isBasic(t.Kind()) && (t.PkgPath() == "" || planFor[Home, T]().plain)
}

func isFlat[Home, T any]() bool {
	return isBasic(reflect.TypeFor[T]().Kind()) || planFor[Home, T]().flat
}
