package check

import (
	"fmt"
	"go/types"
	"slices"

	"github.com/syncgen/syncgen/gen/internal/flow"
	"github.com/syncgen/syncgen/gen/internal/source"
)

// lentErrors refuses errors that point into the state. Errors are compared by
// identity, so they reach the caller as they are, who then uses them beside later calls.
func (r *report) lentErrors() {
	for _, site := range r.trace.Lent {
		if !site.Waived(r.p) {
			r.refuse(r.at(site, "returns an error that shares memory with the state, and errors are not copied",
				"put a key or a copy in it, as from runtime.Clone"))
		}
	}
}

// steering refuses an iterator that a loop's body steers through what it yields. It has
// run to its end before that body sees the first copy.
func (r *report) steering() {
	for _, site := range flow.Steering(r.p, r.root) {
		if !site.Waived(r.p) {
			r.refuse(r.at(site, "reads what a loop's body writes to a yielded value, but its iterator ends before the loop starts",
				"take a callback instead"))
		}
	}
}

// liveResults refuses a result that is a handle on the state. The caller gets a deep
// copy, so whatever it did through that handle would be lost.
func (r *report) liveResults() {
	const fix = "return a key or plain data, and mark a method of the state for what the result would do"
	fn := r.root.Obj.(*types.Func)
	if r.p.Waived(r.root.Func.Body.Pos()) {
		return
	}
	for _, place := range r.trace.Returned {
		if place.Parent == nil {
			r.refuse(nil, finding{fn.Pos(), "returns a pointer to the state, but its caller gets a copy", fix})
		}
	}
	state := slices.Collect(r.p.StoredParts(fn.Signature().Recv().Type()))
	for _, t := range source.TupleTypes(fn.Signature().Results()) {
		for _, method := range r.methodsWithin(t, state) {
			if place := r.writtenBy(method); place != nil {
				r.refuse(nil, finding{fn.Pos(), fmt.Sprintf("returns a value through which %s writes to %s, but its caller gets a copy", r.name(method), place), fix})
			}
		}
	}
	// The walk does not follow values into the caller's functions, so types must tell.
	for _, t := range passedOut(fn.Signature()) {
		for _, method := range r.methodsWithin(t, state) {
			if slices.ContainsFunc(r.placesWrittenBy(method), r.inStateType) {
				r.refuse(nil, finding{fn.Pos(), fmt.Sprintf("passes on a value through which %s writes to the state, but its caller gets a copy", r.name(method)), fix})
			}
		}
	}
}

// passedOut returns the types that a method gives to its callbacks, or that its iterators yield.
func passedOut(sig *types.Signature) []types.Type {
	var passed []types.Type
	for _, t := range slices.Concat(source.TupleTypes(sig.Params()), source.TupleTypes(sig.Results())) {
		if fn, ok := t.Underlying().(*types.Signature); ok {
			passed = slices.Concat(passed, source.TupleTypes(fn.Params()), passedOut(fn))
		}
	}
	return passed
}

// methodsWithin returns the methods of a t and its parts, other than those of the types in except.
func (r *report) methodsWithin(t types.Type, except []types.Type) []*types.Func {
	var methods []*types.Func
	for part := range r.p.StoredParts(t) {
		named, ok := part.(*types.Named)
		if ok && !slices.ContainsFunc(except, func(t types.Type) bool { return types.Identical(t, part) }) {
			methods = slices.AppendSeq(methods, named.Methods())
		}
	}
	return methods
}

// writtenBy returns a returned part of the state that a method of a result can write, or nil.
func (r *report) writtenBy(method *types.Func) *flow.Place {
	if len(r.trace.Returned) == 0 {
		return nil
	}
	recv := source.Named(method.Signature().Recv().Type())
	for _, written := range r.placesWrittenBy(method) {
		memory := written.Memory()
		if memory == nil {
			continue
		}
		inStatesField := slices.ContainsFunc(written.Path(), func(p *flow.Place) bool {
			return p.Step == flow.Field && slices.Contains(r.trace.ReturnedIn, p.Field)
		})
		if _, isList := memory.Underlying().(*types.Slice); isList && (!atOwnIndex(written) || holdsSeveral(recv, memory) && !inStatesField) {
			continue // A result may sort its own list.
		}
		if param, ok := memory.(*types.TypeParam); ok && param.Index() < recv.TypeArgs().Len() {
			memory = recv.TypeArgs().At(param.Index())
		}
		for _, place := range r.trace.Returned {
			if place.Type != nil && sameOrigin(place.Type, memory) {
				return place
			}
		}
	}
	return nil
}

// atOwnIndex reports whether the way to p has an index that the receiver itself holds.
func atOwnIndex(p *flow.Place) bool {
	return slices.ContainsFunc(p.Path(), func(q *flow.Place) bool {
		return q.Step == flow.Element && q.Key.Kind == flow.Entry && q.Key.Place.Root.Step == flow.Receiver
	})
}

// holdsSeveral reports whether a struct has more than one field of type t, so that types
// cannot tell which of them is the state's.
func holdsSeveral(holder *types.Named, t types.Type) bool {
	fields, _ := holder.Underlying().(*types.Struct)
	n := 0
	for i := 0; fields != nil && i < fields.NumFields(); i++ {
		if types.Identical(fields.Field(i).Type(), t) {
			n++
		}
	}
	return n > 1
}

// placesWrittenBy returns what a method writes through its receiver.
func (r *report) placesWrittenBy(method *types.Func) []*flow.Place {
	d := r.p.Decl(method)
	if d == nil {
		return nil
	}
	var places []*flow.Place
	for _, w := range flow.Of(r.p, d).Writes {
		if w.Place.Root.Step == flow.Receiver && w.Op != flow.Touch && w.Op != flow.Extend {
			places = append(places, w.Place)
		}
	}
	return places
}

// inStateType reports whether the way to p leads through a pointer to the state's type.
func (r *report) inStateType(p *flow.Place) bool {
	state := r.root.Obj.(*types.Func).Signature().Recv().Type()
	for ; p != nil; p = p.Parent {
		if p.Step == flow.Pointee && p.Type != nil && sameOrigin(p.Type, state) {
			return true
		}
	}
	return false
}

// sameOrigin reports whether two types are identical, or instances of one generic type.
func sameOrigin(a, b types.Type) bool {
	x, y := source.Named(a), source.Named(b)
	return types.Identical(a, b) || x != nil && y != nil && x.Origin() == y.Origin()
}
