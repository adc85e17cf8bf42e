package model

import (
	"cmp"
	"fmt"
	"go/types"
	"hash/crc32"
	"slices"

	"github.com/syncgen/syncgen/internal/schema"
)

// A Meaning is the named type of a stored number, or of a string that is an enum.
type Meaning struct {
	Obj *types.TypeName
	// Foreign says that the type is from outside the user's modules.
	Foreign bool
	// Constants are those of one of the user's enums, in the order of their declarations.
	Constants []*types.Const
}

// meanings returns the named types among those of a state, by their shapes.
func (s *shaper) meanings() map[*schema.Type]Meaning {
	meanings := map[*schema.Type]Meaning{}
	for _, t := range s.state.Types {
		stored := t
		for i := 0; s.converted[stored.Shape] && i < len(s.state.Types); i++ {
			stored = stored.Stored
		}
		named, _ := types.Unalias(stored.Go).(*types.Named)
		basic, _ := stored.Go.Underlying().(*types.Basic)
		if named == nil || basic == nil {
			continue
		}
		m := Meaning{Obj: named.Obj(), Foreign: !s.owns(named.Obj())}
		if !m.Foreign {
			m.Constants = s.constants(named)
		}
		if len(m.Constants) > 0 || basic.Info()&types.IsNumeric != 0 {
			meanings[t.Shape] = m
		}
	}
	return meanings
}

// MeaningOf returns a digest of what a mutator's parameters or results stand for, or 0 if their
// shapes say it all. It covers the names of those that could change places unnoticed, other
// modules' units, and the enums that the state does not store, which no lock guards.
func (s *State) MeaningOf(vars []Var) uint32 {
	stored := map[*types.TypeName]bool{}
	for _, site := range (&schema.State{Type: s.Type.Shape}).Sites() {
		stored[s.Meanings[site.Type].Obj] = true
	}
	var facts []byte
	for i, v := range vars {
		if v.Value == nil {
			continue
		}
		twin := func(other Var) bool {
			return other.Var != v.Var && other.Value != nil && other.Value.Kind() == v.Value.Kind()
		}
		if v.Name() != "" && slices.ContainsFunc(vars, twin) {
			facts = fmt.Appendln(facts, i, v.Name())
		}
		for _, site := range (&schema.State{Type: v.Value.Shape}).Sites() {
			switch m := s.Meanings[site.Type]; {
			case m.Foreign:
				facts = fmt.Appendln(facts, i, site.Path, m.Obj.Pkg().Name(), m.Obj.Name())
			case !stored[m.Obj]:
				for _, c := range m.Constants {
					facts = fmt.Appendln(facts, i, site.Path, c.Name(), c.Val().ExactString())
				}
			}
		}
	}
	return crc32.ChecksumIEEE(facts)
}

// constants returns the members of an enum. One constant alone makes none.
func (s *shaper) constants(t *types.Named) []*types.Const {
	var found []*types.Const
	for _, pkg := range slices.Compact([]*types.Package{t.Obj().Pkg(), s.pkg.Types}) {
		for _, name := range pkg.Scope().Names() {
			if c, ok := pkg.Scope().Lookup(name).(*types.Const); ok && types.Identical(c.Type(), t) {
				found = append(found, c)
			}
		}
	}
	if len(found) < 2 {
		return nil
	}
	slices.SortFunc(found, func(a, b *types.Const) int {
		x, y := s.pkg.Fset.Position(a.Pos()), s.pkg.Fset.Position(b.Pos())
		return cmp.Or(cmp.Compare(a.Pkg().Path(), b.Pkg().Path()), cmp.Compare(x.Filename, y.Filename), cmp.Compare(x.Offset, y.Offset))
	})
	return s.members(found)
}
