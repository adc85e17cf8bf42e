package source

import (
	"bytes"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// AssignedByImporter returns a place in v's module, outside v's package, where
// the package variable v is assigned to or has its address taken. It goes by
// syntax alone, because packages that import the target are not loaded.
func (p *Program) AssignedByImporter(v *types.Var) token.Pos {
	pkg := p.own[v.Pkg()]
	if !v.Exported() || pkg == nil || pkg.Module == nil {
		return token.NoPos
	}
	assigned := Memo(p, pkg, func() map[string]token.Pos {
		assigned := map[string]token.Pos{}
		for _, file := range p.filesImporting(pkg.Module.Dir, pkg.PkgPath) {
			noteAssigned(assigned, file, importName(file, pkg.Types))
		}
		return assigned
	})
	return assigned[v.Name()]
}

// filesImporting parses the files of the module in dir that mention an import
// path. It passes over tests, and files that cannot be read.
func (p *Program) filesImporting(dir, path string) []*ast.File {
	var files []*ast.File
	_ = filepath.WalkDir(dir, func(name string, entry fs.DirEntry, _ error) error {
		base := filepath.Base(name)
		switch {
		case entry == nil || name == dir:
		case entry.IsDir():
			if _, err := os.Stat(filepath.Join(name, "go.mod")); err == nil ||
				base == "vendor" || base == "testdata" || base[0] == '.' || base[0] == '_' {
				return fs.SkipDir
			}
		case strings.HasSuffix(base, ".go") && !strings.HasSuffix(base, "_test.go"):
			if text, _ := os.ReadFile(name); bytes.Contains(text, []byte(strconv.Quote(path))) {
				if file, _ := parser.ParseFile(p.Fset, name, text, parser.SkipObjectResolution); file != nil {
					files = append(files, file)
				}
			}
		}
		return nil
	})
	return files
}

// Assignment returns where d plainly changes the package variable v, or takes its
// address. It goes by syntax alone, which is cheap enough for a whole library.
func (d *Decl) Assignment(v *types.Var) token.Pos {
	for n := range ast.Preorder(d.Code()) {
		for _, e := range written(n) {
			if used := Used(d.Info, rootOf(d.Info, e)); used != nil && keyOf(used) == keyOf(v) {
				return e.Pos()
			}
		}
	}
	return token.NoPos
}

// rootOf returns the name of the variable that e is a part of.
func rootOf(info *types.Info, e ast.Expr) ast.Node {
	switch e := ast.Unparen(e).(type) {
	case *ast.SelectorExpr:
		if info.Selections[e] == nil {
			return e.Sel
		}
		return rootOf(info, e.X)
	case *ast.IndexExpr:
		return rootOf(info, e.X)
	case *ast.StarExpr:
		return rootOf(info, e.X)
	}
	return e
}

func importName(file *ast.File, pkg *types.Package) string {
	for _, spec := range file.Imports {
		if spec.Path.Value != strconv.Quote(pkg.Path()) {
			continue
		}
		if spec.Name != nil {
			return spec.Name.Name
		}
		return pkg.Name()
	}
	return ""
}

// noteAssigned adds the members of the package named pkg that file writes to.
func noteAssigned(assigned map[string]token.Pos, file *ast.File, pkg string) {
	for n := range ast.Preorder(file) {
		for _, e := range written(n) {
			if name := memberAtRoot(e, pkg); name != "" && !assigned[name].IsValid() {
				assigned[name] = e.Pos()
			}
		}
	}
}

func written(n ast.Node) []ast.Expr {
	switch n := n.(type) {
	case *ast.AssignStmt:
		return n.Lhs
	case *ast.IncDecStmt:
		return []ast.Expr{n.X}
	case *ast.UnaryExpr:
		if n.Op == token.AND {
			return []ast.Expr{n.X}
		}
	case *ast.CallExpr:
		if name := types.ExprString(n.Fun); len(n.Args) > 0 && (name == "delete" || name == "clear" || name == "copy") {
			return n.Args[:1]
		}
	}
	return nil
}

// memberAtRoot returns X if e is pkg.X, or a part of it.
func memberAtRoot(e ast.Expr, pkg string) string {
	switch e := ast.Unparen(e).(type) {
	case *ast.SelectorExpr:
		if id, ok := e.X.(*ast.Ident); ok && id.Name == pkg {
			return e.Sel.Name
		}
		return memberAtRoot(e.X, pkg)
	case *ast.IndexExpr:
		return memberAtRoot(e.X, pkg)
	case *ast.StarExpr:
		return memberAtRoot(e.X, pkg)
	}
	return ""
}
