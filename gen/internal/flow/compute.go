package flow

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// These methods give formulas to Go's expressions. In a walk without formulas, and
// wherever an operand has none, their results are unknown.

// operand returns the formula of v, as a t, or nil. What v refers to must be as it
// was made, since the formula will be evaluated before any write.
func (fs *formulas) operand(v value, t types.Type) *Formula {
	if fs == nil || !fs.mem.pristine(v) {
		return nil
	}
	return fs.typed(v, t)
}

// typed is operand for a use that does not look at what v refers to.
func (fs *formulas) typed(v value, t types.Type) *Formula {
	if fs == nil {
		return nil
	}
	if st, ok := t.Underlying().(*types.Struct); ok && len(v.parts) > 0 {
		var fields []*Formula
		for field := range st.Fields() {
			fields = append(fields, fs.typed(v.part(fieldStep(field.Name())), field.Type()))
		}
		return fs.of(fs.apply(Operation{Form: Composite, Type: t}, fields...))
	}
	if len(v.parts) > 0 {
		return nil
	}
	if v.term.Kind == nonNil && isPointer(t) && len(v.refs) == 1 && !v.refs[0].copied && v.refs[0].place.cell().Step == Receiver {
		return fs.intern(Operation{Form: Address, Place: v.refs[0].place, Type: t})
	}
	return fs.of(v.term).mapped(func(f *Formula) *Formula {
		_, generic := types.Unalias(t).(*types.TypeParam)
		switch {
		case f.Form == Zero && f.Type == nil && !types.IsInterface(t):
			return fs.intern(Operation{Form: Zero, Type: t})
		case f.Type != nil && (generic || types.Identical(f.Type, t)):
			return f
		}
		return nil
	})
}

// apply returns the term of an operation that needs all its operands.
func (fs *formulas) apply(op Operation, args ...*Formula) Term {
	if fs == nil || slices.Contains(args, nil) {
		return unknown.term
	}
	return fs.make(op, args...)
}

// pristine reports whether no path to here has written to what v can refer to.
func (m *memory) pristine(v value) bool {
	return !slices.ContainsFunc(m.reach(v), func(p *Place) bool {
		return p.Root.instances != nil || m.env.hasWritten(func(w *Write) bool {
			written := w.Place.bound().erased
			filling := w.Place.Root.Step == Made && w.Place.Root.origin == origin{pos: w.Pos, tag: "literal"} && w.Op == Set
			return (written.Within(p.erased) || p.erased.Within(written)) && !filling && !w.Place.is(source.Local)
		})
	})
}

// constant returns the value of the constant expression e.
func (ex *expressions) constant(e ast.Expr, tv types.TypeAndValue) value {
	fs := ex.mem.formulas
	if fs == nil {
		return ex.mem.constant(tv.Value)
	}
	op := Operation{Form: Constant, Type: types.Default(tv.Type), Value: tv.Value}
	if ex.code.verifiedConstants(ex.code.frame.info, e) {
		return value{term: fs.make(op)}
	}
	// Such a constant may change unnoticed, so the formula must name it.
	if sel, ok := e.(*ast.SelectorExpr); ok {
		e = sel.Sel
	}
	if id, ok := e.(*ast.Ident); ok {
		if obj := ex.code.frame.info.Uses[id]; obj.Pkg() != nil && obj.Parent() == obj.Pkg().Scope() {
			op.Obj = obj
			return value{term: fs.make(op)}
		}
	}
	return unknown
}

// one returns the constant 1, as a t.
func (m *memory) one(t types.Type) value {
	if m.formulas == nil {
		return m.constant(constant.MakeInt64(1))
	}
	return value{term: m.formulas.make(Operation{Form: Constant, Type: t, Value: constant.MakeInt64(1)})}
}

func (fs *formulas) number(n int) *Formula {
	return fs.intern(Operation{Form: Constant, Type: types.Typ[types.Int], Value: constant.MakeInt64(int64(n))})
}

