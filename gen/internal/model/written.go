package model

import (
	"slices"

	"github.com/syncgen/syncgen/gen/internal/footprint"
	"github.com/syncgen/syncgen/internal/schema"
)

// A Place is a stored part of a state that a mutator can write.
type Place struct {
	footprint.Place
	// Type is that of the field at Path, or of the state if Path is empty.
	Type *Type
}

// Written returns m's footprint in terms of what is stored. A place within a value
// that is only ever handled whole, such as one that marshals itself, becomes that value.
func (s *State) Written(m *Method) []Place {
	if m.Footprint.Everything {
		return []Place{{Type: s.Type}}
	}
	var places []Place
	for _, p := range m.Footprint.Places {
		if place, ok := s.stored(p); ok {
			places = append(places, place)
		}
	}
	return places
}

func (s *State) stored(p footprint.Place) (_ Place, ok bool) {
	t := s.Type
	for i, v := range p.Path {
		if slices.ContainsFunc(t.Omitted, func(f Omitted) bool { return f.Var.Name() == v.Name() }) {
			return Place{}, false
		}
		at := slices.IndexFunc(t.Fields, func(f Field) bool { return f.Var.Name() == v.Name() })
		if at < 0 {
			return Place{footprint.Place{Path: p.Path[:i]}, t}, true
		}
		t = t.Fields[at].Type
	}
	if p.Kind == footprint.Tail && t.Kind() != schema.Slice || p.Kind == footprint.Entry && t.Kind() != schema.Map {
		p.Kind = footprint.Whole
	}
	return Place{p, t}, true
}
