// Package source indexes the user's code for the generator's analyses, and reads
// other modules' code when they ask for it.
package source

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
)

// A Diagnostic is a fault in the user's code.
type Diagnostic struct {
	Pos token.Pos
	// Message says what is wrong and how to fix it, on one line.
	Message string
	// Warning is set if generating may go on.
	Warning bool
}

// Where returns a short form of pos, for use inside a message.
func Where(fset *token.FileSet, pos token.Pos) string {
	at := fset.Position(pos)
	return fmt.Sprintf("%s:%d", filepath.Base(at.Filename), at.Line)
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

// A Program is the code that the analyses can see: the user's own, and that of
// the libraries which it reaches. A Program remembers what the analyses have
// worked out, so make one for each run. It is not safe for concurrent use.
type Program struct {
	Fset *token.FileSet
	Storage

	own     map[*types.Package]*packages.Package
	code    *index
	waivers map[*token.File][]ast.Node // has a key for each of the user's files

	load      Libraries
	libraries map[string]*library
	frozen    *Program
	whole     *Program // what a verified program is a part of
	memos     map[any]any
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
func NewProgram(pkgs []*packages.Package, load Libraries, storage Storage) *Program {
	p := &Program{
		own:     map[*types.Package]*packages.Package{},
		code:    newIndex(),
		waivers: map[*token.File][]ast.Node{},
	}
	byPath := func(a, b *packages.Package) int { return strings.Compare(a.PkgPath, b.PkgPath) }
	for _, pkg := range slices.SortedFunc(slices.Values(pkgs), byPath) {
		p.Fset = pkg.Fset
		p.own[pkg.Types] = pkg
		p.code.addPackage(pkg)
		for _, file := range pkg.Syntax {
			p.waivers[p.Fset.File(file.FileStart)] = waivedNodes(p.Fset, file)
		}
	}
	frozen := *p
	frozen.frozen, frozen.memos = &frozen, map[any]any{}
	p.frozen, p.memos = &frozen, map[any]any{}
	p.Storage, p.load, p.libraries = storage, load, map[string]*library{}
	return p
}

// Frozen returns the program as syncgen's first release saw it, with no library
// read and no later rule applied. Fingerprints are stored, so they rest on this view.
func (p *Program) Frozen() *Program { return p.frozen }

// IsFrozen reports whether p came from [Program.Frozen].
func (p *Program) IsFrozen() bool { return p == p.frozen }

// Owns reports whether obj is declared in the user's code.
func (p *Program) Owns(obj types.Object) bool { return p.own[obj.Pkg()] != nil }

// OwnsPos reports whether pos is in the user's code.
func (p *Program) OwnsPos(pos token.Pos) bool {
	_, ok := p.waivers[p.Fset.File(pos)]
	return ok
}

// Decl returns the user's declaration of obj, or nil.
func (p *Program) Decl(obj types.Object) *Decl {
	if fn, ok := obj.(*types.Func); ok {
		obj = fn.Origin()
	}
	return p.code.decls[obj]
}

// Decls returns the user's declarations, in the order of their source.
func (p *Program) Decls() []*Decl { return p.code.all }

// Users returns the declarations that name a function or package variable.
// For one of a library, those are the user's and its own package's.
func (p *Program) Users(obj types.Object) []*Decl {
	users := p.code.users[keyOf(obj)]
	if lib := p.libraries[Path(obj)]; lib != nil {
		users = slices.Concat(users, lib.users[keyOf(obj)])
	}
	return users
}

// Types returns the user's package-level types, other than interfaces.
func (p *Program) Types() []*types.Named { return p.code.named }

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
