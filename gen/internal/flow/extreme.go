package flow

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
)

// These idioms search a map for its least or greatest value. See idiom.go.

// keepsExtreme is for "if y > x { x = y }" and its kin.
func (is *idioms) keepsExtreme(s *ast.IfStmt, x, y ast.Expr) bool {
	guard, cond := ast.Expr(nil), ast.Unparen(s.Cond)
	if and, ok := cond.(*ast.BinaryExpr); ok && and.Op == token.LAND {
		guard, cond = and.X, ast.Unparen(and.Y)
	}
	how, ok := is.extreme(cond, x, y)
	if !ok {
		return false
	}
	is.stmts.exec(s.Init, "")
	is.exprs.eval(guard)
	is.mem.maybe(func() { is.storeAs(how, is.exprs.places(x), is.exprs.eval(y), is.code.typeOf(x), Set) })
	return true
}

// keepsFirstOrExtreme is for "if !found || y > x { x, found = y, true }" and its kin.
func (is *idioms) keepsFirstOrExtreme(s *ast.IfStmt) bool {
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
	f := slices.IndexFunc(xs, func(x ast.Expr) bool { return is.code.same(x, flag) })
	if f < 0 || types.ExprString(ys[f]) != settled {
		return false
	}
	x, y := xs[1-f], ys[1-f]
	how, ok := is.extreme(or.Y, x, y)
	if !ok {
		return false
	}
	is.stmts.exec(s.Init, "")
	is.store(is.exprs.places(flag), is.exprs.eval(ys[f]), is.code.typeOf(flag), Set) // on every turn, in effect
	is.mem.maybe(func() { is.storeAs(how, is.exprs.places(x), is.exprs.eval(y), is.code.typeOf(x), Set) })
	return true
}

func isParallel(s ast.Stmt) bool {
	assign, ok := s.(*ast.AssignStmt)
	return ok && len(assign.Lhs) > 1
}

// extreme says whether "if cond { x = y }" keeps the greatest y or the least.
func (is *idioms) extreme(cond, x, y ast.Expr) (effect, bool) {
	small, large := is.ordering(cond)
	switch {
	case small == nil:
		return effect{}, false
	case is.code.same(large, x) && is.code.same(small, y):
		return effect{kind: least}, true
	}
	return effect{kind: greatest}, is.code.same(small, x) && is.code.same(large, y)
}

// ordering returns the operands of a condition that says that one is the smaller.
func (is *idioms) ordering(cond ast.Expr) (small, large ast.Expr) {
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
			switch is.code.calleeName(e) {
			case "time.Time.Before":
				return sel.X, e.Args[0]
			case "time.Time.After":
				return e.Args[0], sel.X
			}
		}
	}
	return nil, nil
}
