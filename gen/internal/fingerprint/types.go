package fingerprint

import (
	"go/types"
	"reflect"
	"slices"
	"strings"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// typ writes as much of t as bears on what code does with it. The fields of a
// struct count where they are used, so that adding one changes no fingerprint.
func (w *writer) typ(t types.Type, within ...*types.Named) {
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		switch {
		case !w.p.Owns(t.Obj()):
			w.printf("%s", source.FullName(t.Obj()))
		case !slices.Contains(within, t.Origin()):
			w.typ(t.Underlying(), append(within, t.Origin())...)
		}
	case *types.Basic:
		w.printf("%s", types.Typ[t.Kind()].Name()) // byte is uint8
	case *types.TypeParam:
		w.printf("typeparam %d", t.Index())
	case *types.Pointer:
		w.printf("*")
		w.typ(t.Elem(), within...)
	case *types.Slice:
		w.printf("[]")
		w.typ(t.Elem(), within...)
	case *types.Array:
		w.printf("[%d]", t.Len())
		w.typ(t.Elem(), within...)
	case *types.Map:
		w.printf("map")
		w.typ(t.Key(), within...)
		w.typ(t.Elem(), within...)
	default:
		w.printf("%T", t)
	}
}

// storedName returns the name under which the i'th field of st is stored.
func storedName(st *types.Struct, i int) string {
	if name, _, _ := strings.Cut(reflect.StructTag(st.Tag(i)).Get("cbor"), ","); name != "" && name != "-" {
		return name
	}
	return st.Field(i).Name()
}

// fieldIndex returns the index of the named field, or the number of fields.
func fieldIndex(st *types.Struct, name string) int {
	i := 0
	for i < st.NumFields() && st.Field(i).Name() != name {
		i++
	}
	return i
}
