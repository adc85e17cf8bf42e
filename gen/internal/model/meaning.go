package model

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/types"
	"net/url"
	"slices"
	"strings"

	"github.com/syncgen/syncgen/gen/internal/source"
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

// MeaningOf returns what a mutator's parameters or results stand for, as the log records it: the
// places of those that could be swapped unnoticed, other modules' units, and enums' constants.
// What the state stores too is left out or optional, since the lock guards that.
func (s *State) MeaningOf(vars []Var) string {
	storedTypes, storedFields := map[*types.TypeName]bool{}, map[schema.Site]bool{}
	for _, site := range sitesOf(s.Type) {
		storedTypes[s.Meanings[site.Type].Obj], storedFields[site.Declaration()] = true, true
	}
	var words []string
	for i, v := range vars {
		if v.Value == nil {
			continue
		}
		twin := func(other Var) bool {
			return other.Var != v.Var && other.Value != nil && other.Value.Kind() == v.Value.Kind()
		}
		sameType := func(other Var) bool { return other.Var != v.Var && types.Identical(other.Type(), v.Type()) }
		if v.Name() != "" && v.Name() != "_" && slices.ContainsFunc(vars, twin) {
			words = append(words, fmt.Sprintf("%s=%d", v.Name(), i))
		}
		if named := source.Named(v.Type()); named != nil && slices.ContainsFunc(vars, twin) && !slices.ContainsFunc(vars, sameType) {
			words = append(words, fmt.Sprintf("@%s=%d", named.Obj().Name(), i))
		}
		for _, site := range sitesOf(v.Value) {
			switch m := s.Meanings[site.Type]; {
			case m.Foreign:
				unit := fmt.Sprintf("%d%s:%s.%s", i, site.Path, m.Obj.Pkg().Name(), m.Obj.Name())
				if storedFields[site.Declaration()] {
					unit += "="
				}
				words = append(words, unit)
			case !storedTypes[m.Obj]:
				for _, c := range m.Constants {
					words = append(words, "."+c.Name()+"="+url.QueryEscape(strings.Trim(c.Val().ExactString(), `"`)))
				}
			}
		}
	}
	slices.Sort(words)
	return strings.Join(slices.Compact(words), " ")
}

func sitesOf(t *Type) []schema.Site { return (&schema.State{Type: t.Shape}).Sites() }

// constants returns the members of an enum. One constant alone makes none. A type without
// members has those of the type that it is defined from.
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
		if base := s.definedFrom(t.Obj()); base != nil {
			return s.constants(base)
		}
		return nil
	}
	slices.SortFunc(found, func(a, b *types.Const) int {
		x, y := s.pkg.Fset.Position(a.Pos()), s.pkg.Fset.Position(b.Pos())
		return cmp.Or(cmp.Compare(a.Pkg().Path(), b.Pkg().Path()), cmp.Compare(x.Filename, y.Filename), cmp.Compare(x.Offset, y.Offset))
	})
	return s.members(found)
}

// definedFrom returns the user's type U of a declaration "type T U", or nil.
func (s *shaper) definedFrom(t *types.TypeName) *types.Named {
	for _, p := range s.pkg.Local {
		for _, file := range p.Syntax {
			if p.Types != t.Pkg() || t.Pos() < file.FileStart || t.Pos() >= file.FileEnd {
				continue
			}
			for n := range ast.Preorder(file) {
				if spec, ok := n.(*ast.TypeSpec); ok && spec.Name.Pos() == t.Pos() {
					if base, ok := types.Unalias(p.TypesInfo.TypeOf(spec.Type)).(*types.Named); ok && s.owns(base.Obj()) {
						return base
					}
				}
			}
		}
	}
	return nil
}
