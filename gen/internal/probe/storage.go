package probe

import (
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/packages"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// storage stands in for the model, which would refuse most probes' states.
func storage(pkg *packages.Package) (s source.Storage) {
	marked := func(doc *ast.CommentGroup, verb string) bool {
		return doc != nil && slices.ContainsFunc(doc.List, func(c *ast.Comment) bool { return c.Text == "//syncgen:"+verb })
	}
	for _, file := range pkg.Syntax {
		for n := range ast.Preorder(file) {
			switch n := n.(type) {
			case *ast.Field:
				for _, name := range n.Names {
					if field, _ := pkg.TypesInfo.Defs[name].(*types.Var); marked(n.Doc, "local") {
						s.Local = append(s.Local, field)
					} else if marked(n.Doc, "derived") {
						s.Derived = append(s.Derived, field)
					}
				}
			case *ast.FuncDecl:
				if marked(n.Doc, "encode") {
					s.Whole = append(s.Whole, pkg.TypesInfo.TypeOf(n.Type.Params.List[0].Type))
				}
			case *ast.GenDecl:
				if marked(n.Doc, "oneof") {
					s.Cases = append(s.Cases, cases(pkg.Types, pkg.TypesInfo.Defs[n.Specs[0].(*ast.TypeSpec).Name].Type()))
				}
			}
		}
	}
	return s
}

func cases(pkg *types.Package, iface types.Type) source.Cases {
	found := source.Cases{Interface: iface}
	for _, name := range pkg.Scope().Names() {
		obj, ok := pkg.Scope().Lookup(name).(*types.TypeName)
		if !ok || types.IsInterface(obj.Type()) {
			continue
		}
		for _, t := range []types.Type{obj.Type(), types.NewPointer(obj.Type())} {
			if types.AssignableTo(t, iface) {
				found.Types = append(found.Types, t)
				break
			}
		}
	}
	return found
}
