package flow

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// The statements in this file read what they write, and yet commute with
// themselves. Inside a loop in map order, each is recognised by its syntax.

// commutingIf runs s and reports true, if s is one of these idioms.
func (m *machine) commutingIf(s *ast.IfStmt) bool {
	if len(m.turns) == 0 || s.Else != nil {
		return false
	}
	if m.collectsOnce(s) {
		return true
	}
	if len(s.Body.List) != 1 || isParallel(s.Body.List[0]) {
		return m.keepsFirstOrExtreme(s)
	}
	assign, ok := s.Body.List[0].(*ast.AssignStmt)
	if !ok || assign.Tok != token.ASSIGN || len(assign.Lhs) != 1 {
		return false
	}
	x, y := assign.Lhs[0], assign.Rhs[0]
	return m.fillsGap(s, x, y) || m.resetsMatch(s, x, y) || m.keepsExtreme(s, x, y)
}

// commutingPair is commutingIf for the idioms that take the first two of list.
func (m *machine) commutingPair(list []ast.Stmt) bool {
	if len(m.turns) == 0 || m.env.dead || len(list) < 2 {
		return false
	}
	m.frame.reads = nil
	return m.fillsNext(list[0], list[1]) || m.fetchesOrFills(list)
}

// collectsOnce is for "if !seen[x] { seen[x] = true; list = append(list, x) }".
func (m *machine) collectsOnce(s *ast.IfStmt) bool {
	not, ok := ast.Unparen(s.Cond).(*ast.UnaryExpr)
	if !ok || not.Op != token.NOT || s.Init != nil || len(s.Body.List) != 2 {
		return false
	}
	seen, isIndex := not.X.(*ast.IndexExpr)
	if !isIndex {
		return false
	}
	for i, stmt := range s.Body.List {
		note, notes := stmt.(*ast.AssignStmt)
		keep, keeps := s.Body.List[1-i].(*ast.AssignStmt)
		if !notes || !keeps || note.Tok != token.ASSIGN || keep.Tok != token.ASSIGN || len(note.Lhs)+len(keep.Lhs) != 2 ||
			!m.same(note.Lhs[0], seen) || types.ExprString(note.Rhs[0]) != "true" {
			continue
		}
		// The same list goes with the same set on every turn only if both are variables.
		_, setIsVar := seen.X.(*ast.Ident)
		_, listIsVar := keep.Lhs[0].(*ast.Ident)
		call, isCall := keep.Rhs[0].(*ast.CallExpr)
		if !setIsVar || !listIsVar || !isCall || m.builtinName(call) != "append" || len(call.Args) != 2 ||
			!m.same(call.Args[0], keep.Lhs[0]) || !m.same(call.Args[1], seen.Index) {
			return false
		}
		m.maybe(func() {
			m.storeAs(effect{kind: noting}, m.places(seen), m.truth(), m.typeOf(seen), Set)
			m.exec(keep, "")
		})
		return true
	}
	return false
}

// fillsGap is for "if x == nil { x = y }" and "if _, ok := x; !ok { x = y }".
func (m *machine) fillsGap(s *ast.IfStmt, x, y ast.Expr) bool {
	switch cond := ast.Unparen(s.Cond).(type) {
	case *ast.BinaryExpr:
		if s.Init != nil || cond.Op != token.EQL || !m.frame.info.Types[cond.Y].IsNil() || !m.same(cond.X, x) {
			return false
		}
	case *ast.UnaryExpr:
		init, ok := s.Init.(*ast.AssignStmt)
		if !ok || len(init.Lhs) != 2 || types.ExprString(init.Lhs[0]) != "_" || !m.same(init.Rhs[0], x) || !m.same(init.Lhs[1], cond.X) {
			return false
		}
	default:
		return false
	}
	m.fillGap(x, y)
	return true
}

