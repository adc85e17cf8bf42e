package flow

import (
	"go/types"
	"slices"

	"github.com/syncgen/syncgen/gen/internal/source"
)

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
