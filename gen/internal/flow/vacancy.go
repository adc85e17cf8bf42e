package flow

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// Code often fills a place only if it finds it nil, and drops a map only once it is
// empty. Such a write cannot lose much, whatever the size of what the place can hold.
// If the place was not so on entry then an earlier write made it so, and that write
// has its own place in the trace.

// A Condition says what a write has found at its place. The later ones say more.
type Condition int

const (
	// Always is no condition.
	Always Condition = iota
	// IfEmpty is a map without entries.
	IfEmpty
	// IfNil is nil, or an entry that its map lacks.
	IfNil
)

// A vacancy is a condition that a place has met on every path to here.
type vacancy struct {
	place *Place
	found Condition
}

// learn notes that the place which t comes from meets a condition.
func (e *env) learn(t Term, found Condition) {
	f := t.formulas().of(t)
	if f == nil || f.Form != Read && f.Form != heldBy && f.Form != keyAt || !f.Place.definite() {
		return
	}
	if f.Form == Read && (f.Type == nil || types.IsInterface(f.Type)) {
		return // What was tested may be the pointer inside it.
	}
	for c := IfEmpty; c <= found; c++ {
		e.vacant = union(slices.Clip(e.vacant), []vacancy{{f.Place, c}})
	}
}

// found returns what is known of p.
func (e *env) found(p *Place) Condition {
	found := Always
	for _, v := range e.vacant {
		if v.place == p {
			found = max(found, v.found)
		}
	}
	return found
}

// keepCommon drops the vacancies and inequalities that other lacks, and reports whether there were any.
func (e *env) keepCommon(other *env) bool {
	before := len(e.vacant) + len(e.proven)
	e.vacant = slices.DeleteFunc(slices.Clone(e.vacant), func(v vacancy) bool { return !slices.Contains(other.vacant, v) })
	e.proven = slices.DeleteFunc(slices.Clone(e.proven), func(q inequality) bool { return !slices.Contains(other.proven, q) })
	return len(e.vacant)+len(e.proven) < before
}

// branchOnVacancy is branch for the walk with formulas. It learns from len(m) == 0
// and its kin, from the second result of a lookup, and from a comparison of integers.
func (st *statements) branchOnVacancy(cond ast.Expr) (otherwise *env) {
	table, emptyIf := st.code.emptiness(cond)
	if table == nil {
		t := st.exprs.eval(cond).term
		st.test = test{cond, t}
		otherwise = st.mem.env.clone()
		st.mem.env.prove(t, true)
		otherwise.prove(t, false)
		if t.Kind == computed && t.formula.Form == keyAt {
			otherwise.learn(t, IfNil)
		}
		return otherwise
	}
	t := st.exprs.eval(table).term
	otherwise = st.mem.env.clone()
	if emptyIf {
		st.mem.env.learn(t, IfEmpty)
	} else {
		otherwise.learn(t, IfEmpty)
	}
	return otherwise
}

// emptiness returns the map whose length cond compares with 0, if there is one, and
// the outcome that means that it is empty.
func (c *cursor) emptiness(cond ast.Expr) (table ast.Expr, outcome bool) {
	e, ok := ast.Unparen(cond).(*ast.BinaryExpr)
	if !ok || e.Op != token.EQL && e.Op != token.NEQ && e.Op != token.GTR {
		return nil, false
	}
	call, ok := ast.Unparen(e.X).(*ast.CallExpr)
	if !ok || c.builtinName(call) != "len" || len(call.Args) != 1 || !c.isZero(e.Y) {
		return nil, false
	}
	if _, isMap := source.Core(c.typeOf(call.Args[0])).(*types.Map); !isMap {
		return nil, false
	}
	return call.Args[0], e.Op == token.EQL
}

// fillsVacancy logs the write and reports true, if rhs is an empty map or slice for
// a place that was nil on entry. The new one passes for the old, so that its entries
// keep their places.
func (st *statements) fillsVacancy(places []*Place, rhs ast.Expr) bool {
	if len(places) != 1 || st.mem.env.found(places[0]) != IfNil || !st.code.makesEmpty(rhs) {
		return false
	}
	if st.mem.env.hasWritten(func(w *Write) bool {
		return w.Op != Create && w.Op != Overrun && places[0].erased.Within(w.Place.bound().erased)
	}) {
		return false
	}
	st.writes.add(&store{places: places, op: Create})
	return true
}

// makesEmpty reports whether e makes a map or a slice without elements.
func (c *cursor) makesEmpty(e ast.Expr) bool {
	_, isMap := source.Core(c.typeOf(e)).(*types.Map)
	_, isSlice := source.Core(c.typeOf(e)).(*types.Slice)
	switch e := ast.Unparen(e).(type) {
	case *ast.CompositeLit:
		return len(e.Elts) == 0 && (isMap || isSlice)
	case *ast.CallExpr:
		return c.builtinName(e) == "make" && (isMap || isSlice && len(e.Args) > 1 && c.isZero(e.Args[1]))
	}
	return false
}

func (c *cursor) isZero(e ast.Expr) bool {
	v := c.frame.info.Types[e].Value
	return v != nil && v.Kind() == constant.Int && constant.Sign(v) == 0
}
