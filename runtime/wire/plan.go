package wire

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/syncgen/syncgen/internal/schema"
	"github.com/syncgen/syncgen/internal/storable"
)

// A plan says how to store a type that is known only by reflection. It follows
// the rules that the generator applies to source code.
type plan struct {
	typ       reflect.Type
	shape     *schema.Type
	key, elem *plan
	fields    []fieldPlan // in stored order
	flat      bool        // assignment copies all that is mutable
	plain     bool        // flat, and decodes to exactly what was encoded
	err       error       // why the type cannot be stored; if set, nothing else is
}

type fieldPlan struct {
	*plan
	name  string
	index int
}

var plans sync.Map // from the type of a planKey to its *plan

type planKey[Home, T any] struct{}

func planFor[Home, T any]() *plan {
	key := reflect.TypeFor[planKey[Home, T]]()
	p, ok := plans.Load(key)
	if !ok {
		p, _ = plans.LoadOrStore(key, newPlan(reflect.TypeFor[Home]().PkgPath(), reflect.TypeFor[T]()))
	}
	return p.(*plan)
}

func newPlan(home string, t reflect.Type) *plan {
	b := planner{home: home, plans: map[reflect.Type]*plan{}}
	p := b.plan(t, t.String())
	for _, check := range b.later {
		b.errs = append(b.errs, check())
	}
	if err := errors.Join(b.errs...); err != nil {
		return &plan{err: err}
	}
	return p
}

type planner struct {
	home  string // the package whose private fields are stored directly
	plans map[reflect.Type]*plan
	later []func() error // checks that need every plan to be finished
	errs  []error
}

func (b *planner) refuse(path, reason string) {
	b.errs = append(b.errs, refusal(path, reason))
}

func refusal(path, reason string) error { return fmt.Errorf("cannot store %s: %s", path, reason) }

func (b *planner) plan(t reflect.Type, path string) *plan {
	if p := b.plans[t]; p != nil {
		return p
	}
	p := &plan{typ: t, shape: new(schema.Type)}
	b.plans[t] = p
	scalar := func(kind schema.Kind, bits int) {
		p.shape.Kind, p.shape.Size, p.flat, p.plain = kind, bits, true, true
	}
	container := func(kind schema.Kind, step string) {
		p.shape.Kind = kind
		p.elem = b.plan(t.Elem(), path+step)
		p.shape.Elem = p.elem.shape
	}
	switch t.Kind() {
	case reflect.Bool:
		scalar(schema.Bool, 0)
	case reflect.String:
		scalar(schema.String, 0)
	case reflect.Int:
		scalar(schema.Int, 64)
	case reflect.Uint, reflect.Uintptr:
		scalar(schema.Uint, 64)
	case reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		scalar(schema.Int, t.Bits())
	case reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64:
		scalar(schema.Uint, t.Bits())
	case reflect.Float32, reflect.Float64:
		scalar(schema.Float, t.Bits())
	case reflect.Complex64, reflect.Complex128:
		scalar(schema.Complex, t.Bits())
	case reflect.Array:
		container(schema.Array, "[i]")
		p.shape.Size, p.flat, p.plain = t.Len(), b.flat(t), b.plain(t)
	case reflect.Slice:
		container(schema.Slice, "[i]")
	case reflect.Pointer:
		container(schema.Pointer, "")
	case reflect.Map:
		container(schema.Map, "[k]")
		p.key = b.plan(t.Key(), path+"[key]")
		p.shape.Key = p.key.shape
		b.later = append(b.later, func() error { return p.key.checkKey(path) })
	case reflect.Struct:
		p.flat, p.plain = b.flat(t), b.plain(t)
		b.planStruct(p, path)
	case reflect.Interface:
		b.refuse(path, storable.Interface)
	case reflect.Func:
		b.refuse(path, storable.Func)
	case reflect.Chan:
		b.refuse(path, storable.Chan)
	default:
		b.refuse(path, storable.Unsafe)
	}
	return p
}

func (b *planner) planStruct(p *plan, path string) {
	t := p.typ
	if isTime(t) {
		p.shape.Kind = schema.Time
		return
	}
	name := t.Name()
	if name != "" && t.PkgPath() != b.home {
		name = t.String()
	}
	p.shape.Name, _, _ = strings.Cut(name, "[")
	if kind := marshalKind(t); kind != 0 && b.opaque(t, map[reflect.Type]bool{}) {
		p.shape.Kind = kind
		return
	}
	if b.private(t) {
		b.refuse(path, storable.Private(t.PkgPath(), t.String()))
		return
	}
	p.shape.Kind = schema.Struct
	for i := range t.NumField() {
		f := t.Field(i)
		if f.Name == "_" {
			continue
		}
		name, err := storable.FieldName(f.Name, string(f.Tag))
		if err != nil {
			b.refuse(path+"."+f.Name, err.Error())
		} else if slices.ContainsFunc(p.fields, func(f fieldPlan) bool { return f.name == name }) {
			b.refuse(path+"."+f.Name, storable.Repeated(name))
		}
		field := fieldPlan{b.plan(f.Type, path+"."+f.Name), name, i}
		p.fields = append(p.fields, field)
		p.shape.Fields = append(p.shape.Fields, schema.Field{Name: name, Type: field.shape})
	}
	slices.SortFunc(p.fields, func(a, b fieldPlan) int { return storable.CompareNames(a.name, b.name) })
	slices.SortFunc(p.shape.Fields, func(a, b schema.Field) int { return strings.Compare(a.Name, b.Name) })
}

// checkKey says why p cannot be the key of the map at path, if it cannot.
func (p *plan) checkKey(path string) error {
	if reason := storable.Key(p.shape); reason != "" {
		return refusal(path, reason)
	}
	return nil
}
