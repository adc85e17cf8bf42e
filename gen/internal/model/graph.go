package model

import (
	"go/types"
	"iter"
	"slices"

	"github.com/syncgen/syncgen/internal/schema"
)

// Parts yields what a value of type t holds in its own memory: t itself, or for
// a struct or array the parts of its fields or elements. A struct with fields that
// are not stored is a part too.
func (t *Type) Parts() iter.Seq[*Type] {
	return func(yield func(*Type) bool) { t.parts(yield) }
}

func (t *Type) parts(yield func(*Type) bool) bool {
	switch t.Kind() {
	case schema.Array:
		return t.Elem.parts(yield)
	case schema.Struct:
		for _, f := range t.Fields {
			if !f.Type.parts(yield) {
				return false
			}
		}
		return len(t.Omitted) == 0 || yield(t)
	}
	return yield(t)
}

// Kind returns the kind of t's shape, or 0 if t is stored through another type.
func (t *Type) Kind() schema.Kind {
	if t.Stored != nil {
		return 0
	}
	return t.Shape.Kind
}

// Children returns the types that t holds or refers to directly.
func (t *Type) Children() []*Type {
	children := []*Type{t.Key, t.Elem, t.Stored}
	for _, f := range t.Fields {
		children = append(children, f.Type)
	}
	for _, c := range t.Cases {
		children = append(children, c.Type)
	}
	return slices.DeleteFunc(children, func(t *Type) bool { return t == nil })
}

// Reach returns the given types and all that they lead to, each once.
func Reach(from ...*Type) []*Type {
	var all []*Type
	seen := map[*Type]bool{nil: true}
	for queue := slices.Clone(from); len(queue) > 0; queue = queue[1:] {
		if t := queue[0]; !seen[t] {
			seen[t], all, queue = true, append(all, t), append(queue, t.Children()...)
		}
	}
	return all
}

// Omits reports whether t, or a type that it leads to, has a field in that role.
func (t *Type) Omits(role Role) bool {
	return slices.ContainsFunc(Reach(t), func(t *Type) bool { return t.OmitsItself(role) })
}

// OmitsItself is like Omits for t alone. A rebuild method counts as a derived field.
func (t *Type) OmitsItself(role Role) bool {
	return role == Derived && t.Rebuild != nil || slices.ContainsFunc(t.Omitted, func(f Omitted) bool { return f.Role == role })
}

// Boxed reports whether an interface lies in the memory of a t.
func (t *Type) Boxed() bool {
	for part := range t.Parts() {
		if part.Kind().HasCases() || part.Stored != nil && types.IsInterface(part.Go) {
			return true
		}
	}
	return false
}

// ListsCases reports whether t is a struct with a //syncgen:oneof on a field.
func (t *Type) ListsCases() bool {
	return slices.ContainsFunc(t.Fields, func(f Field) bool { return f.Type.Scoped })
}

// MayKeyByTime reports whether an argument of type t can hold a time, and the state a
// map with a time in its keys.
func (s *State) MayKeyByTime(t *Type) bool {
	holdsTime := func(t *Type) bool {
		for part := range t.Parts() {
			param, _ := types.Unalias(part.Go).(*types.TypeParam)
			if part.Kind() == schema.Time || s.KeyParams[param] {
				return true
			}
		}
		return false
	}
	return t != nil && holdsTime(t) && slices.ContainsFunc(Reach(s.Type), func(m *Type) bool { return m.Key != nil && holdsTime(m.Key) })
}