// fetchesOrFills runs the first two of list and reports true if they are
// "v, ok := x; if !ok { v = y; x = v }", or the same with "v == nil".
func (m *machine) fetchesOrFills(list []ast.Stmt) bool {
	fetch, isAssign := list[0].(*ast.AssignStmt)
	test, isIf := list[1].(*ast.IfStmt)
	if !isAssign || !isIf || len(fetch.Rhs) != 1 || test.Init != nil || test.Else != nil || len(test.Body.List) != 2 {
		return false
	}
	v, x := fetch.Lhs[0], fetch.Rhs[0]
	create, creates := test.Body.List[0].(*ast.AssignStmt)
	keep, keeps := test.Body.List[1].(*ast.AssignStmt)
	if !creates || !keeps || create.Tok != token.ASSIGN || keep.Tok != token.ASSIGN || len(create.Lhs)+len(keep.Lhs) != 2 ||
		!m.same(create.Lhs[0], v) || !m.same(keep.Rhs[0], v) || !m.same(keep.Lhs[0], x) {
		return false
	}
	missing := types.ExprString(v) + " == nil"
	if len(fetch.Lhs) == 2 {
		missing = "!" + types.ExprString(fetch.Lhs[1])
	}
	if types.ExprString(test.Cond) != missing || len(fetch.Lhs) == 2 && m.mentions(list[2:], m.defined(fetch.Lhs[1])) {
		return false
	}
	defer m.visit(test)()
	m.fillGap(x, create.Rhs[0])
	m.exec(fetch, "")
	return true
}

// mentions reports whether list can use v. A nil v is a variable from further out.
func (m *machine) mentions(list []ast.Stmt, v *types.Var) bool {
	for n := range ast.Preorder(&ast.BlockStmt{List: list}) {
		if id, ok := n.(*ast.Ident); ok && m.frame.info.Uses[id] == v {
			return true
		}
	}
	return v == nil
}

func (m *machine) fillGap(x, y ast.Expr) {
	m.maybe(func() {
		var v value
		places, began := m.places(x), m.clock
		how := effect{kind: dependent, age: m.measure(func() { v = m.eval(y) })}
		if how.age < m.turns[0].started {
			how.kind = filling
		}
		shared := slices.ContainsFunc(places, m.turns[len(m.turns)-1].shares)
		for _, p := range m.reach(v) {
			if shared && p.Root.born > began {
				p.Root.born = 1 // later turns will find it, so it is not this turn's own
			}
		}
		m.storeAs(how, places, v, m.typeOf(x), Set)
	})
}

// resetsMatch is for "if x == z { x = y }", where y is a constant.
func (m *machine) resetsMatch(s *ast.IfStmt, x, y ast.Expr) bool {
	cond, ok := ast.Unparen(s.Cond).(*ast.BinaryExpr)
	if !ok || cond.Op != token.EQL || m.frame.info.Types[y].Value == nil {
		return false
	}
	other := cond.Y
	if m.same(x, cond.Y) {
		other = cond.X
	} else if !m.same(x, cond.X) {
		return false
	}
	m.exec(s.Init, "")
	m.eval(other)
	m.maybe(func() { m.store(m.places(x), m.eval(y), m.typeOf(x), Set) })
	return true
}

// fillsNext runs s and next and reports true if they are "list[i] = x; i++", which
// is an append by hand.
func (m *machine) fillsNext(s, next ast.Stmt) bool {
	assign, isAssign := s.(*ast.AssignStmt)
	step, isStep := next.(*ast.IncDecStmt)
	if !isAssign || !isStep || assign.Tok != token.ASSIGN || len(assign.Lhs) != 1 {
		return false
	}
	index, ok := assign.Lhs[0].(*ast.IndexExpr)
	if !ok || !m.same(index.Index, step.X) {
		return false
	}
	if _, isSlice := source.Core(m.typeOf(index.X)).(*types.Slice); !isSlice {
		return false
	}
	defer m.visit(s)()
	lists := m.eval(index.X).targets()
	m.storeAs(effect{kind: collect}, children(lists, anyElement), m.eval(assign.Rhs[0]), m.typeOf(index), Set)
	for _, t := range m.turns {
		for _, list := range lists {
			if list.Root.born < t.started {
				m.env.marks[mark{kind: unsorted, loop: t.loop, list: list}] = true
			}
		}
	}
	m.exec(next, "")
	return true
}

// shortSide returns the list whose length cond tests, if one outcome of cond
// says that it is too short to be out of order. It also returns that outcome.
func (m *machine) shortSide(cond *ast.BinaryExpr) (list ast.Expr, outcome bool) {
	call, ok := cond.X.(*ast.CallExpr)
	bound := m.frame.info.Types[cond.Y].Value
	if !ok || bound == nil || bound.Kind() != constant.Int || m.builtinName(call) != "len" || len(call.Args) != 1 || m.calls(call) {
		return nil, false
	}
	holds := func(n int64) bool { return constant.Compare(constant.MakeInt64(n), cond.Op, bound) }
	if constant.Compare(bound, token.GTR, constant.MakeInt64(2)) || holds(2) != holds(3) {
		return nil, false
	}
	return call.Args[0], !holds(2)
}
