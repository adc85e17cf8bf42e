package emit

import (
	"go/types"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/dave/jennifer/jen"

	"github.com/syncgen/syncgen/gen/internal/model"
	"github.com/syncgen/syncgen/gen/internal/source"
)

// A speller writes types and imported names for one file, and keeps its imports.
type speller struct {
	pkg      *types.Package
	names    *scope            // what an import must not be called
	imported map[string]string // from path to name
	renamed  map[string]bool   // paths that do not end in their package's name
}

func newSpeller(pkg *types.Package, global *scope) *speller {
	s := &speller{pkg, newScope(global, nil), map[string]string{}, map[string]bool{}}
	s.names.reserve(types.Universe.Names()...)
	s.names.reserve("init")
	return s
}

func (s *speller) importName(path, want string) string {
	if s.imported[path] == "" {
		s.imported[path] = s.names.name(want)
	}
	return s.imported[path]
}

func (s *speller) qual(importPath, name string) *jen.Statement {
	return jen.Id(s.importName(importPath, path.Base(importPath))).Dot(name)
}

const (
	wirePath     = source.RuntimePath + "/wire"
	protobufPath = source.RuntimePath + "/protobuf"
	verifyPath   = source.RuntimePath + "/verify"
	segmentPath  = source.RuntimePath + "/segment"
)

func (s *speller) runtime(name string) *jen.Statement { return s.qual(source.RuntimePath, name) }
func (s *speller) wire(name string) *jen.Statement    { return s.qual(wirePath, name) }

// imports returns the import declaration, with the standard library first.
func (s *speller) imports() jen.Code {
	var std, others []jen.Code
	for _, importPath := range slices.Sorted(maps.Keys(s.imported)) {
		spec := jen.Lit(importPath)
		if name := s.imported[importPath]; name != path.Base(importPath) || s.renamed[importPath] {
			spec = jen.Id(name).Add(spec)
		}
		if first, _, _ := strings.Cut(importPath, "/"); strings.Contains(first, ".") {
			others = append(others, spec)
		} else {
			std = append(std, spec)
		}
	}
	return jen.Id("import").Defs(slices.Concat(std, []jen.Code{jen.Empty()}, others)...)
}

func (s *speller) typeString(t types.Type) string { return types.TypeString(t, s.qualifier) }

// qualifier returns the name under which p is imported, or "" for the package itself.
func (s *speller) qualifier(p *types.Package) string {
	if p == s.pkg {
		return ""
	}
	s.renamed[p.Path()] = p.Name() != path.Base(p.Path())
	return s.importName(p.Path(), p.Name())
}

func (s *speller) spell(t types.Type) *jen.Statement { return jen.Id(s.typeString(t)) }

// canSpell reports whether the package can write t down. It cannot always: the
// type of another package's exported field may be unexported, or internal.
func (s *speller) canSpell(t types.Type) bool {
	switch t := t.(type) {
	case *types.Basic:
		return s.pkg.Scope().Lookup(t.Name()) == nil
	case interface {
		Obj() *types.TypeName
		TypeArgs() *types.TypeList
	}:
		for arg := range t.TypeArgs().Types() {
			if !s.canSpell(arg) {
				return false
			}
		}
		from := t.Obj().Pkg()
		return from == nil || from == s.pkg || t.Obj().Exported() && model.CanImport(s.pkg, from.Path())
	case *types.Map:
		return s.canSpell(t.Key()) && s.canSpell(t.Elem())
	case interface{ Elem() types.Type }:
		return s.canSpell(t.Elem())
	case *types.Struct:
		for f := range t.Fields() {
			if !f.Exported() && f.Pkg() != s.pkg || !s.canSpell(f.Type()) {
				return false
			}
		}
	}
	return true
}

// resolve returns t with its aliases replaced by what they stand for today, as
// far as that can be spelled.
func (s *speller) resolve(t types.Type) types.Type {
	switch t := t.(type) {
	case *types.Alias:
		if actual := s.resolve(t.Rhs()); t.Obj().Pkg() != nil && s.canSpell(actual) {
			return actual
		}
	case *types.Pointer:
		return types.NewPointer(s.resolve(t.Elem()))
	case *types.Slice:
		return types.NewSlice(s.resolve(t.Elem()))
	case *types.Array:
		return types.NewArray(s.resolve(t.Elem()), t.Len())
	case *types.Map:
		return types.NewMap(s.resolve(t.Key()), s.resolve(t.Elem()))
	}
	return t
}
