package footprint

import (
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/syncgen/syncgen/gen/internal/flow"
)

// A vacancy is a place that is written only after it has been found nil or empty.
type vacancy struct {
	target
	found flow.Condition
	// deletions is how many entries a call can take out of the place, or -1.
	deletions int
}

// place returns v with its condition. It reports false if one of others already has
// v wherever that holds.
func (v vacancy) place(others []Place) (Place, bool) {
	within := func(p Place) bool { return len(p.Path) > len(v.Path) && p.startsWith(v.Place) }
	nilValue := &Expr{Op: zero, Type: types.Typ[types.UntypedNil]}
	var condition *Expr
	switch v.value.Type.Underlying().(type) {
	case *types.Map, *types.Slice:
		condition = binary(boolType, v.value, token.EQL, nilValue)
	case *types.Pointer:
		if v.Path[len(v.Path)-1].Kind == Field || slices.ContainsFunc(others, within) {
			condition = binary(boolType, v.value, token.EQL, nilValue)
		}
	default:
		if v.Path[len(v.Path)-1].Kind == Key && slices.ContainsFunc(others, within) {
			condition = &Expr{Op: lacks, Type: boolType, Args: v.value.Args}
		}
	}
	switch {
	case condition == nil, v.found == flow.IfEmpty && v.deletions < 0:
		return v.Place, true
	case v.found == flow.IfEmpty:
		condition = binary(boolType, length(v.value), token.LEQ, number(v.deletions))
	case slices.ContainsFunc(others, func(p Place) bool { return within(p) && p.passes(len(v.Path)) }):
		return Place{}, false // A path that meets nil ends there.
	}
	return Place{Path: v.Path, When: []*Expr{condition}}, true
}

// passes reports whether p is listed whenever its first n steps are.
func (p Place) passes(n int) bool {
	pr := describer()
	pr.Name = func(want string) string { return want }
	pr.path(p.Path[:n])
	clauses := len(pr.Clauses)
	pr.path(p.Path)
	return len(p.When) == 0 && p.Path[n].Kind != Index && len(pr.Clauses) == clauses && !pr.MayPanic
}

// minimal sorts places, and drops those that others cover.
func minimal(places []Place, vacancies []vacancy) []Place {
	certain := slices.Clone(places)
	for _, v := range vacancies {
		if p, ok := v.place(certain); ok {
			places = append(places, p)
		}
	}
	places = mergeEnds(places)
	slices.SortStableFunc(places, func(a, b Place) int { return strings.Compare(a.String(), b.String()) })
	var kept []Place
	for _, p := range places {
		if !slices.ContainsFunc(kept, p.coveredBy) {
			kept = append(slices.DeleteFunc(kept, func(q Place) bool { return q.coveredBy(p) }), p)
		}
	}
	return kept
}

func (p Place) coveredBy(q Place) bool {
	return p.startsWith(q) && (len(q.When) == 0 || len(p.Path) == len(q.Path) && sameExprs(p.Exprs(), q.Exprs()))
}

// mergeEnds gives all the places that are a fixed number of elements at the ends of
// one slice the greatest of those numbers.
func mergeEnds(places []Place) []Place {
	merged := slices.Clone(places)
	for i, p := range places {
		slice, front, back, ok := p.fixedEnds()
		for _, q := range places {
			if other, f, b, fixed := q.fixedEnds(); ok && fixed && len(other.Path) == len(slice.Path) && other.startsWith(slice) {
				front, back = max(front, f), max(back, b)
				merged[i] = slice.ends(number(front), number(back))
			}
		}
	}
	return merged
}

func (p Place) fixedEnds() (slice Place, front, back int, ok bool) {
	last := len(p.Path) - 1
	if last < 0 || p.Path[last].Kind != Ends {
		return p, 0, 0, false
	}
	front, frontOK := p.Path[last].Args[0].small()
	back, backOK := p.Path[last].Args[1].small()
	return Place{Path: p.Path[:last]}, max(front, 0), max(back, 0), frontOK && backOK
}
