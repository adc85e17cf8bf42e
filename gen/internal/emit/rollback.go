package emit

import (
	"go/types"
	"slices"

	"github.com/dave/jennifer/jen"

	"github.com/syncgen/syncgen/gen/internal/footprint"
	"github.com/syncgen/syncgen/gen/internal/model"
	"github.com/syncgen/syncgen/internal/schema"
)

// captures reports whether a footprint depends on the state before the call.
func captures(f footprint.Footprint) bool {
	return slices.ContainsFunc(f.Places, func(p footprint.Place) bool {
		return p.Kind == footprint.Entry && p.Key.From == footprint.FromState
	})
}

// A rollback writes the function that restores one mutator's footprint.
type rollback struct {
	coder
	m                     *model.Method
	locals                *scope
	c, u, state, dst, src string

	usesArgs bool
	captured []jen.Code // statements that run before the mutator
}

// rollback returns m's Restore or Capture, as a method of the codec.
func (w *writer) rollback(m *model.Method, name string) jen.Code {
	decl, locals, codec := w.codecMethod(name)
	r := rollback{
		coder: coder{w, clone, codec}, m: m, locals: locals,
		c: locals.name("c"), u: locals.name("u"), state: locals.name("state"), dst: locals.name("dst"), src: locals.name("src"),
	}
	var restores []jen.Code
	for _, p := range m.Footprint.Places {
		restores = append(restores, r.restore(p)...)
	}

	update := jen.Id("_")
	if r.usesArgs {
		update = jen.Id(locals.name("update"))
		r.captured = slices.Insert(r.captured, 0, jen.Code(jen.Id(r.u).Op(":=").Add(update).Assert(w.generic(m.UpdateName))))
	}
	updateParam, params := jen.Add(update, w.generic(w.Names.Update)), w.copyParams(r.c, r.dst, r.src)
	if !captures(m.Footprint) {
		return decl.Params(slices.Insert(params, 1, jen.Code(updateParam))...).Block(append(r.captured, restores...)...)
	}
	return decl.Params(updateParam, jen.Id(r.state).Add(pointer(w.state()))).Func().Params(params...).
		Block(append(r.captured, jen.Return(jen.Func().Params(params...).Block(restores...)))...)
}

// restore returns the statements that restore p. Where p lies within a value that
// is only ever copied whole, such as one that marshals itself, they restore that.
func (r *rollback) restore(p footprint.Place) []jen.Code {
	t, path := r.Type, p.Path
	for i, v := range p.Path {
		at := slices.IndexFunc(t.Fields, func(f model.Field) bool { return f.Var.Name() == v.Name() })
		if at < 0 {
			path, p.Kind = path[:i], footprint.Whole
			break
		}
		t = t.Fields[at].Type
	}
	c, dst, src := jen.Id(r.c), variable(selector(r.dst, path)), selector(r.src, path)
	switch {
	case p.Kind == footprint.Tail && t.Shape.Kind == schema.Slice:
		return []jen.Code{r.wire("RestoreLength").Call(c, dst.addr, src, r.element(t.Elem))}
	case p.Kind == footprint.Entry && t.Shape.Kind == schema.Map:
		entry := func(key jen.Code) jen.Code {
			return r.wire("RestoreKey").Call(c, dst.addr, src, key, r.element(t.Elem))
		}
		if p.Key.From != footprint.FromParamKeys {
			return []jen.Code{entry(r.key(p.Key))}
		}
		key := jen.Id(newScope(r.locals, nil).name("key"))
		return []jen.Code{jen.For(jen.Add(key).Op(":=").Range().Add(r.key(p.Key))).Block(entry(key))}
	}
	return []jen.Code{jen.Add(dst.operand).Op("=").Add(src), r.call(c, t, dst)}
}

// key returns an expression for k that is valid when restoring.
func (r *rollback) key(k footprint.Key) jen.Code {
	switch k.From {
	case footprint.FromConst:
		return jen.Id(k.Const.ExactString())
	case footprint.FromState:
		name, value := r.locals.name("key"), selector(r.state, k.Path)
		if k.Offset != 0 {
			value.Op("+").Lit(k.Offset)
		}
		r.captured = append(r.captured, jen.Id(name).Op(":=").Add(value))
		return jen.Id(name)
	}
	r.usesArgs = true
	if r.m.Stamped {
		k.Param--
	}
	return selector(r.u+"."+fieldNames(r.m)[k.Param], k.Path)
}

func selector(root string, path []*types.Var) *jen.Statement {
	expr := jen.Id(root)
	for _, v := range path {
		expr.Dot(v.Name())
	}
	return expr
}
