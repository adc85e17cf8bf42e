package wire

import (
	"errors"

	"github.com/syncgen/syncgen/internal/stack"
)

// MaxDepth is how many levels of a value a pass handles on one goroutine's stack
// before it goes on in another. It does not limit how deeply a value may nest.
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

// Resume goes on with a pass, at *p, on a fresh stack.
func Resume[Pass interface{ fresh(func()) }, T any](pass Pass, p *T, f func(Pass, *T)) {
	pass.fresh(func() { f(pass, p) })
}
