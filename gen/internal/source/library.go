package source

import (
	"go/types"
	"regexp"

	"golang.org/x/tools/go/packages"
)

// Libraries returns another module's package with its Syntax, Types and TypesInfo,
// in the file set of the user's code, or nil if it cannot be read.
type Libraries func(path string) *packages.Package

// A library is a package of another module.
type library struct {
	*index
	members map[string]*Decl
}

// familiar matches the packages that the analyses know by table, as they do the
// standard library, and whose source would only take time.
var familiar = regexp.MustCompile(`^(` + regexp.QuoteMeta(RuntimePath) + `|github.com/shopspring/decimal|github.com/google/uuid|` +
	`github.com/pkg/errors|golang.org/x/(text|exp/maps|exp/slices|sys)|google.golang.org/protobuf)(/|$)`)

// RuntimePath is the import path of syncgen's runtime.
const RuntimePath = "github.com/syncgen/syncgen/runtime"

// InLibrary reports whether obj belongs to a package whose source is worth reading.
func (p *Program) InLibrary(obj types.Object) bool {
	return p.load != nil && obj != nil && !p.Owns(obj) && !IsStandard(obj) && !familiar.MatchString(Path(obj))
}

func (p *Program) libraryOf(obj types.Object) *library {
	path := Path(obj)
	if p.libraries[path] == nil {
		lib := &library{newIndex(), map[string]*Decl{}}
		if pkg := p.load(path); pkg != nil {
			lib.addPackage(pkg)
		}
		for _, d := range lib.decls {
			if !d.IsInit() && d.Obj.Name() != "_" {
				lib.members[Member(d.Obj)] = d
			}
		}
		p.libraries[path] = lib
	}
	return p.libraries[path]
}

// Source is [Program.Decl] for libraries too, which it reads on first use.
func (p *Program) Source(obj types.Object) *Decl {
	if !p.InLibrary(obj) {
		return p.Decl(obj)
	}
	if fn, ok := obj.(*types.Func); ok {
		if _, abstract := Abstract(fn); abstract {
			return nil
		}
	}
	return p.libraryOf(obj).members[Member(obj)]
}

// TypesBeside is [Program.Types] for the library that declares obj, if one does.
func (p *Program) TypesBeside(obj types.Object) []*types.Named {
	if !p.InLibrary(obj) {
		return nil
	}
	return p.libraryOf(obj).named
}
