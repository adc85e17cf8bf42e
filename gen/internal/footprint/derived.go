package footprint

import (
	"go/token"
	"go/types"
	"slices"

	"github.com/syncgen/syncgen/gen/internal/flow"
	"github.com/syncgen/syncgen/gen/internal/source"
)

// A derived field may point into the stored ones. It is other calls that fill it, so
// what it points to is judged by type, or looked for when the call is made.

// exposed reports whether p, in a derived field, can be a stored place under another name.
func (b *builder) exposed(p *flow.Place) bool {
	role, derived := p.Role()
	if role != source.Derived {
		return false
	}
	for ; p != derived; p = p.Parent {
		if p.Step == flow.Beyond && slices.ContainsFunc(b.pointees(derived.Type), b.mayBeStored) {
			return true
		}
		if p.Step == flow.Pointee && (p.Type == nil || !isCollection(p.Parent.Type) || b.mayBeStored(p.Type)) {
			return true
		}
	}
	return false
}

func isCollection(t types.Type) bool {
	switch t.Underlying().(type) {
	case *types.Map, *types.Slice:
		return true
	}
	return false
}

// mayBeStored reports whether a derived field can share memory of type t with a stored
// one. A map or a slice is the derived field's own, unless a rebuild takes such a one
// from the stored fields.
func (b *builder) mayBeStored(t types.Type) bool {
	return !isCollection(t) || len(b.rebuilds) == 0 || slices.ContainsFunc(b.rebuilds, func(rebuild *types.Func) bool {
		d := b.p.Decl(rebuild)
		if d == nil {
			return true
		}
		trace := flow.Writes(b.p, d)
		return trace.Incomplete || trace.Unreliable || slices.ContainsFunc(trace.Writes, func(w *flow.Write) bool {
			return slices.ContainsFunc(w.Carries, func(taken *flow.Place) bool {
				return taken.InState() && roleOf(taken) != source.Derived && !taken.IsKey() && (taken.Type == nil || leadsTo(taken.Type, t, 0))
			})
		})
	})
}

// leadsTo reports whether a value of type from can hold the map or slice t, other than
// behind a pointer.
func leadsTo(from, t types.Type, depth int) bool {
	const tooDeep = 8
	if _, generic := types.Unalias(from).(*types.TypeParam); generic {
		return false
	}
	if depth > tooDeep || types.IsInterface(from) || mayAlias(t, from) {
		return true
	}
	if st, ok := from.Underlying().(*types.Struct); ok {
		return slices.ContainsFunc(slices.Collect(st.Fields()), func(f *types.Var) bool { return leadsTo(f.Type(), t, depth+1) })
	}
	return isContainer(from) && leadsTo(elemOf(from), t, depth+1)
}

// writtenBehind returns the stored places that a write to p can change, if p is in a
// derived field.
func (t *translator) writtenBehind(p *flow.Place) []Place {
	if !t.exposed(p) {
		return nil
	}
	_, derived := p.Role()
	if p.Memory() == nil {
		return t.located(p, t.holding(t.pointees(derived.Type)))
	}
	return t.located(p, t.holding([]types.Type{p.Memory()}))
}

// movedBehind returns the stored places that can hold what p, in a derived field, refers to.
func (t *translator) movedBehind(p *flow.Place) []Place {
	holder := p
	if _, derived := p.Role(); p.Type == nil {
		holder = derived
	}
	if holder.Step == flow.Pointee {
		holder = holder.Parent
	}
	return t.located(p, t.holding(t.pointees(holder.Type)))
}

// located narrows fields, the stored ones that can hold p, where p is in an index of
// pointers. An index mostly points to the entries of a stored map, each of which has
// its own key in a field. So the call looks there, and takes fields only if it finds
// no such entry.
func (t *translator) located(p *flow.Place, fields []Place) []Place {
	_, derived := p.Role()
	path := p.Path()
	at := slices.IndexFunc(path, func(q *flow.Place) bool {
		if q.Type == nil || !q.Within(derived) {
			return false
		}
		_, isPointer := q.Type.Underlying().(*types.Pointer)
		return isPointer
	})
	if at < 0 || t.hasDerivedParts(path[at].Type) {
		return fields
	}
	places := flatMap(t.read(path[at]), func(pointer *Expr) []Place {
		var places []Place
		var missed []*Expr
		for _, entry := range t.entriesFor(pointer) {
			places = append(places, Place{entry.Path, []*Expr{binary(boolType, entry.value, token.EQL, pointer)}, "it is the indexed one"})
			missed = append(missed, binary(boolType, entry.value, token.NEQ, pointer))
		}
		for _, field := range fields {
			places = append(places, Place{field.Path, missed, "none is the indexed one"})
		}
		if len(missed) == 0 || !affordable(places[0]) || slices.ContainsFunc(fields, func(p Place) bool { return len(p.Path) == 0 }) {
			return nil
		}
		return places
	})
	if places == nil {
		return fields
	}
	return places
}

// hasDerivedParts reports whether a t can lead out of itself, through a derived field.
func (b *builder) hasDerivedParts(t types.Type) bool {
	for part := range b.p.AllParts(t) {
		if st, ok := part.Underlying().(*types.Struct); ok && slices.ContainsFunc(slices.Collect(st.Fields()), func(f *types.Var) bool {
			return b.p.Role(f) == source.Derived
		}) {
			return true
		}
	}
	return false
}

// entriesFor returns the entries of the state's own maps that are likely to be pointer.
func (b *builder) entriesFor(pointer *Expr) (entries []target) {
	pointee := through(pointer)
	record, ok := pointee.Type.Underlying().(*types.Struct)
	state, _ := b.state.Type.Underlying().(*types.Struct)
	if !ok || state == nil {
		return nil
	}
	for field := range state.Fields() {
		table, ok := field.Type().Underlying().(*types.Map)
		if !ok || b.p.Role(field) != source.Stored || b.isOpaque(field.Type()) || !types.Identical(table.Elem(), pointer.Type) {
			continue
		}
		for id := range record.Fields() {
			if key := pointee.field(id); b.canName(id) && b.p.Role(id) == source.Stored && types.Identical(id.Type(), table.Key()) && !mayBeUnhashable(id.Type()) {
				path := []Step{{Kind: Field, Field: field}, {Kind: Key, Args: []*Expr{key}}}
				entries = append(entries, target{Place: Place{Path: path}, value: b.state.field(field).index(key, table.Elem())})
			}
		}
	}
	return entries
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
		case *types.Signature: // Like an interface, a function can hold anything.
			all = append(all, types.NewInterfaceType(nil, nil))
		}
	}
	return all
}

// holding returns the stored fields that have memory of one of the given types.
func (b *builder) holding(memory []types.Type) []Place {
	st, ok := b.state.Type.Underlying().(*types.Struct)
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
				places = append(places, Place{}.with(Step{Kind: Field, Field: field}))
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
