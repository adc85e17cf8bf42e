package patch

import (
	"bytes"

	"github.com/syncgen/syncgen/internal/schema"
)

// A Place is a part of a [Value]. It is valid until the value is next changed.
type Place struct {
	n     *node
	depth int
}

// Root returns the place of the whole state.
func (v *Value) Root() Place { return Place{n: &v.root} }

// Part returns the place that a step leads to, or reports false if there is none.
func (p Place) Part(s Step) (_ Place, ok bool) {
	n := p.n.part(s, p.depth)
	return Place{n, p.depth + 1}, n != nil
}

// Case returns the step into the case that an interface of type t holds, or reports
// false if it is nil.
func (p Place) Case(t *schema.Type) (_ Step, ok bool) {
	held := p.n.open(t, p.depth)
	if held == nil || len(held.items) != 2 {
		return Step{}, false
	}
	return Step{t, held.items[0].raw}, true
}

// ApplyOp is [Value.Apply] for one operation, whose memory the value keeps.
func (v *Value) ApplyOp(writer *schema.Type, op Op) (fits bool) {
	return op.apply(writer, op.descend([]*node{&v.root}))
}

// descend extends nodes, in which nodes[i] is where the first i steps of the path lead,
// as far as the state goes.
func (op *Op) descend(nodes []*node) []*node {
	for depth := len(nodes) - 1; depth < len(op.Path); depth++ {
		next := nodes[depth].part(op.Path[depth], depth)
		if next == nil {
			break
		}
		nodes = append(nodes, next)
	}
	return nodes
}

// Is reports whether data encodes the same step as s. Keys match by value.
func (s Step) Is(data []byte) bool {
	if key := s.From.Key; key != nil && hasSpellings(key) {
		return bytes.Equal(canonical(nil, key, s.Data, 0), canonical(nil, key, data, 0))
	}
	return bytes.Equal(s.Data, data)
}
