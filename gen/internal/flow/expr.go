package flow

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// expressions is the part of the walk that evaluates expressions.
type expressions struct {
	*walk
	globals map[*types.Var]*Place
	quiet   map[ast.Expr]bool // see hush
	pinned  pin               // see reslicesItself
}

// eval returns the value of e, or the first of its values.
func (ex *expressions) eval(e ast.Expr) value {
	if e == nil {
		return unknown
	}
	return ex.evalAll(e)[0]
}

// evalAll returns the values of e. There is at least one.
func (ex *expressions) evalAll(e ast.Expr) []value {
	e = ast.Unparen(e)
	defer ex.code.visit(e)()
	var values []value
	switch tv := ex.code.frame.info.Types[e]; {
	case tv.Value != nil:
		values = []value{ex.constant(e, tv)}
	case tv.IsNil():
		return []value{known(nilError)}
	case tv.IsType():
		return []value{unknown}
	case e == ex.pinned.expr:
		values = []value{ex.load([]*Place{ex.pinned.place})}
	default:
		if call, ok := e.(*ast.CallExpr); ok {
			values = ex.call(call)
		} else if index, ok := e.(*ast.IndexExpr); ok && ex.mem.formulas != nil && ex.function(e) == nil {
			values = ex.element(index)
		} else {
			values = []value{ex.operand(e)}
		}
	}
	tuple, ok := ex.code.typeOf(e).(*types.Tuple)
	if !ok || tuple.Len() == 0 {
		return []value{ex.code.typed(nth(values, 0), ex.code.typeOf(e))}
	}
	out := make([]value, tuple.Len())
	for i := range out {
		out[i] = ex.code.typed(nth(values, i), tuple.At(i).Type())
	}
	return out
}

// evalList returns the values of a list of expressions, or of one call.
func (ex *expressions) evalList(exprs []ast.Expr) []value {
	if len(exprs) == 1 {
		return ex.evalAll(exprs[0])
	}
	values := make([]value, len(exprs))
	for i, e := range exprs {
		values[i] = ex.eval(e)
	}
	return values
}

func nth(values []value, i int) value {
	if i < len(values) {
		return values[i]
	}
	return unknown
}

func (ex *expressions) operand(e ast.Expr) value {
	if f := ex.function(e); f != nil {
		return f.asValue(ex.calls)
	}
	if places, ok := ex.address(e); ok {
		if ex.quiet[e] {
			return ex.mem.peekAll(places)
		}
		return ex.load(places)
	}
	switch e := e.(type) {
	case *ast.SelectorExpr: // a type error hides what it is
		return ex.mem.anything(ex.eval(e.X))
	case *ast.IndexExpr: // of a string, or after a type error
		return ex.mem.anything(ex.eval(e.X), ex.eval(e.Index))
	case *ast.TypeAssertExpr:
		return ex.eval(e.X).join(known(zero))
	case *ast.CompositeLit:
		return ex.literal(e)
	case *ast.FuncLit:
		return ex.closure(e)
	case *ast.SliceExpr:
		return ex.slice(e)
	case *ast.BinaryExpr:
		return ex.binary(e)
	case *ast.UnaryExpr:
		if e.Op == token.AND {
			return pointerTo(ex.places(e.X)...)
		}
		x, t := ex.eval(e.X), ex.code.typeOf(e.X)
		if ex.mem.formulas != nil && e.Op != token.ARROW {
			return ex.mem.formulas.operator(e.Op, ex.code.typeOf(e), []value{x}, t)
		}
		return ex.mem.anything(x)
	case *ast.Ident, *ast.BasicLit, *ast.IndexListExpr: // after a type error
	case *ast.ArrayType, *ast.MapType, *ast.ChanType, *ast.FuncType, *ast.StructType, *ast.InterfaceType:
	default:
		ex.unknown(e)
	}
	return unknown
}

// places returns where e can be, which is a temporary if e has no address.
func (ex *expressions) places(e ast.Expr) []*Place {
	e = ast.Unparen(e)
	if places, ok := ex.address(e); ok {
		return places
	}
	return []*Place{ex.mem.spill(e, ex.eval(e))}
}

// address returns where e can be, if it is a variable or a part of one. If it
// is not, nothing has been run.
func (ex *expressions) address(e ast.Expr) ([]*Place, bool) {
	switch e := e.(type) {
	case *ast.Ident:
		if v, ok := ex.code.frame.info.ObjectOf(e).(*types.Var); ok {
			return ex.variable(v), true
		}
	case *ast.StarExpr:
		return ex.eval(e.X).targets(), true
	case *ast.SelectorExpr:
		sel := ex.code.frame.info.Selections[e]
		if sel == nil {
			return ex.address(e.Sel)
		}
		if sel.Kind() == types.FieldVal {
			places, _ := ex.selected(ex.places(e.X), ex.code.typeOf(e.X), source.FieldPath(sel))
			return places, true
		}
	case *ast.IndexExpr:
		l, ok := ex.lookUp(e)
		return l.places, ok
	}
	return nil, false
}

