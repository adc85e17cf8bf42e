package flow

import (
	"go/ast"
	"go/types"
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
func (c *callable) asValue(cs *calls) value {
	p := cs.mem.root(Made, "function")
	if p.fn == nil {
		p.fn, c.made = c, cs.code.site()
		cs.callables = append(cs.callables, p)
	}
	cs.mem.poke(p, c.bound, false)
	return pointerTo(p)
}

// native returns a function value that runs code. If code comes to call that
// value again, it is run afterwards for those arguments.
func (cs *calls) native(tag string, code func(args []value) []value) value {
	p := cs.mem.root(Made, tag)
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
			cs.mem.repeat(func() { results = joinEach(results, code(again)) })
		}
		return results
	}}
	return pointerTo(p)
}

func (ex *expressions) closure(lit *ast.FuncLit) value {
	sig, ok := ex.code.typeOf(lit).(*types.Signature)
	if !ok {
		return unknown
	}
	for n := range ast.Preorder(lit.Body) {
		id, _ := n.(*ast.Ident)
		if v, ok := ex.code.frame.info.Uses[id].(*types.Var); ok {
			if p := ex.code.frame.lookup(v); p != nil {
				p.exposed = true
			}
		}
	}
	b := body{info: ex.code.frame.info, sig: sig, block: lit.Body, outer: ex.code.frame}
	c := &callable{run: func(_ value, args []value) []value { return ex.calls.enter(b, args) }}
	return c.asValue(ex.calls)
}

// function returns what e names, if that is a declared function or a method.
func (ex *expressions) function(e ast.Expr) *callable {
	switch e := ast.Unparen(e).(type) {
	case *ast.IndexExpr:
		return ex.instance(e.X)
	case *ast.IndexListExpr:
		return ex.instance(e.X)
	case *ast.Ident:
		if fn, ok := ex.code.frame.info.Uses[e].(*types.Func); ok {
			typeArgs := ex.code.frame.info.Instances[e].TypeArgs
			return &callable{compares: ex.code.isCompare(fn), run: func(_ value, args []value) []value {
				defer ex.code.bindTypes(fn.Signature().TypeParams(), typeArgs)()
				return ex.calls.callFunc(fn, args)
			}}
		}
	case *ast.SelectorExpr:
		sel := ex.code.frame.info.Selections[e]
		switch {
		case sel == nil:
			return ex.function(e.Sel)
		case sel.Kind() == types.MethodVal:
			recv, t := ex.receiver(ex.places(e.X), sel, ex.quiet[e.X])
			method, typeArgs := sel.Obj().(*types.Func), ex.code.frame.info.Instances[e.Sel].TypeArgs
			return &callable{bound: recv, run: func(recv value, args []value) []value {
				defer ex.code.bindTypes(method.Origin().Signature().TypeParams(), typeArgs)()
				return ex.calls.callMethod(method, t, recv, args)
			}}
		case sel.Kind() == types.MethodExpr:
			return &callable{compares: ex.code.isCompare(sel.Obj()), run: func(_ value, args []value) []value {
				return ex.calls.callOn(nth(args, 0), sel.Recv(), sel.Obj().Pkg(), sel.Obj().Name(), args[min(1, len(args)):])
			}}
		}
	}
	return nil
}

func (ex *expressions) instance(generic ast.Expr) *callable {
	if _, ok := ex.code.typeOf(generic).(*types.Signature); !ok {
		return nil
	}
	return ex.function(generic)
}

// receiver returns what a selected method is given when it is called on one of
// places, and that value's type.
func (ex *expressions) receiver(places []*Place, sel *types.Selection, quiet bool) (value, types.Type) {
	load := ex.load
	if quiet {
		load = ex.mem.peekAll
	}
	places, t := ex.selected(places, sel.Recv(), source.FieldPath(sel))
	want := sel.Obj().(*types.Func).Signature().Recv().Type()
	switch {
	case isPointer(want) && !isPointer(t):
		return pointerTo(places...), want
	case isPointer(t) && !isPointer(want) && !types.IsInterface(t):
		places, t = load(places).targets(), want
	}
	return ex.code.typed(load(places), t), t
}

// prepare evaluates the operands of a call, and returns the call itself.
func (ex *expressions) prepare(e *ast.CallExpr) func() []value {
	sig, _ := source.Core(ex.code.typeOf(e.Fun)).(*types.Signature)
	var run func(args []value) []value
	var recv value
	if name := ex.code.builtinName(e); name != "" {
		run = func(args []value) []value { return []value{ex.lib.builtin(name, e, args)} }
	} else if c := ex.function(e.Fun); c != nil {
		recv = c.bound
		run = func(args []value) []value {
			ex.order.sorting.called(e, c.bound, args)
			return c.run(c.bound, args)
		}
	} else {
		f := ex.eval(e.Fun)
		run = func(args []value) []value { return ex.calls.callValue(f, sig, args...) }
	}
	args := ex.evalList(e.Args)
	if e.Ellipsis.IsValid() && len(args) > 0 {
		args[len(args)-1].spread = true
	}
	return func() []value {
		defer ex.code.visit(e)()
		return ex.compute(e, recv, args, run)
	}
}

func (ex *expressions) call(e *ast.CallExpr) []value {
	if ex.code.frame.info.Types[e.Fun].IsType() && len(e.Args) == 1 {
		return []value{ex.conversion(ex.eval(e.Args[0]), ex.code.typeOf(e.Args[0]), ex.code.typeOf(e.Fun))}
	}
	f := ex.code.frame
	before := f.reads
	call := ex.prepare(e)
	reads, logged := f.reads, len(ex.writes.noticed)
	results := call()
	f.reads = reads // the body of a range loop may have run in this frame
	// In s.Jobs[s.Next] = s.newJob(), Go does not say whether s.Next is read first.
	for _, p := range before {
		if slices.ContainsFunc(ex.writes.noticed[logged:], func(written *Place) bool {
			// A footprint takes all of such a place, and no key from it, whenever it is read.
			return p.overlaps(written) && (ex.mem.formulas == nil || written.Step != Beyond || !written.given())
		}) {
			ex.distrust()
		}
	}
	return results
}
