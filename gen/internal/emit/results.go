package emit

import (
	"slices"

	"github.com/dave/jennifer/jen"

	"github.com/syncgen/syncgen/gen/internal/model"
)

// hasHolder reports whether a struct carries what a call of m gives back: its results,
// and then the arguments that it writes through.
func hasHolder(m *model.Method) bool { return len(m.Values()) > 1 || len(m.Loans()) > 0 }

// holder returns the one type in which the runtime carries all that m gives back.
func (w *writer) holder(m *model.Method) *jen.Statement {
	switch values := m.Values(); {
	case hasHolder(m):
		return w.generic(w.holders[m])
	case len(values) == 1:
		return w.spell(values[0].Type())
	}
	return jen.Struct()
}

// holderFields returns the fields of m's holder: those for its results, and those for its loans.
func holderFields(m *model.Method) (values, loans []string) {
	fields := newScope(nil, nil)
	for _, v := range m.Values() {
		values = append(values, fields.name(resultName(v)))
	}
	for _, i := range m.Loans() {
		loans = append(loans, fields.name(paramName(m.Params[i], i)))
	}
	return values, loans
}

// lend returns the call that begins a loan of arg, the copy of the parameter p.
func (w *writer) lend(p model.Var, arg jen.Code) jen.Code {
	return w.wire("Lend").Types(w.home(p.Value)).Call(arg)
}

// overlapCheck returns the arguments of a call of m as a check for shared memory takes
// them, or nil if m is not seen to write through any.
func (w *writer) overlapCheck(m *model.Method, arg func(i int) *jen.Statement) []jen.Code {
	if !slices.ContainsFunc(m.Params, func(p model.Var) bool { return p.WriteDepth > 0 }) {
		return nil
	}
	var args []jen.Code
	for i, p := range m.Params {
		if p.Mutable() {
			described := []jen.Code{jen.Lit(paramName(p, i)), arg(i), jen.Lit(p.WriteDepth)}
			for _, field := range p.WritesVia {
				described = append(described, jen.Lit(field))
			}
			args = append(args, w.wire("ArgOf").Types(w.home(p.Value)).Call(described...))
		}
	}
	return args
}

// writeLog returns what lets the transaction tx undo writes to arguments.
func (w *writer) writeLog(tx string) jen.Code {
	return w.runtime("WritesIn").Call(jen.Id(tx).Dot("Tx"))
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

// run returns the method that makes a call and copies what it gives back, after the
// struct for that if there is one.
func (w *writer) run(m *model.Method) []jen.Code {
	locals := w.locals()
	u, state, at, ctx := locals.name("u"), locals.name("state"), stampName(m, locals), "_"
	if m.TakesContext {
		ctx = locals.name("ctx")
	}
	body := w.madeMaps(m, state)
	var results, copies []jen.Code
	for _, v := range m.Values() {
		name := locals.name(resultName(v))
		results, copies = append(results, jen.Id(name)), append(copies, w.copyOf(v.Value, name))
	}
	for _, i := range m.Loans() {
		loan := locals.name("loan")
		body = append(body, jen.Id(loan).Op(":=").Add(w.lend(m.Params[i], jen.Id(u).Dot(fieldNames(m)[i]))))
		copies = append(copies, jen.Id(loan).Dot("Detach").Call())
	}
	var err jen.Code = jen.Nil()
	switch call := mutatorCall(m, u, state, at, jen.Id(ctx)); {
	case len(m.Retries) > 0:
		if m.Fails {
			err = jen.Id(locals.name("err"))
			results = append(results, err)
		}
		for i, result := range results {
			body = append(body, jen.Var().Add(result, w.spell(m.Results[i].Type())))
		}
		body = append(body, w.retried(m, state, results, call))
	case m.Fails && len(copies) == 0:
		err = call
	case len(m.Results) == 0:
		body = append(body, call)
	case m.Fails:
		err = jen.Id(locals.name("err"))
		body = append(body, jen.List(append(results, err)...).Op(":=").Add(call))
	default:
		body = append(body, jen.List(results...).Op(":=").Add(call))
	}
	var out jen.Code = w.holder(m).Values(copies...)
	if !hasHolder(m) && len(copies) == 1 {
		out = copies[0]
	}
	return append(w.holderType(m), jen.Func().Params(jen.Id(u).Add(w.generic(m.UpdateName))).Id(w.runName(m)).
		Params(jen.Id(ctx).Add(w.context()), jen.Id(state).Add(pointer(w.state())), jen.Id(at).Add(w.runtime("Stamp"))).Params(w.holder(m), jen.Error()).
		Block(append(body, jen.Return(out, err))...))
}

// holderType returns the declaration of m's holder, if it has one.
func (w *writer) holderType(m *model.Method) []jen.Code {
	if !hasHolder(m) {
		return nil
	}
	values, loans := holderFields(m)
	return []jen.Code{jen.Type().Id(w.holders[m]).Types(w.typeParams()...).StructFunc(func(g *jen.Group) {
		for i, v := range m.Values() {
			g.Id(values[i]).Add(w.spell(v.Type()))
		}
		for i, param := range m.Loans() {
			p := m.Params[param]
			g.Id(loans[i]).Add(w.wire("Loan")).Types(w.home(p.Value), w.spell(p.Type()))
		}
	})}
}

// body returns m's Body for the schema, and the codec's methods that it names. One
// result is stored as it is, and a holder as a list, like arguments.
func (w *writer) body(m *model.Method, codec jen.Code) (body jen.Code, funcs []jen.Code) {
	vars := slices.Clone(m.Values())
	switch {
	case hasHolder(m):
	case len(vars) == 1:
		t := vars[0].Value
		return w.runtime("BodyOf").Call(w.runner(m), coder{w, encode, codec}.function(t), coder{w, decode, codec}.whole(t)), nil
	default:
		return w.runtime("BodyOf").Call(w.runner(m), jen.Nil(), jen.Nil()), nil
	}
	fields, loans := holderFields(m)
	for i, param := range m.Loans() {
		fields, vars = append(fields, loans[i]+".Value"), append(vars, m.Params[param])
	}
	label := w.methods.name(model.Capital(m.Func.Name()) + "Results")
	args := []jen.Code{w.runner(m)}
	for _, p := range []pass{encode, decode} {
		name := model.Unexported(passes[p].verb) + label
		decl, locals, receiver := w.codecMethod(name)
		tool, v := locals.name(passes[p].toolName), locals.name("v")
		statements := coder{w, p, receiver}.list(locals, tool, v, fields, vars)
		for _, loan := range loans {
			statements = append(statements, jen.Id(v).Dot(loan).Dot(passes[p].verb+"Moves").Call(jen.Id(tool)))
		}
		decl.Params(jen.Id(tool).Add(pointer(w.wire(passes[p].tool))), jen.Id(v).Add(pointer(w.holder(m)))).Block(statements...)
		args, funcs = append(args, jen.Add(codec).Dot(name)), append(funcs, decl)
	}
	return w.runtime("BodyOf").Call(args...), funcs
}
