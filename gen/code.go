package gen

import (
	"crypto/sha256"
	"fmt"
	"go/constant"
	"go/types"
	"slices"

	"golang.org/x/tools/go/packages"

	"github.com/syncgen/syncgen/gen/internal/check"
	"github.com/syncgen/syncgen/gen/internal/load"
	"github.com/syncgen/syncgen/gen/internal/manifest"
	"github.com/syncgen/syncgen/gen/internal/model"
	"github.com/syncgen/syncgen/gen/internal/source"
)

// identifyCode notes in the model which declarations each marked method relies on and, for a
// mutator that is pure, the fingerprint of those and the modules that it uses.
func (r *run) identifyCode(program *source.Program, pkg *load.Package, m *model.Package) error {
	index, err := manifest.NewIndex(program, pkg.Package)
	if err != nil {
		return err
	}
	for _, s := range m.States {
		s.Enums = guardedConstants(program, s)
		common := append(reachedFrom(program, s.StorageFuncs()...), s.Named.Obj())
		var all []types.Object
		for _, method := range slices.Concat(s.Mutators, s.Reads) {
			reached := append(reachedFrom(program, method.Func), common...)
			all = append(all, reached...)
			relies := index.Closure(reached)
			if method.Pure {
				method.Code, method.Modules = codeOf(method, relies), modulesOf(pkg, method.Imports)
			}
			if !r.NoSource {
				method.Relies = relies
			}
		}
		s.Promoted = index.Promoted(all)
		if !r.NoSource && len(all) > 0 {
			s.Relies = index.Closure(common)
		}
	}
	return nil
}

// guardedConstants returns the members of a state's enums whose values the output can check.
func guardedConstants(program *source.Program, s *model.State) []*types.Const {
	var guarded []*types.Const
	for _, t := range s.Types {
		for _, c := range s.Meanings[t.Shape].Constants {
			kind, home := c.Val().Kind(), s.Named.Obj().Pkg()
			visible := c.Pkg() == home || c.Exported() && model.CanImport(home, c.Pkg().Path())
			if visible && (kind == constant.Int || kind == constant.String) && !program.Constrained(c.Pos()) && !slices.Contains(guarded, c) {
				guarded = append(guarded, c)
			}
		}
	}
	return guarded
}

func reachedFrom(program *source.Program, funcs ...*types.Func) []types.Object {
	var objects []types.Object
	for _, fn := range funcs {
		if root := program.Decl(fn); root != nil {
			for _, step := range check.Reached(program, root) {
				objects = append(objects, step.Decl.Obj)
			}
		}
	}
	return objects
}

// codeOf returns a mutator's second fingerprint. The first leaves out much that a call's
// result can depend on, such as the fields of local types, rebuild methods, conversions
// and the maps that are made for it.
func codeOf(m *model.Method, decls []manifest.Decl) string {
	text := []byte(m.Fingerprint)
	if len(m.Fills)+len(m.Retries) > 0 {
		text = fmt.Append(text, m.Fills, m.Retries)
	}
	for _, d := range decls {
		text = fmt.Append(text, " ", d.Hash)
	}
	sum := sha256.Sum256(text)
	return fmt.Sprintf("%x", sum[:8])
}

// modulesOf returns the sorted paths of the modules that provide some packages.
func modulesOf(pkg *load.Package, imports []string) []string {
	var modules []string
	for p := range packages.Postorder([]*packages.Package{pkg.Package}) {
		if p.Module != nil && slices.Contains(imports, p.PkgPath) {
			modules = append(modules, p.Module.Path)
		}
	}
	slices.Sort(modules)
	return slices.Compact(modules)
}
