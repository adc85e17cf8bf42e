package wire

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/internal/schema"
	"github.com/syncgen/syncgen/internal/storable"
)

// A caseSet is what one interface may hold.
type caseSet struct {
	byType map[reflect.Type]*casePlan
	byName map[string]*casePlan
	// builtIn holds the built-in cases of "any" that have been met, under both keys.
	builtIn sync.Map
}

type casePlan struct {
	*plan
	name string
}

// A strangerError is a value that is none of its interface's cases.
type strangerError struct{ got, iface reflect.Type }

func (e strangerError) Error() string {
	iface := e.iface.String()
	if e.iface == reflect.TypeFor[any]() {
		iface = schema.AnyName
	}
	return fmt.Sprintf("%s is not one of the cases of %s; list it in a //syncgen:oneof, and run syncgen again", e.got, iface)
}

func (b *planner) planInterface(p *plan, path string, in *context) {
	t := p.typ
	p.shape.Kind, p.shape.Name, p.holds = schema.OneOf, b.name(t), holdsUnsettled
	p.cases = &caseSet{byType: map[reflect.Type]*casePlan{}, byName: map[string]*casePlan{}}
	cases, ok := in.scope[t]
	if !ok {
		cases, in = b.cases[t], b.plain
	}
	switch {
	case b.copying:
		// Errors are compared by identity, so copies share them.
		p.flat, p.holds = t == reflect.TypeFor[error](), holdsDerived
		return
	case t == reflect.TypeFor[any]():
		p.shape.Kind, p.shape.Name = schema.Any, schema.AnyName
	case t.NumMethod() == 0:
		p.shape.Kind = schema.Any
	case len(cases) == 0:
		b.refuse(path, storable.Interface)
	}
	for _, c := range cases {
		if c.typ == nil {
			p.shape.Dropped = append(p.shape.Dropped, c.name)
			continue
		}
		planned := &casePlan{b.plan(c.typ, path+".("+c.name+")", in), c.name}
		p.cases.byType[c.typ], p.cases.byName[c.name] = planned, planned
		p.shape.Fields = append(p.shape.Fields, schema.Field{Name: c.name, Type: planned.shape})
	}
	sortMembers(p.shape)
}

// basicTypes are those that "any" holds by itself, by name.
var basicTypes = func() map[string]reflect.Type {
	types := map[string]reflect.Type{}
	for _, v := range []any{
		false, "", 0, int8(0), int16(0), int32(0), int64(0), uint(0), uint8(0), uint16(0), uint32(0), uint64(0),
		uintptr(0), float32(0), float64(0), complex64(0), complex128(0),
	} {
		types[reflect.TypeOf(v).Name()] = reflect.TypeOf(v)
	}
	return types
}()

// caseOf returns the case of the interface p that has type t, or nil.
func (p *plan) caseOf(t reflect.Type) *casePlan {
	if c := p.cases.byType[t]; c != nil || p.shape.Kind != schema.Any {
		return c
	}
	return cached(&p.cases.builtIn, t, func() *casePlan {
		c := p.caseNamed(strings.ReplaceAll(t.String(), "interface {}", schema.AnyName))
		if c == nil || c.typ != t {
			return nil
		}
		return c
	})
}

// caseNamed returns the case of the interface p that is stored under name, or nil.
func (p *plan) caseNamed(name string) *casePlan {
	if c := p.cases.byName[name]; c != nil {
		return c
	}
	if c, ok := p.cases.builtIn.Load(name); ok {
		return c.(*casePlan)
	}
	shape := p.shape.Case(name)
	if shape == nil {
		return nil
	}
	c := &casePlan{p.builtIn(name, shape), name}
	p.cases.builtIn.Store(name, c)
	return c
}

// builtIn plans a built-in case, whose name and shape [schema.Type.Case] has vetted.
func (p *plan) builtIn(name string, shape *schema.Type) *plan {
	switch shape.Kind {
	case schema.Slice:
		elem := p.builtIn(strings.TrimPrefix(name, schema.SlicePrefix), shape.Elem)
		return &plan{typ: reflect.SliceOf(elem.typ), shape: shape, elem: elem, holds: elem.holds}
	case schema.Map:
		key, elem := p.builtIn("string", shape.Key), p.builtIn(strings.TrimPrefix(name, schema.MapPrefix), shape.Elem)
		return &plan{typ: reflect.MapOf(key.typ, elem.typ), shape: shape, key: key, elem: elem, holds: elem.holds}
	case schema.Any:
		return &plan{typ: reflect.TypeFor[any](), shape: shape, cases: p.cases, holds: p.holds}
	}
	return &plan{typ: basicTypes[name], shape: shape, flat: true, plain: true}
}

// unbox returns an addressable copy of what an interface holds.
func unbox(v reflect.Value) reflect.Value {
	return copyOf(v.Elem())
}

func (p *plan) encodeCase(e *Encoder, v reflect.Value) {
	if v.IsNil() {
		e.null()
		return
	}
	c := p.caseOf(v.Elem().Type())
	if c == nil {
		e.fail(strangerError{v.Elem().Type(), p.typ})
		return
	}
	// A float is fit for a key of an interface type, whose every value is checked.
	if e.inKey && (c.shape.Kind != schema.Float || !findable(v)) {
		if reason := storable.Key(c.shape, nil); reason != "" {
			e.fail(errors.New(strings.TrimSuffix(reason, storable.WayOut)))
		}
	}
	e.buf = cbor.AppendString(cbor.AppendArray(e.buf, 2), c.name)
	e.used++
	c.encode(e, unbox(v))
	e.used--
}

func (p *plan) decodeCase(d *Decoder, v reflect.Value) {
	name, ok := schema.ReadCase(&d.r)
	if !ok {
		return
	}
	switch c := p.caseNamed(name); {
	case c == nil && p.shape.DropsCase(name):
		schema.FailDropped(&d.r, p.shape, name)
	case c == nil:
		d.r.Fail(fmt.Errorf("the case %.40q of %s is %w", name, p.shape, schema.ErrNewer))
	case d.enter():
		held := reflect.New(c.typ).Elem()
		c.decode(d, held)
		v.Set(held)
		d.leave()
	}
}

// held returns the plan by which to copy what the interface v holds. A value that
// is none of the cases cannot be stored, but a read may still take or return it.
func (p *plan) held(v reflect.Value) *plan {
	if c := p.caseOf(v.Elem().Type()); c != nil {
		return c.plan
	}
	return registry.copyPlan(v.Elem().Type())
}

func (p *plan) cloneCase(c *Cloner, v reflect.Value) {
	if v.IsNil() {
		return
	}
	if inner := p.held(v); !inner.flat {
		held := unbox(v)
		c.used++
		inner.cloneChecked(c, held)
		c.used--
		v.Set(held)
	}
}

// findable reports whether a lookup can find a key. None finds one that holds a NaN.
func findable(key reflect.Value) bool { return key.Equal(key) } //nolint:gocritic // That is the test.
