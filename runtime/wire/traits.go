package wire

import (
	"reflect"
	"time"

	"github.com/syncgen/syncgen/internal/schema"
	"github.com/syncgen/syncgen/internal/storable"
)

func known(t reflect.Type) storable.Known { return storable.Lookup(t.PkgPath(), t.Name()) }

// isMutex reports whether t is a mutex, a pointer to one, or an array of them.
func isMutex(t reflect.Type) bool {
	if t.Kind() == reflect.Array {
		return isMutex(t.Elem())
	}
	return known(t) == storable.Mutex || t.Kind() == reflect.Pointer && known(t.Elem()) == storable.Mutex
}

// guarded reports whether a mutex lies in the memory of a t.
func guarded(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return guarded(t.Elem())
	case reflect.Struct:
		for f := range t.Fields() {
			if f.Name != "_" && guarded(f.Type) {
				return true
			}
		}
	}
	return known(t) == storable.Mutex
}

// boxed reports whether an interface lies in the memory of a t.
func boxed(t reflect.Type) bool {
	return !everyPart(t, func(t reflect.Type) (ok, settled bool) {
		return t.Kind() != reflect.Interface, t.Kind() != reflect.Struct && t.Kind() != reflect.Array
	})
}

func isMessage(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t.NumField() > 0 && known(t.Field(0).Type) == storable.MessageState
}

// role says why a field of the struct t is not stored, or returns 0.
func (b *planner) role(t reflect.Type, f reflect.StructField) trait {
	if role := b.omitted[field{t, f.Name}]; role != 0 || !isMutex(f.Type) {
		return role
	}
	return holdsMutex
}

// private reports whether a struct has fields that only another package can name.
// If storedOnly is set, those that are not stored do not count.
func (b *planner) private(t reflect.Type, storedOnly bool) bool {
	for f := range t.Fields() {
		if f.Name != "_" && !f.IsExported() && f.PkgPath != b.home && (!storedOnly || b.role(t, f) == 0) {
			return true
		}
	}
	return false
}

// marshalKind returns the kind of a struct that is stored through its own methods, or 0.
func (b *planner) marshalKind(t reflect.Type) schema.Kind {
	if kind := marshalKind(t); kind != 0 && !b.copying && b.opaque(t, map[reflect.Type]bool{}) {
		return kind
	}
	return 0
}

// opaque reports whether a struct has private fields, itself or in a part that
// has no way of its own to be stored.
func (b *planner) opaque(t reflect.Type, seen map[reflect.Type]bool) bool {
	if b.private(t, false) {
		return true
	}
	if t.PkgPath() == b.home {
		return false
	}
	for f := range t.Fields() {
		part := f.Type
		for !seen[part] && hasElem(part) {
			seen[part], part = true, part.Elem()
		}
		if !seen[part] && part.Kind() == reflect.Struct && !isTime(part) && marshalKind(part) == 0 {
			if seen[part] = true; b.opaque(part, seen) {
				return true
			}
		}
	}
	return false
}

func hasElem(t reflect.Type) bool {
	k := t.Kind()
	return k == reflect.Array || k == reflect.Slice || k == reflect.Map || k == reflect.Pointer
}

func (b *planner) isFlat(t reflect.Type) bool {
	return everyPart(t, func(t reflect.Type) (ok, settled bool) {
		shared := isTime(t) || known(t).Immutable() || t == reflect.TypeFor[*time.Location]()
		return shared, shared || known(t) == storable.Mutex
	})
}

func (b *planner) isPlain(t reflect.Type) bool {
	return everyPart(t, func(t reflect.Type) (ok, settled bool) {
		if t.Kind() == reflect.Struct {
			for f := range t.Fields() {
				settled = settled || b.role(t, f) != 0
			}
			settled = settled || b.private(t, false)
		}
		return false, settled || b.conversions[t] != nil
	})
}

// dense reports whether all the memory of a t is numbers and booleans, with no gaps.
func dense(t reflect.Type) bool {
	return everyPart(t, func(t reflect.Type) (ok, settled bool) {
		if t.Kind() != reflect.Struct {
			return false, t.Kind() == reflect.String
		}
		var used uintptr
		for f := range t.Fields() {
			if f.Name != "_" {
				used += f.Type.Size()
			}
		}
		return false, used != t.Size()
	})
}

// everyPart reports whether t is made of scalars and of types that judge accepts.
// It looks inside the structs and arrays that judge does not settle.
func everyPart(t reflect.Type, judge func(reflect.Type) (ok, settled bool)) bool {
	if ok, settled := judge(t); settled {
		return ok
	}
	switch t.Kind() {
	case reflect.Array:
		return everyPart(t.Elem(), judge)
	case reflect.Struct:
		for f := range t.Fields() {
			if f.Name != "_" && !everyPart(f.Type, judge) {
				return false
			}
		}
		return true
	}
	return isBasic(t.Kind())
}

func isTime(t reflect.Type) bool { return t.ConvertibleTo(reflect.TypeFor[time.Time]()) }

// marshalKind returns the first pair of marshalling methods that a struct has, or
// 0. A pair that may come from an embedded field would lose the other fields.
func marshalKind(t reflect.Type) schema.Kind {
pairs:
	for i, methods := range []reflect.Type{
		reflect.TypeFor[cborMethods](), reflect.TypeFor[binaryMethods](), reflect.TypeFor[textMethods](),
	} {
		if !reflect.PointerTo(t).Implements(methods) {
			continue
		}
		for f := range t.Fields() {
			promotes := f.Anonymous && (f.Type.Implements(methods) || reflect.PointerTo(f.Type).Implements(methods))
			if promotes && (t.NumField() > 1 || f.Type.Kind() != reflect.Struct) {
				continue pairs
			}
		}
		return []schema.Kind{schema.CBOR, schema.Binary, schema.Text}[i]
	}
	return 0
}
