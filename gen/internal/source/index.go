package source

import (
	"go/ast"
	"go/types"

	"golang.org/x/tools/go/packages"
)

// An index holds the declarations of some packages.
type index struct {
	all   []*Decl
	decls map[types.Object]*Decl
	users map[key][]*Decl
	named []*types.Named
}

// A key names a function or package variable. A library's objects exist twice, as
// the compiler exported them and as its source declares them, and share a key.
type key struct{ path, member string }

func keyOf(obj types.Object) key { return key{Path(obj), Member(obj)} }

func newIndex() *index { return &index{decls: map[types.Object]*Decl{}, users: map[key][]*Decl{}} }

func (x *index) addPackage(pkg *packages.Package) {
	for _, file := range pkg.Syntax {
		for _, decl := range file.Decls {
			x.addDecl(decl, pkg.TypesInfo)
		}
	}
}

func (x *index) addDecl(decl ast.Decl, info *types.Info) {
	switch decl := decl.(type) {
	case *ast.FuncDecl:
		if decl.Body != nil {
			x.add(&Decl{Obj: info.Defs[decl.Name], Info: info, Func: decl})
		}
	case *ast.GenDecl:
		for _, spec := range decl.Specs {
			x.addSpec(spec, info)
		}
	}
}

func (x *index) addSpec(spec ast.Spec, info *types.Info) {
	switch spec := spec.(type) {
	case *ast.TypeSpec:
		if obj := info.Defs[spec.Name]; obj != nil {
			if named, ok := obj.Type().(*types.Named); ok && !types.IsInterface(named) {
				x.named = append(x.named, named)
			}
		}
	case *ast.ValueSpec:
		for i, name := range spec.Names {
			d := &Decl{Obj: info.Defs[name], Info: info}
			if n := len(spec.Values); n > 0 {
				d.Value = spec.Values[min(i, n-1)]
			}
			x.add(d)
		}
	}
}

func (x *index) add(d *Decl) {
	if d.Obj == nil {
		return // declared twice
	}
	x.all, x.decls[d.Obj] = append(x.all, d), d
	if d.Code() == nil {
		return
	}
	for n := range ast.Preorder(d.Code()) {
		if obj := Used(d.Info, n); obj != nil {
			if users := x.users[keyOf(obj)]; len(users) == 0 || users[len(users)-1] != d {
				x.users[keyOf(obj)] = append(users, d)
			}
		}
	}
}
