package footprint

import (
	"go/token"
	"go/types"
	"slices"

	"github.com/syncgen/syncgen/gen/internal/flow"
)

// A target is a place, with what is needed to put a condition on it or to go further.
type target struct {
	Place
	value *Expr
	// cut says that the place is larger than what was asked for.
	cut bool
}

// targets returns the smallest places that between them hold p, a part of the state.
func (t *translator) targets(p *flow.Place) []target {
	if p.Parent == nil {
		return []target{{value: t.state}}
	}
	parents := t.targets(p.Parent)
	all := flatMap(parents, func(parent target) []target {
		if !parent.cut && !t.isOpaque(parent.value.Type) {
			if next := t.step(parent, p); next != nil {
				return next
			}
		}
		parent.cut = true
		return []target{parent}
	})
	if all != nil {
		return all
	}
	for i := range parents {
		parents[i].cut = true
	}
	return parents
}

// step leads from p's parent to p, or returns nil.
func (t *translator) step(from target, p *flow.Place) []target {
	switch p.Step {
	case flow.Field:
		if field := t.field(from.value.Type, p.Field); field != nil {
			return []target{{Place: from.with(Step{Kind: Field, Field: field}), value: from.value.field(field)}}
		}
	case flow.Pointee:
		if value := through(from.value); value != nil {
			return []target{{Place: from.Place, value: value}}
		}
	case flow.Element:
		return flatMap(t.keys(p, from.value), func(key *Expr) []target {
			next := t.element(from, p, key)
			if key.Op == each && key.Args[0].equal(from.value) {
				next = from.span(key.Args[1:])
			}
			if !affordable(next.Place) || !next.cut && !boundsFit(next.value) {
				return nil
			}
			return []target{next}
		})
	}
	return nil
}

func (t *translator) element(from target, p *flow.Place, key *Expr) target {
	kind, list := Index, from.value
	if _, isMap := list.Type.Underlying().(*types.Map); isMap {
		kind = Key
	}
	if p.Parent.Step == flow.Pointee && kind == Index {
		// In a slice whose length changes, an element counts from the end that is cut.
		if cuts := t.cutsOf(p.Parent.Parent); cuts != nil {
			front, back := binary(intType, key, token.ADD, number(1)).simplified(), binary(intType, length(list), token.SUB, key).simplified()
			fromBack := key.Contains(length(list).equal)
			if _, fixed := key.small(); fixed || !fromBack && slices.ContainsFunc(cuts, func(c flow.Cut) bool { return c.From != nil }) {
				return target{Place: from.ends(front, number(0)), cut: true}
			}
			return target{Place: from.ends(number(0), back), cut: true}
		}
	}
	return target{Place: from.with(Step{Kind: kind, Args: []*Expr{key}}), value: list.index(key, elemOf(list.Type))}
}

// span returns the place of all the elements that a loop between bounds runs through.
func (list target) span(bounds []*Expr) target {
	switch {
	case len(bounds) > 0 && bounds[1] != nil:
		list.Place = list.ends(bounds[1], number(0))
	case len(bounds) > 0 && bounds[0] != nil:
		list.Place = list.ends(number(0), binary(intType, length(list.value), token.SUB, bounds[0]).simplified())
	}
	list.cut = true
	return list
}

func (p Place) ends(front, back *Expr) Place {
	return p.with(Step{Kind: Ends, Args: []*Expr{front, back}})
}

// cutsOf returns the cuts that the mutator can make in a slice, under any key.
func (b *builder) cutsOf(slice *flow.Place) (cuts []flow.Cut) {
	for _, w := range b.trace.Writes {
		if w.Op == flow.Reslice && w.Place.Alike(slice) {
			cuts = append(cuts, w.Cuts...)
		}
	}
	return cuts
}

// resliced returns the places of a slice outside a cut.
func (t *translator) resliced(slice target, cut flow.Cut) []Place {
	whole := []Place{slice.Place}
	if slice.cut || t.isOpaque(slice.value.Type) {
		return whole
	}
	fronts, backs := []*Expr{number(0)}, []*Expr{number(0)}
	if cut.From != nil {
		fronts = t.formula(cut.From)
	}
	if cut.To != nil {
		backs = flatMap(t.formula(cut.To), func(to *Expr) []*Expr {
			if to.isZero() {
				return nil
			}
			return []*Expr{binary(intType, length(slice.value), token.SUB, to).simplified()}
		})
	}
	places := flatMap(fronts, func(front *Expr) []Place {
		return flatMap(backs, func(back *Expr) []Place {
			if p := slice.ends(front, back); affordable(p) {
				return []Place{p}
			}
			return nil
		})
	})
	if places == nil {
		return whole
	}
	return places
}

// affordable reports whether p runs through no more turns than the mutator can.
// Loops that stand for any one turn would multiply with the others.
func affordable(p Place) bool {
	all := loops(p.Exprs()...)
	return len(all) < 2 || !slices.ContainsFunc(all, func(loop *Expr) bool { return loop.N < 0 })
}
