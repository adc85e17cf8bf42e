package source

import (
	"go/types"
	"iter"
	"slices"

	"golang.org/x/tools/go/types/typeutil"
)

// Storage holds what the directives say about how the states are stored.
type Storage struct {
	// Local and Derived are the fields that are marked so.
	Local, Derived []*types.Var
	// Whole are the types that are stored through another, and never part by part.
	Whole []types.Type
	// Cases are the closed sets of the stored interfaces.
	Cases []Cases
}

// Cases are the types that a stored interface can hold.
type Cases struct {
	Interface types.Type
	Types     []types.Type
}

// A Role says what becomes of a field when its struct is stored.
type Role int

const (
	// Stored is a field that is stored as it is.
	Stored Role = iota
	// Local is a field that each process is given when it opens the state.
	Local
	// Derived is a field that is rebuilt from the stored ones, and may point into them.
	Derived
	// Private is a field inside a value that is stored whole. What it points to is
	// its type's own business.
	Private
)

// Role returns the role of a struct's field.
func (p *Program) Role(field *types.Var) Role {
	roles := Memo(p, Stored, func() map[*types.Var]Role {
		roles := map[*types.Var]Role{}
		for _, t := range p.Whole {
			for part := range parts(t, nil) {
				if st, ok := part.Underlying().(*types.Struct); ok {
					for field := range st.Fields() {
						if !field.Exported() || part == t || p.Links(field) || Named(part) == Named(t) {
							roles[field.Origin()] = Private
						}
					}
				}
			}
		}
		for role, fields := range map[Role][]*types.Var{Local: p.Local, Derived: p.Derived} {
			for _, field := range fields {
				roles[field.Origin()] = role
			}
		}
		return roles
	})
	if !field.Exported() && !p.Owns(field) && Path(field) != "math/big" {
		return Private
	}
	return roles[field.Origin()]
}

// IsWhole reports whether t, or what it points to, is stored through another type.
func (p *Program) IsWhole(t types.Type) bool {
	return slices.ContainsFunc(p.Whole, func(whole types.Type) bool {
		return types.Identical(whole, t) || types.Identical(whole, types.NewPointer(t))
	})
}

// CasesOf returns the types that the stored interface t can hold.
func (p *Program) CasesOf(t types.Type) []types.Type {
	var all []types.Type
	for _, cases := range p.Cases {
		if types.Identical(cases.Interface, t) {
			all = append(all, cases.Types...)
		}
	}
	return all
}

// Links reports whether a field leads to more of its own struct, as in a list or a tree.
func (p *Program) Links(field *types.Var) bool {
	type link struct{ *types.Var }
	field = field.Origin()
	return Memo(p, link{field}, func() bool {
		for part := range parts(field.Type(), nil) {
			if st, ok := part.Underlying().(*types.Struct); ok {
				for inner := range st.Fields() {
					if inner.Origin() == field {
						return true
					}
				}
			}
		}
		return false
	})
}

// StoredParts yields t and the type of all that is stored as a part of a t.
func (p *Program) StoredParts(t types.Type) iter.Seq[types.Type] { return parts(t, p) }

// AllParts is [Program.StoredParts] with local and derived fields, and without the
// cases of interfaces.
func (p *Program) AllParts(t types.Type) iter.Seq[types.Type] { return parts(t, nil) }

// parts yields t and the type of all that a t can lead to. Given a program, it
// goes on to the cases of interfaces, and leaves out local and derived fields.
func parts(t types.Type, p *Program) iter.Seq[types.Type] {
	const limit = 1000 // a generic type can grow without end
	return func(yield func(types.Type) bool) {
		var seen typeutil.Map
		for queue := []types.Type{t}; len(queue) > 0 && seen.Len() < limit; queue = queue[1:] {
			if seen.Set(queue[0], true) != nil {
				continue
			}
			if !yield(queue[0]) {
				return
			}
			switch part := queue[0].Underlying().(type) {
			case *types.Struct:
				for field := range part.Fields() {
					if p == nil || p.Role(field) != Local && p.Role(field) != Derived {
						queue = append(queue, field.Type())
					}
				}
			case *types.Interface:
				if p != nil {
					queue = append(queue, p.CasesOf(queue[0])...)
				}
			case *types.Map:
				queue = append(queue, part.Elem())
				if p == nil { // A stored key leads nowhere, but a derived one may be a pointer.
					queue = append(queue, part.Key())
				}
			case interface{ Elem() types.Type }:
				queue = append(queue, part.Elem())
			}
		}
	}
}
