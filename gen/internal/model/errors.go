package model

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/syncgen/syncgen/gen/internal/directive"
)

func oneLine(e types.Error) string { return strings.Join(strings.Fields(e.Msg), " ") }

// typeError explains a type that did not compile, by an error on its line if any.
func (b *builder) typeError(pos token.Pos) string {
	for _, p := range b.pkg.Local {
		for _, e := range p.TypeErrors {
			switch {
			case b.path(e.Pos) != b.path(pos) || b.where(e.Pos) != b.where(pos):
			case strings.HasPrefix(e.Msg, "undefined: ") && strings.HasSuffix(e.Msg, "Update"):
				return oneLine(e) + "; if syncgen generates that type, it cannot be stored: declare a struct of your own"
			default:
				return oneLine(e)
			}
		}
	}
	return "its type does not compile, or comes from C or from syncgen's own output; fix it or use another"
}

// reportTypeErrors passes on the type errors within marked functions and their
// helpers, which the analyses would otherwise misread. Others are left to the
// compiler: they may come only from the lack of the names about to be generated.
func (b *builder) reportTypeErrors(uses []directive.Use, generated map[string]bool) {
	var marked []types.Object
	for _, use := range uses {
		if use.Func != nil {
			marked = append(marked, b.pkg.TypesInfo.Defs[use.Func.Name])
		}
	}
	bodies := b.calledBodies(marked)
	for _, p := range b.pkg.Local {
		for _, e := range p.TypeErrors {
			if e.Soft || generated[strings.TrimPrefix(e.Msg, "undefined: ")] {
				continue
			}
			if slices.ContainsFunc(bodies, func(f function) bool { return f.body.Pos() <= e.Pos && e.Pos < f.body.End() }) {
				b.errorf(e.Pos, "%s", oneLine(e))
			}
		}
	}
}

// A function is the body of one of the user's, with the types of its package.
type function struct {
	body *ast.BlockStmt
	info *types.Info
}

// calledBodies returns the given functions, and those of the user's that they name,
// however indirectly.
func (b *builder) calledBodies(roots []types.Object) []function {
	unseen := map[types.Object]function{}
	for _, p := range b.pkg.Local {
		for _, file := range p.Syntax {
			for _, decl := range file.Decls {
				if fn, ok := decl.(*ast.FuncDecl); ok && fn.Body != nil {
					unseen[p.TypesInfo.Defs[fn.Name]] = function{fn.Body, p.TypesInfo}
				}
			}
		}
	}
	var (
		bodies []function
		visit  func(types.Object)
	)
	visit = func(obj types.Object) {
		fn, ok := obj.(*types.Func)
		if !ok {
			return
		}
		f, ok := unseen[fn.Origin()]
		if !ok {
			return
		}
		delete(unseen, fn.Origin())
		bodies = append(bodies, f)
		for n := range ast.Preorder(f.body) {
			if id, ok := n.(*ast.Ident); ok {
				visit(f.info.Uses[id])
			}
		}
	}
	for _, root := range roots {
		visit(root)
	}
	return bodies
}
