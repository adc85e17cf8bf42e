package model

import (
	"go/types"
	"slices"

	"golang.org/x/tools/go/types/typeutil"
)

// A scope holds sets that take the place of their interfaces' own. It reaches
// through containers, and ends at a struct.
type scope struct {
	sets []caseSet
	memo typeutil.Map // from types.Type to *Type
}

func (s *scope) set(iface types.Type) *caseSet {
	if s != nil && iface != nil {
		if i := slices.IndexFunc(s.sets, func(set caseSet) bool { return types.Identical(set.iface, iface) }); i >= 0 {
			return &s.sets[i]
		}
	}
	return nil
}

// interfaceIn returns the interface that t is or holds in containers, or nil.
func interfaceIn(t types.Type) types.Type {
	for seen := new(typeutil.Map); !endless(t) && seen.Set(t, true) == nil; {
		if _, param := types.Unalias(t).(*types.TypeParam); !param && types.IsInterface(t) {
			return t
		}
		if container, ok := t.Underlying().(interface{ Elem() types.Type }); ok {
			t = container.Elem()
		}
	}
	return nil
}

// fieldScope returns the scope that a field's oneof opens, or nil.
func (s *shaper) fieldScope(field *types.Var) *scope {
	if _, listed := s.oneOfs[field.Origin()]; !listed {
		return nil
	}
	set := s.setOf(interfaceIn(field.Type()), field.Origin())
	s.fieldSets = append(s.fieldSets, set)
	return &scope{sets: []caseSet{set}}
}

// widenForCalls lets arguments and results hold whatever the state's fields list,
// so that a mutator can be given what it is to store. The faults from index first
// on are the state's own.
func (s *shaper) widenForCalls(first int) {
	s.calls = new(scope)
	for _, set := range s.fieldSets {
		if s.calls.set(set.iface) == nil {
			own := s.ownSet(set.iface)
			// An interface whose fields list their cases may have others that cannot be stored.
			own.cases = slices.DeleteFunc(own.cases, func(c listedCase) bool { return !c.pos.IsValid() && s.plain.At(set.iface) == nil })
			s.calls.sets = append(s.calls.sets, own)
		}
		wide := s.calls.set(set.iface)
		for _, c := range set.cases {
			if !slices.ContainsFunc(wide.cases, func(other listedCase) bool { return types.Identical(other.typ, c.typ) }) {
				wide.cases = append(wide.cases, c)
			}
		}
		wide.dropped = slices.Compact(slices.Sorted(slices.Values(slices.Concat(wide.dropped, set.dropped))))
		wide.dropped = slices.DeleteFunc(wide.dropped, func(name string) bool {
			return slices.ContainsFunc(wide.cases, func(c listedCase) bool { return c.name == name || c.storedName() == name })
		})
	}
	for _, set := range s.calls.sets {
		if len(s.faults) > first { // The fields have been refused, and this would repeat why.
			return
		}
		s.state.CallCases = append(s.state.CallCases, s.shape(set.iface, site{pos: s.state.Pos(), path: "an argument of " + s.state.Name(), scope: s.calls}))
	}
}
