// Package source indexes the user's code for the generator's analyses.
package source

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
)

// A Diagnostic is a fault in the user's code.
type Diagnostic struct {
	Pos token.Pos
	// Message says what is wrong and how to mend it, on one line.
	Message string
	// Warning is set if generating may go on.
	Warning bool
}

// NewInfo returns a record for the type checker to fill with all that the
// generator reads.
func NewInfo() *types.Info {
	return &types.Info{
		Types:      map[ast.Expr]types.TypeAndValue{},
		Instances:  map[*ast.Ident]types.Instance{},
		Defs:       map[*ast.Ident]types.Object{},
		Uses:       map[*ast.Ident]types.Object{},
		Implicits:  map[ast.Node]types.Object{},
		Selections: map[*ast.SelectorExpr]*types.Selection{},
		Scopes:     map[ast.Node]*types.Scope{},
	}
}

// A Program is the code that the analyses can see. All other code is foreign,
// and known by its types alone. A Program remembers what the analyses have
// worked out, so make one for each run. It is not safe for concurrent use.
type Program struct {
	Fset *token.FileSet

	own     map[*types.Package]*packages.Package
	decls   map[types.Object]*Decl
	users   map[types.Object][]*Decl
	named   []*types.Named
	waivers map[*token.File][]ast.Node
	memos   map[any]any
}

// A Decl is a function with a body, or a package-level variable or constant.
type Decl struct {
	Obj  types.Object
	Info *types.Info
	// Func is set for a function.
	Func *ast.FuncDecl
	// Value is the initialiser of a variable or constant, if it has one.
	Value ast.Expr
}

// Code returns the function's body or the initialiser, or nil.
func (d *Decl) Code() ast.Node {
	if d.Func != nil {
		return d.Func.Body
	}
	return d.Value
}

// IsInit reports whether d is an init function.
func (d *Decl) IsInit() bool {
	return d.Func != nil && d.Func.Recv == nil && d.Obj.Name() == "init"
}

// NewProgram indexes pkgs: the target package, and every package of the user's
// modules that it imports. They need Fset, Syntax (with comments), Types and
// TypesInfo, from one load, and should have Module. They may have type errors,
// because the target can use names that are not generated yet.
func NewProgram(pkgs []*packages.Package) *Program {
	p := &Program{
		own:     map[*types.Package]*packages.Package{},
		decls:   map[types.Object]*Decl{},
		users:   map[types.Object][]*Decl{},
		waivers: map[*token.File][]ast.Node{},
		memos:   map[any]any{},
	}
	byPath := func(a, b *packages.Package) int { return strings.Compare(a.PkgPath, b.PkgPath) }
	for _, pkg := range slices.SortedFunc(slices.Values(pkgs), byPath) {
		p.Fset = pkg.Fset
		p.own[pkg.Types] = pkg
		for _, file := range pkg.Syntax {
			p.waivers[p.Fset.File(file.FileStart)] = waivedNodes(p.Fset, file)
			for _, decl := range file.Decls {
				p.index(decl, pkg.TypesInfo)
			}
		}
	}
	return p
}

func (p *Program) index(decl ast.Decl, info *types.Info) {
	switch decl := decl.(type) {
	case *ast.FuncDecl:
		if decl.Body != nil {
			p.add(&Decl{Obj: info.Defs[decl.Name], Info: info, Func: decl})
		}
	case *ast.GenDecl:
		for _, spec := range decl.Specs {
			p.indexSpec(spec, info)
		}
	}
}

func (p *Program) indexSpec(spec ast.Spec, info *types.Info) {
	switch spec := spec.(type) {
	case *ast.TypeSpec:
		if obj := info.Defs[spec.Name]; obj != nil {
			if named, ok := obj.Type().(*types.Named); ok && !types.IsInterface(named) {
				p.named = append(p.named, named)
			}
		}
	case *ast.ValueSpec:
		for i, name := range spec.Names {
			d := &Decl{Obj: info.Defs[name], Info: info}
			if n := len(spec.Values); n > 0 {
				d.Value = spec.Values[min(i, n-1)]
			}
			p.add(d)
		}
	}
}

func (p *Program) add(d *Decl) {
	if d.Obj == nil {
		return // declared twice
	}
	p.decls[d.Obj] = d
	if d.Code() == nil {
		return
	}
	for n := range ast.Preorder(d.Code()) {
		if obj := Used(d.Info, n); obj != nil {
			if users := p.users[obj]; len(users) == 0 || users[len(users)-1] != d {
				p.users[obj] = append(users, d)
			}
		}
	}
}

// Owns reports whether obj is declared in the user's code.
func (p *Program) Owns(obj types.Object) bool { return p.own[obj.Pkg()] != nil }

// Decl returns the declaration of obj, or nil if the program has none.
func (p *Program) Decl(obj types.Object) *Decl {
	if fn, ok := obj.(*types.Func); ok {
		obj = fn.Origin()
	}
	return p.decls[obj]
}

// Users returns the declarations that name a function or package variable.
func (p *Program) Users(obj types.Object) []*Decl { return p.users[obj] }

// Types returns the user's package-level types, other than interfaces.
func (p *Program) Types() []*types.Named { return p.named }

// Memo returns what compute returned the first time that it was given key.
// Each pair of key and result types has a table of its own.
func Memo[K comparable, V any](p *Program, key K, compute func() V) V {
	table, ok := p.memos[(*map[K]V)(nil)].(map[K]V)
	if !ok {
		table = map[K]V{}
		p.memos[(*map[K]V)(nil)] = table
	}
	v, ok := table[key]
	if !ok {
		v = compute()
		table[key] = v
	}
	return v
}
