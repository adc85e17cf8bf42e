package flow

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// idioms is the part of the walk that runs statements which read what they write,
// and yet commute with themselves. Inside a loop in map order, each is recognised
// by its syntax.
type idioms struct{ *walk }

// commutingIf runs s and reports true, if s is one of these idioms.
func (is *idioms) commutingIf(s *ast.IfStmt) bool {
	if len(is.order.turns) == 0 || s.Else != nil {
		return false
	}
	if len(s.Body.List) != 1 || isParallel(s.Body.List[0]) {
		return is.keepsFirstOrExtreme(s)
	}
	assign, ok := s.Body.List[0].(*ast.AssignStmt)
	if !ok || assign.Tok != token.ASSIGN || len(assign.Lhs) != 1 {
		return false
	}
	x, y := assign.Lhs[0], assign.Rhs[0]
	return is.fillsGap(s, x, y) || is.resetsMatch(s, x, y) || is.keepsExtreme(s, x, y)
}

// commutingPair is commutingIf for the idioms that take the first two of list.
func (is *idioms) commutingPair(list []ast.Stmt) bool {
	if len(is.order.turns) == 0 || is.mem.env.dead || len(list) < 2 {
		return false
	}
	is.code.frame.reads = nil
	return is.fillsNext(list[0], list[1]) || is.fetchesOrFills(list)
}

// fillsGap is for "if x == nil { x = y }" and "if _, ok := x; !ok { x = y }".
func (is *idioms) fillsGap(s *ast.IfStmt, x, y ast.Expr) bool {
	switch cond := ast.Unparen(s.Cond).(type) {
	case *ast.BinaryExpr:
		if s.Init != nil || cond.Op != token.EQL || !is.code.frame.info.Types[cond.Y].IsNil() || !is.code.same(cond.X, x) {
			return false
		}
	case *ast.UnaryExpr:
		init, ok := s.Init.(*ast.AssignStmt)
		if !ok || len(init.Lhs) != 2 || types.ExprString(init.Lhs[0]) != "_" || !is.code.same(init.Rhs[0], x) || !is.code.same(init.Lhs[1], cond.X) {
			return false
		}
	default:
		return false
	}
	is.fillGap(x, y)
	return true
}

// fetchesOrFills runs the first two of list and reports true if they are
// "v, ok := x; if !ok { v = y; x = v }", or the same with "v == nil".
func (is *idioms) fetchesOrFills(list []ast.Stmt) bool {
	fetch, isAssign := list[0].(*ast.AssignStmt)
	test, isIf := list[1].(*ast.IfStmt)
	if !isAssign || !isIf || len(fetch.Rhs) != 1 || test.Init != nil || test.Else != nil || len(test.Body.List) != 2 {
		return false
	}
	v, x := fetch.Lhs[0], fetch.Rhs[0]
	create, creates := test.Body.List[0].(*ast.AssignStmt)
	keep, keeps := test.Body.List[1].(*ast.AssignStmt)
	if !creates || !keeps || create.Tok != token.ASSIGN || keep.Tok != token.ASSIGN || len(create.Lhs)+len(keep.Lhs) != 2 ||
		!is.code.same(create.Lhs[0], v) || !is.code.same(keep.Rhs[0], v) || !is.code.same(keep.Lhs[0], x) {
		return false
	}
	missing := types.ExprString(v) + " == nil"
	if len(fetch.Lhs) == 2 {
		missing = "!" + types.ExprString(fetch.Lhs[1])
	}
	if types.ExprString(test.Cond) != missing || len(fetch.Lhs) == 2 && is.code.mentions(list[2:], is.code.defined(fetch.Lhs[1])) {
		return false
	}
	defer is.code.visit(test)()
	is.fillGap(x, create.Rhs[0])
	is.stmts.exec(fetch, "")
	return true
}

func (is *idioms) fillGap(x, y ast.Expr) {
	is.mem.maybe(func() {
		var v value
		places, began := is.exprs.places(x), is.mem.clock
		how := effect{kind: dependent, age: is.mem.measure(func() { v = is.exprs.eval(y) })}
		if how.age < is.order.turns[0].started {
			how.kind = filling
		}
		shared := slices.ContainsFunc(places, is.order.turns[len(is.order.turns)-1].shares)
		for _, p := range is.mem.reach(v) {
			if shared && p.Root.born > began {
				p.Root.born = 1 // later turns will find it, so it is not this turn's own
			}
		}
		is.storeAs(how, places, v, is.code.typeOf(x), Set)
	})
}

// resetsMatch is for "if x == z { x = y }", where y is a constant.
func (is *idioms) resetsMatch(s *ast.IfStmt, x, y ast.Expr) bool {
	cond, ok := ast.Unparen(s.Cond).(*ast.BinaryExpr)
	if !ok || cond.Op != token.EQL || is.code.frame.info.Types[y].Value == nil {
		return false
	}
	other := cond.Y
	if is.code.same(x, cond.Y) {
		other = cond.X
	} else if !is.code.same(x, cond.X) {
		return false
	}
	is.stmts.exec(s.Init, "")
	is.exprs.eval(other)
	is.mem.maybe(func() { is.store(is.exprs.places(x), is.exprs.eval(y), is.code.typeOf(x), Set) })
	return true
}

// fillsNext runs s and next and reports true if they are "list[i] = x; i++", which
// is an append by hand.
func (is *idioms) fillsNext(s, next ast.Stmt) bool {
	assign, isAssign := s.(*ast.AssignStmt)
	step, isStep := next.(*ast.IncDecStmt)
	if !isAssign || !isStep || assign.Tok != token.ASSIGN || len(assign.Lhs) != 1 {
		return false
	}
	index, ok := assign.Lhs[0].(*ast.IndexExpr)
	if !ok || !is.code.same(index.Index, step.X) {
		return false
	}
	if _, isSlice := source.Core(is.code.typeOf(index.X)).(*types.Slice); !isSlice {
		return false
	}
	defer is.code.visit(s)()
	lists := is.exprs.eval(index.X).targets()
	is.storeAs(effect{kind: collect}, children(lists, anyElement), is.exprs.eval(assign.Rhs[0]), is.code.typeOf(index), Set)
	for _, t := range is.order.turns {
		for _, list := range lists {
			if list.Root.born < t.started {
				is.mem.env.marks[mark{kind: unsorted, loop: t.loop, list: list}] = true
			}
		}
	}
	is.stmts.exec(next, "")
	return true
}

// shortSide returns the list whose length cond tests, if one outcome of cond
// says that it is too short to be out of order. It also returns that outcome.
func (is *idioms) shortSide(cond *ast.BinaryExpr) (list ast.Expr, outcome bool) {
	if cond.Op.Precedence() != token.EQL.Precedence() { // no comparison, so a type error
		return nil, false
	}
	call, ok := cond.X.(*ast.CallExpr)
	bound := is.code.frame.info.Types[cond.Y].Value
	if !ok || bound == nil || bound.Kind() != constant.Int || is.code.builtinName(call) != "len" || len(call.Args) != 1 || is.code.callsOwn(call) {
		return nil, false
	}
	holds := func(n int64) bool { return constant.Compare(constant.MakeInt64(n), cond.Op, bound) }
	if constant.Compare(bound, token.GTR, constant.MakeInt64(2)) || holds(2) != holds(3) {
		return nil, false
	}
	return call.Args[0], !holds(2)
}
