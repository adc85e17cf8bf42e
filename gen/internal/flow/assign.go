package flow

import (
	"go/ast"
	"go/token"
	"go/types"
)

func (st *statements) declaration(decl *ast.GenDecl) {
	for _, spec := range decl.Specs {
		spec, ok := spec.(*ast.ValueSpec)
		if !ok {
			continue
		}
		values := st.exprs.evalList(spec.Values)
		for i, name := range spec.Names {
			if v := st.code.defined(name); v != nil && len(values) == 0 {
				st.mem.declare(v, zeroOf(v.Type()))
			} else if v != nil {
				st.mem.declare(v, nth(values, i))
			}
		}
	}
}

func (st *statements) assign(s *ast.AssignStmt) {
	if s.Tok != token.ASSIGN && s.Tok != token.DEFINE {
		st.update(s.Lhs[0], s.Tok, st.code.typeOf(s.Rhs[0]), func() value { return st.exprs.eval(s.Rhs[0]) })
		return
	}
	if st.reslicesItself(s) {
		return
	}
	how := effect{kind: overwrite}
	if len(s.Lhs) == 1 && s.Tok == token.ASSIGN {
		var self ast.Expr
		if how.kind, self = st.idioms.accumulation(s.Lhs[0], s.Rhs[0]); self != nil {
			defer st.exprs.hush(self)()
		}
	}
	places := make([][]*Place, len(s.Lhs))
	for i, lhs := range s.Lhs {
		places[i] = st.destination(lhs)
	}
	var values []value
	how.age = st.mem.measure(func() { values = st.exprs.evalList(s.Rhs) })
	if len(s.Lhs) == 1 && st.fillsVacancy(places[0], s.Rhs[0]) {
		return
	}
	if len(s.Lhs) == 1 && st.createsMap(places[0], s.Rhs[0]) {
		// The new map passes for the old one, so that its entries keep their places.
		st.store(places[0], places[0][0].initial(), nil, Create)
		return
	}
	for i, lhs := range s.Lhs {
		st.bind(how, lhs, places[i], nth(values, i))
	}
}

// destination returns where an assignment to lhs goes, unless it declares lhs.
func (st *statements) destination(lhs ast.Expr) []*Place {
	if id, ok := lhs.(*ast.Ident); lhs == nil || ok && (id.Name == "_" || st.code.defined(id) != nil) {
		return nil
	}
	return st.exprs.places(lhs)
}

func (st *statements) bind(how effect, lhs ast.Expr, places []*Place, v value) {
	if local := st.code.defined(lhs); local != nil {
		st.mem.declare(local, v)
	} else if len(places) > 0 {
		st.storeAs(how, places, v, st.code.typeOf(lhs), Set)
	}
}

// createsMap reports whether rhs is an empty map for a place that was nil on entry.
func (st *statements) createsMap(places []*Place, rhs ast.Expr) bool {
	if len(places) != 1 || st.mem.peek(places[0]).term != (Term{Kind: absent, Place: places[0]}) {
		return false
	}
	switch rhs := ast.Unparen(rhs).(type) {
	case *ast.CompositeLit:
		return len(rhs.Elts) == 0
	case *ast.CallExpr:
		return st.code.builtinName(rhs) == "make"
	}
	return false
}

// update runs x op= y, x++ or x--.
func (st *statements) update(x ast.Expr, tok token.Token, of types.Type, y func() value) {
	op := token.ADD + tok - token.ADD_ASSIGN
	switch tok {
	case token.INC:
		op = token.ADD
	case token.DEC:
		op = token.SUB
	}
	places, t := st.exprs.places(x), st.code.typeOf(x)
	st.code.frame.reads = append(st.code.frame.reads, places...)
	var operand value
	how := effect{kind: operator(op, st.code.resolve(t)), age: st.mem.measure(func() { operand = y() })}
	old := st.mem.loaded(st.mem.peekAll(places), places)
	st.storeAs(how, places, st.mem.formulas.updated(old, op, operand, t, of), t, Set)
}
