package flow

import (
	"cmp"
	"go/types"
	"iter"
	"maps"
	"slices"
)

// A value is all that an expression can be. Values are immutable. The zero
// value is the empty set.
type value struct {
	term Term
	refs []ref // sorted
	// types are the types that the value is known to have had before it went
	// behind an interface or a type parameter.
	types []types.Type
	// parts holds the fields that are not what term and refs imply. Under
	// anyElement it holds what has been stored in any element, which adds to them.
	parts map[step]value
	// spread marks a slice that stands for all the variadic arguments of a call.
	spread bool
}

// A ref is a pointer to a place or, if copied is set, a copy of what the place
// held on entry, with whatever pointers that has. Slices and maps are pointers
// to arrays and tables, and a function is a pointer to a place that can be called.
type ref struct {
	place  *Place
	copied bool
}

func (r ref) rank() int {
	if r.copied {
		return 2*r.place.id + 1
	}
	return 2 * r.place.id
}

func sortRefs(refs []ref) []ref {
	slices.SortFunc(refs, func(a, b ref) int { return cmp.Compare(a.rank(), b.rank()) })
	return slices.Compact(refs)
}

var unknown = known(Unknown)

func known(kind Kind) value { return value{term: Term{Kind: kind}} }

func pointerTo(places ...*Place) value {
	v := known(nonNil)
	for _, p := range places {
		p = p.addressed()
		p.Root.exposed = true
		v.refs = append(v.refs, ref{place: p})
	}
	v.refs = sortRefs(v.refs)
	return v
}

// initial returns what p holds before anything is stored in it.
func (p *Place) initial() value {
	switch {
	case !p.given():
		return value{}
	case p.Step == Beyond:
		return pointerTo(p).as(Unknown)
	}
	return value{term: Term{Kind: Entry, Place: p}, refs: []ref{{p, true}}}
}

// as returns v with another term.
func (v value) as(kind Kind) value {
	v.term = Term{Kind: kind}
	return v
}

// targets returns the places that v can point to.
func (v value) targets() []*Place {
	var places []*Place
	for _, r := range v.refs {
		p := r.place
		if r.copied {
			p = p.child(step{kind: Pointee})
		}
		if p.fn == nil && !slices.Contains(places, p) {
			places = append(places, p)
		}
	}
	return places
}

// part returns a field or element of v.
func (v value) part(s step) value {
	if stored, ok := v.parts[s]; ok && s.kind == Field {
		return stored
	}
	var out value
	switch v.term.Kind {
	case bottom, zero:
		out.term = v.term
	case Entry:
		out.term = v.term.Place.child(s).initial().term
	case LoopKey:
		out.term = Term{Kind: keyPart, loop: v.term.loop, derived: derivation{field: s.field}}
	case computed:
		out.term = v.term.formula.part(s)
	case keyPart:
		out.term = v.term
	default:
		out.term = unknown.term
	}
	for _, r := range v.refs {
		if r.copied {
			out.refs = append(out.refs, r.place.child(s).initial().refs...)
		} else { // a struct has a pointer only as a summary of all its parts
			out.refs = append(out.refs, r)
		}
	}
	out.refs = sortRefs(out.refs)
	if s.kind == Element {
		out = out.join(v.parts[anyElement])
	}
	return out
}

// with returns v with x stored at path. Unless replace is set, the part may also
// keep its value.
func (v value) with(path []step, x value, replace bool) value {
	if len(path) == 0 {
		if replace {
			return x
		}
		return v.join(x)
	}
	s := path[0]
	if s.kind == Element {
		s, replace = anyElement, false
	}
	parts := make(map[step]value, len(v.parts)+1)
	maps.Copy(parts, v.parts)
	parts[s] = v.stored(s).with(path[1:], x, replace)
	v.parts = parts
	return v
}

// stored returns what belongs under s in v.parts.
func (v value) stored(s step) value {
	if s.kind == Element {
		return v.parts[s]
	}
	return v.part(s)
}

// whole returns the term of v as a whole, which its parts may have outdated.
func (v value) whole() Term {
	if len(v.parts) > 0 && v.term.Kind != nonNil {
		return unknown.term
	}
	return v.term
}

// asKey is whole for a map's key. Structs differ from turn to turn of a loop if
// one field holds its key.
func (v value) asKey() Term {
	for _, s := range v.steps() {
		if key := v.parts[s].whole(); s.kind == Field && key.isPlainKey() {
			key.derived = derivation{field: s.field}
			return key
		}
	}
	return v.whole()
}

func (v value) join(w value) value {
	out := value{term: v.term.join(w.term), refs: v.refs, types: v.types}
	if !slices.Equal(v.refs, w.refs) {
		out.refs = sortRefs(slices.Concat(v.refs, w.refs))
	}
	for _, t := range w.types {
		if !slices.Contains(out.types, t) {
			out.types = append(slices.Clip(out.types), t)
		}
	}
	if steps := slices.Concat(v.steps(), w.steps()); len(steps) > 0 {
		out.parts = map[step]value{}
		for _, s := range steps {
			if _, done := out.parts[s]; !done {
				out.parts[s] = v.stored(s).join(w.stored(s))
			}
		}
	}
	return out
}

// steps returns the keys of v.parts, in an order that is the same on every run.
func (v value) steps() []step {
	if len(v.parts) == 0 {
		return nil
	}
	return slices.SortedFunc(maps.Keys(v.parts), func(a, b step) int { return cmp.Compare(a.field, b.field) })
}

// allRefs yields the references of v and of its parts.
func (v value) allRefs() iter.Seq[ref] {
	refs := v.refs
	for _, s := range v.steps() {
		refs = slices.AppendSeq(slices.Clip(refs), v.parts[s].allRefs())
	}
	return slices.Values(refs)
}

func (v value) equal(w value) bool {
	return v.term == w.term && slices.Equal(v.refs, w.refs) && slices.Equal(v.types, w.types) &&
		maps.EqualFunc(v.parts, w.parts, value.equal)
}

func (v value) depth() int {
	depth := 0
	for _, part := range v.parts {
		depth = max(depth, part.depth()+1)
	}
	return depth
}

func joinAll(values []value) value {
	var out value
	for _, v := range values {
		out = out.join(v)
	}
	return out
}

// joinEach joins two lists of values, position by position.
func joinEach(a, b []value) []value {
	out := make([]value, max(len(a), len(b)))
	copy(out, a)
	for i, v := range b {
		out[i] = out[i].join(v)
	}
	return out
}
