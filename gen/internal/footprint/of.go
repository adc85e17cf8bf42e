package footprint

import (
	"go/constant"
	"go/types"
	"slices"
	"strings"

	"github.com/syncgen/syncgen/gen/internal/flow"
	"github.com/syncgen/syncgen/gen/internal/source"
)

// Of returns the footprint of the mutator fn. Its places are sorted.
func Of(p *source.Program, fn *types.Func) Footprint {
	d := p.Decl(fn)
	if d == nil || fn.Signature().Recv() == nil {
		return Footprint{Everything: true}
	}
	trace := flow.Of(p, d)
	b := &builder{p: p, fn: fn, trace: trace}
	places := b.places()
	if trace.Incomplete || trace.Unreliable || slices.ContainsFunc(places, func(p Place) bool { return len(p.Path) == 0 }) {
		return Footprint{Everything: true, FailsClean: trace.FailsClean}
	}
	return Footprint{Places: minimal(places), FailsClean: trace.FailsClean}
}

type builder struct {
	p     *source.Program
	fn    *types.Func
	trace *flow.Trace
}

// places returns a place for each write. One with no path is the whole state.
func (b *builder) places() []Place {
	var places, created, aliased []Place
	for _, w := range b.trace.Writes {
		if w.Place.Root.Step != flow.Receiver || w.Op == flow.Extend {
			continue
		}
		switch role, _ := w.Place.Role(); role {
		case source.Local:
			continue
		case source.Derived: // It is rebuilt, but what it points to is not.
			aliased = append(aliased, b.writtenBehind(w.Place)...)
			continue
		}
		place, exact := b.place(w.Place)
		switch {
		case exact && w.Op == flow.Create:
			created = append(created, place)
			continue
		case exact && w.Op == flow.Grow:
			place.Kind = Tail
		}
		places = append(places, place)
		// What is moved can be written in its new place, under another name.
		for _, moved := range w.Carries {
			switch role, _ := moved.Role(); {
			case moved.Root.Step != flow.Receiver, moved.Within(w.Place), role == source.Local:
			case role == source.Derived:
				aliased = append(aliased, b.movedBehind(moved)...)
			default:
				from, _ := b.place(moved)
				places = append(places, from)
			}
		}
	}
	// To restore one key of a map that was nil restores the map.
	for _, field := range created {
		if !slices.ContainsFunc(places, func(p Place) bool {
			return p.Kind == Entry && p.Key.From != FromParamKeys && slices.Equal(p.Path, field.Path)
		}) {
			places = append(places, field)
		}
	}
	// A key that is read from the state may have been changed under another name.
	for i, p := range places {
		if p.Kind == Entry && p.Key.From == FromState && len(aliased) > 0 {
			places[i] = Place{Path: p.Path}
		}
	}
	return append(places, aliased...)
}

// place returns the smallest place that holds p, and whether it is p itself.
func (b *builder) place(p *flow.Place) (place Place, exact bool) {
	path, t, rest := b.fields(b.state(), p)
	if place = (Place{Path: path}); b.p.IsWhole(t) {
		return place, false
	}
	if m, ok := t.Underlying().(*types.Map); ok && len(rest) >= 2 && rest[0].Step == flow.Pointee && rest[1].Step == flow.Element {
		if key, ok := b.key(rest[1].Key, m.Key()); ok {
			place.Kind, place.Key = Entry, key
		}
	}
	return place, len(rest) == 0
}

func (b *builder) state() types.Type {
	t := b.fn.Signature().Recv().Type()
	if ptr, ok := t.Underlying().(*types.Pointer); ok {
		return ptr.Elem()
	}
	return t
}

// fields follows p from its root, of type t, for as long as generated code can.
// It returns the fields, the type that they lead to, and the steps that are left.
func (b *builder) fields(t types.Type, p *flow.Place) (path []*types.Var, _ types.Type, rest []*flow.Place) {
	for ; p.Parent != nil; p = p.Parent {
		rest = append(rest, p)
	}
	slices.Reverse(rest)
	for len(rest) > 0 && rest[0].Step == flow.Field {
		field := b.field(t, rest[0].Field)
		if field == nil {
			break
		}
		path, t, rest = append(path, field), field.Type(), rest[1:]
	}
	return path, t, rest
}

// field returns the named field of t. It returns nil if any field of t is out
// of reach, since such a struct is stored and copied as a whole.
func (b *builder) field(t types.Type, name string) *types.Var {
	st, _ := t.Underlying().(*types.Struct)
	if st == nil || b.p.IsWhole(t) {
		return nil
	}
	var found *types.Var
	for field := range st.Fields() {
		if !field.Exported() && field.Pkg() != b.fn.Pkg() {
			return nil
		}
		if field.Name() == name {
			found = field
		}
	}
	return found
}

// key says how to find term, a key of type want, before the mutator runs.
func (b *builder) key(term flow.Term, want types.Type) (Key, bool) {
	if term.Kind == flow.Const {
		kind := term.Const.Kind()
		return Key{From: FromConst, Const: term.Const}, !types.IsInterface(want) &&
			(kind == constant.Bool || kind == constant.String || kind == constant.Int)
	}
	if m := term.KeysOf(); m != nil && m.Step == flow.Param {
		param := b.fn.Signature().Params().At(m.Index)
		t, ok := param.Type().Underlying().(*types.Map)
		return Key{From: FromParamKeys, Param: m.Index, param: param.Name()}, ok && types.Identical(t.Key(), want) && b.untouched(m)
	}
	if term.Kind != flow.Entry {
		return Key{}, false
	}
	key, t := Key{From: FromState, Offset: term.Offset}, b.state()
	switch root := term.Place.Root; {
	case root.Step == flow.Param && term.Offset == 0:
		param := b.fn.Signature().Params().At(root.Index)
		key, t = Key{From: FromParam, Param: root.Index, param: param.Name()}, param.Type()
	case root.Step != flow.Receiver || term.Offset < 0:
		return Key{}, false
	}
	if source.TypeName(t) == source.RuntimePath+".Stamp" {
		return Key{}, false // it is not a part of the update
	}
	path, t, rest := b.fields(t, term.Place)
	key.Path = path
	if role, _ := term.Place.Role(); role != source.Stored {
		return Key{}, false
	}
	return key, len(rest) == 0 && types.Identical(t, want)
}

// untouched reports whether the map that is the parameter m keeps its keys, and
// stays out of the state, where a later update could change them.
func (b *builder) untouched(m *flow.Place) bool {
	isMap := func(p *flow.Place) bool { return p == m || p.Parent == m }
	return !slices.ContainsFunc(b.trace.Writes, func(w *flow.Write) bool {
		return isMap(w.Place) || w.Place.Parent != nil && isMap(w.Place.Parent) || slices.ContainsFunc(w.Carries, isMap)
	})
}

// minimal sorts places, and drops those that others cover.
func minimal(places []Place) []Place {
	slices.SortFunc(places, func(a, b Place) int { return strings.Compare(a.String(), b.String()) })
	places = slices.CompactFunc(places, func(a, b Place) bool { return a.String() == b.String() && a.Key.From == b.Key.From })
	return slices.DeleteFunc(slices.Clone(places), func(p Place) bool {
		return slices.ContainsFunc(places, func(q Place) bool {
			return q.Kind == Whole && len(q.Path) <= len(p.Path) && slices.Equal(q.Path, p.Path[:len(q.Path)]) &&
				(p.Kind != Whole || len(q.Path) < len(p.Path))
		})
	})
}
