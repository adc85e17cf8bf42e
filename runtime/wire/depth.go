package wire

import "github.com/syncgen/syncgen/internal/stack"

// levels counts the nesting of a pass on the current stack.
type levels struct{ used int }

// Deep reports whether the code for a recursive type should call [Resume].
func (l *levels) Deep() bool { return l.used >= stack.Levels }

func (l *levels) fresh(f func()) {
	used := l.used
	l.used = 0
	stack.Fresh(f)
	l.used = used
}

// Resume calls f(pass, p) on a fresh stack, so that a deeply nested value cannot
// overflow the current one. pass is an [*Encoder], a [*Decoder] or a [*Cloner].
func Resume[Pass interface{ fresh(func()) }, T any](pass Pass, p *T, f func(Pass, *T)) {
	pass.fresh(func() { f(pass, p) })
}
