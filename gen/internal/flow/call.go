package flow

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// calls is the part of the walk that finds what a call runs, and enters it.
type calls struct {
	*walk
	frames      map[frameKey]*frame
	entered     map[*ast.BlockStmt]bool
	callables   []*Place
	dispatching int // how many embedded interfaces are being looked through
}

// callOn calls the named method of v, which has type t.
func (cs *calls) callOn(v value, t types.Type, pkg *types.Package, name string, args []value) []value {
	sel, ok := types.LookupSelection(t, true, pkg, name)
	if !ok || sel.Kind() != types.MethodVal {
		return nil
	}
	recv, t := cs.exprs.receiver([]*Place{cs.mem.instantiate(cs.mem.root(Local, "receiver"), v)}, &sel, false)
	return cs.callMethod(sel.Obj().(*types.Func), t, recv, args)
}

func (cs *calls) callMethod(fn *types.Func, t types.Type, recv value, args []value) []value {
	dispatch, abstract := source.Abstract(fn)
	if !abstract || cs.mem.exhausted() || cs.dispatching > maxDepth/4 { // types can embed interfaces without end
		return cs.callFunc(fn, slices.Insert(slices.Clone(args), 0, recv))
	}
	candidates := slices.DeleteFunc(slices.Clone(recv.types), func(t types.Type) bool { return dispatch.Method(t) == nil })
	_, generic := types.Unalias(t).(*types.TypeParam)
	open := slices.ContainsFunc(recv.refs, func(r ref) bool { return r.copied || r.place.Step == Beyond })
	if open && (generic || len(candidates) == 0) || generic && len(candidates) == 0 {
		candidates = union(candidates, implementers(cs.code.p, dispatch))
	}
	var calls []func() []value
	for _, t := range candidates {
		calls = append(calls, func() []value {
			if _, embedded := source.Abstract(dispatch.Method(t)); embedded {
				cs.dispatching++
				defer func() { cs.dispatching-- }()
			}
			return cs.callOn(recv, t, dispatch.Pkg, dispatch.Name, args)
		})
	}
	if open || len(calls) == 0 {
		calls = append(calls, func() []value { return cs.callFunc(fn, slices.Insert(slices.Clone(args), 0, recv)) })
	}
	return cs.mem.oneOf(calls)
}

// implementers returns the user's types, and pointers to them, that can answer d.
func implementers(p *source.Program, d source.Dispatch) []types.Type {
	return source.Memo(p, d, func() []types.Type {
		var list []types.Type
		for _, t := range p.Types() {
			if method := d.Method(t); method != nil {
				list = append(list, types.NewPointer(t))
				if !isPointer(method.Signature().Recv().Type()) || source.Named(method.Signature().Recv().Type()) != t {
					list = append(list, t)
				}
			}
		}
		return list
	})
}

func (cs *calls) callFunc(fn *types.Func, args []value) []value {
	if d := cs.code.p.Decl(fn); d != nil {
		return cs.enter(declared(d), args)
	}
	if results, ok := cs.lib.call(fn, args); ok {
		return results
	}
	return cs.unseen.call(fn, args)
}

// callValue calls a function value. Its signature may be nil.
func (cs *calls) callValue(f value, sig *types.Signature, args ...value) []value {
	var calls []func() []value
	hidden := len(f.refs) == 0
	for _, r := range f.refs {
		if c := r.place.fn; c != nil {
			c.called = true
			calls = append(calls, func() []value { return c.run(cs.mem.peek(r.place), args) })
		} else {
			hidden = true
		}
	}
	if hidden {
		calls = append(calls, func() []value { return cs.unseen.opaque(sig, append(slices.Clip(args), cs.mem.data(f))) })
	}
	return cs.mem.oneOf(calls)
}

// data returns v without the functions that it can be.
func (m *memory) data(v value) value {
	v.refs = slices.DeleteFunc(slices.Clone(v.refs), func(r ref) bool { return r.place.fn != nil })
	return v
}

// runUncalled runs the functions that were made but not seen to be called, for
// what they write to package variables.
func (cs *calls) runUncalled() {
	for i := 0; i < len(cs.callables); i++ { //nolint:intrange // the list grows
		if p := cs.callables[i]; !p.fn.called && !p.fn.made.frame.initialising() {
			cs.mem.env.dead, cs.code.frame = false, p.fn.made.frame
			cs.callValue(pointerTo(p), nil)
		}
	}
}
