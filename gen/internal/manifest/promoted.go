package manifest

import (
	"cmp"
	"go/types"
	"slices"
)

// A Promotion is the methods that a type gets through Depth embedded fields.
type Promotion struct {
	Type    *types.Named
	Depth   int
	Methods []string
}

// Promoted returns, sorted, the methods in the closure of the objects that one of its
// types gets from an embedded field. It leaves out a type that some builds lack.
func (x *Index) Promoted(objects []types.Object) []Promotion {
	var all []Promotion
	reached := x.reached(objects)
	for obj := range reached {
		named, _ := obj.Type().(*types.Named)
		if named == nil || named.Obj() != obj || x.nodes[obj] == nil || x.program.Constrained(obj.Pos()) {
			continue
		}
		byDepth := map[int][]string{}
		for method := range types.NewMethodSet(types.NewPointer(named)).Methods() {
			fn, depth := method.Obj().(*types.Func), len(method.Index())-1
			if depth > 0 && reached[fn.Origin()] && (fn.Exported() || fn.Pkg() == x.pkg.Types) {
				byDepth[depth] = append(byDepth[depth], fn.Name())
			}
		}
		for depth, names := range byDepth {
			all = append(all, Promotion{named, depth, slices.Sorted(slices.Values(names))})
		}
	}
	slices.SortFunc(all, func(a, b Promotion) int {
		return cmp.Or(cmp.Compare(a.Type.Obj().Name(), b.Type.Obj().Name()), cmp.Compare(a.Depth, b.Depth))
	})
	return all
}