// operator returns the result, of type t, of an operator on operands of the given types.
func (fs *formulas) operator(op token.Token, t types.Type, operands []value, of ...types.Type) value {
	if _, ok := t.Underlying().(*types.Basic); !ok || fs == nil {
		return unknown
	}
	if source.Is(t, types.IsFloat|types.IsComplex) && (op == token.ADD || op == token.SUB) {
		return unknown // The compiler may fuse it with a product in one place and not in another.
	}
	args := make([]*Formula, len(operands))
	for i, v := range operands {
		if _, ok := of[i].Underlying().(*types.Basic); ok {
			args[i] = fs.typed(v, types.Default(of[i]))
		}
	}
	return value{term: fs.apply(Operation{Form: Operator, Token: op, Type: types.Default(t)}, args...)}
}

// updated returns the new value of x, of type t, in x op= y.
func (fs *formulas) updated(x value, op token.Token, y value, t, of types.Type) value {
	if f := fs.of(x.term); f != nil && f.Form == Constant && !source.Is(t, types.IsString) {
		return unknown // Nearly always a loop's counter, which would only take more passes.
	}
	return fs.operator(op, t, []value{x, y}, t, of)
}

// conversion returns the value of a conversion of v.
func (ex *expressions) conversion(v value, from, to types.Type) value {
	fs := ex.mem.formulas
	arg := fs.operand(v, types.Default(from))
	out := ex.convert(v, from, to)
	if fs == nil || types.Identical(from, to) || v.term.Kind == nilError {
		return out
	}
	switch source.Core(to).(type) {
	case *types.Map, *types.Pointer, *types.Signature, *types.Interface:
		return out
	case *types.Slice:
		if !source.Is(from, types.IsString) {
			return out
		}
	}
	if holdsRefs(ex.code.p, to) && len(out.parts) > 0 {
		return out
	}
	out.term, out.parts = fs.apply(Operation{Form: Conversion, Type: to}, arg), nil
	if len(out.refs) == 0 || holdsRefs(ex.code.p, to) {
		return out
	}
	return value{term: out.term}
}

// keyFor returns the term of a key, of type t, for the given map.
func (ex *expressions) keyFor(table types.Type, key value, t types.Type) Term {
	fs := ex.mem.formulas
	if fs == nil {
		return key.asKey()
	}
	f := fs.typed(key, types.Default(t))
	if m, ok := source.Core(table).(*types.Map); ok && f != nil && !types.Identical(m.Key(), t) {
		return fs.make(Operation{Form: Conversion, Type: m.Key()}, f)
	}
	return f.term()
}

// derived returns the term of a part of x, of type t, where x is itself computed and
// has no place in what the function was given.
func (ex *expressions) derived(form Form, e ast.Expr, x value, t types.Type, bounds ...*Formula) Term {
	fs := ex.mem.formulas
	whole := fs.operand(x, types.Default(t))
	if whole == nil {
		return unknown.term
	}
	return fs.make(Operation{Form: form, Type: ex.code.resultOf(e)}, append([]*Formula{whole}, bounds...)...)
}

// resultOf returns the type of e, or of the first of its values.
func (c *cursor) resultOf(e ast.Expr) types.Type {
	if tuple, ok := c.typeOf(e).(*types.Tuple); ok && tuple.Len() > 0 {
		return tuple.At(0).Type()
	}
	return c.typeOf(e)
}

// compute runs a call. If its function is pure, and the run itself gives a result no
// better formula, that result gets the call as its formula.
func (ex *expressions) compute(e *ast.CallExpr, recv value, args []value, run func([]value) []value) []value {
	op, operands := ex.pureCall(e, recv, args)
	if operands == nil {
		return run(args)
	}
	fs, logged, started := ex.mem.formulas, len(ex.writes.noticed), ex.mem.tick()
	overruns := ex.writes.overruns
	results := slices.Clone(run(args))
	if ex.writes.overruns > overruns { // The formula of another key may append, and so change what it finds.
		return results
	}
	if slices.ContainsFunc(ex.writes.noticed[logged:], func(p *Place) bool { return p.given() || p.Root.born < started }) {
		return results
	}
	for i, t := range source.TypesOf(ex.code.frame.info, []ast.Expr{e}) {
		if i >= len(results) || types.IsInterface(t) || fs.typed(results[i], t).definite() && !fs.loopsIn(results[i], t) {
			continue
		}
		op.N, op.Type = i, t
		if !holdsRefs(ex.code.p, t) {
			results[i] = value{term: fs.make(op, operands...)}
		} else if _, isWindow := fs.windows(results[i].term); len(results[i].parts) == 0 && !isWindow {
			results[i].term = fs.make(op, operands...)
		}
	}
	return results
}

