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
func (m *machine) branch(cond ast.Expr) (otherwise *env) {
	switch e := ast.Unparen(cond).(type) {
	case *ast.UnaryExpr:
		if e.Op == token.NOT {
			return m.swap(m.branch(e.X))
		}
	case *ast.CallExpr: // a yield function may never say stop
		result := m.eval(e).term
		if result.Kind == Const && result.Const.Kind() == constant.Bool && constant.BoolVal(result.Const) {
			return newEnv(true)
		}
		return m.env.clone()
	case *ast.BinaryExpr:
		before := slices.Clip(m.frame.reads) // the left of && or || is over when the right begins
		switch isNil := m.frame.info.Types[e.Y].IsNil(); {
		case e.Op == token.LAND:
			otherwise = m.branch(e.X)
			m.frame.reads = before
			otherwise.join(m.branch(e.Y))
			return otherwise
		case e.Op == token.LOR:
			then := m.swap(m.branch(e.X))
			m.frame.reads = before
			otherwise = m.branch(e.Y)
			m.env.join(then)
			return otherwise
		case e.Op == token.EQL && isNil:
			return m.branchOnNil(e.X)
		case e.Op == token.NEQ && isNil:
			return m.swap(m.branchOnNil(e.X))
		}
		if list, outcome := m.shortSide(e); list != nil {
			return m.branchOnLength(e, list, outcome)
		}
	}
	m.eval(cond)
	return m.env.clone()
}

func (m *machine) swap(e *env) *env {
	m.env, e = e, m.env
	return e
}

// branchOnLength is branch for a condition whose given outcome makes list sorted.
func (m *machine) branchOnLength(cond, list ast.Expr, outcome bool) (otherwise *env) {
	m.eval(cond)
	marks := slices.DeleteFunc(m.unsortedMarks(m.eval(list).targets()), func(k mark) bool { return k.several })
	otherwise = m.env.clone()
	short := otherwise
	if outcome {
		short = m.env
	}
	short.unmark(func(k mark) bool { return slices.Contains(marks, k) })
	return otherwise
}

// branchOnNil is branch for x == nil. It learns about errors and maps.
func (m *machine) branchOnNil(x ast.Expr) (otherwise *env) {
	places := m.places(x)
	v := m.load(places)
	otherwise = m.env.clone()
	if len(places) != 1 || places[0].Step == Beyond || places[0].plural || places[0].Root.many {
		return otherwise
	}
	_, isMap := source.Core(m.typeOf(x)).(*types.Map)
	switch p := places[0]; {
	case source.IsError(m.typeOf(x)) && v.term.Kind != nilError && v.term.Kind != nonNil:
		m.env.given(v.term, false)
		m.poke(p, known(nilError), true)
		then := m.swap(otherwise.given(v.term, true))
		m.poke(p, v.as(nonNil), true)
		return m.swap(then)
	case isMap && v.term == p.initial().term && p.given():
		v.term.Kind = absent
		m.poke(p, v, true)
	}
	return otherwise
}
