package patch

import (
	"bytes"
	"iter"

	"github.com/syncgen/syncgen/internal/cbor"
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

// Len returns the number of stored fields, entries or elements, or reports false for nil.
// It takes nothing apart.
func (p Place) Len() (n int, ok bool) {
	if held := p.n.parts; held != nil {
		return len(held.entries) + len(held.items), true
	}
	r := cbor.NewReader(p.n.raw)
	if major, _ := r.Peek(); major == cbor.Map {
		n = r.Map()
	} else {
		n = r.Array()
	}
	return n, r.Err() == nil
}

// Keys yields the encoded keys of a map of type t, in no order.
func (p Place) Keys(t *schema.Type) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		held := p.n.open(t, p.depth)
		if held == nil {
			return
		}
		for i := range held.read {
			if key := held.read[i].key; key != nil && !yield(key) {
				return
			}
		}
		for e := range held.added {
			if !yield(e.key) {
				return
			}
		}
	}
}

// Same reports whether two places are sure to be stored alike, without encoding them.
func (p Place) Same(other Place) bool {
	return p.n.parts == nil && other.n.parts == nil && bytes.Equal(p.n.raw, other.n.raw)
}

// Encode returns the encoding of the place, or nil if that is much longer than limit.
// It costs no more than the limit.
func (p Place) Encode(limit int) []byte {
	for due := []*node{p.n}; len(due) > 0; due = due[1:] {
		held := due[0].parts
		if held == nil {
			limit -= len(due[0].raw)
			held = new(parts)
		}
		limit -= len(held.bytes) + len(held.items) + len(held.entries)
		if limit < 0 {
			return nil
		}
		for i := range held.items {
			due = append(due, &held.items[i])
		}
		for _, e := range held.entries {
			limit -= len(e.key)
			due = append(due, &e.node)
		}
	}
	return p.n.append(nil, 0)
}
