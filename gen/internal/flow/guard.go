package flow

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// After "if n > len(q) { n = len(q) }", n is one of two numbers, of which one would put
// all of q in a footprint. So each keeps the condition under which it counts.

// A test is a condition, with its value.
type test struct {
	cond ast.Expr
	term Term
}

// tested returns the formula of a condition that has just been branched on, or nil.
func (st *statements) tested(cond ast.Expr) *Formula {
	if f := st.mem.formulas.of(st.test.term); st.test.cond == cond && f.definite() {
		return f
	}
	return nil
}

// guard marks the integers in which the two branches on a condition differ. Another
// key would cost only one more place, which is not worth a test.
func (fs *formulas) guard(condition *Formula, then, otherwise *env) {
	if condition == nil || then.dead || otherwise.dead {
		return
	}
	negation := fs.intern(Operation{Form: Operator, Token: token.NOT, Type: types.Typ[types.Bool]}, condition)
	for _, cell := range sortedPlaces(then.cells) {
		a, b := then.cells[cell], otherwise.cells[cell]
		if cell.Step != Local || a.term == b.term {
			continue
		}
		if fs.of(a.term).isInteger() && fs.of(b.term).isInteger() {
			a.term, b.term = fs.guarded(a.term, condition), fs.guarded(b.term, negation)
			then.cells[cell], otherwise.cells[cell] = a, b
		}
	}
}

func (fs *formulas) guarded(t Term, condition *Formula) Term {
	return fs.of(t).mapped(func(f *Formula) *Formula {
		if f.Type == nil || f.Form == Guarded || f.Form == Constant && !condition.compares(f) {
			return f
		}
		return fs.intern(Operation{Form: Guarded, Type: f.Type}, f, condition)
	}).term()
}

// compares reports whether the condition f has x as an operand. For a constant, that is
// the only kind of guard that can tell whether it is within the length of a slice.
func (f *Formula) compares(x *Formula) bool {
	if f.Form == Operator && f.Token == token.NOT {
		return f.Args[0].compares(x)
	}
	return slices.Contains(f.Args, x)
}

func (f *Formula) isInteger() bool {
	if f != nil {
		f = f.alternatives()[0]
	}
	return f != nil && f.Type != nil && source.Is(f.Type, types.IsInteger)
}
