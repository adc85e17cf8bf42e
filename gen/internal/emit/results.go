package emit

import (
	"github.com/dave/jennifer/jen"

	"github.com/syncgen/syncgen/gen/internal/model"
)

// holder returns the one type in which the runtime carries all of m's results.
func (w *writer) holder(m *model.Method) *jen.Statement {
	switch values := m.Values(); len(values) {
	case 0:
		return jen.Struct()
	case 1:
		return w.spell(values[0].Type())
	}
	return w.generic(w.holders[m])
}

// holderFields returns the fields of the struct that holds several results.
func holderFields(m *model.Method) []string {
	fields := newScope(nil, nil)
	var names []string
	for _, v := range m.Values() {
		names = append(names, fields.name(resultName(v)))
	}
	return names
}

// runName returns the name of the update type's method that the runtime calls.
func (w *writer) runName(m *model.Method) string {
	name := "run"
	for w.declared[m.UpdateName+"."+name] {
		name += "_"
	}
	return name
}

// runner returns that method as a function.
func (w *writer) runner(m *model.Method) jen.Code { return w.generic(m.UpdateName).Dot(w.runName(m)) }

// run returns the method that makes a call and copies its results, after the
// struct for those results if there is one.
func (w *writer) run(m *model.Method) []jen.Code {
	locals, values := w.locals(), m.Values()
	u, state, at := locals.name("u"), locals.name("state"), stampName(m, locals)
	ctx := "_"
	if m.TakesContext {
		ctx = locals.name("ctx")
	}
	var (
		decls, body, results []jen.Code
		out                  jen.Code = jen.Struct().Values()
		err                  jen.Code = jen.Nil()
	)
	var copies []jen.Code
	for _, v := range values {
		name := locals.name(resultName(v))
		results, copies = append(results, jen.Id(name)), append(copies, w.copyOf(v.Value, name))
	}
	switch call := mutatorCall(m, u, state, at, jen.Id(ctx)); {
	case len(values) == 0 && m.Fails:
		err = call
	case len(values) == 0:
		body = append(body, call)
	case m.Fails:
		err = jen.Id(locals.name("err"))
		results = append(results, err)
		fallthrough
	default:
		body = append(body, jen.List(results...).Op(":=").Add(call))
		out = copies[0]
	}
	if len(values) > 1 {
		out = w.holder(m).Values(copies...)
		decls = append(decls, jen.Type().Id(w.holders[m]).Types(w.typeParams()...).StructFunc(func(g *jen.Group) {
			for i, field := range holderFields(m) {
				g.Id(field).Add(w.spell(values[i].Type()))
			}
		}))
	}
	return append(decls, jen.Func().Params(jen.Id(u).Add(w.generic(m.UpdateName))).Id(w.runName(m)).
		Params(jen.Id(ctx).Add(w.context()), jen.Id(state).Add(pointer(w.state())), jen.Id(at).Add(w.runtime("Stamp"))).Params(w.holder(m), jen.Error()).
		Block(append(body, jen.Return(out, err))...))
}

// body returns m's Body for the schema, and the codec's methods that it
// names. One result is stored as it is, and several as a list, like arguments.
func (w *writer) body(m *model.Method, codec jen.Code) (body jen.Code, funcs []jen.Code) {
	values := m.Values()
	if len(values) == 0 {
		return w.runtime("BodyOf").Call(w.runner(m), jen.Nil(), jen.Nil()), nil
	}
	if len(values) == 1 {
		t := values[0].Value
		return w.runtime("BodyOf").Call(w.runner(m), coder{w, encode, codec}.function(t), coder{w, decode, codec}.whole(t)), nil
	}
	label := w.methods.name(model.Capital(m.Func.Name()) + "Results")
	names := []jen.Code{w.runner(m)}
	for _, p := range []pass{encode, decode} {
		name := model.Unexported(passes[p].verb) + label
		decl, locals, receiver := w.codecMethod(name)
		tool, v := locals.name(passes[p].toolName), locals.name("v")
		decl.Params(jen.Id(tool).Add(pointer(w.wire(passes[p].tool))), jen.Id(v).Add(pointer(w.holder(m)))).
			Block(coder{w, p, receiver}.list(locals, tool, v, holderFields(m), values)...)
		names, funcs = append(names, jen.Add(codec).Dot(name)), append(funcs, decl)
	}
	return w.runtime("BodyOf").Call(names...), funcs
}
