package footprint

import (
	"go/types"
	"slices"

	"github.com/syncgen/syncgen/gen/internal/flow"
	"github.com/syncgen/syncgen/gen/internal/source"
)

// A derived field may point into the stored ones. It is other calls that fill it,
// so what it points to is judged by type.

// writtenBehind returns the stored fields that a write to p, in a derived field, can change.
func (b *builder) writtenBehind(p *flow.Place) []Place {
	_, derived := p.Role()
	for q := p; q != derived; q = q.Parent {
		if q.Step == flow.Field || q.Step == flow.Element {
			continue
		}
		if p.Memory() == nil {
			return b.holding(b.pointees(derived.Type))
		}
		return b.holding([]types.Type{p.Memory()})
	}
	return nil
}

// movedBehind returns the stored fields that can hold what p, in a derived field, refers to.
func (b *builder) movedBehind(p *flow.Place) []Place {
	if _, derived := p.Role(); p.Type == nil {
		p = derived
	}
	if p.Step == flow.Pointee {
		p = p.Parent
	}
	return b.holding(b.pointees(p.Type))
}

// pointees returns the types of the variables, arrays and tables that a t can lead to.
func (b *builder) pointees(t types.Type) []types.Type {
	var all []types.Type
	for part := range b.p.AllParts(t) {
		switch u := part.Underlying().(type) {
		case *types.Pointer:
			all = append(all, u.Elem())
		case *types.Slice, *types.Map, *types.Interface:
			all = append(all, part)
		}
	}
	return all
}

// holding returns the stored fields that have memory of one of the given types.
func (b *builder) holding(memory []types.Type) []Place {
	st, ok := b.state().Underlying().(*types.Struct)
	if !ok || slices.ContainsFunc(memory, func(t types.Type) bool { return types.IsInterface(t) || mayAlias(t, st) }) {
		return []Place{{}}
	}
	var places []Place
	for field := range st.Fields() {
		if role := b.p.Role(field); role == source.Local || role == source.Derived {
			continue
		}
		for part := range b.p.StoredParts(field.Type()) {
			if slices.ContainsFunc(memory, func(t types.Type) bool { return mayAlias(t, part) }) {
				places = append(places, Place{Path: []*types.Var{field}})
				break
			}
		}
	}
	return places
}

// mayAlias reports whether a variable, array or table of one type can be one of another.
func mayAlias(t, u types.Type) bool {
	if slice, ok := t.Underlying().(*types.Slice); ok {
		if array, ok := u.Underlying().(*types.Array); ok {
			return types.Identical(slice.Elem(), array.Elem())
		}
	}
	return types.Identical(t.Underlying(), u.Underlying())
}
