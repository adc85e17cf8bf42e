package footprint

import (
	"go/types"
	"slices"

	"github.com/syncgen/syncgen/gen/internal/flow"
	"github.com/syncgen/syncgen/gen/internal/source"
)

// Of returns the footprint of the mutator fn. rebuilds are the methods that fill
// the derived fields of its state.
func Of(p *source.Program, fn *types.Func, rebuilds ...*types.Func) Footprint {
	p = p.Verified(fn.Pkg())
	d, recv := p.Decl(fn), fn.Signature().Recv()
	if d == nil || recv == nil {
		return Footprint{Everything: true}
	}
	trace := flow.Writes(p, d)
	doubtful := trace.Incomplete || trace.Unreliable
	everything := Footprint{Everything: true, MayShare: true, FailsClean: trace.FailsClean}
	pointer, ok := recv.Type().Underlying().(*types.Pointer)
	if scope := fn.Pkg().Scope(); doubtful || !ok || scope.Lookup("len") != nil || scope.Lookup("nil") != nil {
		return everything
	}
	b := &builder{p: p, fn: fn, rebuilds: rebuilds, trace: trace}
	b.state = (&Expr{Op: Receiver, Type: pointer}).pointee(pointer.Elem())
	b.addWrites()
	b.addLeftovers()
	b.addMoves()
	places := minimal(b.places, b.vacancies)
	if len(places) > 0 && len(places[0].Path) == 0 {
		return everything
	}
	return Footprint{Places: places, MayShare: b.mayShare, FailsClean: trace.FailsClean}
}

// A builder gathers the places of one mutator.
type builder struct {
	p        *source.Program
	fn       *types.Func
	rebuilds []*types.Func
	trace    *flow.Trace
	state    *Expr

	places    []Place
	vacancies []vacancy
	mayShare  bool
}

func roleOf(p *flow.Place) source.Role {
	role, _ := p.Role()
	return role
}

// addWrites adds the places that are written.
func (b *builder) addWrites() {
	for _, w := range b.trace.Writes {
		if !w.Place.InState() || !w.Op.Edits() {
			continue
		}
		t := &translator{builder: b, write: w}
		b.places = append(b.places, t.writtenBehind(w.Place)...)
		for _, target := range t.targets(w.Place) {
			switch {
			case w.Op == flow.Reslice:
				for _, cut := range w.Cuts {
					b.places = append(b.places, t.resliced(target, cut)...)
				}
			case w.Found != flow.Always && !target.cut && w.Place.Step != flow.Pointee:
				b.vacancies = append(b.vacancies, vacancy{target, w.Found, t.deletions(w.Place)})
			default:
				b.places = append(b.places, target.Place)
			}
		}
	}
}

// addLeftovers covers the writes through what an earlier call has left beyond a slice's length.
// That may since have moved to any field of its type.
func (b *builder) addLeftovers() {
	for _, overrun := range b.trace.Writes {
		if overrun.Op != flow.Overrun || !overrun.Place.InState() || !slices.ContainsFunc(b.trace.Writes, func(w *flow.Write) bool {
			return w.Op.Edits() && slices.ContainsFunc(overrun.Carries, func(left *flow.Place) bool { return left.Root == w.Place.Root })
		}) {
			continue
		}
		if overrun.Place.Type == nil {
			b.places = append(b.places, Place{})
		} else {
			b.places = append(b.places, b.holding(b.pointees(overrun.Place.Type))...)
		}
	}
}

// deletions returns how many entries a call can take out of the map at p, under any
// name, or -1 if there is no telling.
func (b *builder) deletions(p *flow.Place) int {
	count := 0
	for _, w := range b.trace.Writes {
		if w.Op != flow.Delete || w.Place.Step != flow.Element || w.Place.Parent.Step != flow.Pointee || !w.Place.Parent.Parent.Alike(p) {
			continue
		}
		for _, target := range (&translator{builder: b, write: w}).targets(w.Place) {
			if target.cut || len(loops(target.Exprs()...)) > 0 {
				return -1
			}
			count++
		}
	}
	return count
}

// addMoves adds the places whose pointers, maps and slices can be stored elsewhere in
// the state. With both ends of every move in the footprint, that is all that the
// runtime has to search for something that has been left in two places.
func (b *builder) addMoves() {
	var kept []*flow.Place // the roots, other than the state, that become a part of it
	done := map[*flow.Write]bool{}
	for before := -1; before < len(done); {
		before = len(done)
		for _, w := range b.trace.Writes {
			stored := w.Place.InState() && (roleOf(w.Place) != source.Derived || b.exposed(w.Place))
			if done[w] || w.Op == flow.Reslice || w.Op == flow.Overrun || !stored && !slices.Contains(kept, w.Place.Root) {
				continue
			}
			done[w] = true
			for _, moved := range w.Carries {
				if moved.Root.Step != flow.Receiver {
					kept = append(kept, moved.Root)
				}
				b.addMove(w, moved)
			}
		}
	}
}

func (b *builder) addMove(w *flow.Write, moved *flow.Place) {
	if moved.IsKey() || roleOf(moved) == source.Local {
		return
	}
	b.mayShare = true
	if !moved.InState() {
		return
	}
	t := &translator{builder: b, write: w}
	if roleOf(moved) == source.Derived {
		b.places = append(b.places, t.movedBehind(moved)...)
		return
	}
	for _, target := range t.targets(moved) {
		b.places = append(b.places, target.Place)
	}
}