// loopsIn reports whether v depends on the turn of a loop that has ended.
func (fs *formulas) loopsIn(v value, t types.Type) bool {
	f := fs.typed(v, t)
	return fs.outdated(f) != f
}

// pureCall returns the parts of a call's formula. The operands are nil if it has none.
func (ex *expressions) pureCall(e *ast.CallExpr, recv value, args []value) (op Operation, operands []*Formula) {
	fs, info := ex.mem.formulas, ex.code.frame.info
	if fs == nil || len(args) != len(e.Args) {
		return op, nil
	}
	op, operands = Operation{Form: Result, Obj: typeutil.Callee(info, e)}, []*Formula{}
	switch fn := op.Obj.(type) {
	case *types.Builtin:
		if fn.Name() == "len" && len(args) == 1 {
			if _, isMap := source.Core(ex.code.typeOf(e.Args[0])).(*types.Map); !isMap {
				return op, nil // See [formulas.length].
			}
		} else if fn.Name() != "min" && fn.Name() != "max" {
			return op, nil
		}
	case *types.Func:
		if !ex.code.isPureCall(info, e) || fn.Signature().TypeParams().Len() > 0 && ex.code.p.Owns(fn) {
			return op, nil
		}
		if r := fn.Signature().Recv(); r != nil {
			if sel, ok := ast.Unparen(e.Fun).(*ast.SelectorExpr); !ok || info.Selections[sel].Kind() != types.MethodVal {
				return op, nil
			}
			operands = append(operands, fs.operand(recv, r.Type()))
		}
	default:
		return op, nil
	}
	for i, arg := range args {
		operands = append(operands, fs.operand(arg, types.Default(ex.code.typeOf(e.Args[i]))))
	}
	if e.Ellipsis.IsValid() {
		op.Token = token.ELLIPSIS
	}
	if slices.Contains(operands, nil) {
		return op, nil
	}
	return op, operands
}

// length returns the length of a string or a slice of type t.
func (fs *formulas) length(v value, t types.Type) value {
	switch source.Core(t).(type) {
	case *types.Slice, *types.Basic:
	default:
		return unknown
	}
	return value{term: fs.of(v.term).mapped(func(f *Formula) *Formula {
		if w, ok := f.window(); ok {
			return w.length()
		}
		return fs.lengthOf(fs.typed(value{term: f.term()}, types.Default(t)))
	}).term()}
}

func (fs *formulas) lengthOf(f *Formula) *Formula {
	return fs.of(fs.apply(Operation{Form: Result, Obj: types.Universe.Lookup("len"), Type: types.Typ[types.Int]}, f))
}

// listed returns v, the value of an array or slice literal of type t, with a formula.
func (ex *expressions) listed(v value, e *ast.CompositeLit, t types.Type, elements []value) value {
	fs := ex.mem.formulas
	if _, isMap := source.Core(t).(*types.Map); fs == nil || isMap || holdsRefs(ex.code.p, elemOf(t)) || len(e.Elts) == 0 {
		return v
	}
	args := make([]*Formula, len(elements))
	for i, elt := range e.Elts {
		if _, keyed := elt.(*ast.KeyValueExpr); !keyed {
			args[i] = fs.typed(elements[i], elemOf(t))
		}
	}
	if term := fs.apply(Operation{Form: Composite, Type: t}, args...); term.Kind == computed {
		return value{term: term, refs: v.refs}
	}
	return v
}
