package load

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
)

// A failedImport is an import that the go command could not supply.
type failedImport struct {
	spec *ast.ImportSpec
	err  error
}

// A declaration is a top-level function, type or variable, or a group of constants.
type declaration struct {
	node ast.Node
	file *ast.File
	info *types.Info
}

// neededImports returns the failed imports that would hide a stored type or blind
// the analyses. The rest are left to the compiler, so that a program can be
// generated before `go mod tidy` has fetched what only its main function uses.
func (c *checker) neededImports(root *packages.Package) []failedImport {
	if len(c.failed) == 0 {
		return nil
	}
	var needed []failedImport
	for _, d := range c.reached(root) {
		for _, failed := range c.failed[d.file] {
			if d.mayUse(failed.spec) {
				needed = append(needed, failed)
			}
		}
	}
	return needed
}

// mayUse allows for the name of a package that did not load being only a guess.
func (d declaration) mayUse(spec *ast.ImportSpec) bool {
	if spec.Name != nil && spec.Name.Name == "." {
		return true
	}
	for n := range ast.Preorder(d.node) {
		if selector, ok := n.(*ast.SelectorExpr); ok {
			if id, ok := selector.X.(*ast.Ident); ok {
				used := d.info.Uses[id]
				if used == nil && spec.Name == nil || used == d.info.PkgNameOf(spec) {
					return true
				}
			}
		}
	}
	return false
}

// reached returns root's declarations that have directives, the init functions,
// and all that those mention. A type brings all its methods.
func (c *checker) reached(root *packages.Package) []declaration {
	var found []declaration
	unseen := map[types.Object]declaration{}
	for _, p := range c.localTo(root) {
		for _, file := range p.Syntax {
			eachDeclaration(file, func(node ast.Node, names []*ast.Ident, docs ...*ast.CommentGroup) {
				d := declaration{node, file, p.TypesInfo}
				for _, name := range names {
					if obj := p.TypesInfo.Defs[name]; obj != nil {
						unseen[obj] = d
					}
				}
				if p == root && slices.ContainsFunc(docs, hasDirective) || len(names) == 1 && names[0].Name == "init" {
					found = append(found, d)
				}
			})
		}
	}
	reach := func(obj types.Object) {
		if d, ok := unseen[obj]; ok {
			delete(unseen, obj)
			found = append(found, d)
		}
	}
	for done := 0; done < len(found); {
		d := found[done]
		done++
		for n := range ast.Preorder(d.node) {
			id, _ := n.(*ast.Ident)
			obj := d.info.ObjectOf(id)
			reach(obj)
			if name, ok := obj.(*types.TypeName); ok {
				if named, ok := name.Type().(*types.Named); ok {
					for method := range named.Methods() {
						reach(method)
					}
				}
			}
		}
	}
	return found
}

func eachDeclaration(file *ast.File, visit func(node ast.Node, names []*ast.Ident, docs ...*ast.CommentGroup)) {
	for _, decl := range file.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			visit(decl, []*ast.Ident{decl.Name}, decl.Doc)
		case *ast.GenDecl:
			for _, spec := range decl.Specs {
				switch spec := spec.(type) {
				case *ast.TypeSpec:
					visit(spec, []*ast.Ident{spec.Name}, decl.Doc, spec.Doc)
				case *ast.ValueSpec:
					if decl.Tok == token.CONST && spec.Values == nil { // It repeats an earlier one's value.
						visit(decl, spec.Names)
					} else {
						visit(spec, spec.Names)
					}
				}
			}
		}
	}
}

func hasDirective(doc *ast.CommentGroup) bool {
	return doc != nil && slices.ContainsFunc(doc.List, func(c *ast.Comment) bool { return strings.HasPrefix(c.Text, "//syncgen:") })
}
