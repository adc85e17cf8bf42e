package flow

import "slices"

// These methods fork and join the paths that the memory stands for.

// maybe runs code that may also be skipped.
func (m *memory) maybe(code func()) {
	skipped := m.env.clone()
	code()
	m.env.join(skipped)
}

// repeat runs code any number of times. It makes at least two passes, because
// only the second learns which variables have several instances alive.
func (m *memory) repeat(code func()) {
	head := m.env.clone()
	for pass := 0; ; pass++ {
		code()
		changed := head.join(m.age(m.env))
		m.env = head.clone()
		if !changed && pass > 0 || m.exhausted() {
			return
		}
	}
}

func (m *memory) swap(e *env) *env {
	m.env, e = e, m.env
	return e
}

// oneOf runs one of calls.
func (m *memory) oneOf(calls []func() []value) []value {
	if len(calls) == 1 {
		return calls[0]()
	}
	start, end := m.env, newEnv(true)
	var results []value
	for _, call := range calls {
		m.spend(len(start.cells))
		m.env = start.clone()
		results = joinEach(results, call())
		end.join(m.env)
	}
	m.env = end
	return results
}

// mayPanic lets the deferred calls of every running frame start from here.
func (m *memory) mayPanic() {
	for _, f := range append(slices.Clip(m.code.iterators), m.code.frame) {
		for ; f != nil; f = f.call.frame {
			if f.unwinding != nil {
				f.unwinding.join(m.env)
			}
		}
	}
}
