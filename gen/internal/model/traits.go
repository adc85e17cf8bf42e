package model

import (
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/syncgen/syncgen/gen/internal/source"
	"github.com/syncgen/syncgen/internal/schema"
	"github.com/syncgen/syncgen/internal/storable"
)

// Known returns which of the types with rules of their own t is, or 0.
func Known(t types.Type) storable.Known {
	if named, ok := types.Unalias(t).(*types.Named); ok {
		return storable.Lookup(source.Path(named.Obj()), named.Obj().Name())
	}
	return 0
}

// pointee returns what the unnamed pointer type t points to, or nil.
func pointee(t types.Type) types.Type {
	if p, ok := types.Unalias(t).(*types.Pointer); ok {
		return p.Elem()
	}
	return nil
}

// isMutex reports whether t is a mutex, a pointer to one, or an array of them.
func isMutex(t types.Type) bool {
	switch u := t.Underlying().(type) {
	case *types.Array:
		return isMutex(u.Elem())
	case *types.Pointer:
		t = u.Elem()
	}
	return Known(t) == storable.Mutex
}

// Guarded reports whether a mutex lies in the memory of a t, so that assignment
// must not copy one.
func Guarded(t types.Type) bool {
	switch t := t.Underlying().(type) {
	case *types.Array:
		return Guarded(t.Elem())
	case *types.Struct:
		for f := range t.Fields() {
			if f.Name() != "_" && Guarded(f.Type()) {
				return true
			}
		}
	}
	return Known(t) == storable.Mutex
}

func isMessage(t types.Type) bool {
	fields, ok := t.Underlying().(*types.Struct)
	return ok && fields.NumFields() > 0 && Known(fields.Field(0).Type()) == storable.MessageState
}

// CanImport reports whether pkg may import the package with the given path.
func CanImport(pkg *types.Package, path string) bool {
	i := strings.LastIndex("/"+path+"/", "/internal/")
	return !strings.HasPrefix(path, "vendor/") && (i < 0 || i > 0 && strings.HasPrefix(pkg.Path()+"/", path[:i]))
}

// Flat reports whether assigning a value of type t copies all that is mutable in it.
func Flat(t types.Type) bool {
	if known := Known(t); known.Immutable() || known == storable.Mutex {
		return known.Immutable()
	}
	if elem := pointee(t); elem != nil {
		return Known(elem) == storable.Location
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
// If storedOnly is set, those that are not stored do not count.
func (s *shaper) private(t *types.Struct, storedOnly bool) bool {
	for f := range t.Fields() {
		if f.Name() != "_" && !f.Exported() && f.Pkg() != s.pkg.Types && (!storedOnly || s.role(f) == 0) {
			return true
		}
	}
	return false
}

// marshalKind returns the kind of a struct that is stored through its own methods, or 0.
func (s *shaper) marshalKind(t types.Type) schema.Kind {
	if kind := marshalKind(t); kind != 0 && s.opaque(t, new(typeutil.Map)) {
		return kind
	}
	return 0
}

// opaque reports whether a struct has private fields, itself or in a part that
// has no way of its own to be stored.
func (s *shaper) opaque(t types.Type, seen *typeutil.Map) bool {
	fields := t.Underlying().(*types.Struct)
	if s.private(fields, false) {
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
	err := types.NewParam(0, nil, "", source.ErrorType)
	has := func(name string, params, results *types.Tuple) bool {
		obj, _, _ := types.LookupFieldOrMethod(t, true, nil, name)
		fn, ok := obj.(*types.Func)
		return ok && types.Identical(fn.Type(), types.NewSignatureType(nil, nil, nil, params, results, false))
	}
	return has("Marshal"+format, nil, types.NewTuple(data, err)) && has("Unmarshal"+format, types.NewTuple(data), types.NewTuple(err))
}
