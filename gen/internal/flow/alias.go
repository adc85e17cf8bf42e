package flow

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// An aliasCheck answers whether a reference may be left in two places, on any path.
// Where sharingCheck reports what is sure to go wrong, this doubts all that it cannot
// see to be a move: a reference that is stored must be new, or leave its old place.
type aliasCheck struct {
	noopClient
	code *cursor
	mem  *memory

	// keys holds, for each entry whose key is not known, the ways in which the code spells that key.
	keys   map[*Place][]string
	moves  []move
	doubts []Site
}

// A move is a reference that is taken from one place in the receiver, and stored.
type move struct {
	Site
	from *Place
}

func (ac *aliasCheck) read(places []*Place) { ac.noteKeys(places, ac.code.at) }

func (ac *aliasCheck) wrote(s *store) {
	if s.op == Touch || s.op == Extend || s.how.kind == spare {
		return
	}
	ac.noteKeys(s.places, ac.code.at)
	if s.op != Grow && !s.how.perhaps && len(s.places) == 1 && s.value.term.Kind != grown {
		ac.vacate(s.places[0])
	}
	if s.typ == nil || !holdsRefs(ac.code.p, s.typ) || ac.code.sorts > 0 || ac.code.frame.isSwap() {
		return
	}
	for _, w := range s.writes {
		if !w.Place.is(source.Stored) {
			continue
		}
		if ac.untraceable(w, s.value) {
			ac.doubts = union(ac.doubts, []Site{w.Site})
		}
		holds := ac.mem.holdsOf(w.Place, s.value, s.typ, false)
		// A store means only one of its places, and a variable's fields are named again under the pointer to it.
		same := func(p *Place) bool {
			return len(s.places) > 1 && slices.ContainsFunc(s.places, p.Within) ||
				p.Root.Step == Local && slices.ContainsFunc(holds, func(h hold) bool { return h.object == p.Root })
		}
		for _, h := range holds {
			ac.hold(h, w, same)
		}
	}
}

// untraceable reports whether a write stores a reference where the walk cannot tell one
// object from another: deep in a list or a tree, or out of unseen code.
func (ac *aliasCheck) untraceable(w *Write, v value) bool {
	if len(w.Carries) > 0 && (w.frame.recursive() || w.Place.Step == Beyond) {
		return w.Place.Root == ac.mem.state || slices.ContainsFunc(w.Carries, func(p *Place) bool { return p.Root == ac.mem.state })
	}
	for r := range v.allRefs() {
		from := r.place.bound()
		if r.place.Step == Beyond && from.Root == ac.mem.state && w.Place.Root == ac.mem.state && (!from.Within(w.Place) || from.links()) {
			return true
		}
	}
	return false
}

// vacate notes that p, and all that it held, is overwritten on the current paths.
func (ac *aliasCheck) vacate(p *Place) {
	env := ac.mem.env
	env.unmark(func(k mark) bool {
		return k.kind == held && k.moved.Within(p) && (!k.earlier || p.single()) || k.kind == duplicated && (k.list.Within(p) || k.moved.Within(p) && k.moved.cell() == p.cell())
	})
	if p.Root == ac.mem.state {
		env.vacated = union(slices.Clip(env.vacated), []*Place{p})
	}
}

// hold notes that w leaves a reference in one more place. same reports whether
// another place is only another name for that one.
func (ac *aliasCheck) hold(h hold, w *Write, same func(*Place) bool) {
	env, object := ac.mem.env, h.object
	if h.full || object.is(source.Derived) && object.Step != Pointee {
		return
	}
	if object.Root == h.place.Root && !object.given() || object == ac.mem.state { // It may close a cycle.
		ac.doubts = union(ac.doubts, []Site{w.Site})
	}
	if home := object; home.Root == ac.mem.state {
		if home.Step == Pointee {
			home = home.Parent
		}
		ac.moves = union(ac.moves, []move{{w.Site, home}})
		if home != h.place && !same(home) && (object.Step != Pointee || !slices.ContainsFunc(env.vacated, home.Within)) {
			env.marks[mark{kind: duplicated, write: w, list: home, moved: h.place}] = true
		}
	}
	var others []mark
	for k := range env.marks {
		if k.kind != held || k.list != object || same(k.moved) || k.earlier && !object.single() {
			continue
		}
		if k.moved != h.place || k.earlier && !h.place.single() {
			others = append(others, mark{kind: duplicated, write: w, list: k.moved, moved: h.place})
		}
	}
	for _, k := range others {
		env.marks[k] = true
	}
	env.marks[mark{kind: held, write: w, list: object, moved: h.place}] = true
}

// noteKeys records how the node at hand spells the unknown keys on the way to places.
func (ac *aliasCheck) noteKeys(places []*Place, at ast.Node) {
	var keys []string
	switch at := at.(type) {
	case *ast.IndexExpr:
		keys = []string{types.ExprString(at.Index)}
	case *ast.CallExpr:
		if ac.code.builtinName(at) == "delete" && len(at.Args) == 2 {
			keys = []string{types.ExprString(at.Args[1])}
		}
	case *ast.AssignStmt:
		if index, ok := at.Lhs[0].(*ast.IndexExpr); ok {
			keys = []string{types.ExprString(index.Index)}
		}
	}
	for _, p := range places {
		if p.Step == Element && p.Key.Kind == Unknown && p.Root == ac.mem.state {
			ac.keys[p] = union(ac.keys[p], keys)
		}
	}
}

func (ac *aliasCheck) conclude(_ *ending, trace *Trace) {
	stored := map[*Place][]*Place{ac.mem.state: nil} // each object that is stored, and where
	for size := 0; size < len(stored); {
		size = len(stored)
		for k := range ac.mem.env.marks {
			if k.kind != held || k.list.Root == ac.mem.state {
				continue
			}
			if _, ok := stored[k.moved.Root]; ok {
				stored[k.list.Root] = union(stored[k.list.Root], []*Place{k.moved})
			}
		}
	}
	for _, w := range trace.Writes {
		for k := range ac.mem.env.marks {
			if k.kind != duplicated || k.write != w || ac.mem.env.dead {
				continue
			}
			first, firstStored := stored[k.list.Root]
			second, secondStored := stored[k.moved.Root]
			// Two arrays in one place are the alternatives that an append leaves.
			either := k.list.Root != k.moved.Root && slices.ContainsFunc(first, func(p *Place) bool { return slices.Contains(second, p) })
			if firstStored && secondStored && !either {
				ac.doubts = union(ac.doubts, []Site{w.Site})
			}
		}
	}
	// Two keys that are not known pass for one, which is wrong if they are spelled differently.
	for _, m := range ac.moves {
		for p := m.from; p != nil; p = p.Parent {
			if len(ac.keys[p]) > 1 && (p.Parent.Type == nil || isTable(p.Parent)) {
				ac.doubts = union(ac.doubts, []Site{m.Site})
			}
		}
	}
	trace.MayShare = ac.doubts
}
