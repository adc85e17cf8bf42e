package model

import (
	"go/ast"
	"go/types"

	"golang.org/x/tools/go/packages"

	"github.com/syncgen/syncgen/gen/internal/directive"
	"github.com/syncgen/syncgen/gen/internal/source"
)

// marks holds what the directives of all local packages say about types and fields.
type marks struct {
	dropped  map[types.Object][]string // by type or field
	oneOfs   map[types.Object][]listedCase
	roles    map[*types.Var]Role
	rebuilds map[types.Object]*types.Func // by type
	pairs    []Conversion
}

func newMarks() marks {
	return marks{
		dropped: map[types.Object][]string{}, oneOfs: map[types.Object][]listedCase{},
		roles: map[*types.Var]Role{}, rebuilds: map[types.Object]*types.Func{},
	}
}

// mark records the directives of one package.
func (b *builder) mark(p *packages.Package, uses []directive.Use) {
	var halves []directive.Use
	for _, use := range uses {
		switch use.Verb {
		case directive.Encode, directive.Decode:
			halves = append(halves, use)
		case directive.Rebuild:
			b.markRebuild(p.TypesInfo, use)
		case directive.Local, directive.Derived, directive.OneOf:
			for _, obj := range marked(p.TypesInfo, use) {
				b.markObject(p.Types, obj, use)
			}
		}
	}
	for _, use := range uses {
		if use.Verb != directive.Dropped {
			continue
		}
		for _, obj := range marked(p.TypesInfo, use) {
			if _, listed := b.oneOfs[obj]; !listed && (use.Field != nil || !isStruct(obj) && !isInterface(obj)) {
				b.errorf(use.Pos, "misplaced //syncgen:dropped; put it on the struct that had the field, or on the interface that had the case")
			}
			b.dropped[obj] = append(b.dropped[obj], use.Names...)
		}
	}
	b.pair(p, halves)
}

// marked returns the type, or the fields, that a directive is on.
func marked(info *types.Info, use directive.Use) []types.Object {
	if use.Type != nil {
		return []types.Object{info.Defs[use.Type.Name]}
	}
	var fields []types.Object
	for _, name := range use.Field.Names {
		fields = append(fields, info.Defs[name])
	}
	if fields == nil { // An embedded field is declared by its type's name.
		for n := range ast.Preorder(use.Field.Type) {
			if id, ok := n.(*ast.Ident); ok && info.Defs[id] != nil {
				return []types.Object{info.Defs[id]}
			}
		}
	}
	return fields
}

func (b *builder) markObject(pkg *types.Package, obj types.Object, use directive.Use) {
	field, _ := obj.(*types.Var)
	switch {
	case obj == nil: // It is declared twice.
	case use.Verb == directive.Local:
		b.roles[field] = Local
	case use.Verb == directive.Derived:
		b.roles[field] = Derived
	case field == nil && !isInterface(obj), field != nil && interfaceIn(field.Type()) == nil:
		b.errorf(use.Pos, "misplaced //syncgen:oneof; put it on an interface type, or on a field that holds an interface")
	default:
		b.oneOfs[obj] = append(b.oneOfs[obj], b.listCases(pkg, use)...)
	}
}

func isInterface(obj types.Object) bool {
	if obj == nil {
		return false
	}
	_, named := obj.Type().(*types.Named)
	return named && types.IsInterface(obj.Type())
}

func (b *builder) markRebuild(info *types.Info, use directive.Use) {
	fn, _ := info.Defs[use.Func.Name].(*types.Func)
	if fn == nil || fn.Signature().Recv() == nil {
		return
	}
	sig := fn.Signature()
	switch named := source.Named(sig.Recv().Type()); {
	case named == nil || !isStruct(named.Obj()) || pointee(sig.Recv().Type()) == nil ||
		sig.Params().Len()+sig.Results().Len()+sig.TypeParams().Len() > 0:
		b.errorf(fn.Pos(), "rebuild method %s must have a pointer to a struct as its receiver, and no parameters or results", fn.Name())
	case b.rebuilds[named.Obj()] != nil:
		b.errorf(fn.Pos(), "%s and %s both rebuild %s; keep one, and have it call the other", fn.Name(), b.rebuilds[named.Obj()].Name(), named.Obj().Name())
	default:
		b.rebuilds[named.Obj()] = fn
	}
}

// role says why a field is not stored, or returns 0.
func (m *marks) role(field *types.Var) Role {
	if role := m.roles[field.Origin()]; role != 0 || !isMutex(field.Type()) {
		return role
	}
	return Mutex
}

// visible reports whether the generated code can name obj.
func (b *builder) visible(obj types.Object) bool {
	return obj.Pkg() == b.pkg.Types || obj.Pkg() == nil || obj.Exported() && CanImport(b.pkg.Types, obj.Pkg().Path())
}
