package model

import (
	"go/types"
	"iter"
	"slices"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/syncgen/syncgen/gen/internal/source"
	"github.com/syncgen/syncgen/internal/schema"
	"github.com/syncgen/syncgen/internal/storable"
)

// Parts yields what a value of type t holds in its own memory: t itself, or for
// a struct or array the parts of its fields or elements.
func (t *Type) Parts() iter.Seq[*Type] {
	return func(yield func(*Type) bool) { t.parts(yield) }
}

func (t *Type) parts(yield func(*Type) bool) bool {
	switch t.Shape.Kind {
	case schema.Array:
		return t.Elem.parts(yield)
	case schema.Struct:
		for _, f := range t.Fields {
			if !f.Type.parts(yield) {
				return false
			}
		}
		return true
	}
	return yield(t)
}

// Flat reports whether assigning a value of type t copies all that is mutable in it.
func Flat(t types.Type) bool {
	if named, ok := types.Unalias(t).(*types.Named); ok && storable.Immutable(source.Path(named.Obj()), named.Obj().Name()) {
		return true
	}
	switch t := t.Underlying().(type) {
	case *types.Basic:
		return t.Kind() != types.UnsafePointer
	case *types.Array:
		return Flat(t.Elem())
	case *types.Struct:
		if isTime(t) {
			return true
		}
		for f := range t.Fields() {
			if f.Name() != "_" && !Flat(f.Type()) {
				return false
			}
		}
		return true
	}
	return false
}

// endless reports whether t has the look of a type that the compiler refuses for
// growing without end, such as T[A] with a field of type *T[[]A]. The type checker
// says so itself only in a package with no other error.
func endless(t types.Type) bool {
	const limit = 16 // on the nesting of type arguments
	_, named := types.Unalias(t).(*types.Named)
	return named && nestsBeyond(t, limit)
}

func nestsBeyond(t types.Type, levels int) bool {
	var inner []types.Type
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		inner = slices.Collect(t.TypeArgs().Types())
	case *types.Struct:
		for f := range t.Fields() {
			inner = append(inner, f.Type())
		}
	case *types.Map:
		inner = []types.Type{t.Key(), t.Elem()}
	case interface{ Elem() types.Type }:
		inner = []types.Type{t.Elem()}
	case *types.Signature:
		inner = []types.Type{t.Params(), t.Results()}
	case *types.Tuple:
		for v := range t.Variables() {
			inner = append(inner, v.Type())
		}
	case *types.Interface:
		for m := range t.Methods() {
			inner = append(inner, m.Type())
		}
	}
	return levels < 0 || slices.ContainsFunc(inner, func(t types.Type) bool { return nestsBeyond(t, levels-1) })
}

// isTime reports whether t underlies time.Time, and so any type defined as one.
func isTime(t *types.Struct) bool {
	if t.NumFields() == 0 || source.Path(t.Field(0)) != "time" {
		return false
	}
	obj := t.Field(0).Pkg().Scope().Lookup("Time")
	return obj != nil && types.Identical(t, obj.Type().Underlying())
}

// private reports whether a struct has fields that only another package can name.
func (s *shaper) private(t *types.Struct) bool {
	for f := range t.Fields() {
		if f.Name() != "_" && !f.Exported() && f.Pkg() != s.pkg.Types {
			return true
		}
	}
	return false
}

// opaque reports whether a struct has private fields, itself or in a part that
// has no way of its own to be stored.
func (s *shaper) opaque(t types.Type, seen *typeutil.Map) bool {
	fields := t.Underlying().(*types.Struct)
	if s.private(fields) {
		return true
	}
	if named := source.Named(t); named != nil && named.Obj().Pkg() == s.pkg.Types {
		return false
	}
	for f := range fields.Fields() {
		for part := f.Type(); !endless(part) && seen.Set(part, true) == nil; {
			switch u := part.Underlying().(type) {
			case interface{ Elem() types.Type }:
				part = u.Elem()
			case *types.Struct:
				if !isTime(u) && marshalKind(part) == 0 && s.opaque(part, seen) {
					return true
				}
			}
		}
	}
	return false
}

// marshalKind returns the first pair of marshalling methods that a struct has, or
// 0. A pair that may come from an embedded field would lose the other fields.
func marshalKind(t types.Type) schema.Kind {
	fields := t.Underlying().(*types.Struct)
pairs:
	for i, format := range []string{"CBOR", "Binary", "Text"} {
		if !marshals(t, format) {
			continue
		}
		for f := range fields.Fields() {
			_, isStruct := f.Type().Underlying().(*types.Struct)
			if f.Embedded() && marshals(f.Type(), format) && (fields.NumFields() > 1 || !isStruct) {
				continue pairs
			}
		}
		return []schema.Kind{schema.CBOR, schema.Binary, schema.Text}[i]
	}
	return 0
}

func marshals(t types.Type, format string) bool {
	data := types.NewParam(0, nil, "", types.NewSlice(types.Typ[types.Byte]))
	err := types.NewParam(0, nil, "", types.Universe.Lookup("error").Type())
	has := func(name string, params, results *types.Tuple) bool {
		obj, _, _ := types.LookupFieldOrMethod(t, true, nil, name)
		fn, ok := obj.(*types.Func)
		return ok && types.Identical(fn.Type(), types.NewSignatureType(nil, nil, nil, params, results, false))
	}
	return has("Marshal"+format, nil, types.NewTuple(data, err)) && has("Unmarshal"+format, types.NewTuple(data), types.NewTuple(err))
}
