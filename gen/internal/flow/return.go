package flow

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/syncgen/syncgen/gen/internal/source"
)

func (m *machine) ret(s *ast.ReturnStmt) {
	var how exit
	if len(s.Results) > 0 {
		var values []value
		how.age = m.measure(func() { values = m.evalList(s.Results) })
		for i, p := range m.frame.results {
			v := nth(values, i)
			if i < len(s.Results) && isErrorValue(m.typeOf(s.Results[i]), m.frame.sig.Results().At(i).Type()) {
				v = v.as(nonNil)
				if slices.ContainsFunc(m.reach(v), func(p *Place) bool { return p.Root == m.state }) {
					m.trace.Lent = union(m.trace.Lent, []Site{m.site()})
				}
			}
			m.poke(p, v, true)
			how.results = append(how.results, v.whole())
		}
	}
	m.finishCall(how)
}

// isErrorValue reports whether a t becomes an error that is never nil.
func isErrorValue(t, to types.Type) bool {
	basic, _ := t.(*types.Basic)
	_, isTuple := t.(*types.Tuple)
	return source.IsError(to) && !types.IsInterface(t) && basic == nil && !isTuple
}

// finishCall ends the current path, as a success, as a failure, or as both.
func (m *machine) finishCall(how exit) {
	f := m.frame
	m.forgetLists()
	if !returnsError(f.sig) {
		m.jump(f.succeeded, how)
		return
	}
	slot := f.results[len(f.results)-1]
	err := m.peek(slot)
	failure := m.env.clone().given(err.term, true)
	m.env.given(err.term, false)
	m.poke(slot, known(nilError), true)
	m.jump(f.succeeded, how)
	m.env = failure
	m.poke(slot, err.as(nonNil), true)
	m.jump(f.failed, exit{failure: true})
	m.env = newEnv(true)
}

func (m *machine) deferCall(call *ast.CallExpr) {
	f := m.frame
	f.deferred = append(f.deferred, m.prepare(call))
	if f.unwinding == nil {
		f.unwinding = newEnv(true)
	}
	f.unwinding.join(m.env)
	for _, t := range m.turns[f.failed.turns:] {
		m.fault(t.loop, m.site(), "it defers a call on each turn", sortKeys)
	}
}

// mayPanic lets the deferred calls of every running frame start from here.
func (m *machine) mayPanic() {
	for _, f := range append(slices.Clip(m.iterators), m.frame) {
		for ; f != nil; f = f.call.frame {
			if f.unwinding != nil {
				f.unwinding.join(m.env)
			}
		}
	}
}

// runDeferred runs the deferred calls, in any order and any number of times,
// after a success, after a failure, and after a panic.
func (m *machine) runDeferred() {
	f := m.frame
	if f.unwinding == nil {
		return
	}
	panicked := f.unwinding
	starts := []*env{f.succeeded.env, f.failed.env, panicked}
	f.succeeded, f.failed = m.newTarget(), m.newTarget()
	for _, start := range starts {
		recovers := m.recovers
		m.env = start.clone()
		for _, l := range m.loops {
			if start == panicked && !returnsError(f.sig) && l.started > f.entered && len(l.writes()) > 0 {
				m.env.marks[mark{kind: abandoned, loop: l}] = true
			}
		}
		m.repeat(func() {
			for _, call := range f.deferred {
				m.maybe(func() { call() })
			}
		})
		if start != panicked || m.recovers > recovers {
			m.finishCall(exit{})
		}
	}
	f.unwinding = nil
}
