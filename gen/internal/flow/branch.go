package flow

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// branch runs a condition. It goes on where that is true, and returns the paths
// on which it is false.
func (st *statements) branch(cond ast.Expr) (otherwise *env) {
	switch e := ast.Unparen(cond).(type) {
	case *ast.UnaryExpr:
		if e.Op == token.NOT {
			return st.mem.swap(st.branch(e.X))
		}
	case *ast.CallExpr: // a yield function may never say stop
		result := st.exprs.eval(e).term
		if result.Kind == computed && result.formula.Form == keyAt {
			otherwise = st.mem.env.clone()
			otherwise.learn(result, IfNil)
			return otherwise
		}
		if result.Kind == Const && result.Const.Kind() == constant.Bool && constant.BoolVal(result.Const) {
			return newEnv(true)
		}
		return st.mem.env.clone()
	case *ast.BinaryExpr:
		before := slices.Clip(st.code.frame.reads) // the left of && or || is over when the right begins
		switch isNil := st.code.frame.info.Types[e.Y].IsNil(); {
		case e.Op == token.LAND:
			otherwise = st.branch(e.X)
			st.code.frame.reads = before
			otherwise.join(st.branch(e.Y))
			return otherwise
		case e.Op == token.LOR:
			then := st.mem.swap(st.branch(e.X))
			st.code.frame.reads = before
			otherwise = st.branch(e.Y)
			st.mem.env.join(then)
			return otherwise
		case e.Op == token.EQL && isNil:
			return st.branchOnNil(e.X)
		case e.Op == token.NEQ && isNil:
			return st.mem.swap(st.branchOnNil(e.X))
		}
		if list, outcome := st.idioms.shortSide(e); list != nil && st.mem.formulas == nil {
			return st.branchOnLength(e, list, outcome)
		}
	}
	if st.mem.formulas != nil {
		return st.branchOnVacancy(cond)
	}
	st.exprs.eval(cond)
	return st.mem.env.clone()
}

// branchOnLength is branch for a condition whose given outcome makes list sorted.
func (st *statements) branchOnLength(cond, list ast.Expr, outcome bool) (otherwise *env) {
	st.exprs.eval(cond)
	marks := slices.DeleteFunc(st.order.unsortedMarks(st.exprs.eval(list).targets()), func(k mark) bool { return k.several })
	otherwise = st.mem.env.clone()
	short := otherwise
	if outcome {
		short = st.mem.env
	}
	short.unmark(func(k mark) bool { return slices.Contains(marks, k) })
	return otherwise
}

// branchOnNil is branch for x == nil. It learns about errors and maps.
func (st *statements) branchOnNil(x ast.Expr) (otherwise *env) {
	places := st.exprs.places(x)
	v := st.load(places)
	st.noteNilTest(v, st.code.at)
	otherwise = st.mem.env.clone()
	st.mem.env.learn(v.term, IfNil)
	if len(places) != 1 || places[0].Step == Beyond || places[0].plural || places[0].Root.many {
		return otherwise
	}
	_, isMap := source.Core(st.code.typeOf(x)).(*types.Map)
	switch p := places[0]; {
	case source.IsError(st.code.typeOf(x)) && v.term.Kind != nilError && v.term.Kind != nonNil:
		st.mem.env.given(v.term, false)
		st.mem.poke(p, known(nilError), true)
		then := st.mem.swap(otherwise.given(v.term, true))
		st.mem.poke(p, v.as(nonNil), true)
		return st.mem.swap(then)
	case isMap && v.term == p.initial().term && p.given() && st.mem.formulas == nil:
		v.term.Kind = absent
		st.mem.poke(p, v, true)
	}
	return otherwise
}

// noteNilTest notes that v is compared with nil, if it may be a field of the receiver.
// The statement, if known, branches on the answer.
func (w *walk) noteNilTest(v value, statement ast.Node) {
	branch, _ := statement.(*ast.IfStmt)
	for _, r := range v.refs {
		if r.copied && r.place.Parent == w.mem.state {
			w.trace.NilTests = union(w.trace.NilTests, []NilTest{{w.code.site(), r.place, branch}})
		}
	}
}
