package source

import (
	"go/ast"
	"go/types"
	"maps"

	"golang.org/x/tools/go/packages"
)

// Verified returns the program as the footprints of home's mutators may see it.
// It has only the code that a running process compares with its source: that of
// home itself, less the files that may differ from build to build.
func (p *Program) Verified(home *types.Package) *Program {
	return Memo(p, home, func() *Program {
		view := *p
		view.whole, view.load, view.memos = p, nil, map[any]any{}
		view.own = map[*types.Package]*packages.Package{home: p.own[home]}
		view.code = &index{decls: maps.Clone(p.code.decls), users: p.code.users, named: p.code.named}
		maps.DeleteFunc(view.code.decls, func(obj types.Object, _ *Decl) bool { return view.Unverified(obj) })
		return &view
	})
}

// IsVerified reports whether p came from [Program.Verified].
func (p *Program) IsVerified() bool { return p.whole != nil }

// Unverified reports whether p came from [Program.Verified], and obj can change
// without a running process noticing.
func (p *Program) Unverified(obj types.Object) bool {
	switch {
	case !p.IsVerified() || obj.Pkg() == nil:
		return false
	case !p.Owns(obj):
		return p.whole.Owns(obj) || !IsStandard(obj) && !familiar.MatchString(Path(obj))
	}
	return p.Unembeddable(obj.Pos()) != ""
}

// Definition returns the expression that gives one of the user's constants its value,
// or nil. In a group that may be the expression of an earlier constant.
func (p *Program) Definition(obj *types.Const) ast.Expr {
	pkg := p.own[obj.Pkg()]
	if pkg == nil {
		return nil
	}
	return Memo(p, pkg, func() map[types.Object]ast.Expr {
		definitions := map[types.Object]ast.Expr{}
		for _, file := range pkg.Syntax {
			var values []ast.Expr
			for n := range ast.Preorder(file) {
				spec, ok := n.(*ast.ValueSpec)
				if !ok {
					continue
				}
				if len(spec.Values) > 0 {
					values = spec.Values
				}
				for i, name := range spec.Names[:min(len(spec.Names), len(values))] {
					definitions[pkg.TypesInfo.Defs[name]] = values[i]
				}
			}
		}
		return definitions
	})[obj]
}
