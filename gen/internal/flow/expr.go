package flow

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// eval returns the value of e, or the first of its values.
func (m *machine) eval(e ast.Expr) value {
	if e == nil {
		return unknown
	}
	return m.evalAll(e)[0]
}

// evalAll returns the values of e. There is at least one.
func (m *machine) evalAll(e ast.Expr) []value {
	e = ast.Unparen(e)
	defer m.visit(e)()
	var values []value
	switch tv := m.frame.info.Types[e]; {
	case tv.Value != nil:
		values = []value{m.constant(tv.Value)}
	case tv.IsNil():
		return []value{known(nilError)}
	case tv.IsType():
		return []value{unknown}
	default:
		if call, ok := e.(*ast.CallExpr); ok {
			values = m.call(call)
		} else {
			values = []value{m.operand(e)}
		}
	}
	tuple, ok := m.typeOf(e).(*types.Tuple)
	if !ok || tuple.Len() == 0 {
		return []value{m.typed(nth(values, 0), m.typeOf(e))}
	}
	out := make([]value, tuple.Len())
	for i := range out {
		out[i] = m.typed(nth(values, i), tuple.At(i).Type())
	}
	return out
}

// evalList returns the values of a list of expressions, or of one call.
func (m *machine) evalList(exprs []ast.Expr) []value {
	if len(exprs) == 1 {
		return m.evalAll(exprs[0])
	}
	values := make([]value, len(exprs))
	for i, e := range exprs {
		values[i] = m.eval(e)
	}
	return values
}

func nth(values []value, i int) value {
	if i < len(values) {
		return values[i]
	}
	return unknown
}

func (m *machine) operand(e ast.Expr) value {
	if f := m.function(e); f != nil {
		return f.asValue(m)
	}
	if places, ok := m.address(e); ok {
		if m.quiet[e] {
			return m.peekAll(places)
		}
		return m.load(places)
	}
	switch e := e.(type) {
	case *ast.SelectorExpr: // a type error hides what it is
		return m.anything(m.eval(e.X))
	case *ast.IndexExpr: // of a string, or after a type error
		return m.anything(m.eval(e.X), m.eval(e.Index))
	case *ast.TypeAssertExpr:
		return m.eval(e.X).join(known(zero))
	case *ast.CompositeLit:
		return m.literal(e)
	case *ast.FuncLit:
		return m.closure(e)
	case *ast.SliceExpr:
		return m.slice(e)
	case *ast.BinaryExpr:
		return m.binary(e)
	case *ast.UnaryExpr:
		if e.Op == token.AND {
			return pointerTo(m.places(e.X)...)
		}
		return m.anything(m.eval(e.X))
	}
	return unknown
}

// places returns where e can be, which is a temporary if e has no address.
func (m *machine) places(e ast.Expr) []*Place {
	e = ast.Unparen(e)
	if places, ok := m.address(e); ok {
		return places
	}
	return []*Place{m.spill(e, m.eval(e))}
}

// address returns where e can be, if it is a variable or a part of one. If it
// is not, nothing has been run.
func (m *machine) address(e ast.Expr) ([]*Place, bool) {
	switch e := e.(type) {
	case *ast.Ident:
		if v, ok := m.frame.info.ObjectOf(e).(*types.Var); ok {
			return m.variable(v), true
		}
	case *ast.StarExpr:
		return m.eval(e.X).targets(), true
	case *ast.SelectorExpr:
		sel := m.frame.info.Selections[e]
		if sel == nil {
			return m.address(e.Sel)
		}
		if sel.Kind() == types.FieldVal {
			places, _ := m.selected(m.places(e.X), m.typeOf(e.X), source.FieldPath(sel))
			return places, true
		}
	case *ast.IndexExpr:
		if containers, ok := m.container(e.X); ok {
			m.useOrder(containers, "it picks from a list that is not sorted")
			key := m.eval(e.Index)
			if len(key.refs) > 0 {
				for _, p := range children(containers, keysStep) {
					m.poke(p, key, false)
				}
			}
			return children(containers, elementStep(key.asKey())), true
		}
	}
	return nil, false
}

// selected follows fields from places of type t, through any pointers.
func (m *machine) selected(places []*Place, t types.Type, fields []*types.Var) ([]*Place, types.Type) {
	for _, field := range fields {
		if isPointer(t) {
			places = m.load(places).targets()
		}
		places, t = children(places, fieldStep(field.Name())), field.Type()
	}
	return places, t
}

// container returns the arrays or tables that hold the elements of e.
func (m *machine) container(e ast.Expr) ([]*Place, bool) {
	switch t := m.typeOf(e); source.Core(t).(type) {
	case *types.Array:
		return m.places(e), true
	case *types.Slice, *types.Map, *types.Pointer:
		return m.eval(e).targets(), true
	}
	return nil, false
}

