package emit

import (
	"go/types"
	"slices"

	"github.com/dave/jennifer/jen"

	"github.com/syncgen/syncgen/gen/internal/model"
)

// read returns a read as a method of the wrapper or the transaction, either of
// which embeds a type with the methods View and State.
func (w wrapperWriter) read(m *model.Method, typeName, receiver, embedded string) jen.Code {
	sig := w.signature(m)
	r := readWriter{sig, sig.locals.name(receiver), embedded, sig.locals.name("state"), typeName == w.Names.Tx}
	var body []jen.Code
	for i, p := range m.Params {
		name, key, convert := sig.params[i], p.Value, "AsKey"
		if _, isList := p.Type().Underlying().(*types.Slice); isList && !p.Lent && key != nil && key.Stored == nil {
			key, convert = key.Elem, "AsKeys"
		}
		if w.MayKeyByTime(key) {
			body = append(body, jen.Id(name).Op("=").Add(w.wire(convert)).Types(w.home(key)).Call(jen.Id(name)))
		}
	}
	switch {
	case m.OnCopy != "":
		body = append(body, r.onCopy()...)
	case len(m.Relies) > 0:
		stale := r.onCopy()
		if len(m.Results) == 0 {
			stale = append(stale, jen.Return())
		}
		changed := jen.Id(w.sources[w.State].source).Dot("ReadChanged").Call(jen.Lit(m.Func.Name()))
		body = append(append(body, jen.If(changed).Block(stale...)), r.inView()...)
	default:
		body = append(body, r.inView()...)
	}
	return sig.doc().Func().Params(jen.Id(r.receiver).Add(pointer(w.generic(typeName)))).Id(m.Func.Name()).
		Params(sig.paramList()...).Params(sig.resultList()...).Block(body...)
}

// A readWriter writes the body of one read.
type readWriter struct {
	*signature
	receiver, embedded, state string
	inTx                      bool
}

// onCopy returns a body that runs the read on a copy of the whole state, which is right
// whatever the read does. A transaction must still be able to undo writes to arguments.
func (r readWriter) onCopy() []jen.Code {
	var body []jen.Code
	for i, p := range r.Params {
		switch mayWrite := p.Lent || p.Mutable() && r.OnCopy == ""; { // A stale read may write to any argument.
		case !r.inTx || !mayWrite:
		case r.CallsBack() || r.ReturnsIterator() || isBuffer(p):
			body = append(body, r.remember(i))
		default:
			lend := r.w.runtime("LendIn").Types(r.w.home(p.Value)).Call(jen.Id(r.receiver).Dot(r.embedded), jen.Op("&").Id(r.params[i]))
			body = append(body, jen.Defer().Add(lend).Call())
		}
	}
	call := jen.Id(r.state).Dot(r.Func.Name()).Call(spread(r.Method, ids(r.params))...)
	if len(r.Results) > 0 {
		call = jen.Return(call)
	}
	return append(body, jen.Id(r.state).Op(":=").Id(r.receiver).Dot(r.embedded).Dot("State").Call(), call)
}

// remember returns the statement that lets a transaction put back an argument which is changed in place.
func (r readWriter) remember(i int) jen.Code {
	return r.w.wire("Remember").Types(r.w.home(r.Params[i].Value)).Call(jen.Id(r.params[i]), r.w.writeLog(r.receiver))
}

// isBuffer reports whether p is a slice that a read overwrites, and that cannot come to refer to the state.
// The read gets the caller's own, with its spare capacity. Reads that only append to one may run at once, and get copies.
func isBuffer(p model.Var) bool {
	list, ok := p.Type().Underlying().(*types.Slice)
	return ok && p.WriteDepth > 0 && model.Flat(list.Elem())
}

// inView returns a body that runs the read on the shared copy. What passes between that
// and the caller is copied.
func (r readWriter) inView() []jen.Code {
	w, m, sig := r.w, r.Method, r.signature
	var log jen.Code = jen.Nil()
	if r.inTx {
		log = w.writeLog(r.receiver)
	}
	var before, within, after []jen.Code
	if check := w.overlapCheck(m, func(i int) *jen.Statement { return jen.Id(sig.params[i]) }); check != nil {
		before = append(before, w.wire("MustNotOverlap").Call(check...))
	}
	args := ids(sig.params)
	for i, p := range m.Params {
		switch name := sig.params[i]; {
		case isBuffer(p):
			if r.inTx {
				before = append(before, r.remember(i))
			}
		case p.Lent:
			loan := sig.locals.name(name + "Loan")
			args[i] = jen.Id(loan).Dot("Value")
			before = append(before, jen.Id(loan).Op(":=").Add(w.lend(p, w.copyOf(p.Value, name))))
			within = append(within, jen.Id(loan).Op("=").Id(loan).Dot("Detach").Call())
			after = append(after, jen.Id(loan).Dot("WriteBack").Call(jen.Id(name), log))
		case p.GetsCopies:
			before = append(before, sig.copyingCallback(p, name))
		case m.CallsBack(): // The read must see what its callback does to the argument.
		default:
			before = append(before, w.copied(p.Value, name))
		}
	}
	view := jen.Id(r.receiver).Dot(r.embedded).Dot("View").Call(jen.Func().Params(jen.Id(r.state).Add(pointer(w.state()))).BlockFunc(func(g *jen.Group) {
		g.Add(assign(ids(sig.results), jen.Id(r.state).Dot(m.Func.Name()).Call(spread(m, args)...)))
		for i, result := range m.Results {
			g.Add(sig.detached(result, sig.results[i]))
		}
		addAll(g, within)
	}))
	return slices.Concat(before, sig.declareResults(), []jen.Code{view}, after, sig.returnResults())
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
