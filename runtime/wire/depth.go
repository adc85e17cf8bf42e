package wire

import (
	"errors"

	"github.com/syncgen/syncgen/internal/stack"
)

// MaxDepth is how many levels of a value are encoded, decoded or cloned on one
// goroutine's stack before the work moves to another. It does not limit how deeply a
// value may nest.
const MaxDepth = stack.Levels

// Code from the first generator never changes stacks. It fails at overflow levels,
// well before Go would end the program.
const overflow = 25 * MaxDepth

var errDepth = errors.New("nested too deeply for code from an earlier syncgen; run go generate")

// levels counts the nesting of a pass on the current stack.
type levels struct{ used int }

// Deep reports whether the code for a recursive type should call [Resume].
func (l *levels) Deep() bool { return l.used >= MaxDepth }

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
