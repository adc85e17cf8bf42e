package flow

import (
	"go/types"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// global returns the place of a package variable. If code can be run through
// the variable, its initialiser is run here to find that code.
func (ex *expressions) global(v *types.Var) *Place {
	if d := ex.code.p.Source(v); d != nil {
		v = d.Obj.(*types.Var) // a library's variable has two objects
	}
	p := ex.globals[v]
	if p == nil {
		p = ex.mem.newRoot(Global, v.Name())
		p.Var, p.Type = v, v.Type()
		ex.globals[v] = p
	}
	d := ex.code.p.Decl(v)
	switch {
	case source.IsError(v.Type()) && !ex.code.p.Owns(v):
		ex.mem.poke(p, known(nonNil), true)
	case d != nil && d.Value != nil && !ex.code.frame.initialises(d) && holdsCode(v.Type(), nil):
		born := len(ex.mem.births)
		initial := ex.initialiser(d)
		for _, made := range ex.mem.births[born:] {
			made.owner, made.born = p, 1
		}
		// All but a sentinel error may have been given another value since.
		ex.mem.poke(p, initial, source.IsError(v.Type()) && initial.term.Kind == nonNil)
	}
	return p
}

func (ex *expressions) initialiser(d *source.Decl) value {
	caller, turns := ex.code.frame, ex.order.turns
	ex.code.frame, ex.order.turns = ex.calls.frameFor(body{decl: d, info: d.Info}), nil
	defer func() { ex.code.frame, ex.order.turns = caller, turns }()
	return joinAll(ex.evalAll(d.Value))
}

func (f *frame) initialises(d *source.Decl) bool {
	return f != nil && (f.decl == d || f.call.frame.initialises(d))
}

// initialising reports whether f runs for a variable that the traced code uses.
func (f *frame) initialising() bool {
	return f != nil && f.call.frame != nil && (f.block == nil || f.call.frame.initialising())
}

// globalPointers returns pointers to the package variables that were used.
func (ex *expressions) globalPointers() []value {
	var pointers []value
	for _, p := range sortedPlaces(ex.mem.env.cells) {
		if p.Root.Step == Global {
			pointers = append(pointers, pointerTo(p))
		}
	}
	return pointers
}
