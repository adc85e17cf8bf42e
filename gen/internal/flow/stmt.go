package flow

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// statements is the part of the walk that runs statements.
type statements struct {
	*walk
	recovers int   // how often recover has been met
	thrown   value // what has been given to panic
	test     test  // the latest
}

// A target is where a break, continue, goto or return leads.
type target struct {
	env    *env
	turns  int // how many loops in map order are running there
	jumps  int
	origin Site // tells it from other targets, over all passes

	kind  token.Token
	label string
}

func (st *statements) newTarget() *target {
	return &target{env: newEnv(true), turns: len(st.order.turns), origin: st.code.site()}
}

// jump ends the current path at t.
func (st *statements) jump(t *target, how exit) {
	if st.mem.env.dead {
		return
	}
	st.order.noteExit(t, how)
	t.jumps++
	t.env.join(st.mem.env)
	st.mem.env = newEnv(true)
}

// within runs code, in which a break or continue leads to the code's end.
func (st *statements) within(kind token.Token, label string, code func()) {
	f, t := st.code.frame, st.newTarget()
	t.kind, t.label = kind, label
	f.targets = append(f.targets, t)
	code()
	f.targets = f.targets[:len(f.targets)-1]
	st.mem.env.join(t.env)
}

func (st *statements) block(list []ast.Stmt) {
	for len(list) > 0 {
		if st.idioms.commutingPair(list) {
			list = list[2:]
		} else {
			st.exec(list[0], "")
			list = list[1:]
		}
	}
}

func (st *statements) exec(s ast.Stmt, label string) {
	if labeled, ok := s.(*ast.LabeledStmt); ok {
		st.mem.env.join(st.code.frame.label(labeled.Label.Name).env)
		st.exec(labeled.Stmt, labeled.Label.Name)
		return
	}
	if s == nil || st.mem.env.dead {
		return
	}
	st.mem.spend(1 + len(st.mem.env.cells) + len(st.mem.env.marks))
	st.code.frame.reads = nil
	defer st.code.visit(s)()
	switch s := s.(type) {
	case *ast.BlockStmt:
		st.block(s.List)
	case *ast.ExprStmt:
		st.exprs.eval(s.X)
	case *ast.AssignStmt:
		st.assign(s)
	case *ast.IncDecStmt:
		t := st.code.typeOf(s.X)
		st.update(s.X, s.Tok, t, func() value { return st.mem.one(t) })
	case *ast.DeclStmt:
		st.declaration(s.Decl.(*ast.GenDecl))
	case *ast.SendStmt:
		st.store(children(st.exprs.eval(s.Chan).targets(), anyElement), st.exprs.eval(s.Value), nil, Set)
	case *ast.GoStmt:
		call := st.exprs.prepare(s.Call)
		st.mem.repeat(func() { call() })
	case *ast.DeferStmt:
		st.deferCall(s.Call)
	case *ast.ReturnStmt:
		st.ret(s)
	case *ast.BranchStmt:
		st.leave(s)
	case *ast.IfStmt:
		st.ifStmt(s)
	case *ast.ForStmt:
		st.within(token.BREAK, label, func() { st.forStmt(s, label) })
	case *ast.RangeStmt:
		st.within(token.BREAK, label, func() { st.rangeStmt(s, label) })
	case *ast.SwitchStmt:
		st.exec(s.Init, "")
		tag := st.exprs.eval(s.Tag)
		if _, isMap := source.Core(typeOf(tag)).(*types.Map); isMap { // Its one possible case is nil.
			st.noteNilTest(tag, nil)
		}
		st.within(token.BREAK, label, func() { st.clauses(s.Body, s.Tag == nil, tag) })
	case *ast.TypeSwitchStmt:
		st.exec(s.Init, "")
		st.within(token.BREAK, label, func() { st.clauses(s.Body, false, st.exprs.eval(switchedOn(s))) })
	case *ast.SelectStmt:
		st.within(token.BREAK, label, func() { st.selectStmt(s) })
	case *ast.EmptyStmt:
	default:
		st.unknown(s)
	}
}

func (st *statements) leave(s *ast.BranchStmt) {
	if s.Tok == token.GOTO && s.Label != nil {
		st.jump(st.code.frame.label(s.Label.Name), exit{})
		return
	}
	for _, t := range slices.Backward(st.code.frame.targets) {
		if t.kind == s.Tok && (s.Label == nil || s.Label.Name == t.label) {
			st.jump(t, exit{})
			return
		}
	}
}

func (st *statements) ifStmt(s *ast.IfStmt) {
	if st.idioms.commutingIf(s) {
		return
	}
	st.exec(s.Init, "")
	otherwise := st.branch(s.Cond)
	condition := st.tested(s.Cond)
	outer := st.code.conditions
	st.code.conditions = append(slices.Clip(outer), s)
	st.block(s.Body.List)
	st.code.conditions = outer
	then := st.mem.env
	st.mem.env = otherwise
	st.exec(s.Else, "")
	st.mem.formulas.guard(condition, then, st.mem.env)
	st.mem.env.join(then)
}

func (st *statements) forStmt(s *ast.ForStmt, label string) {
	st.exec(s.Init, "")
	defer st.code.enterBody(s.Body)()
	done := newEnv(true)
	st.mem.repeat(func() {
		if s.Cond != nil {
			st.code.frame.reads = nil
			done.join(st.branch(s.Cond))
		}
		st.within(token.CONTINUE, label, func() { st.block(s.Body.List) })
		st.renew(s.Init)
		st.exec(s.Post, "")
	})
	st.mem.env = done
}

// renew gives the next turn of a loop its own copy of the variables of init.
func (st *statements) renew(init ast.Stmt) {
	if assign, ok := init.(*ast.AssignStmt); ok {
		for _, lhs := range assign.Lhs {
			if v := st.code.defined(lhs); v != nil {
				st.mem.declare(v, st.mem.peekAll(st.exprs.variable(v)))
			}
		}
	}
}

// clauses runs the body of a switch on subject. A type switch gives that to each clause.
func (st *statements) clauses(body *ast.BlockStmt, conditions bool, subject value) {
	entries := make([]*env, len(body.List))
	fallback := -1
	for i, clause := range body.List {
		entries[i] = newEnv(true)
		if clause.(*ast.CaseClause).List == nil {
			fallback = i
		}
		for _, e := range clause.(*ast.CaseClause).List {
			if st.code.frame.reads = nil; conditions {
				entries[i].join(st.mem.swap(st.branch(e)))
			} else {
				st.exprs.eval(e)
				entries[i].join(st.mem.env)
			}
		}
	}
	if fallback >= 0 {
		entries[fallback] = st.mem.swap(newEnv(true))
	}
	done := st.mem.swap(newEnv(true))
	for i, clause := range body.List {
		st.mem.env.join(entries[i])
		if v, ok := st.code.frame.info.Implicits[clause].(*types.Var); ok {
			st.mem.declare(v, subject)
		}
		list := clause.(*ast.CaseClause).Body
		st.block(list)
		if !fallsThrough(list) {
			done.join(st.mem.swap(newEnv(true)))
		}
	}
	st.mem.env.join(done)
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

func (st *statements) selectStmt(s *ast.SelectStmt) {
	for _, clause := range s.Body.List {
		st.mem.maybe(func() {
			st.exec(clause.(*ast.CommClause).Comm, "")
			st.block(clause.(*ast.CommClause).Body)
		})
	}
}