// selected follows fields from places of type t, through any pointers.
func (ex *expressions) selected(places []*Place, t types.Type, fields []*types.Var) ([]*Place, types.Type) {
	for _, field := range fields {
		if isPointer(t) {
			places = ex.load(places).targets()
		}
		places, t = children(places, fieldStep(field.Name())), field.Type()
		for _, p := range places {
			p.describe(field)
		}
	}
	return places, t
}

// container returns the value of e, and the arrays or tables that hold its elements.
func (ex *expressions) container(e ast.Expr) (value, []*Place, bool) {
	switch t := ex.code.typeOf(e); source.Core(t).(type) {
	case *types.Array:
		arrays := ex.places(e)
		if ex.mem.formulas == nil {
			return unknown, arrays, true
		}
		return ex.code.typed(ex.mem.loaded(ex.mem.peekAll(arrays), arrays), t), arrays, true
	case *types.Slice, *types.Map, *types.Pointer:
		v := ex.eval(e)
		return v, v.targets(), true
	}
	return unknown, nil, false
}

func (ex *expressions) slice(e *ast.SliceExpr) value {
	x, arrays, ok := ex.container(e.X)
	if !ok {
		x = ex.eval(e.X)
		low, high := ex.eval(e.Low), ex.eval(e.High)
		v := ex.mem.anything(x, low, high)
		v.term = ex.sliced(e, x, low, high)
		return v
	}
	low, high, limit := ex.eval(e.Low), ex.eval(e.High), ex.eval(e.Max)
	ex.checkOverrun(e, x, high)
	if term := ex.sliced(e, x, low, high); term.Kind != Unknown && !e.Slice3 {
		return value{term: term, refs: pointerTo(arrays...).refs}
	}
	none := ex.mem.constant(constant.MakeInt64(0)).term
	if limit.term == none {
		return known(full)
	}
	if high.term != none && (e.Low != nil || e.High != nil) {
		ex.order.useOrder(arrays, "it cuts a list that is not sorted")
	}
	if e.Slice3 && types.ExprString(e.High) == types.ExprString(e.Max) {
		return pointerTo(arrays...).as(full)
	}
	if e.High == nil && !slices.ContainsFunc(arrays, func(p *Place) bool { return p.Step != Pointee || ex.mem.peek(p.Parent).term.Kind != Entry }) {
		return pointerTo(arrays...).as(headless)
	}
	return pointerTo(arrays...).as(Unknown)
}

func (ex *expressions) binary(e *ast.BinaryExpr) value {
	if e.Op == token.LAND || e.Op == token.LOR {
		otherwise := ex.stmts.branch(e)
		ex.mem.env.join(otherwise)
		return unknown
	}
	var x, y value
	xAge := ex.mem.measure(func() { x = ex.eval(e.X) })
	yAge := ex.mem.measure(func() { y = ex.eval(e.Y) })
	if fs := ex.mem.formulas; fs != nil {
		return fs.operator(e.Op, ex.code.typeOf(e), []value{x, y}, ex.code.typeOf(e.X), ex.code.typeOf(e.Y))
	}
	switch e.Op {
	case token.EQL, token.NEQ:
		if x.term.Kind == nilError {
			ex.noteNilTest(y, nil)
		} else if y.term.Kind == nilError {
			ex.noteNilTest(x, nil)
		}
	case token.LSS, token.GTR, token.LEQ, token.GEQ, token.SUB:
		if ex.code.frame.info.Types[e.Y].Value == nil {
			ex.order.sorting.compared(e.X, x)
		} else {
			ex.order.sorting.signed(e.X)
		}
	case token.ADD:
		if source.Is(ex.code.typeOf(e), types.IsString) { // a fixed affix keeps keys distinct
			if x.term.Kind != LoopKey {
				x, y, yAge = y, x, xAge
			}
			if key := x.term; key.Kind == LoopKey && (y.term.fixed() || yAge < key.loop.started) {
				key.derived = derivation{expr: e}
				if y.term.Kind == Const {
					key.derived.affix = constant.StringVal(y.term.Const)
				}
				return value{term: key}
			}
		}
	}
	return unknown
}

func (ex *expressions) convert(v value, from, to types.Type) value {
	_, fromSlice := source.Core(from).(*types.Slice)
	_, toSlice := source.Core(to).(*types.Slice)
	switch _, toArray := source.Core(to).(*types.Array); {
	case v.term.Kind == nilError, types.Identical(from.Underlying(), to.Underlying()) && !types.IsInterface(to):
		return v
	case to.Underlying() == types.Typ[types.UnsafePointer]:
		ex.distrust()
	case toSlice && !fromSlice:
		return pointerTo(ex.mem.allocate("conversion", unknown))
	case fromSlice && (toArray || source.Is(to, types.IsString)):
		ex.order.useOrder(v.targets(), "it converts a list that is not sorted")
		return ex.load(v.targets()).as(Unknown)
	}
	return v.as(Unknown)
}

// hush keeps e from counting as a read, until the result is called.
func (ex *expressions) hush(e ast.Expr) (restore func()) {
	e = ast.Unparen(e)
	ex.quiet[e] = true
	return func() { delete(ex.quiet, e) }
}
