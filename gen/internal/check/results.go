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
	for result := range fn.Signature().Results().Variables() {
		for part := range r.p.StoredParts(result.Type()) {
			handle, ok := part.(*types.Named)
			if !ok || slices.ContainsFunc(state, func(t types.Type) bool { return types.Identical(t, part) }) {
				continue
			}
			for method := range handle.Methods() {
				if place := r.writtenBy(method); place != nil {
					r.refuse(nil, finding{fn.Pos(), fmt.Sprintf("returns a value through which %s writes to %s, but its caller gets a copy", r.name(method), place), fix})
				}
			}
		}
	}
}

// writtenBy returns a returned part of the state that a method of a result can write, or nil.
func (r *report) writtenBy(method *types.Func) *flow.Place {
	d := r.p.Decl(method)
	if d == nil || len(r.trace.Returned) == 0 {
		return nil
	}
	for _, w := range flow.Of(r.p, d).Writes {
		memory := w.Place.Memory()
		if w.Place.Root.Step != flow.Receiver || w.Op == flow.Touch || w.Op == flow.Extend || memory == nil {
			continue
		}
		if _, isList := memory.Underlying().(*types.Slice); isList {
			continue // A result may sort its own list.
		}
		for _, place := range r.trace.Returned {
			if place.Type != nil && sameOrigin(place.Type, memory) {
				return place
			}
		}
	}
	return nil
}

// sameOrigin reports whether two types are identical, or instances of one generic type.
func sameOrigin(a, b types.Type) bool {
	x, y := source.Named(a), source.Named(b)
	return types.Identical(a, b) || x != nil && y != nil && x.Origin() == y.Origin()
}

// WrittenParams returns the parameters of a marked method through which it may write.
func WrittenParams(p *source.Program, fn *types.Func) []int {
	d := p.Decl(fn)
	if d == nil {
		return nil
	}
	trace := flow.Of(p, d)
	var written []int
	for i := range fn.Signature().Params().Len() {
		if trace.Incomplete || trace.Unreliable || slices.ContainsFunc(trace.Writes, func(w *flow.Write) bool {
			return w.Place.Root.Step == flow.Param && w.Place.Root.Index == i && w.Op != flow.Extend
		}) {
			written = append(written, i)
		}
	}
	return written
}
