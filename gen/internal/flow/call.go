package flow

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/syncgen/syncgen/gen/internal/reach"
	"github.com/syncgen/syncgen/gen/internal/source"
)

// calls is the part of the walk that finds what a call runs, and enters it.
type calls struct {
	*walk
	frames      map[frameKey]*frame
	entered     map[*ast.BlockStmt]bool
	callables   []*Place
	dispatching int // how many embedded interfaces are being looked through
	// imprecise says that the library code which is running may write elsewhere than it seems to.
	imprecise bool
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

// dispatchCost is the work of looking up one method, beside that of handling a reference.
const dispatchCost = 100

func (cs *calls) callMethod(fn *types.Func, t types.Type, recv value, args []value) []value {
	dispatch, abstract := source.Abstract(fn)
	if !abstract || cs.mem.exhausted() || cs.dispatching > maxDepth/4 { // types can embed interfaces without end
		return cs.callFunc(fn, slices.Insert(slices.Clone(args), 0, recv))
	}
	candidates := slices.DeleteFunc(slices.Clone(recv.types), func(t types.Type) bool { return dispatch.Method(t) == nil })
	_, generic := types.Unalias(t).(*types.TypeParam)
	open := slices.ContainsFunc(recv.refs, func(r ref) bool { return r.copied || r.place.Step == Beyond })
	outside := slices.ContainsFunc(recv.refs, func(r ref) bool { return r.place.Root.Step == Global || r.place.is(source.Local) })
	if cases := cs.code.p.CasesOf(t); open && len(cases) > 0 && !outside {
		candidates, open = union(candidates, cases), false
	}
	if open && (generic || len(candidates) == 0) || generic && len(candidates) == 0 {
		candidates = union(candidates, implementers(cs.code.p, dispatch))
	}
	if !cs.code.p.IsFrozen() {
		cs.mem.spend(dispatchCost * len(candidates))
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

// implementers returns the types, and pointers to them, that can answer d. They are
// the user's, and those of the library that declares the interface.
func implementers(p *source.Program, d source.Dispatch) []types.Type {
	return source.Memo(p, d, func() []types.Type {
		var list []types.Type
		all := p.Types()
		if iface := source.Named(d.On); iface != nil {
			all = slices.Concat(all, p.TypesBeside(iface.Obj()))
		}
		for _, t := range all {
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
		return cs.follow(d, args)
	}
	if results, ok := cs.lib.call(fn, args); ok {
		return results
	}
	switch d := cs.code.p.Source(fn); {
	case d == nil || d.Func == nil:
		return cs.unseen.call(fn, args)
	case cs.code.inLibrary():
		return cs.follow(d, args)
	case !reach.Readable(cs.code.p, fn) || summaryOf(cs.code.p, d).incomplete:
		cs.trace.Unread = union(cs.trace.Unread, []Call{{cs.code.site(), fn, cs.exposes(fn, args)}})
		return cs.unseen.call(fn, args)
	default:
		return cs.enterLibrary(d, args)
	}
}

// exposes reports whether a call hands fn the receiver's memory, other than in an
// interface, which is how a value is given to be printed or encoded.
func (cs *calls) exposes(fn *types.Func, args []value) bool {
	for i, arg := range args {
		if fn.Signature().Recv() != nil {
			i--
		}
		if (i < 0 || !isInterface(source.ParamType(fn.Signature(), i))) &&
			slices.ContainsFunc(arg.targets(), func(p *Place) bool { return p.Root == cs.mem.state && p.Step != Beyond && !p.is(source.Local) }) {
			return !observing.MatchString(fn.Name())
		}
	}
	return false
}

// enterLibrary follows a call from the user's code into another module.
func (cs *calls) enterLibrary(d *source.Decl, args []value) []value {
	outer := cs.imprecise
	cs.imprecise = false
	results := cs.follow(d, args)
	if cs.imprecise {
		cs.unseen.touch(args...)
		results = joinEach(results, cs.unseen.results(d.Obj.(*types.Func).Signature(), args))
	}
	cs.imprecise = outer
	return results
}

// follow runs a call of d, in line or by its summary.
func (cs *calls) follow(d *source.Decl, args []value) []value {
	if cs.mem.detail == inlined || cs.mem.exhausted() {
		return cs.enter(declared(d), args)
	}
	given := cs.mem.reach(args...)
	// A summary knows nothing of its caller's functions, loops and lists.
	delicate := len(cs.order.turns) > 0 || cs.code.sorts > 0 || len(cs.order.unsortedBy(given)) > 0 ||
		slices.ContainsFunc(given, func(p *Place) bool { return p.fn != nil })
	s := summaryOf(cs.code.p, d)
	if s.leaksCode || delicate && !s.recursive && cs.mem.detail < blurred {
		return cs.enter(declared(d), args)
	}
	if cs.mem.detail == blurred {
		s = s.blurred()
	}
	return s.apply(cs.walk, cs.pack(declared(d).sig, args))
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
		cs.lendArguments(f, sig, args)
		calls = append(calls, func() []value { return cs.unseen.opaque(sig, append(slices.Clip(args), cs.mem.data(f))) })
	}
	return cs.mem.oneOf(calls)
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
