package emit

import (
	"go/types"
	"slices"

	"github.com/dave/jennifer/jen"

	"github.com/syncgen/syncgen/gen/internal/model"
)

// read returns a read as a method of the wrapper or the transaction, either of
// which embeds a type with a View method. All that passes between the read and its
// caller is a copy.
func (w wrapperWriter) read(m *model.Method, typeName, receiver, embedded string) jen.Code {
	sig := w.signature(m)
	receiver, state := sig.locals.name(receiver), sig.locals.name("state")
	var log jen.Code = jen.Nil()
	if typeName == w.Names.Tx {
		log = jen.Id(receiver).Dot(w.writeLog())
	}
	var before, within, after []jen.Code
	if check := w.overlapCheck(m, func(i int) *jen.Statement { return jen.Id(sig.params[i]) }); check != nil {
		before = append(before, w.wire("MustNotOverlap").Call(check...))
	}
	args := ids(sig.params)
	for i, p := range m.Params {
		switch name := sig.params[i]; {
		case p.Lent:
			loan := sig.locals.name(name + "Loan")
			args[i] = jen.Id(loan).Dot("Value")
			before = append(before, jen.Id(loan).Op(":=").Add(w.lend(p, w.copyOf(p.Value, name))))
			within = append(within, jen.Id(loan).Op("=").Id(loan).Dot("Detach").Call())
			after = append(after, jen.Id(loan).Dot("WriteBack").Call(jen.Id(name), log))
		case slices.ContainsFunc(p.Passes, model.Var.Mutable):
			before = append(before, sig.copyingCallback(p, name))
		default:
			before = append(before, w.copied(p.Value, name))
			if w.MayKeyByTime(p.Value) {
				before = append(before, jen.Id(name).Op("=").Add(w.wire("AsKey")).Types(w.home(p.Value)).Call(jen.Id(name)))
			}
		}
	}
	return sig.doc().Func().Params(jen.Id(receiver).Add(pointer(w.generic(typeName)))).Id(m.Func.Name()).
		Params(sig.paramList()...).Params(sig.resultList()...).
		BlockFunc(func(g *jen.Group) {
			addAll(g, before)
			sig.declareResults(g)
			g.Id(receiver).Dot(embedded).Dot("View").Call(jen.Func().Params(jen.Id(state).Add(pointer(w.state()))).BlockFunc(func(g *jen.Group) {
				g.Add(assign(ids(sig.results), jen.Id(state).Dot(m.Func.Name()).Call(spread(m, args)...)))
				for i, r := range m.Results {
					g.Add(sig.detached(r, sig.results[i]))
				}
				addAll(g, within)
			}))
			addAll(g, after)
			sig.returnResults(g)
		})
}

// detached returns the statement that replaces a result with one that shares nothing with the state.
func (s *signature) detached(r model.Var, name string) jen.Code {
	if r.Passes == nil {
		return s.w.copied(r.Value, name)
	}
	params, copies := s.copying(r.Passes, false)
	var results []jen.Code
	for _, v := range r.Passes {
		results = append(results, s.w.spell(v.Type()))
	}
	helper := "CopySeq"
	if len(r.Passes) == 2 {
		helper = "CopySeq2"
	}
	return jen.Id(name).Op("=").Add(s.w.wire(helper)).Call(jen.Id(name),
		jen.Func().Params(params...).Params(results...).Add(inline(jen.Return(copies...))))
}

// copyingCallback returns the statement that makes a callback receive copies.
func (s *signature) copyingCallback(p model.Var, name string) jen.Code {
	callback, original := p.Type().Underlying().(*types.Signature), s.locals.name("callback")
	params, copies := s.copying(p.Passes, callback.Variadic())
	var results []jen.Code
	for v := range callback.Results().Variables() {
		results = append(results, s.w.spell(v.Type()))
	}
	call := jen.Id(original).Call(copies...)
	if len(results) > 0 {
		call = jen.Return(call)
	}
	return jen.If(jen.Id(original).Op(":=").Id(name), jen.Id(original).Op("!=").Nil()).Block(
		jen.Id(name).Op("=").Func().Params(params...).Params(results...).Add(inline(call)))
}

// copying returns the parameters of a function literal that takes vars, and a copy of each.
func (s *signature) copying(vars []model.Var, variadic bool) (params, copies []jen.Code) {
	locals := newScope(s.locals, nil)
	for i, v := range vars {
		name := locals.name("v")
		param, copied := jen.Id(name).Add(s.w.spell(v.Type())), jen.Id(name)
		if v.Mutable() {
			copied = jen.Add(s.w.copyOf(v.Value, name))
		}
		if variadic && i == len(vars)-1 {
			param, copied = jen.Id(name).Op("...").Add(s.w.spell(v.Type().(*types.Slice).Elem())), copied.Op("...")
		}
		params, copies = append(params, param), append(copies, copied)
	}
	return params, copies
}
