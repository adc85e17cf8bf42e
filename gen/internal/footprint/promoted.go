package footprint

import (
	"go/types"
	"slices"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// OfPromoted is [Of] for a mutator that a state of the package home gets through
// embedded fields. Its places lead from the state, but its expressions still start
// from the mutator's own receiver.
func OfPromoted(p *source.Program, home *types.Package, embedded []*types.Var, fn *types.Func, rebuilds ...*types.Func) Footprint {
	var prefix []Step
	exact := fn.Pkg() == home && fn.Signature().RecvTypeParams().Len() == 0
	for _, field := range embedded {
		// A derived field can lead out of the embedded struct.
		if len(rebuilds) > 0 || p.IsWhole(field.Type()) || !field.Exported() && field.Pkg() != home {
			return Footprint{Everything: true, MayShare: true}
		}
		_, isPointer := field.Type().Underlying().(*types.Pointer)
		prefix, exact = append(prefix, Step{Kind: Field, Field: field}), exact && !isPointer
	}
	whole := Footprint{Places: []Place{{Path: prefix}}, MayShare: true}
	if !exact {
		return whole
	}
	f := Of(p, fn)
	if f.Everything {
		return whole
	}
	for i := range f.Places {
		f.Places[i].Path = slices.Concat(prefix, f.Places[i].Path)
	}
	return f
}
