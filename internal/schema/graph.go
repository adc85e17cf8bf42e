package schema

import "github.com/syncgen/syncgen/internal/cbor"

// A graph numbers the types of a state so that two get the same number exactly
// if no walk through them can tell them apart. Both stored forms are written
// from it, so neither depends on which *Type values happen to be shared or on
// how far a recursive type was unrolled.
type graph struct {
	// types holds one type for each number, in breadth-first order from the
	// state's struct, which is number 0, and then from each parameter.
	types  []*Type
	number map[*Type]int
}

// newGraph numbers the types of s. If byName is set, Go names tell types apart.
func newGraph(s *State, byName bool) graph {
	all := s.reachable()
	// Start with all types alike, and split by what is one step away until
	// nothing splits: the usual way to minimize an automaton.
	var g graph
	var key []byte
	for {
		next := graph{number: make(map[*Type]int, len(all))}
		numbers := make(map[string]int)
		for _, t := range all {
			key = g.appendType(key[:0], t)
			if byName && t.Kind.named() {
				key = cbor.AppendString(key, t.Name)
			}
			n, ok := numbers[string(key)]
			if !ok {
				n = len(next.types)
				numbers[string(key)] = n
				next.types = append(next.types, t)
			}
			next.number[t] = n
		}
		if len(next.types) == len(g.types) {
			return next
		}
		g = next
	}
}

// reachable returns every type of s once, in the order of [graph.types].
func (s *State) reachable() []*Type {
	var all []*Type
	seen := make(map[*Type]bool)
	add := func(t *Type) {
		if !seen[t] {
			seen[t] = true
			all = append(all, t)
		}
	}
	visit := func(root *Type) {
		i := len(all)
		for add(root); i < len(all); i++ {
			for _, t := range all[i].children() {
				add(t)
			}
		}
	}
	visit(s.Type)
	for _, u := range s.Updates {
		for _, p := range u.Params {
			visit(p)
		}
	}
	return all
}

// children returns the types that t refers to directly.
func (t *Type) children() []*Type {
	switch {
	case t.Kind == Map:
		return []*Type{t.Key, t.Elem}
	case t.Kind.hasElem():
		return []*Type{t.Elem}
	}
	types := make([]*Type, len(t.Fields))
	for i, f := range t.Fields {
		types[i] = f.Type
	}
	return types
}
