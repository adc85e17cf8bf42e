package emit

import (
	"go/constant"
	"go/types"
	"slices"

	"github.com/dave/jennifer/jen"

	"github.com/syncgen/syncgen/gen/internal/footprint"
	"github.com/syncgen/syncgen/gen/internal/model"
)

// captures reports whether a footprint depends on the state before the call.
func captures(f footprint.Footprint) bool {
	return slices.ContainsFunc(f.Places, func(p footprint.Place) bool {
		return p.Kind == footprint.Entry && p.Key.From == footprint.FromState
	})
}

// A rollback writes a function that restores or settles one mutator's footprint.
type rollback struct {
	coder
	m                     *model.Method
	locals                *scope
	c, u, state, dst, src string

	usesArgs bool
	captured []jen.Code // statements that run before the mutator
}

func (w *writer) newRollback(m *model.Method, name string) (decl *jen.Statement, r *rollback) {
	decl, locals, codec := w.codecMethod(name)
	return decl, &rollback{
		coder: coder{w, clone, codec}, m: m, locals: locals,
		c: locals.name("c"), u: locals.name("u"), state: locals.name("state"), dst: locals.name("dst"), src: locals.name("src"),
	}
}

// updateParam declares the update, once it is known whether its arguments are used.
func (r *rollback) updateParam() jen.Code {
	update := jen.Id("_")
	if r.usesArgs {
		update = jen.Id(r.locals.name("update"))
		r.captured = slices.Insert(r.captured, 0, jen.Code(jen.Id(r.u).Op(":=").Add(update).Assert(r.generic(r.m.UpdateName))))
	}
	return jen.Add(update, r.generic(r.Names.Update))
}

// rollback returns m's Restore or Capture, as a method of the codec.
func (w *writer) rollback(m *model.Method, name string) jen.Code {
	decl, r := w.newRollback(m, name)
	var restores []jen.Code
	for _, p := range w.Written(m) {
		restores = append(restores, r.restore(p))
	}
	update, params := r.updateParam(), w.copyParams(r.c, r.dst, r.src)
	if !captures(m.Footprint) {
		return decl.Params(slices.Insert(params, 1, update)...).Block(append(r.captured, restores...)...)
	}
	return decl.Params(update, jen.Id(r.state).Add(pointer(w.state()))).Func().Params(params...).
		Block(append(r.captured, jen.Return(jen.Func().Params(params...).Block(restores...)))...)
}

// restore returns the statements that restore p.
func (r *rollback) restore(p model.Place) jen.Code {
	t, c, dst, src := p.Type, jen.Id(r.c), variable(selector(r.dst, p.Path)), variable(selector(r.src, p.Path))
	switch {
	case p.Kind == footprint.Tail && !model.Guarded(t.Elem.Go):
		return r.wire("RestoreLength").Call(c, dst.addr, src.operand, r.element(t.Elem))
	case p.Kind == footprint.Entry:
		restore := "RestoreKey"
		if t.Key.Boxed() {
			restore = "RestoreBoxedKey"
		}
		entry := func(key jen.Code) jen.Code {
			return r.wire(restore).Call(c, dst.addr, src.operand, key, r.element(t.Elem))
		}
		if p.Key.From != footprint.FromParamKeys {
			return entry(r.key(p.Key))
		}
		key := jen.Id(newScope(r.locals, nil).name("key"))
		return jen.For(jen.Add(key).Op(":=").Range().Add(r.key(p.Key))).Block(entry(key))
	case r.idle(t):
		return r.assignment(t, dst, src)
	}
	return jen.Add(r.assignment(t, dst, src)).Line().Add(r.call(c, t, dst))
}

// settle returns m's Settle, as a method of the codec.
func (w *writer) settle(m *model.Method, name string) jen.Code {
	decl, r := w.newRollback(m, name)
	args := []jen.Code{jen.Id(r.state)}
	for _, p := range w.Written(m) {
		if len(w.Unsettled(p.Type)) > 0 {
			args = append(args, r.settled(p))
		}
	}
	settle := w.wire("Settle").Types(w.generic(w.codecName)).Call(args...)
	return decl.Params(r.updateParam(), jen.Id(r.state).Add(pointer(w.state()))).Func().Params().Error().
		Block(append(r.captured, jen.Return(jen.Func().Params().Error().Block(jen.Return(settle))))...)
}

// settled returns p as a wire.Place.
func (r *rollback) settled(p model.Place) jen.Code {
	at := r.wire("At").CallFunc(func(g *jen.Group) {
		for _, field := range p.Path {
			g.Lit(field.Name())
		}
	})
	switch {
	case p.Kind == footprint.Tail:
		length := r.locals.name("length")
		r.captured = append(r.captured, jen.Id(length).Op(":=").Add(r.wire("Len")).Call(selector(r.state, p.Path)))
		return at.Dot("From").Call(jen.Id(length))
	case p.Kind != footprint.Entry:
		return at
	case p.Key.From == footprint.FromParamKeys:
		return at.Dot("KeysOf").Call(r.key(p.Key))
	case p.Key.From == footprint.FromConst && p.Key.Const.Kind() == constant.Int:
		return at.Dot("Key").Call(r.spell(p.Type.Key.Go.Underlying()).Call(r.key(p.Key)))
	}
	return at.Dot("Key").Call(r.key(p.Key))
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
	k.Param -= r.m.Supplied()
	return selector(r.u+"."+fieldNames(r.m)[k.Param], k.Path)
}

func selector(root string, path []*types.Var) *jen.Statement {
	expr := jen.Id(root)
	for _, v := range path {
		expr.Dot(v.Name())
	}
	return expr
}
