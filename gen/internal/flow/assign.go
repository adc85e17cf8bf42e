package flow

import (
	"go/ast"
	"go/token"
	"go/types"
)

// defined returns the variable that e declares, or nil.
func (m *machine) defined(e ast.Expr) *types.Var {
	id, _ := e.(*ast.Ident)
	v, _ := m.frame.info.Defs[id].(*types.Var)
	return v
}

func (m *machine) declaration(decl *ast.GenDecl) {
	for _, spec := range decl.Specs {
		spec, ok := spec.(*ast.ValueSpec)
		if !ok {
			continue
		}
		values := m.evalList(spec.Values)
		for i, name := range spec.Names {
			if v := m.defined(name); v != nil && len(values) == 0 {
				m.declare(v, zeroOf(v.Type()))
			} else if v != nil {
				m.declare(v, nth(values, i))
			}
		}
	}
}

func (m *machine) assign(s *ast.AssignStmt) {
	if s.Tok != token.ASSIGN && s.Tok != token.DEFINE {
		m.update(s.Lhs[0], s.Tok, func() value { return m.eval(s.Rhs[0]) })
		return
	}
	how := effect{kind: overwrite}
	if len(s.Lhs) == 1 && s.Tok == token.ASSIGN {
		var self ast.Expr
		if how.kind, self = m.accumulation(s.Lhs[0], s.Rhs[0]); self != nil {
			defer m.hush(self)()
		}
	}
	places := make([][]*Place, len(s.Lhs))
	for i, lhs := range s.Lhs {
		places[i] = m.destination(lhs)
	}
	var values []value
	how.age = m.measure(func() { values = m.evalList(s.Rhs) })
	if len(s.Lhs) == 1 && m.createsMap(places[0], s.Rhs[0]) {
		// The new map passes for the old one, so that its entries keep their places.
		m.store(places[0], places[0][0].initial(), nil, Create)
		return
	}
	for i, lhs := range s.Lhs {
		m.bind(how, lhs, places[i], nth(values, i))
	}
}

// destination returns where an assignment to lhs goes, unless it declares lhs.
func (m *machine) destination(lhs ast.Expr) []*Place {
	if id, ok := lhs.(*ast.Ident); lhs == nil || ok && (id.Name == "_" || m.defined(id) != nil) {
		return nil
	}
	return m.places(lhs)
}

func (m *machine) bind(how effect, lhs ast.Expr, places []*Place, v value) {
	if local := m.defined(lhs); local != nil {
		m.declare(local, v)
	} else if len(places) > 0 {
		m.storeAs(how, places, v, m.typeOf(lhs), Set)
	}
}

// createsMap reports whether rhs is an empty map for a place that was nil on entry.
func (m *machine) createsMap(places []*Place, rhs ast.Expr) bool {
	if len(places) != 1 || m.peek(places[0]).term != (Term{Kind: absent, Place: places[0]}) {
		return false
	}
	switch rhs := ast.Unparen(rhs).(type) {
	case *ast.CompositeLit:
		return len(rhs.Elts) == 0
	case *ast.CallExpr:
		return m.builtinName(rhs) == "make"
	}
	return false
}

// update runs x op= y, x++ or x--.
func (m *machine) update(x ast.Expr, tok token.Token, y func() value) {
	op := token.ADD + tok - token.ADD_ASSIGN
	switch tok {
	case token.INC:
		op = token.ADD
	case token.DEC:
		op = token.SUB
	}
	places, t := m.places(x), m.typeOf(x)
	m.frame.reads = append(m.frame.reads, places...)
	var operand value
	how := effect{kind: operator(op, m.resolve(t)), age: m.measure(func() { operand = y() })}
	m.storeAs(how, places, arithmetic(m.peekAll(places), op, operand, t), t, Set)
}
