package emit

import (
	"go/types"
	"slices"

	"github.com/dave/jennifer/jen"

	"github.com/syncgen/syncgen/gen/internal/model"
	"github.com/syncgen/syncgen/internal/schema"
)

// A helper is the codec's methods for one type, of which only those used are written.
type helper struct {
	t     *model.Type
	label string
	used  [len(passes)]bool
	funcs [len(passes)]jen.Code
}

// A pendingMethod is a helper's method that has been used but not yet written.
type pendingMethod struct {
	*helper
	pass pass
}

func (h *helper) name(p pass) string { return model.Unexported(passes[p].verb) + h.label }

func (w *writer) helper(t *model.Type) *helper {
	if w.helperFor[t] == nil {
		w.helperFor[t] = &helper{t: t, label: w.methods.name(label(t.Go))}
		w.helpers = append(w.helpers, w.helperFor[t])
	}
	return w.helperFor[t]
}

// useHelper returns the name of the codec's method that does a pass to a t.
func (w *writer) useHelper(t *model.Type, p pass) string {
	h := w.helper(t)
	if !h.used[p] {
		h.used[p], w.pending = true, append(w.pending, pendingMethod{h, p})
	}
	return h.name(p)
}

// label describes a type in a word, such as "StringSlice".
func label(t types.Type) string {
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		name := model.Capital(t.Obj().Name())
		for arg := range t.TypeArgs().Types() {
			if _, ok := arg.(*types.TypeParam); !ok {
				name += label(arg)
			}
		}
		return name
	case *types.TypeParam:
		return model.Capital(t.Obj().Name())
	case *types.Basic:
		return model.Capital(t.Name())
	case *types.Interface:
		return "Any"
	case *types.Pointer:
		return label(t.Elem()) + "Pointer"
	case *types.Slice:
		return label(t.Elem()) + "Slice"
	case *types.Array:
		return label(t.Elem()) + "Array"
	case *types.Map:
		return label(t.Key()) + label(t.Elem()) + "Map"
	}
	return "Struct"
}

// helperFuncs returns the methods that have been used, and those that they use,
// grouped by type.
func (w *writer) helperFuncs() []jen.Code {
	for len(w.pending) > 0 {
		next := w.pending[0]
		w.pending = w.pending[1:]
		next.funcs[next.pass] = w.helperFunc(next.helper, next.pass)
	}
	var decls []jen.Code
	for _, h := range w.helpers {
		for _, decl := range h.funcs {
			if decl != nil {
				decls = append(decls, decl)
			}
		}
	}
	return decls
}

func (w *writer) helperFunc(h *helper, p pass) jen.Code {
	decl, locals, codec := w.codecMethod(h.name(p))
	c := coder{w, p, codec}
	tool, v := locals.name(passes[p].toolName), locals.name("v")
	decl.Params(jen.Id(tool).Add(pointer(w.wire(passes[p].tool))), jen.Id(v).Add(pointer(w.spell(h.t.Go))))
	return decl.BlockFunc(func(g *jen.Group) {
		if recursive(h.t) {
			g.If(jen.Id(tool).Dot("Deep").Call()).Block(
				w.wire("Resume").Call(jen.Id(tool), jen.Id(v), jen.Add(codec).Dot(h.name(p))),
				jen.Return())
		}
		if h.t.Shape.Kind != schema.Struct {
			g.Add(c.call(jen.Id(tool), h.t, place{jen.Id(v), jen.Id(v)}))
			return
		}
		source := tool
		switch p {
		case encode:
			g.Id(tool).Dot("Struct").Call(jen.Lit(len(h.t.Fields)))
		case decode:
			source = locals.name("fields")
			g.Id(source).Op(":=").Id(tool).Dot("Struct").Call()
		}
		for _, f := range h.t.Fields {
			fieldTool := jen.Id(source)
			if p != clone {
				fieldTool.Dot("Field").Call(jen.Lit(f.Name))
			}
			g.Add(c.call(fieldTool, f.Type, variable(jen.Id(v).Dot(f.Var.Name()))))
		}
		if p == decode {
			g.Id(source).Dot("End").Call()
		}
		for _, f := range h.t.Omitted {
			switch addr := jen.Op("&").Id(v).Dot(f.Var.Name()); {
			case f.Role == model.Mutex && (p == clone || p == decode && !model.Guarded(f.Var.Type())):
				g.Add(w.wire("NewMutex")).Call(addr)
			case f.Role == model.Derived && p == clone:
				g.Add(w.wire("Forget")).Call(addr)
			}
		}
	})
}

// recursive reports whether a helper for t must watch the depth of the stack. Every
// cycle of helpers has a struct or a named type on it.
func recursive(t *model.Type) bool {
	_, named := types.Unalias(t.Go).(*types.Named)
	return (named || t.Kind() == schema.Struct) && slices.Contains(model.Reach(t.Children()...), t)
}