func (m *machine) slice(e *ast.SliceExpr) value {
	arrays, ok := m.container(e.X)
	if !ok {
		return m.anything(m.eval(e.X), m.eval(e.Low), m.eval(e.High))
	}
	m.eval(e.Low)
	high, limit := m.eval(e.High), m.eval(e.Max)
	none := m.constant(constant.MakeInt64(0)).term
	if limit.term == none {
		return known(full)
	}
	if high.term != none && (e.Low != nil || e.High != nil) {
		m.useOrder(arrays, "it cuts a list that is not sorted")
	}
	if e.Slice3 && types.ExprString(e.High) == types.ExprString(e.Max) {
		return pointerTo(arrays...).as(full)
	}
	return pointerTo(arrays...).as(Unknown)
}

func (m *machine) literal(e *ast.CompositeLit) value {
	t := m.typeOf(e)
	if ptr, ok := source.Core(t).(*types.Pointer); ok { // an element whose &T is left out
		return pointerTo(m.spill(e, m.composite(e, ptr.Elem())))
	}
	return m.composite(e, t)
}

func (m *machine) composite(e *ast.CompositeLit, t types.Type) value {
	v := known(zero)
	st := source.Struct(t)
	for i, elt := range e.Elts {
		s := anyElement
		if kv, ok := elt.(*ast.KeyValueExpr); ok && st != nil {
			s, elt = fieldStep(types.ExprString(kv.Key)), kv.Value
		} else if ok {
			v, elt = v.with([]step{keysStep}, m.eval(kv.Key), false), kv.Value
		} else if st != nil && i < st.NumFields() {
			s = fieldStep(st.Field(i).Name())
		}
		v = v.with([]step{s}, m.eval(elt), true)
	}
	switch core := source.Core(t).(type) {
	case *types.Struct, *types.Array:
		return v
	case interface{ Elem() types.Type }:
		made := m.allocate("literal", v.as(bottom))
		m.fill(made, v.parts[anyElement], core.Elem())
		return pointerTo(made)
	}
	return m.anything(v)
}

// fill stores v among the elements of an array or table that was just made.
func (m *machine) fill(made *Place, v value, elem types.Type) {
	m.store([]*Place{made.child(anyElement)}, v, elem, Set)
}

func (m *machine) binary(e *ast.BinaryExpr) value {
	if e.Op == token.LAND || e.Op == token.LOR {
		otherwise := m.branch(e)
		m.env.join(otherwise)
		return unknown
	}
	var x, y value
	xAge := m.measure(func() { x = m.eval(e.X) })
	yAge := m.measure(func() { y = m.eval(e.Y) })
	switch e.Op {
	case token.LSS, token.GTR, token.LEQ, token.GEQ, token.SUB:
		m.sorting.compared(e.X, x)
	case token.ADD:
		if source.Is(m.typeOf(e), types.IsString) { // a fixed affix keeps keys distinct
			if x.term.Kind != LoopKey {
				x, y, yAge = y, x, xAge
			}
			if key := x.term; key.Kind == LoopKey && (y.term.fixed() || yAge < key.loop.started) {
				key.derived = derivation{expr: e}
				return value{term: key}
			}
		}
	}
	return arithmetic(x, e.Op, y, m.typeOf(e))
}

// maxOffset is small enough to be a constant of every integer type.
const maxOffset = 127

// arithmetic keeps track of a small constant that is added to an integer.
func arithmetic(x value, op token.Token, y value, t types.Type) value {
	if op == token.ADD && x.term.Kind == Const {
		x, y = y, x
	}
	basic, ok := t.Underlying().(*types.Basic)
	if !ok || basic.Info()&types.IsInteger == 0 || op != token.ADD && op != token.SUB ||
		x.term.Kind != Entry || y.term.Kind != Const {
		return unknown
	}
	n, exact := constant.Int64Val(constant.ToInt(y.term.Const))
	if op == token.SUB {
		n = -n
	}
	if n += int64(x.term.Offset); !exact || n < -maxOffset || n > maxOffset {
		return unknown
	}
	return value{term: Term{Kind: Entry, Place: x.term.Place, Offset: int(n)}}
}

func (m *machine) convert(v value, from, to types.Type) value {
	_, fromSlice := source.Core(from).(*types.Slice)
	_, toSlice := source.Core(to).(*types.Slice)
	switch _, toArray := source.Core(to).(*types.Array); {
	case v.term.Kind == nilError, types.Identical(from.Underlying(), to.Underlying()) && !types.IsInterface(to):
		return v
	case to.Underlying() == types.Typ[types.UnsafePointer]:
		m.trace.Unreliable = true
	case toSlice && !fromSlice:
		return pointerTo(m.allocate("conversion", unknown))
	case fromSlice && (toArray || source.Is(to, types.IsString)):
		m.useOrder(v.targets(), "it converts a list that is not sorted")
		return m.load(v.targets()).as(Unknown)
	}
	return v.as(Unknown)
}
