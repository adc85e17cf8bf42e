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
	omitted   []omittedField
	rebuild   func(reflect.Value)
	cases     *caseSet
	methods   reflect.Type // whose methods marshal the value
	via       *conversion  // if set, elem is the plan of the stored type
	flat      bool         // assignment copies all that is mutable
	plain     bool         // flat, and decodes to exactly what was encoded
	guarded   bool         // a mutex lies in the value's own memory
	boxed     bool         // so does an interface
	foreign   bool         // it is a struct with private fields of another package, planned only for copying
	bitwise   uintptr      // the size of a value whose stored form is equal just if its memory is, or 0
	mapCode   mapCode      // set for a map if generated code has named its type
	holds     trait        // of the value and of all that it refers to
	err       error        // why the type cannot be stored; if set, nothing else is
}

type fieldPlan struct {
	*plan
	name, goName string
	index        int
	offset       uintptr
}

// An omittedField is one that is not stored.
type omittedField struct {
	role   trait
	goName string
	index  int
	// derived is set for a derived field, and returns a plan by which to copy it.
	derived func() *plan
}

// A trait is something in a value that a [visitor] has to visit.
type trait uint8

const (
	holdsMutex trait = 1 << iota
	holdsLocal
	holdsDerived
	holdsUnsettled // a value that may not come back from a snapshot as it is
)

// newPlan plans a t, in which the interfaces of within have the cases given there.
func newPlan(rules *ruleSet, t reflect.Type, within scope) *plan {
	b := planner{ruleSet: rules, structs: map[reflect.Type]*plan{}, converted: map[*schema.Type]bool{}}
	b.plain = b.newContext(nil)
	p := b.plan(t, t.String(), b.newContext(within))
	b.finish()
	if err := errors.Join(b.errs...); err != nil {
		return &plan{err: err}
	}
	return p
}

type planner struct {
	*ruleSet
	all       []*plan
	structs   map[reflect.Type]*plan
	plain     *context
	converted map[*schema.Type]bool
	later     []func() error // checks that need every plan to be finished
	errs      []error
}

// A context holds the plans that were made within one scope. A scope reaches
// through containers, and ends at a struct.
type context struct {
	scope scope
	plans map[reflect.Type]*plan
}

func (b *planner) newContext(within scope) *context {
	if len(within) == 0 && b.plain != nil {
		return b.plain
	}
	return &context{within, map[reflect.Type]*plan{}}
}

// finish does what recursive types put off until every plan exists.
func (b *planner) finish() {
	for _, p := range b.all {
		b.borrowShape(p)
	}
	for _, check := range b.later {
		b.errs = append(b.errs, check())
	}
	for again := true; again; {
		again = false
		for _, p := range b.all {
			for _, part := range p.parts() {
				again = again || part.holds&^p.holds != 0
				p.holds |= part.holds
			}
		}
	}
}

// parts returns the plans of what a value holds or refers to directly.
func (p *plan) parts() []*plan {
	var parts []*plan
	for _, f := range p.fields {
		parts = append(parts, f.plan)
	}
	if p.cases != nil {
		for _, c := range p.cases.byType {
			parts = append(parts, c.plan)
		}
	}
	if p.via == nil {
		parts = append(parts, p.key, p.elem)
	}
	return slices.DeleteFunc(parts, func(part *plan) bool { return part == nil })
}

func (b *planner) refuse(path, reason string) {
	b.errs = append(b.errs, refusal(path, reason))
}

func refusal(path, reason string) error { return fmt.Errorf("cannot store %s: %s", path, reason) }

func (b *planner) plan(t reflect.Type, path string, in *context) *plan {
	made := in.plans
	if t.Kind() == reflect.Struct {
		made = b.structs
	}
	if p := made[t]; p != nil {
		return p
	}
	p := &plan{typ: t, shape: new(schema.Type), flat: b.isFlat(t), plain: b.isPlain(t), guarded: guarded(t), boxed: boxed(t)}
	if p.plain && dense(t) {
		p.bitwise = t.Size()
	}
	made[t], b.all = p, append(b.all, p)
	if via := b.conversion(t, path); via != nil {
		b.planConversion(p, via, path)
	} else {
		b.planKind(p, path, in)
	}
	return p
}

