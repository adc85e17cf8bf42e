package wire

import (
	"fmt"
	"hash/maphash"
	"reflect"
	"unsafe"

	"github.com/syncgen/syncgen/internal/schema"
)

// A Loan is an argument through which a method may write. The method works on a copy,
// and [Loan.WriteBack] later makes the same changes to the caller's own value.
//
// The method may also move the argument's objects about, as by sorting a slice of
// pointers. So a loan notes where each object was at first, and the caller's object
// from that place is the one that is changed and moved.
type Loan[Home, T any] struct {
	// Value is the method's copy.
	Value T

	lent  []reference      // those of Value at first, outer ones first
	first map[object]route // where each of their objects was
	moved map[route]route  // from where an object is now to where it was; see Detach
	// dropped are copies of those that the method has taken out of Value, in whole or in part.
	// It may have written to them, and the caller may still have them.
	dropped []reference
}

// A reference is a pointer, map or slice that is not nil, and its place in an argument.
type reference struct {
	at    route
	plan  *plan
	value reflect.Value
}

// aside returns the route under which the parts of a dropped reference are known.
func (r reference) aside() route { return follow(r.at, struct{}{}) }

// copied returns r with a deep copy of its value. It panics as [Copy] does.
func (r reference) copied() reference {
	var c Cloner
	r.value = snapshotOf(r.value)
	if r.plan.cloneChecked(&c, r.value); c.err != nil {
		panic(fmt.Errorf("syncgen: cannot copy what the call has taken out of an argument: %w", c.err))
	}
	r.plan.rebuildValue(r.value)
	return r
}

// length is that of a slice, or else 1.
func (r reference) length() int {
	if r.value.Kind() == reflect.Slice {
		return r.value.Len()
	}
	return 1
}

// An object is what a pointer, map or slice refers to.
type object struct {
	addr unsafe.Pointer
	typ  reflect.Type
}

// A route is a hash of the fields, indices and keys that lead to a part of an argument.
type route uint64

var routeSeed = maphash.MakeSeed()

func follow[Step comparable](r route, step Step) route {
	type link struct {
		from route
		step Step
	}
	return route(maphash.Comparable(routeSeed, link{r, step}))
}

// Lend begins a loan of arg, which must be a copy of the caller's value.
func Lend[Home, T any](arg T) Loan[Home, T] {
	l := Loan[Home, T]{Value: arg, first: map[object]route{}}
	l.whole(&l.Value).each(func(ref reference) {
		ref.value = snapshotOf(ref.value)
		l.lent, l.first[objectOf(ref.value)] = append(l.lent, ref), ref.at
	})
	return l
}

// Detach follows the call. It returns the loan with a value that shares nothing with the state.
func (l Loan[Home, T]) Detach() Loan[Home, T] {
	detached := Loan[Home, T]{Value: CopyAny[Home](l.Value), moved: map[route]route{}}
	found := map[route]int{} // the length that is left of each object
	note := func(ref reference) {
		if from, ok := l.first[objectOf(ref.value)]; ok {
			detached.moved[ref.at], found[from] = from, max(found[from], ref.length())
		}
	}
	l.whole(&l.Value).each(note)
	for _, ref := range l.lent {
		if found[ref.at] >= ref.length() {
			continue
		}
		detached.dropped = append(detached.dropped, ref.copied())
		reference{ref.aside(), ref.plan, ref.value}.each(note)
	}
	return detached
}

// WriteBack makes the method's changes to the caller's arg. It writes only what
// differs, and notes each write in log unless that is nil. A loan that was decoded
// from stored results knows of no moves.
func (l Loan[Home, T]) WriteBack(arg T, log *WriteLog) {
	whole := l.whole(&arg)
	if whole.plan.err != nil {
		return
	}
	m := merger{moved: l.moved, objects: whole.objects(), log: log}
	for _, ref := range l.dropped {
		if original := m.objects[ref.at]; original.IsValid() && original.Type() == ref.value.Type() {
			m.merge(ref.plan, ref.aside(), snapshotOf(original), ref.value)
		}
	}
	m.merge(whole.plan, 0, whole.value, reflect.ValueOf(&l.Value).Elem())
}

// Remember is for an argument that a method changes in place, since its caller's code
// runs meanwhile. It has log put the argument back as it is now.
func Remember[Home, T any](arg T, log *WriteLog) {
	saved := Loan[Home, T]{Value: CopyAny[Home](arg)}
	whole := saved.whole(&arg)
	m := merger{objects: whole.objects()}
	log.undos = append(log.undos, func() { m.merge(whole.plan, 0, whole.value, reflect.ValueOf(&saved.Value).Elem()) })
}

// whole returns *v as the place at which all routes start.
func (Loan[Home, T]) whole(v *T) reference {
	return reference{plan: planFor[Home, T](), value: reflect.ValueOf(v).Elem()}
}

// objects returns the references within r as they are now, by their routes.
func (r reference) objects() map[route]reflect.Value {
	objects := map[route]reflect.Value{}
	r.each(func(ref reference) { objects[ref.at] = snapshotOf(ref.value) })
	return objects
}

// each visits the references within r, itself included. The value has been copied or
// encoded before, so it has no cycle.
func (r reference) each(visit func(reference)) {
	r.plan.eachReference(r.at, 1, r.value, func(ref reference, _ int) bool {
		visit(ref)
		return true
	})
}

// eachReference gives visit the depth of each reference, which counts itself and those that
// lead to it. It goes on through a reference only if visit returns true.
func (p *plan) eachReference(at route, depth int, v reflect.Value, visit func(ref reference, depth int) bool) {
	if p.flat || p.err != nil || isReference(v) && v.IsNil() {
		return
	}
	if isReference(v) {
		if !visit(reference{at, p, v}, depth) {
			return
		}
		depth++
	}
	switch p.structure() {
	case schema.Struct:
		for _, f := range p.fields {
			f.eachReference(follow(at, f.index), depth, fieldOf(v, f.index), visit)
		}
	case schema.Array, schema.Slice:
		for i := 0; i < v.Len() && !p.elem.flat; i++ {
			p.elem.eachReference(follow(at, i), depth, v.Index(i), visit)
		}
	case schema.Map:
		for key, value := range p.entries(v) {
			p.elem.eachReference(follow(at, key.Interface()), depth, value, visit)
		}
	case schema.Pointer:
		p.elem.eachReference(follow(at, 0), depth, v.Elem(), visit)
	case schema.OneOf, schema.Any:
		if !v.IsNil() {
			p.held(v).eachReference(at, depth, unbox(v), visit)
		}
	}
}

// structure returns the kind of a value that is stored part by part, or 0.
func (p *plan) structure() schema.Kind {
	if p.via != nil || p.methods != nil {
		return 0
	}
	return p.shape.Kind
}

func isReference(v reflect.Value) bool {
	return v.Kind() == reflect.Pointer || v.Kind() == reflect.Map || v.Kind() == reflect.Slice
}

func objectOf(ref reflect.Value) object { return object{ref.UnsafePointer(), ref.Type()} }
