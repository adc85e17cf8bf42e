package wire

import (
	"cmp"
	"errors"
	"reflect"
	"strings"
	"unsafe"

	"github.com/syncgen/syncgen/internal/schema"
)

// This file is about writes through an argument's values that are stored whole.

// openMessage returns a plan for the fields of the protobuf message that a t points to, so
// that a write reaches the submessage or map which the caller holds. It returns nil if the
// message hides some of its contents.
func openMessage(t reflect.Type) *plan {
	body := &plan{typ: t.Elem(), shape: &schema.Type{Kind: schema.Struct}}
	for f := range t.Elem().Fields() {
		switch {
		case f.Name == "state" || f.Name == "sizeCache":
		case f.IsExported() || f.Name == "unknownFields":
			body.fields = append(body.fields, fieldPlan{registry.copyPlan(f.Type), f.Name, f.Name, f.Index[0], f.Offset})
		default:
			return nil
		}
	}
	return &plan{typ: t, shape: &schema.Type{Kind: schema.Pointer}, elem: body}
}

// opened returns the plan by which an argument's parts are followed.
func (p *plan) opened() *plan {
	if p.via == nil || p.via.open == nil {
		return p
	}
	return cmp.Or(p.via.open(), p)
}

// lacks reports whether the field f of the struct p holds an empty map or slice that a copy does not tell from nil.
func (p *plan) lacks(f fieldPlan, v reflect.Value) bool {
	if v.Kind() != reflect.Slice && v.Kind() != reflect.Map || v.Len() > 0 || !isMessage(p.typ) {
		return false
	}
	// Bytes are optional, and so differ from nil, unless they are a plain field of proto3.
	tag := p.typ.Field(f.index).Tag.Get("protobuf")
	return v.Type() != reflect.TypeFor[[]byte]() || strings.HasSuffix(tag, ",proto3")
}

var errByValue = errors.New("syncgen: the method writes through an encoded or marshalled value that it takes by value, and its caller would not see that; take a pointer")

// sealed appends copies of the values in v's own memory that are stored whole. Such a value can
// only be replaced, and that does not reach a caller who has passed v by value.
func (p *plan) sealed(copies []reference, v reflect.Value) []reference {
	if p.flat || p.err != nil || isReference(v) {
		return copies
	}
	switch p.structure() {
	case schema.Struct:
		for _, f := range p.fields {
			copies = f.sealed(copies, fieldOf(v, f.index))
		}
	case schema.Array:
		for i := range v.Len() {
			copies = p.elem.sealed(copies, v.Index(i))
		}
	case schema.OneOf, schema.Any:
		if !v.IsNil() {
			copies = p.held(v).sealed(copies, unbox(v))
		}
	default:
		copies = append(copies, reference{plan: p, value: v}.copied())
	}
	return copies
}

// unchanged compares two copies both ways, since an encoding may vary, as gob's of a map does.
func unchanged(a, b reference) bool {
	return a.plan.storedAlike(a.value, b.value) || new(likeness).same(a.value, b.value)
}

// repoint follows *dst = *src, for a src that has just been decoded. What led back into
// *src, as the ends of a list.List do, then leads into *dst. It does not follow a pointer to
// what has a mutex, which other goroutines may be using.
func repoint(dst, src reflect.Value) {
	seen := map[object]bool{}
	for todo := []reflect.Value{dst.Elem()}; len(todo) > 0; todo = todo[1:] {
		v := todo[0]
		if v.Kind() == reflect.Pointer || v.Kind() == reflect.Map {
			if offset := v.Pointer() - src.Pointer(); offset < src.Type().Elem().Size() {
				v.Set(reflect.NewAt(v.Type().Elem(), unsafe.Add(dst.UnsafePointer(), offset)))
				continue
			}
			if v.IsNil() || seen[objectOf(v)] || guarded(v.Type().Elem()) && v.Kind() == reflect.Pointer {
				continue
			}
			seen[objectOf(v)] = true
		}
		switch v.Kind() {
		case reflect.Pointer:
			todo = append(todo, v.Elem())
		case reflect.Map:
			for _, value := range v.Seq2() {
				todo = append(todo, snapshotOf(value))
			}
		case reflect.Struct:
			for i := 0; i < v.NumField() && !isTime(v.Type()); i++ {
				todo = append(todo, fieldOf(v, i))
			}
		case reflect.Array, reflect.Slice:
			for i := 0; i < v.Len() && !isBasic(v.Type().Elem().Kind()); i++ {
				todo = append(todo, v.Index(i))
			}
		}
	}
}
