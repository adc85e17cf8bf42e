package flow

import (
	"cmp"
	"go/ast"
	"go/types"
	"maps"
	"slices"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// A callable is a function. What it is bound to, such as a method's receiver,
// is kept apart, so that it can be joined like any other value.
type callable struct {
	bound    value
	run      func(bound value, args []value) []value
	called   bool
	running  bool // foreign code is calling it
	compares bool // it is like cmp.Compare
	library  bool // it is one of the standard iterators
	made     Site
}

// asValue returns a function value that refers to c.
func (c *callable) asValue(m *machine) value {
	p := m.root(Made, "function")
	if p.fn == nil {
		p.fn, c.made = c, m.site()
		m.callables = append(m.callables, p)
	}
	m.poke(p, c.bound, false)
	return pointerTo(p)
}

// native returns a function value that runs code. If code comes to call that
// value again, it is run afterwards for those arguments.
func (m *machine) native(tag string, code func(args []value) []value) value {
	p := m.root(Made, tag)
	var running bool
	var again []value
	p.fn = &callable{run: func(_ value, args []value) []value {
		if running {
			again = joinEach(again, args)
			return nil
		}
		running = true
		defer func() { running = false }()
		results := code(args)
		if again != nil {
			m.repeat(func() { results = joinEach(results, code(again)) })
		}
		return results
	}}
	return pointerTo(p)
}

func (m *machine) closure(lit *ast.FuncLit) value {
	sig, ok := m.typeOf(lit).(*types.Signature)
	if !ok {
		return unknown
	}
	for n := range ast.Preorder(lit.Body) {
		id, _ := n.(*ast.Ident)
		if v, ok := m.frame.info.Uses[id].(*types.Var); ok {
			if p := m.frame.lookup(v); p != nil {
				p.exposed = true
			}
		}
	}
	b := body{info: m.frame.info, sig: sig, block: lit.Body, outer: m.frame}
	c := &callable{run: func(_ value, args []value) []value { return m.enter(b, args) }}
	return c.asValue(m)
}

// function returns what e names, if that is a declared function or a method.
func (m *machine) function(e ast.Expr) *callable {
	switch e := ast.Unparen(e).(type) {
	case *ast.IndexExpr:
		return m.instance(e.X)
	case *ast.IndexListExpr:
		return m.instance(e.X)
	case *ast.Ident:
		if fn, ok := m.frame.info.Uses[e].(*types.Func); ok {
			typeArgs := m.frame.info.Instances[e].TypeArgs
			return &callable{compares: m.isCompare(fn), run: func(_ value, args []value) []value {
				defer m.bindTypes(fn.Signature().TypeParams(), typeArgs)()
				return m.callFunc(fn, args)
			}}
		}
	case *ast.SelectorExpr:
		sel := m.frame.info.Selections[e]
		switch {
		case sel == nil:
			return m.function(e.Sel)
		case sel.Kind() == types.MethodVal:
			recv, t := m.receiver(m.places(e.X), sel, m.quiet[e.X])
			return &callable{bound: recv, run: func(recv value, args []value) []value {
				return m.callMethod(sel.Obj().(*types.Func), t, recv, args)
			}}
		case sel.Kind() == types.MethodExpr:
			return &callable{compares: m.isCompare(sel.Obj()), run: func(_ value, args []value) []value {
				return m.callOn(nth(args, 0), sel.Recv(), sel.Obj().Pkg(), sel.Obj().Name(), args[min(1, len(args)):])
			}}
		}
	}
	return nil
}

// bindTypes notes what type parameters stand for, until the result is called.
func (m *machine) bindTypes(params *types.TypeParamList, args *types.TypeList) (unbind func()) {
	outer := m.typeArgs
	if n := min(params.Len(), args.Len()); n > 0 {
		inner := map[types.Type]types.Type{}
		maps.Copy(inner, outer)
		for i := range n {
			inner[params.At(i)] = m.resolve(args.At(i))
		}
		m.typeArgs = inner
	}
	return func() { m.typeArgs = outer }
}

// resolve returns t, or the type that it stands for if that is known.
func (m *machine) resolve(t types.Type) types.Type { return cmp.Or(m.typeArgs[t], t) }

func (m *machine) instance(generic ast.Expr) *callable {
	if _, ok := m.typeOf(generic).(*types.Signature); !ok {
		return nil
	}
	return m.function(generic)
}

// receiver returns what a selected method is given when it is called on one of
// places, and that value's type.
func (m *machine) receiver(places []*Place, sel *types.Selection, quiet bool) (value, types.Type) {
	load := m.load
	if quiet {
		load = m.peekAll
	}
	places, t := m.selected(places, sel.Recv(), source.FieldPath(sel))
	want := sel.Obj().(*types.Func).Signature().Recv().Type()
	switch {
	case isPointer(want) && !isPointer(t):
		return pointerTo(places...), want
	case isPointer(t) && !isPointer(want) && !types.IsInterface(t):
		places, t = load(places).targets(), want
	}
	return m.typed(load(places), t), t
}

// callOn calls the named method of v, which has type t.
func (m *machine) callOn(v value, t types.Type, pkg *types.Package, name string, args []value) []value {
	sel, ok := types.LookupSelection(t, true, pkg, name)
	if !ok || sel.Kind() != types.MethodVal {
		return nil
	}
	recv, t := m.receiver([]*Place{m.instantiate(m.root(Local, "receiver"), v)}, &sel, false)
	return m.callMethod(sel.Obj().(*types.Func), t, recv, args)
}

func (m *machine) callMethod(fn *types.Func, t types.Type, recv value, args []value) []value {
	dispatch, abstract := source.Abstract(fn)
	if !abstract || m.trace.Incomplete || m.dispatching > maxDepth/4 { // types can embed interfaces without end
		return m.callFunc(fn, slices.Insert(slices.Clone(args), 0, recv))
	}
	candidates := slices.DeleteFunc(slices.Clone(recv.types), func(t types.Type) bool { return dispatch.Method(t) == nil })
	_, generic := types.Unalias(t).(*types.TypeParam)
	open := slices.ContainsFunc(recv.refs, func(r ref) bool { return r.copied || r.place.Step == Beyond })
	if open && (generic || len(candidates) == 0) || generic && len(candidates) == 0 {
		candidates = union(candidates, implementers(m.p, dispatch))
	}
	var calls []func() []value
	for _, t := range candidates {
		calls = append(calls, func() []value {
			if _, embedded := source.Abstract(dispatch.Method(t)); embedded {
				m.dispatching++
				defer func() { m.dispatching-- }()
			}
			return m.callOn(recv, t, dispatch.Pkg, dispatch.Name, args)
		})
	}
	if open || len(calls) == 0 {
		calls = append(calls, func() []value { return m.callFunc(fn, slices.Insert(slices.Clone(args), 0, recv)) })
	}
	return m.oneOf(calls)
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

// oneOf runs one of calls.
func (m *machine) oneOf(calls []func() []value) []value {
	if len(calls) == 1 {
		return calls[0]()
	}
	start, end := m.env, newEnv(true)
	var results []value
	for _, call := range calls {
		m.spend(len(start.cells))
		m.env = start.clone()
		results = joinEach(results, call())
		end.join(m.env)
	}
	m.env = end
	return results
}

func (m *machine) callFunc(fn *types.Func, args []value) []value {
	if d := m.p.Decl(fn); d != nil {
		return m.enter(declared(d), args)
	}
	if results, ok := m.library(fn, args); ok {
		return results
	}
	return m.foreign(fn, args)
}

// callValue calls a function value. Its signature may be nil.
func (m *machine) callValue(f value, sig *types.Signature, args ...value) []value {
	var calls []func() []value
	hidden := len(f.refs) == 0
	for _, r := range f.refs {
		if c := r.place.fn; c != nil {
			c.called = true
			calls = append(calls, func() []value { return c.run(m.peek(r.place), args) })
		} else {
			hidden = true
		}
	}
	if hidden {
		calls = append(calls, func() []value { return m.opaque(sig, append(slices.Clip(args), m.data(f))) })
	}
	return m.oneOf(calls)
}

// data returns v without the functions that it can be.
func (m *machine) data(v value) value {
	v.refs = slices.DeleteFunc(slices.Clone(v.refs), func(r ref) bool { return r.place.fn != nil })
	return v
}

// prepare evaluates the operands of a call, and returns the call itself.
func (m *machine) prepare(e *ast.CallExpr) func() []value {
	sig, _ := source.Core(m.typeOf(e.Fun)).(*types.Signature)
	var run func(args []value) []value
	if name := m.builtinName(e); name != "" {
		run = func(args []value) []value { return []value{m.builtin(name, e, args)} }
	} else if c := m.function(e.Fun); c != nil {
		run = func(args []value) []value {
			m.sorting.called(e, c.bound, args)
			return c.run(c.bound, args)
		}
	} else {
		f := m.eval(e.Fun)
		run = func(args []value) []value { return m.callValue(f, sig, args...) }
	}
	args := m.evalList(e.Args)
	if e.Ellipsis.IsValid() && len(args) > 0 {
		args[len(args)-1].spread = true
	}
	return func() []value {
		defer m.visit(e)()
		return run(args)
	}
}

func (m *machine) call(e *ast.CallExpr) []value {
	if m.frame.info.Types[e.Fun].IsType() && len(e.Args) == 1 {
		return []value{m.convert(m.eval(e.Args[0]), m.typeOf(e.Args[0]), m.typeOf(e.Fun))}
	}
	f := m.frame
	before := f.reads
	call := m.prepare(e)
	reads, logged := f.reads, len(m.log)
	results := call()
	f.reads = reads // the body of a range loop may have run in this frame
	// In s.Jobs[s.Next] = s.newJob(), Go does not say whether s.Next is read first.
	for _, p := range before {
		m.trace.Unreliable = m.trace.Unreliable || slices.ContainsFunc(m.log[logged:], p.overlaps)
	}
	return results
}

// runUncalled runs the functions that were made but not seen to be called, for
// what they write to package variables.
func (m *machine) runUncalled() {
	for i := 0; i < len(m.callables); i++ { //nolint:intrange // the list grows
		if p := m.callables[i]; !p.fn.called && !p.fn.made.frame.initialising() {
			m.env.dead, m.frame = false, p.fn.made.frame
			m.callValue(pointerTo(p), nil)
		}
	}
}
