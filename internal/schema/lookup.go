package schema

import (
	"slices"
	"strings"
)

// Update returns the mutator with the given id, or nil.
func (s *State) Update(id string) *Update {
	i, ok := slices.BinarySearchFunc(s.Updates, id, func(u Update, id string) int {
		return strings.Compare(u.ID, id)
	})
	if !ok {
		return nil
	}
	return &s.Updates[i]
}

// Drops reports whether the state has given up a field or update id on purpose.
func (s *State) Drops(name string) bool { return s.Type.Drops(name) }

// Drops reports whether a struct has given up a name on purpose.
func (t *Type) Drops(name string) bool {
	_, ok := slices.BinarySearch(t.Dropped, name)
	return ok
}

// Field returns the type of a struct's field, or nil.
func (t *Type) Field(name string) *Type {
	i, ok := slices.BinarySearchFunc(t.Fields, name, func(f Field, name string) int {
		return strings.Compare(f.Name, name)
	})
	if !ok {
		return nil
	}
	return t.Fields[i].Type
}

// IsBytes reports whether t is a slice or array that is stored as a byte string.
func (t *Type) IsBytes() bool {
	return (t.Kind == Slice || t.Kind == Array) && t.Elem.Kind == Uint && t.Elem.Size == 8
}