func (b *planner) planKind(p *plan, path string, in *context) {
	t := p.typ
	scalar := func(kind schema.Kind, bits int) { p.shape.Kind, p.shape.Size = kind, bits }
	container := func(kind schema.Kind, step string) {
		p.shape.Kind = kind
		p.elem = b.plan(t.Elem(), path+step, in)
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
		p.shape.Size = t.Len()
	case reflect.Slice:
		container(schema.Slice, "[i]")
	case reflect.Pointer:
		container(schema.Pointer, "")
	case reflect.Map:
		container(schema.Map, "[k]")
		p.key = b.plan(t.Key(), path+"[key]", b.plain)
		p.shape.Key = p.key.shape
		p.mapCode = b.maps[[2]reflect.Type{t.Key(), t.Elem()}]
		if !b.copying {
			b.later = append(b.later, func() error { return p.key.checkKey(path, b.converted) })
		}
	case reflect.Struct:
		b.planStruct(p, path)
	case reflect.Interface:
		b.planInterface(p, path, in)
	case reflect.Func:
		b.cannotStore(p, path, storable.Func)
	case reflect.Chan:
		b.cannotStore(p, path, storable.Chan)
	default:
		b.cannotStore(p, path, storable.Unsafe)
	}
}

// cannotStore refuses a type, unless it is only to be copied: copies then share it.
func (b *planner) cannotStore(p *plan, path, reason string) {
	if p.flat = true; !b.copying {
		b.refuse(path, reason)
	}
}

// name returns the name of a type as the state's package writes it.
func (b *planner) name(t reflect.Type) string {
	name := t.Name()
	if name != "" && t.PkgPath() != b.home {
		name = t.String()
	}
	name, _, _ = strings.Cut(name, "[")
	return name
}

func (b *planner) planStruct(p *plan, path string) {
	t := p.typ
	if isTime(t) {
		p.shape.Kind, p.holds = schema.Time, holdsUnsettled
		return
	}
	p.shape.Name = b.name(t)
	switch kind := b.marshalKind(t); {
	case b.copying && (p.flat && !p.plain || known(t) == storable.Mutex):
		p.flat = true
	case kind != 0:
		p.shape.Kind, p.methods = kind, t
		if !known(t).Exact() {
			p.holds = holdsUnsettled
		}
	case isMessage(t):
		b.refuse(path, storable.ByPointer(t.String()))
	case !b.copying && (known(t) == storable.Mutex || b.private(t, true)):
		b.refuse(path, storable.Private(t.PkgPath(), t.String()))
	default:
		b.planFields(p, path)
	}
}

func (b *planner) planFields(p *plan, path string) {
	p.shape.Kind, p.foreign = schema.Struct, b.private(p.typ, true)
	if p.rebuild = b.rebuilds[p.typ]; p.rebuild != nil {
		p.holds |= holdsDerived
	}
	for i := range p.typ.NumField() {
		f := p.typ.Field(i)
		if f.Name == "_" {
			continue
		}
		if role := b.role(p.typ, f); role != 0 {
			p.omitted, p.holds = append(p.omitted, b.omit(role, f, i)), p.holds|role
			continue
		}
		name, err := storable.FieldName(f.Name, string(f.Tag))
		switch {
		case b.copying:
		case err != nil:
			b.refuse(path+"."+f.Name, err.Error())
		case slices.ContainsFunc(p.fields, func(f fieldPlan) bool { return f.name == name }):
			b.refuse(path+"."+f.Name, storable.Repeated(name))
		}
		part := b.plan(f.Type, path+"."+f.Name, b.newContext(b.fieldCases[field{p.typ, f.Name}]))
		p.fields = append(p.fields, fieldPlan{part, name, f.Name, i, f.Offset})
		p.shape.Fields = append(p.shape.Fields, schema.Field{Name: name, Type: part.shape})
	}
	slices.SortFunc(p.fields, func(a, b fieldPlan) int { return storable.CompareNames(a.name, b.name) })
	sortMembers(p.shape)
}

func (b *ruleSet) omit(role trait, f reflect.StructField, index int) omittedField {
	omitted := omittedField{role: role, goName: f.Name, index: index}
	if role == holdsDerived {
		omitted.derived = sync.OnceValue(func() *plan { return b.copier().plan(f.Type) })
	}
	return omitted
}

func sortMembers(t *schema.Type) {
	slices.SortFunc(t.Fields, func(a, b schema.Field) int { return strings.Compare(a.Name, b.Name) })
	slices.Sort(t.Dropped)
}

// checkKey says why p cannot be the key of the map at path, if it cannot.
func (p *plan) checkKey(path string, converted map[*schema.Type]bool) error {
	if reason := storable.Key(p.shape, converted); reason != "" {
		return refusal(path, reason)
	}
	return nil
}
