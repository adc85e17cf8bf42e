package wire

import (
	"reflect"
	"time"

	"github.com/syncgen/syncgen/internal/schema"
	"github.com/syncgen/syncgen/internal/storable"
)

// private reports whether a struct has fields that only another package can name.
func (b *planner) private(t reflect.Type) bool {
	for f := range t.Fields() {
		if f.Name != "_" && !f.IsExported() && f.PkgPath != b.home {
			return true
		}
	}
	return false
}

// opaque reports whether a struct has private fields, itself or in a part that
// has no way of its own to be stored.
func (b *planner) opaque(t reflect.Type, seen map[reflect.Type]bool) bool {
	if b.private(t) {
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

func (b *planner) flat(t reflect.Type) bool {
	return everyPart(t, func(t reflect.Type) (ok, settled bool) {
		return true, isTime(t) || storable.Immutable(t.PkgPath(), t.Name())
	})
}

func (b *planner) plain(t reflect.Type) bool {
	return everyPart(t, func(t reflect.Type) (ok, settled bool) { return false, b.private(t) })
}

// everyPart reports whether t is made of scalars and of structs that judge
// accepts. It looks inside the structs that judge does not settle.
func everyPart(t reflect.Type, judge func(reflect.Type) (ok, settled bool)) bool {
	switch t.Kind() {
	case reflect.Array:
		return everyPart(t.Elem(), judge)
	case reflect.Struct:
		if ok, settled := judge(t); settled {
			return ok
		}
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
