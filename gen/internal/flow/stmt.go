package flow

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"
)

// A target is where a break, continue, goto or return leads.
type target struct {
	env    *env
	turns  int // how many loops in map order are running there
	jumps  int
	origin Site // tells it from other targets, over all passes

	kind  token.Token
	label string
}

func (m *machine) newTarget() *target {
	return &target{env: newEnv(true), turns: len(m.turns), origin: m.site()}
}

// jump ends the current path at t.
func (m *machine) jump(t *target, how exit) {
	if m.env.dead {
		return
	}
	m.noteExit(t, how)
	t.jumps++
	t.env.join(m.env)
	m.env = newEnv(true)
}

// within runs code, in which a break or continue leads to the code's end.
func (m *machine) within(kind token.Token, label string, code func()) {
	f, t := m.frame, m.newTarget()
	t.kind, t.label = kind, label
	f.targets = append(f.targets, t)
	code()
	f.targets = f.targets[:len(f.targets)-1]
	m.env.join(t.env)
}

func (m *machine) block(list []ast.Stmt) {
	for len(list) > 0 {
		if m.commutingPair(list) {
			list = list[2:]
		} else {
			m.exec(list[0], "")
			list = list[1:]
		}
	}
}

func (m *machine) exec(s ast.Stmt, label string) {
	if labeled, ok := s.(*ast.LabeledStmt); ok {
		m.env.join(m.frame.label(labeled.Label.Name).env)
		m.exec(labeled.Stmt, labeled.Label.Name)
		return
	}
	if s == nil || m.env.dead {
		return
	}
	m.spend(1 + len(m.env.cells) + len(m.env.marks))
	m.frame.reads = nil
	defer m.visit(s)()
	switch s := s.(type) {
	case *ast.BlockStmt:
		m.block(s.List)
	case *ast.ExprStmt:
		m.eval(s.X)
	case *ast.AssignStmt:
		m.assign(s)
	case *ast.IncDecStmt:
		m.update(s.X, s.Tok, func() value { return m.constant(constant.MakeInt64(1)) })
	case *ast.DeclStmt:
		m.declaration(s.Decl.(*ast.GenDecl))
	case *ast.SendStmt:
		m.store(children(m.eval(s.Chan).targets(), anyElement), m.eval(s.Value), nil, Set)
	case *ast.GoStmt:
		call := m.prepare(s.Call)
		m.repeat(func() { call() })
	case *ast.DeferStmt:
		m.deferCall(s.Call)
	case *ast.ReturnStmt:
		m.ret(s)
	case *ast.BranchStmt:
		m.leave(s)
	case *ast.IfStmt:
		m.ifStmt(s)
	case *ast.ForStmt:
		m.within(token.BREAK, label, func() { m.forStmt(s, label) })
	case *ast.RangeStmt:
		m.within(token.BREAK, label, func() { m.rangeStmt(s, label) })
	case *ast.SwitchStmt:
		m.exec(s.Init, "")
		m.eval(s.Tag)
		m.within(token.BREAK, label, func() { m.clauses(s.Body, s.Tag == nil, value{}) })
	case *ast.TypeSwitchStmt:
		m.exec(s.Init, "")
		m.within(token.BREAK, label, func() { m.clauses(s.Body, false, m.eval(switchedOn(s))) })
	case *ast.SelectStmt:
		m.within(token.BREAK, label, func() { m.selectStmt(s) })
	}
}

func (m *machine) leave(s *ast.BranchStmt) {
	if s.Tok == token.GOTO && s.Label != nil {
		m.jump(m.frame.label(s.Label.Name), exit{})
		return
	}
	for _, t := range slices.Backward(m.frame.targets) {
		if t.kind == s.Tok && (s.Label == nil || s.Label.Name == t.label) {
			m.jump(t, exit{})
			return
		}
	}
}

func (m *machine) ifStmt(s *ast.IfStmt) {
	if m.commutingIf(s) {
		return
	}
	m.exec(s.Init, "")
	otherwise := m.branch(s.Cond)
	m.block(s.Body.List)
	then := m.env
	m.env = otherwise
	m.exec(s.Else, "")
	m.env.join(then)
}

func (m *machine) forStmt(s *ast.ForStmt, label string) {
	m.exec(s.Init, "")
	defer m.enterBody(s.Body)()
	done := newEnv(true)
	m.repeat(func() {
		if s.Cond != nil {
			m.frame.reads = nil
			done.join(m.branch(s.Cond))
		}
		m.within(token.CONTINUE, label, func() { m.block(s.Body.List) })
		m.renew(s.Init)
		m.exec(s.Post, "")
	})
	m.env = done
}

// renew gives the next turn of a loop its own copy of the variables of init.
func (m *machine) renew(init ast.Stmt) {
	if assign, ok := init.(*ast.AssignStmt); ok {
		for _, lhs := range assign.Lhs {
			if v := m.defined(lhs); v != nil {
				m.declare(v, m.peekAll(m.variable(v)))
			}
		}
	}
}

// clauses runs the body of a switch. A type switch gives subject to each clause.
func (m *machine) clauses(body *ast.BlockStmt, conditions bool, subject value) {
	entries := make([]*env, len(body.List))
	fallback := -1
	for i, clause := range body.List {
		entries[i] = newEnv(true)
		if clause.(*ast.CaseClause).List == nil {
			fallback = i
		}
		for _, e := range clause.(*ast.CaseClause).List {
			if m.frame.reads = nil; conditions {
				entries[i].join(m.swap(m.branch(e)))
			} else {
				m.eval(e)
				entries[i].join(m.env)
			}
		}
	}
	if fallback >= 0 {
		entries[fallback] = m.swap(newEnv(true))
	}
	done := m.swap(newEnv(true))
	for i, clause := range body.List {
		m.env.join(entries[i])
		if v, ok := m.frame.info.Implicits[clause].(*types.Var); ok {
			m.declare(v, subject)
		}
		list := clause.(*ast.CaseClause).Body
		m.block(list)
		if !fallsThrough(list) {
			done.join(m.swap(newEnv(true)))
		}
	}
	m.env.join(done)
}

func fallsThrough(list []ast.Stmt) bool {
	found := false
	for _, s := range list {
		for labeled, ok := s.(*ast.LabeledStmt); ok; labeled, ok = s.(*ast.LabeledStmt) {
			s = labeled.Stmt
		}
		branch, ok := s.(*ast.BranchStmt)
		found = found || ok && branch.Tok == token.FALLTHROUGH
	}
	return found
}

func switchedOn(s *ast.TypeSwitchStmt) ast.Expr {
	for n := range ast.Preorder(s.Assign) {
		if assertion, ok := n.(*ast.TypeAssertExpr); ok {
			return assertion.X
		}
	}
	return nil
}

func (m *machine) selectStmt(s *ast.SelectStmt) {
	for _, clause := range s.Body.List {
		m.maybe(func() {
			m.exec(clause.(*ast.CommClause).Comm, "")
			m.block(clause.(*ast.CommClause).Body)
		})
	}
}
