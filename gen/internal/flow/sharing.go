package flow

import (
	"go/types"
	"slices"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// A Sharing is one pointer, map or slice that is left in two places.
type Sharing struct {
	Site
	// Kind is "pointer", "map" or "slice".
	Kind string
	// First and Second are the places. First may be in a package variable.
	First, Second *Place
	// Unsure says that it is only likely: a slice inside a struct that was copied, what
	// an interface may hold, or the work of two branches that may never both run.
	Unsure bool
}

// A sharingCheck answers which references are left in two places.
type sharingCheck struct {
	noopClient
	code *cursor
	mem  *memory
}

func (sc *sharingCheck) wrote(s *store) {
	for _, w := range s.writes {
		w.repeated, w.permutes = sc.code.straight, sc.code.sorts > 0 || sc.code.frame.isSwap()
		w.under = sc.code.conditions
		if root := w.Place.Root; sc.code.frame.recursive() && !root.nested {
			root.relinked = true
		}
		if s.typ != nil {
			w.holds = union(w.holds, sc.mem.holdsOf(w.Place, s.value, s.typ, false))
		}
	}
}

// A holding is a hold, with the write that made it.
type holding struct {
	hold
	by *Write
}

// conclude looks for two references to one object among the places that are
// kept. It leans to silence, since what it finds is refused. See aliasCheck for the rest.
func (sc *sharingCheck) conclude(end *ending, trace *Trace) {
	if sc.mem.env.dead {
		return
	}
	made := map[*Write]bool{}
	for k := range sc.mem.env.marks {
		made[k.write] = made[k.write] || k.kind == wrote
	}
	writes := slices.DeleteFunc(slices.Clone(trace.Writes), func(w *Write) bool { return !made[w] })
	var held []holding
	for _, w := range writes {
		if !w.Certain || w.frame.recursive() || w.Place.Root.Step == Global || !slices.ContainsFunc(end.kept, w.Place.Within) {
			continue
		}
		for _, h := range w.holds {
			if h := (holding{h, w}); !h.undone(writes) && !h.object.is(source.Derived) {
				held = append(held, h)
			}
		}
	}
	// Not all that the state can reach is stored, if it has derived fields or private parts.
	partly, stored := len(sc.code.p.Derived)+len(sc.code.p.Whole) > 0, sc.storedRoots(writes)
	held = slices.DeleteFunc(held, func(h holding) bool {
		// An argument that is copied, as in s.Job = *job, is not kept itself.
		isKept := func(w *Write) bool {
			return slices.ContainsFunc(w.holds, func(g hold) bool { return h.place.erased.Within(g.object.erased) })
		}
		if h.place.Root.Step == Param && !slices.ContainsFunc(writes, isKept) {
			return true
		}
		return !stored[h.place.Root] && (partly || !sc.code.p.OwnsPos(h.by.Pos))
	})
	for _, h := range held {
		if first, unsure := otherHolder(h, held, writes); first != nil {
			trace.Shared = append(trace.Shared, Sharing{h.by.Site, h.kind, located(first, held), located(h.place, held), unsure})
		}
	}
}

// storedRoots returns the receiver, and the objects that writes leave in its stored fields.
func (sc *sharingCheck) storedRoots(writes []*Write) map[*Place]bool {
	stored := map[*Place]bool{sc.mem.state: true}
	for size := 0; size < len(stored); {
		size = len(stored)
		for _, w := range writes {
			for _, h := range w.holds {
				if stored[h.place.Root] {
					stored[h.object.Root] = true
				}
			}
		}
	}
	return stored
}

// located returns p as a path from the state, if p is in something new that the
// state holds, such as the result of an append.
func located(p *Place, held []holding) *Place {
	if p.Parent != nil {
		if parent := located(p.Parent, held); parent != p.Parent {
			return parent.child(p.last()).describe(p.field)
		}
		return p
	}
	for _, h := range held {
		if h.object == p && p.Step == Made && h.place.Root.Step == Receiver {
			return h.place.child(step{kind: Pointee})
		}
	}
	return p
}

// undone reports whether one of writes can overwrite h's place, or drop the
// object which that place is in.
func (h holding) undone(writes []*Write) bool {
	// A place behind the pointer that h.by stored is named by a path. If the pointer is
	// moved, the write that moves it records that place again, under its new path.
	moved := h.place.cell() == h.by.Place.cell() &&
		slices.ContainsFunc(writes, func(w *Write) bool { return w.keeps(h.place.cell()) })
	return slices.ContainsFunc(writes, func(w *Write) bool {
		return w != h.by && w.follows(h.by, false) && w.empties(h.place) && !w.permutes &&
			(!moved || w.Place.cell() == h.place.cell())
	})
}

// mayBeCut reports whether the array that h is in is put back after a change,
// as when a queue is appended to and then loses its head.
func (h holding) mayBeCut(writes []*Write) bool {
	return slices.ContainsFunc(writes, func(w *Write) bool { return w.Op == Set && w.follows(h.by, false) && w.keeps(h.place.cell()) })
}

func (w *Write) keeps(object *Place) bool {
	return slices.ContainsFunc(w.holds, func(h hold) bool { return h.object == object })
}

// otherHolder returns another place that refers to h's object, or nil.
func otherHolder(h holding, held []holding, writes []*Write) (other *Place, unsure bool) {
	home := h.object // where the object was on entry
	if home.Step == Pointee {
		home = home.Parent
	}
	atHome := !slices.ContainsFunc(writes, func(w *Write) bool { return w.empties(home) }) &&
		!mayBeSame(home, h.place)
	switch root := h.object.Root; {
	case root.owner != nil:
		return root.owner, false
	case root.Step == Global:
		return home, false
	case root.Step == Receiver && atHome:
		return home, h.incidental
	}
	single := h.object.single()
	if single && h.by.repeated && h.by.follows(h.by, false) && (h.place.varying || h.place.Root.many) {
		return h.place, h.incidental || h.full // Capped pieces of one slice need not overlap.
	}
	for _, g := range held {
		together := g.by == h.by || h.by.follows(g.by, !single)
		switch {
		case g.by == h.by && (g.leadsTo(h.hold) || h.leadsTo(g.hold)):
		case g.place.Root.Step == Local && h.by.keeps(g.place.Root): // h.by names that place again.
		case g.object == h.object && together && !g.full && !h.full && identifiable(h.object) &&
			!mayBeSame(g.place, h.place) && (!h.uncertain || !g.mayBeCut(writes)):
			return g.place, g.incidental || h.incidental || g.by.mayExclude(h.by)
		case h.object.Root.Step == Param && g.object != h.object && h.object.erased.Within(g.object.erased) && atHome &&
			g.place.erased != h.place.erased && h.place.Root.Step != Made && (together || g.by.follows(h.by, false)):
			return g.place, h.incidental
		}
	}
	return nil, false
}

// mayExclude reports whether w and other each have a condition that the other lacks, as
// in "replace the entry if it is found, and append it if it was not".
func (w *Write) mayExclude(other *Write) bool {
	n := min(len(w.under), len(other.under))
	return !slices.Equal(w.under[:n], other.under[:n])
}

// single reports whether p is the same memory on every turn of every loop.
func (p *Place) single() bool { return !p.Root.many && !p.varying }

// leadsTo reports whether other seems to lie inside the very object that it refers to,
// as when a loop pushes on a list. If one write made both holds, they are of different
// nodes: a literal cannot refer to itself, and a later link to itself is another write.
// The earlier node has left h's place only if that is the same place on every turn.
func (h hold) leadsTo(other hold) bool {
	return other.object == h.object && other.place != h.place && other.place.Within(h.place) &&
		h.place.single() && (other.uncertain || other.object.Root.many)
}

func mayBeSame(p, q *Place) bool { return p.depth == q.depth && p.mayBeWithin(q, distinctInputs) }

// identifiable reports whether two mentions of p on one turn mean one object.
func identifiable(p *Place) bool {
	for ; p != nil; p = p.Parent {
		if p.Step == Element && p.Key.Kind == Unknown {
			return false
		}
	}
	return true
}

// follows reports whether w can come after earlier, on the same turn of any loop
// if sameTurn is set.
func (w *Write) follows(earlier *Write, sameTurn bool) bool {
	for k := range w.after {
		if k.kind == wrote && k.write == earlier && (!sameTurn || !k.earlier) {
			return true
		}
	}
	return false
}

// empties reports whether w can take away the reference that p held.
func (w *Write) empties(p *Place) bool {
	switch w.Op {
	case Set, Touch:
		return p.mayBeWithin(w.Place.bound(), distinctInputs)
	case Delete:
		return p.erased.Within(w.Place.erased)
	}
	return false
}

// isSwap reports whether f runs the Swap method of a [sort.Interface].
func (f *frame) isSwap() bool {
	if f == nil || f.decl == nil {
		return false
	}
	fn, ok := f.decl.Obj.(*types.Func)
	if !ok || fn.Name() != "Swap" {
		return false
	}
	sig := fn.Signature()
	return sig.Recv() != nil && sig.Params().Len() == 2 && sig.Results().Len() == 0 && source.Is(sig.Params().At(0).Type(), types.IsInteger)
}

// distinctInputs reports whether two keys are different parameters or constants,
// which their author expects to differ.
func distinctInputs(a, b Term) bool {
	input := func(t Term) bool {
		return t.Kind == Const || t.fixed() && t.Kind == Entry && t.Place.Root.Step == Param
	}
	return a != b && input(a) && input(b)
}
