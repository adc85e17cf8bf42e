package flow

import (
	"go/token"
	"go/types"
	"slices"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// A Change is a write to a package variable, or to something that it refers to.
type Change struct {
	By  *source.Decl
	Pos token.Pos
}

// Changes returns a change for each declaration that makes one to v.
func Changes(p *source.Program, v *types.Var) []Change {
	return source.Memo(p, v, func() []Change {
		var changes []Change
		// A variable or function that hands out a reference to v is another name for it.
		names := []types.Object{v}
		isName := func(place *Place) bool {
			return place.Root.Var != nil && slices.Contains(names, types.Object(place.Root.Var))
		}
		for i := 0; i < len(names); i++ {
			for _, user := range p.Users(names[i]) {
				trace := Of(p, user)
				if j := slices.IndexFunc(trace.Writes, func(w *Write) bool { return w.changes(isName) }); j >= 0 {
					changes = append(changes, Change{user, trace.Writes[j].Pos})
				}
				if slices.ContainsFunc(trace.returned, isName) {
					names = union(names, []types.Object{user.Obj})
				}
			}
		}
		return changes
	})
}

func (w *Write) changes(isVariable func(*Place) bool) bool {
	return w.Op != Touch && w.Op != Extend && isVariable(w.Place)
}

// Initialisers returns the init functions that fill in the variable d.
func Initialisers(p *source.Program, d *source.Decl) []*source.Decl {
	var inits []*source.Decl
	if v, ok := d.Obj.(*types.Var); ok {
		for _, change := range Changes(p, v) {
			if change.By.IsInit() {
				inits = union(inits, []*source.Decl{change.By})
			}
		}
	}
	return inits
}

// global returns the place of a package variable. If code can be run through
// the variable, its initialiser is run here to find that code.
func (m *machine) global(v *types.Var) *Place {
	p := m.globals[v]
	if p == nil {
		p = m.newRoot(Global, v.Name())
		p.Var = v
		m.globals[v] = p
	}
	d := m.p.Decl(v)
	switch {
	case source.IsError(v.Type()) && !m.p.Owns(v):
		m.poke(p, known(nonNil), true)
	case d != nil && d.Value != nil && !m.frame.initialises(d) && holdsCode(v.Type(), nil):
		born := len(m.births)
		initial := m.initialiser(d)
		for _, made := range m.births[born:] {
			made.owner, made.born = p, 1
		}
		// All but a sentinel error may have been given another value since.
		m.poke(p, initial, source.IsError(v.Type()) && initial.term.Kind == nonNil)
	}
	return p
}

func (m *machine) initialiser(d *source.Decl) value {
	caller, turns := m.frame, m.turns
	m.frame, m.turns = m.frameFor(body{decl: d, info: d.Info}), nil
	defer func() { m.frame, m.turns = caller, turns }()
	return joinAll(m.evalAll(d.Value))
}

func (f *frame) initialises(d *source.Decl) bool {
	return f != nil && (f.decl == d || f.call.frame.initialises(d))
}

// initialising reports whether f runs for a variable that the traced code uses.
func (f *frame) initialising() bool {
	return f != nil && f.call.frame != nil && (f.block == nil || f.call.frame.initialising())
}

// holdsCode reports whether a t can hold a function or an interface.
func holdsCode(t types.Type, within []types.Type) bool {
	if slices.Contains(within, t) || isImmutable(t) || len(within) > maxDepth/2 {
		return false
	}
	within = append(within, t)
	switch t := t.Underlying().(type) {
	case *types.Signature, *types.Interface:
		return true
	case *types.Struct:
		return slices.ContainsFunc(slices.Collect(t.Fields()), func(f *types.Var) bool { return holdsCode(f.Type(), within) })
	case interface{ Elem() types.Type }:
		return holdsCode(t.Elem(), within)
	}
	return false
}

// globalPointers returns pointers to the package variables that were used.
func (m *machine) globalPointers() []value {
	var pointers []value
	for _, p := range sortedPlaces(m.env.cells) {
		if p.Root.Step == Global {
			pointers = append(pointers, pointerTo(p))
		}
	}
	return pointers
}
