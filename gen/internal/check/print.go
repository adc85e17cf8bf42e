package check

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"github.com/syncgen/syncgen/gen/internal/source"
)

func (s *scan) hasPointerVerb(e ast.Expr) bool {
	format := s.info.Types[e].Value
	return format != nil && strings.Contains(format.ExactString(), "%p")
}

// showsAddress reports whether fmt may print an address for a value of type t.
// It follows a pointer only at the top, and only to something composite.
func showsAddress(t types.Type, top bool, within []types.Type) bool {
	return !source.Prints(t) && partsShowAddress(t, top, within)
}

func partsShowAddress(t types.Type, top bool, within []types.Type) bool {
	if slices.Contains(within, t) {
		return false
	}
	within = append(within, t)
	switch t := t.Underlying().(type) {
	case *types.Signature, *types.Chan, *types.Interface:
		return true
	case *types.Pointer:
		switch t.Elem().Underlying().(type) {
		case *types.Struct, *types.Slice, *types.Array, *types.Map:
			return !top || partsShowAddress(t.Elem(), false, within)
		}
		return true
	case *types.Struct:
		return slices.ContainsFunc(slices.Collect(t.Fields()), func(field *types.Var) bool {
			if field.Exported() {
				return showsAddress(field.Type(), false, within)
			}
			return partsShowAddress(field.Type(), false, within) // fmt cannot call its methods
		})
	case interface{ Elem() types.Type }:
		return showsAddress(t.Elem(), false, within)
	}
	return false
}
