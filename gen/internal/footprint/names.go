package footprint

import (
	"go/types"
	"slices"
	"strings"
)

// canName reports whether generated code can refer to obj.
func (b *builder) canName(obj types.Object) bool {
	home, from := b.fn.Pkg(), obj.Pkg()
	switch {
	case from == nil:
		return home.Scope().Lookup(obj.Name()) == nil
	case obj.Name() == "_", from != home && !obj.Exported():
		return false
	case obj.Parent() == nil: // a field or a method
		return true
	}
	return obj.Parent() == from.Scope() && (from == home || canImport(home, from.Path()))
}

func canImport(home *types.Package, path string) bool {
	at := strings.LastIndex("/"+path+"/", "/internal/")
	return at < 0 || at > 0 && strings.HasPrefix(home.Path()+"/", path[:at])
}

// canSpell reports whether generated code can write t down. A type parameter does
// not count, since each method has its own.
func (b *builder) canSpell(t types.Type) bool {
	switch t := t.(type) {
	case *types.Basic:
		return t.Kind() != types.Invalid && t.Kind() != types.UnsafePointer && b.fn.Pkg().Scope().Lookup(t.Name()) == nil
	case interface {
		Obj() *types.TypeName
		TypeArgs() *types.TypeList
	}:
		return b.canName(t.Obj()) && !slices.ContainsFunc(slices.Collect(t.TypeArgs().Types()), func(arg types.Type) bool { return !b.canSpell(arg) })
	case *types.Struct:
		return !slices.ContainsFunc(slices.Collect(t.Fields()), func(f *types.Var) bool { return !b.canName(f) || !b.canSpell(f.Type()) })
	case *types.Interface:
		return t.Empty()
	case *types.Map:
		return b.canSpell(t.Key()) && b.canSpell(t.Elem())
	case interface{ Elem() types.Type }:
		return b.canSpell(t.Elem())
	}
	return false
}

// field returns the named field of t, or nil if generated code cannot select it.
func (b *builder) field(t types.Type, name string) *types.Var {
	st, _ := t.Underlying().(*types.Struct)
	for i := 0; st != nil && i < st.NumFields(); i++ {
		if field := st.Field(i); field.Name() == name && b.canName(field) {
			return field
		}
	}
	return nil
}

// isOpaque reports whether a t is only ever stored and compared as a whole.
func (b *builder) isOpaque(t types.Type) bool {
	st, _ := t.Underlying().(*types.Struct)
	return b.p.IsWhole(t) || st != nil && slices.ContainsFunc(slices.Collect(st.Fields()), func(f *types.Var) bool {
		return !f.Exported() && f.Pkg() != b.fn.Pkg()
	})
}
