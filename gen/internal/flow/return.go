package flow

import (
	"go/ast"
	"go/types"

	"github.com/syncgen/syncgen/gen/internal/source"
)

func (st *statements) ret(s *ast.ReturnStmt) {
	var how exit
	if len(s.Results) > 0 {
		var values []value
		how.age = st.mem.measure(func() { values = st.exprs.evalList(s.Results) })
		for i, p := range st.code.frame.results {
			v := nth(values, i)
			if i < len(s.Results) && isErrorValue(st.code.typeOf(s.Results[i]), st.code.frame.sig.Results().At(i).Type()) {
				v = v.as(nonNil)
				st.lend(v, st.code.typeOf(s.Results[i]), true)
			}
			st.mem.poke(p, v, true)
			how.results = append(how.results, v.whole())
		}
	}
	st.finishCall(how)
}

// isErrorValue reports whether a t becomes an error that is never nil.
func isErrorValue(t, to types.Type) bool {
	basic, _ := t.(*types.Basic)
	_, isTuple := t.(*types.Tuple)
	return source.IsError(to) && !types.IsInterface(t) && basic == nil && !isTuple
}

// finishCall ends the current path, as a success, as a failure, or as both.
func (st *statements) finishCall(how exit) {
	f := st.code.frame
	st.order.forgetLists()
	if !returnsError(f.sig) {
		st.jump(f.succeeded, how)
		return
	}
	slot := f.results[len(f.results)-1]
	err := st.mem.peek(slot)
	failure := st.mem.env.clone().given(err.term, true)
	st.mem.env.given(err.term, false)
	st.mem.poke(slot, known(nilError), true)
	st.jump(f.succeeded, how)
	st.mem.env = failure
	st.mem.poke(slot, err.as(nonNil), true)
	st.jump(f.failed, exit{failure: true})
	st.mem.env = newEnv(true)
}

func (st *statements) deferCall(call *ast.CallExpr) {
	f := st.code.frame
	f.deferred = append(f.deferred, st.exprs.prepare(call))
	if f.unwinding == nil {
		f.unwinding = newEnv(true)
	}
	f.unwinding.join(st.mem.env)
	st.order.faultSince(f.failed.turns, "it defers a call on each turn")
}

// runDeferred runs the deferred calls, in any order and any number of times,
// after a success, after a failure, and after a panic.
func (st *statements) runDeferred() {
	f := st.code.frame
	if f.unwinding == nil {
		return
	}
	panicked := f.unwinding
	starts := []*env{f.succeeded.env, f.failed.env, panicked}
	f.succeeded, f.failed = st.newTarget(), st.newTarget()
	for _, start := range starts {
		recovers := st.recovers
		st.mem.env = start.clone()
		if start == panicked && !returnsError(f.sig) {
			st.order.abandonSince(f.entered)
		}
		st.mem.repeat(func() {
			for _, call := range f.deferred {
				st.mem.maybe(func() { call() })
			}
		})
		if start != panicked || st.recovers > recovers {
			st.finishCall(exit{})
		}
	}
	f.unwinding = nil
}
