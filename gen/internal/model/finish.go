package model

import (
	"go/types"
	"slices"

	"github.com/syncgen/syncgen/gen/internal/source"
	"github.com/syncgen/syncgen/internal/storable"
)

// finish does what has to wait until the state and its methods are described.
func (s *shaper) finish() {
	if s.state.Named.TypeParams().Len() > 0 {
		s.describeMarked()
	}
	for _, t := range s.state.Types {
		s.borrowShape(t)
	}
	s.checkKeys()
	s.state.Meanings = s.meanings()
	s.checkOmitted(visit{Type: s.state.Type}, s.state.Name(), map[visit]bool{})
}

// describeMarked adds the package's types that directives speak of, since a type
// argument may hold any of them. If one cannot be stored, Open says so.
func (s *shaper) describeMarked() {
	faults, keys := len(s.faults), len(s.keys)
	describe := func(t types.Type) { s.shape(t, site{pos: s.state.Pos()}) }
	scope := s.pkg.Types.Scope()
	for _, name := range scope.Names() {
		obj, _ := scope.Lookup(name).(*types.TypeName)
		if obj != nil && !obj.IsAlias() && instantiate(obj.Type(), nil) != nil && s.isMarked(obj) {
			describe(obj.Type())
		}
	}
	for _, pair := range s.pairs {
		if t, _ := ends(pair.Encode, nil); t != nil {
			describe(t)
		}
	}
	s.faults, s.keys = s.faults[:faults], s.keys[:keys]
}

func (s *shaper) isMarked(obj types.Object) bool {
	_, listed := s.oneOfs[obj]
	if fields, ok := obj.Type().Underlying().(*types.Struct); ok {
		for f := range fields.Fields() {
			_, cases := s.oneOfs[f]
			listed = listed || cases || s.roles[f] != 0
		}
	}
	return listed
}

// checkKeys judges the map keys that were still being described when first met,
// and notes the type parameters whose arguments must be fit for keys.
func (s *shaper) checkKeys() {
	for _, use := range s.keys {
		if reason := storable.Key(use.key.Shape, s.converted); reason != "" {
			s.refuse(use.at, reason)
		}
		for part := range use.key.Parts() {
			if param, ok := types.Unalias(part.Go).(*types.TypeParam); ok {
				s.state.KeyParams[param] = true
			}
			if len(part.Omitted) > 0 {
				s.refuse(use.at, "the field "+part.Omitted[0].Var.Name()+" of its key is not stored, so entries could merge; use a key without it")
			}
		}
	}
}

// A visit is a type, and what lies on the way to it from the state.
type visit struct {
	*Type
	many    bool // a container or an interface, so that no one initial value corresponds
	rebuilt bool // a struct with a rebuild method
}

// checkOmitted refuses local and derived fields that nothing would fill.
func (s *shaper) checkOmitted(v visit, path string, seen map[visit]bool) {
	if v.Type == nil || seen[v] {
		return
	}
	seen[v] = true
	v.rebuilt = v.rebuilt || v.Rebuild != nil
	for _, f := range v.Omitted {
		switch at := path + "." + f.Var.Name(); {
		case f.Role == Local && v.many && v.Type != s.state.Type:
			s.errorf(f.Var.Pos(), "%s is local, but no one field of an initial value corresponds to it; "+
				"move it to the state, and if it is needed here too, mark this one //syncgen:derived", at)
		case f.Role == Derived && !v.rebuilt:
			s.errorf(f.Var.Pos(), "%s is derived, but nothing builds it; mark a method of %s //syncgen:rebuild", at, s.state.Name())
		}
	}
	for _, f := range v.Fields {
		s.checkOmitted(visit{f.Type, v.many, v.rebuilt}, path+"."+f.Var.Name(), seen)
	}
	for _, c := range v.Cases {
		s.checkOmitted(visit{c.Type, true, v.rebuilt}, path+".("+c.Name+")", seen)
	}
	if _, ok := v.Go.Underlying().(*types.Pointer); ok {
		s.checkOmitted(visit{v.Elem, v.many, v.rebuilt}, path, seen)
	} else {
		s.checkOmitted(visit{v.Elem, true, v.rebuilt}, path+"[]", seen)
	}
}

// checkNameable refuses a struct whose directives the generated code could not pass on.
func (s *shaper) checkNameable(t *Type, at site) {
	marked := t.Rebuild != nil || t.ListsCases() || slices.ContainsFunc(t.Omitted, func(f Omitted) bool { return f.Role != Mutex })
	if named := source.Named(t.Go); marked && named != nil && !s.visible(named.Obj()) {
		s.refuse(at, s.show(named)+" has directives, but is private to its package; export it")
	}
	if t.Rebuild != nil && !s.visible(t.Rebuild) {
		s.refuse(at, "its rebuild method "+t.Rebuild.Name()+" is private to its package; export it")
	}
}
