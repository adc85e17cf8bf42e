package emit

import (
	"go/types"
	"slices"
	"strconv"

	"github.com/dave/jennifer/jen"

	"github.com/syncgen/syncgen/gen/internal/model"
)

// A signature is a user's method as a generated one declares it. It keeps the
// user's names, except those that would hide something that the body needs.
type signature struct {
	w *writer
	*model.Method
	locals          *scope
	params, results []string
	named           bool // the results are named in the declaration
}

func (w *writer) signature(m *model.Method) *signature {
	own := newScope(w.needed, nil)
	own.reserve(m.UpdateName)
	for _, r := range m.Results {
		own.reserveIn(w.typeString(r.Type()))
	}
	for _, p := range m.Params {
		if slices.ContainsFunc(p.Passes, model.Var.Mutable) {
			own.reserveIn(w.typeString(p.Type().Underlying()))
		}
	}
	s := &signature{w: w, Method: m, params: make([]string, len(m.Params)), results: make([]string, len(m.Results))}
	keep := func(vars []model.Var, names []string) {
		for i, v := range vars {
			if !blank(v) && !own.has(v.Name()) {
				names[i] = own.name(v.Name())
			}
		}
	}
	keep(m.Params, s.params)
	keep(m.Results, s.results)

	s.locals = newScope(w.visible, own.taken)
	for i, v := range m.Params {
		if s.params[i] == "" {
			s.params[i] = s.locals.name(paramName(v, i))
		}
	}
	for i, v := range m.Results {
		s.named = v.Name() != ""
		if s.results[i] == "" {
			s.results[i] = s.locals.name(resultName(v))
		}
	}
	return s
}

func blank(v model.Var) bool { return v.Name() == "" || v.Name() == "_" }

func paramName(v model.Var, i int) string {
	if blank(v) {
		return "arg" + strconv.Itoa(i+1)
	}
	return v.Name()
}

func resultName(v model.Var) string {
	switch {
	case !blank(v):
		return v.Name()
	case v.Value == nil:
		return "err"
	}
	return "result"
}

// doc returns the user's comment on the method.
func (s *signature) doc() *jen.Statement {
	if s.Doc.Text() == "" {
		return doc("%s calls [%s.%[1]s].", s.Func.Name(), s.w.Name())
	}
	return userDoc(s.Doc)
}

func (s *signature) variadic(i int) bool { return s.Signature.Variadic() && i == len(s.Params)-1 }

func (s *signature) paramList() []jen.Code {
	var list []jen.Code
	for i, p := range s.Params {
		switch param := jen.Id(s.params[i]); {
		case s.variadic(i):
			list = append(list, param.Op("...").Add(s.w.spell(p.Type().(*types.Slice).Elem())))
		case i+1 < len(s.Params) && !s.variadic(i+1) && types.Identical(p.Type(), s.Params[i+1].Type()):
			list = append(list, param)
		default:
			list = append(list, param.Add(s.w.spell(p.Type())))
		}
	}
	return list
}

func (s *signature) resultList() []jen.Code {
	var list []jen.Code
	for i, r := range s.Results {
		list = append(list, s.result(s.results[i], s.w.spell(r.Type())))
	}
	if len(s.results) > len(s.Results) {
		list = append(list, s.result(s.results[len(s.Results)], jen.Error()))
	}
	return list
}

// addError gives the declaration an error that the user's method does not have.
func (s *signature) addError() { s.results = append(s.results, s.locals.name("err")) }

// update returns the call as a value.
func (s *signature) update() jen.Code {
	return s.w.generic(s.UpdateName).ValuesFunc(func(g *jen.Group) {
		for i, field := range fieldNames(s.Method) {
			g.Add(keyed(field, jen.Id(s.params[i])))
		}
	})
}

// forward returns a body that hands on the results of runtime.Call or CallIn.
// A step with no error of its own drops that one: its failure ends the transaction.
// What the call wrote through its arguments is noted in log.
func (s *signature) forward(call, log jen.Code) []jen.Code {
	n := len(s.Values())
	fails := len(s.results) > n
	held := hasHolder(s.Method)
	if n == 1 && fails && !held {
		return []jen.Code{jen.Return(call)}
	}
	out, err, define := "_", "_", ":="
	var returned, writes []jen.Code
	switch {
	case held:
		out = s.locals.name("results")
		values, loans := holderFields(s.Method)
		for _, field := range values {
			returned = append(returned, jen.Id(out).Dot(field))
		}
		for i, param := range s.Loans() {
			writes = append(writes, jen.Id(out).Dot(loans[i]).Dot("WriteBack").Call(jen.Id(s.params[param]), log))
		}
	case n == 1:
		out = s.results[0]
		returned = ids(s.results)
	}
	if fails {
		err = s.results[n]
		returned = append(returned, jen.Id(err))
	}
	if !held && (s.named || len(returned) == 0) {
		define = "="
	}
	body := []jen.Code{jen.List(jen.Id(out), jen.Id(err)).Op(define).Add(call)}
	if fails && len(writes) > 0 {
		writes = []jen.Code{jen.If(jen.Id(err).Op("==").Nil()).Block(writes...)}
	}
	body = append(body, writes...)
	if len(returned) > 0 {
		body = append(body, jen.Return(returned...))
	}
	return body
}

func (s *signature) result(name string, t jen.Code) jen.Code {
	if s.named {
		return jen.Id(name).Add(t)
	}
	return t
}

// declareResults returns variables for the results, unless the declaration has them.
func (s *signature) declareResults() []jen.Code {
	var decls []jen.Code
	for i, r := range s.Results {
		if !s.named {
			decls = append(decls, jen.Var().Id(s.results[i]).Add(s.w.spell(r.Type())))
		}
	}
	return decls
}

// spread marks the last of a call's arguments if m is variadic.
func spread(m *model.Method, args []jen.Code) []jen.Code {
	if m.Signature.Variadic() {
		args[len(args)-1] = jen.Add(args[len(args)-1]).Op("...")
	}
	return args
}

func ids(names []string) []jen.Code {
	var list []jen.Code
	for _, name := range names {
		list = append(list, jen.Id(name))
	}
	return list
}

// assign returns a statement that makes a call and keeps its results, if any.
func assign(results []jen.Code, call jen.Code) jen.Code {
	if len(results) == 0 {
		return call
	}
	return jen.List(results...).Op("=").Add(call)
}

func (s *signature) returnResults() []jen.Code {
	if len(s.results) == 0 {
		return nil
	}
	return []jen.Code{jen.Return(ids(s.results)...)}
}
