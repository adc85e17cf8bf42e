package flow

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
)

// These idioms search a map for its least or greatest value. See idiom.go.

// keepsExtreme is for "if y > x { x = y }" and its kin.
func (m *machine) keepsExtreme(s *ast.IfStmt, x, y ast.Expr) bool {
	guard, cond := ast.Expr(nil), ast.Unparen(s.Cond)
	if and, ok := cond.(*ast.BinaryExpr); ok && and.Op == token.LAND {
		guard, cond = and.X, ast.Unparen(and.Y)
	}
	var unset ast.Expr
	if or, ok := cond.(*ast.BinaryExpr); ok && or.Op == token.LOR && m.isUnset(or.X, x) {
		unset, cond = or.X, or.Y
	}
	how, ok := m.extreme(cond, x, y)
	if !ok {
		return false
	}
	if unset != nil {
		m.doubt(x, "an entry that makes "+types.ExprString(unset)+" true passes for none",
			"use a separate flag, as in !found || v < least, or mark the loop //syncgen:allow REASON if there is no such entry")
	}
	m.exec(s.Init, "")
	m.eval(guard)
	m.maybe(func() { m.storeAs(how, m.places(x), m.eval(y), m.typeOf(x), Set) })
	return true
}

// isUnset reports whether cond is "x.IsZero()" or "x == c", where c is a constant.
func (m *machine) isUnset(cond, x ast.Expr) bool {
	switch e := ast.Unparen(cond).(type) {
	case *ast.BinaryExpr:
		return e.Op == token.EQL && m.same(e.X, x) && m.frame.info.Types[e.Y].Value != nil
	case *ast.CallExpr:
		sel, ok := e.Fun.(*ast.SelectorExpr)
		return ok && m.calleeName(e) == "time.Time.IsZero" && m.same(sel.X, x)
	}
	return false
}

// doubt notes a doubtful fault in each running loop whose turns share x.
func (m *machine) doubt(x ast.Expr, why, mend string) {
	for _, t := range m.turns {
		if slices.ContainsFunc(m.places(x), t.shares) {
			m.trace.Order = union(m.trace.Order, []Fault{{Loop: t.loop.Site, At: m.site(), Why: why, Mend: mend, Doubtful: true}})
		}
	}
}

// keepsFirstOrExtreme is for "if !found || y > x { x, found = y, true }" and its kin.
func (m *machine) keepsFirstOrExtreme(s *ast.IfStmt) bool {
	var xs, ys []ast.Expr
	for _, stmt := range s.Body.List {
		assign, ok := stmt.(*ast.AssignStmt)
		if !ok || assign.Tok != token.ASSIGN {
			return false
		}
		xs, ys = append(xs, assign.Lhs...), append(ys, assign.Rhs...)
	}
	or, ok := ast.Unparen(s.Cond).(*ast.BinaryExpr)
	if !ok || or.Op != token.LOR || len(xs) != 2 || len(ys) != 2 {
		return false
	}
	flag, settled := ast.Unparen(or.X), "false"
	if not, ok := flag.(*ast.UnaryExpr); ok && not.Op == token.NOT {
		flag, settled = not.X, "true"
	}
	f := slices.IndexFunc(xs, func(x ast.Expr) bool { return m.same(x, flag) })
	if f < 0 || types.ExprString(ys[f]) != settled {
		return false
	}
	x, y := xs[1-f], ys[1-f]
	how, ok := m.extreme(or.Y, x, y)
	if !ok {
		return false
	}
	m.exec(s.Init, "")
	m.store(m.places(flag), m.eval(ys[f]), m.typeOf(flag), Set) // on every turn, in effect
	m.maybe(func() { m.storeAs(how, m.places(x), m.eval(y), m.typeOf(x), Set) })
	return true
}

func isParallel(s ast.Stmt) bool {
	assign, ok := s.(*ast.AssignStmt)
	return ok && len(assign.Lhs) > 1
}

// extreme says whether "if cond { x = y }" keeps the greatest y or the least.
func (m *machine) extreme(cond, x, y ast.Expr) (effect, bool) {
	small, large := m.ordering(cond)
	switch {
	case small == nil:
		return effect{}, false
	case m.same(large, x) && m.same(small, y):
		return effect{kind: least}, true
	}
	return effect{kind: greatest}, m.same(small, x) && m.same(large, y)
}

// ordering returns the operands of a condition that says that one is the smaller.
func (m *machine) ordering(cond ast.Expr) (small, large ast.Expr) {
	switch e := ast.Unparen(cond).(type) {
	case *ast.BinaryExpr:
		switch e.Op {
		case token.LSS, token.LEQ:
			return e.X, e.Y
		case token.GTR, token.GEQ:
			return e.Y, e.X
		}
	case *ast.CallExpr:
		if sel, ok := e.Fun.(*ast.SelectorExpr); ok && len(e.Args) == 1 {
			switch m.calleeName(e) {
			case "time.Time.Before":
				return sel.X, e.Args[0]
			case "time.Time.After":
				return e.Args[0], sel.X
			}
		}
	}
	return nil, nil
}
