package flow

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// budget bounds the work of one trace, in cells and references handled. It is
// counted, not timed, so that the outcome is the same on every machine.
const budget = 1_000_000

// A machine makes one trace.
type machine struct {
	p     *source.Program
	trace *Trace
	state *Place

	env      *env
	frame    *frame
	typeArgs map[types.Type]types.Type // of the generic functions that are running
	at       ast.Node                  // what is being run
	// iterators are the frames that are waiting for the body of a range loop.
	iterators []*frame

	clock, work int
	recovers    int      // how often recover has been met
	dispatching int      // how many embedded interfaces are being looked through
	thrown      value    // what has been given to panic
	log         []*Place // the writes that a caller could notice, in order

	turns    []*turn // the loops in map order that are running, outermost first
	bodies   int     // how many loops of any kind are running
	straight bool    // the innermost loop has no branches
	newest   int     // the birth of the youngest variable read; see measure
	quiet    map[ast.Expr]bool
	sorting  *sorting

	constants map[string]constant.Value
	globals   map[*types.Var]*Place
	roots     map[rootKey]*Place
	frames    map[frameKey]*frame
	writes    map[writeKey]*Write
	entered   map[*ast.BlockStmt]bool
	loops     []*loop
	callables []*Place
	births    []*Place
}

func newMachine(p *source.Program) *machine {
	m := &machine{
		p:         p,
		trace:     &Trace{Entered: map[*source.Decl]bool{}},
		env:       newEnv(false),
		quiet:     map[ast.Expr]bool{},
		constants: map[string]constant.Value{},
		globals:   map[*types.Var]*Place{},
		roots:     map[rootKey]*Place{},
		frames:    map[frameKey]*frame{},
		writes:    map[writeKey]*Write{},
		entered:   map[*ast.BlockStmt]bool{},
	}
	m.state = m.newRoot(Receiver, "")
	return m
}

func (m *machine) tick() int {
	m.clock++
	return m.clock
}

// spend counts work. Once the budget is gone, the trace is incomplete, and the
// machine only looks at the rest of the traced function's own statements.
func (m *machine) spend(work int) {
	m.work += work
	m.trace.Incomplete = m.trace.Incomplete || m.work > budget
}

func (m *machine) site() Site {
	if m.at == nil {
		return Site{token.NoPos, m.frame}
	}
	return Site{m.at.Pos(), m.frame}
}

func (m *machine) typeOf(e ast.Expr) types.Type { return source.TypeOf(m.frame.info, e) }

func (m *machine) constant(c constant.Value) value {
	key := c.ExactString()
	if m.constants[key] == nil {
		m.constants[key] = c
	}
	return value{term: Term{Kind: Const, Const: m.constants[key]}}
}

// maybe runs code that may also be skipped.
func (m *machine) maybe(code func()) {
	skipped := m.env.clone()
	code()
	m.env.join(skipped)
}

// repeat runs code any number of times. It makes at least two passes, because
// only the second learns which variables have several instances alive.
func (m *machine) repeat(code func()) {
	head := m.env.clone()
	for pass := 0; ; pass++ {
		code()
		changed := head.join(m.env.age())
		m.env = head.clone()
		if !changed && pass > 0 || m.trace.Incomplete {
			return
		}
	}
}

// measure runs code, and returns the birth of the youngest variable that it
// read. What read nothing younger than a loop is the same on every turn.
func (m *machine) measure(code func()) int {
	outer := m.newest
	m.newest = 1 // older than any variable
	code()
	inner := m.newest
	m.newest = max(outer, inner)
	return inner
}

// typed returns v as the value of an expression of type t.
func (m *machine) typed(v value, t types.Type) value {
	if v.term.Kind == bottom {
		v.term = unknown.term
	}
	if types.IsInterface(t) || t == types.Typ[types.UntypedNil] {
		return v
	}
	if v.term.Kind == nilError { // a nil pointer makes an error that is not nil
		v.term.Kind = zero
	}
	v.types = []types.Type{t}
	if !holdsRefs(m.p, t) {
		v.refs = nil
	}
	return v
}

func zeroOf(t types.Type) value {
	if source.IsError(t) {
		return known(nilError)
	}
	return known(zero)
}

func isPointer(t types.Type) bool {
	_, ok := source.Core(t).(*types.Pointer)
	return ok
}

func returnsError(sig *types.Signature) bool {
	n := sig.Results().Len()
	return n > 0 && source.IsError(sig.Results().At(n-1).Type())
}

// holdsRefs reports whether something can be written through a copy of a t.
func holdsRefs(p *source.Program, t types.Type) bool {
	type key struct{ types.Type }
	return source.Memo(p, key{t}, func() bool {
		if isImmutable(t) {
			return false
		}
		switch t := t.Underlying().(type) {
		case *types.Basic:
			return t.Kind() == types.Invalid || t.Kind() == types.UnsafePointer
		case *types.Array:
			return holdsRefs(p, t.Elem())
		case *types.Struct:
			for field := range t.Fields() {
				if holdsRefs(p, field.Type()) {
					return true
				}
			}
			return false
		}
		return true
	})
}

// isImmutable reports whether t has pointers that nothing writes through.
func isImmutable(t types.Type) bool {
	named := source.Named(t)
	if named == nil {
		return false
	}
	switch source.FullName(named.Obj()) {
	case "time.Location", "regexp.Regexp", "strings.Replacer":
		return true
	case "time.Time", "net/netip.Addr", "unique.Handle", "github.com/shopspring/decimal.Decimal":
		return !isPointer(t)
	}
	return false
}

func (m *machine) truth() value { return m.constant(constant.MakeBool(true)) }
