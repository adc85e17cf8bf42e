package wire

import (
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

	first map[object]route // where each object of Value was at first
	moved map[route]route  // from where an object is now to where it was; see Detach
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
	l.eachReference(&l.Value, func(at route, ref reflect.Value) { l.first[objectOf(ref)] = at })
	return l
}

// Detach follows the call. It returns the loan with a value that shares nothing with the state.
func (l Loan[Home, T]) Detach() Loan[Home, T] {
	detached := Loan[Home, T]{Value: CopyAny[Home](l.Value), moved: map[route]route{}}
	l.eachReference(&l.Value, func(at route, ref reflect.Value) {
		if from, ok := l.first[objectOf(ref)]; ok {
			detached.moved[at] = from
		}
	})
	return detached
}

// WriteBack makes the method's changes to the caller's arg. It writes only what
// differs, and notes each write in log unless that is nil. A loan that was decoded
// from stored results knows of no moves.
func (l Loan[Home, T]) WriteBack(arg T, log *WriteLog) {
	m := merger{moved: l.moved, objects: map[route]reflect.Value{}, log: log}
	l.eachReference(&arg, func(at route, ref reflect.Value) { m.objects[at] = snapshotOf(ref) })
	if p := planFor[Home, T](); p.err == nil {
		m.merge(p, 0, reflect.ValueOf(&arg).Elem(), reflect.ValueOf(&l.Value).Elem())
	}
}

// eachReference visits the pointers, maps and slices of *v that are not nil. The value
// has been copied or encoded before, so it has no cycle.
func (Loan[Home, T]) eachReference(v *T, visit func(route, reflect.Value)) {
	planFor[Home, T]().eachReference(0, 1, reflect.ValueOf(v).Elem(), func(at route, _ int, ref reflect.Value) bool {
		visit(at, ref)
		return true
	})
}

// eachReference gives visit the depth of each reference, which counts itself and those that
// lead to it. It goes on through a reference only if visit returns true.
func (p *plan) eachReference(at route, depth int, v reflect.Value, visit func(at route, depth int, ref reflect.Value) bool) {
	if p.flat || p.err != nil || isReference(v) && v.IsNil() {
		return
	}
	if isReference(v) {
		if !visit(at, depth, v) {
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
