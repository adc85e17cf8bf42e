package emit

import (
	"slices"

	"github.com/dave/jennifer/jen"

	"github.com/syncgen/syncgen/gen/internal/footprint"
	"github.com/syncgen/syncgen/gen/internal/model"
	"github.com/syncgen/syncgen/gen/internal/source"
)

// A footprintWriter writes the function that lists what one call can write.
type footprintWriter struct {
	*writer
	m               *model.Method
	locals          *scope
	f, u, state, at string
	// used holds the names of the variables that the places mention.
	used map[string]bool
}

// footprint returns m's Footprint, as a method of the codec.
func (w *writer) footprint(m *model.Method, name string) jen.Code {
	places, locals := m.Footprint.Places, w.locals()
	for _, p := range places {
		reserveNamed(locals, p.Exprs())
	}
	fw := &footprintWriter{
		writer: w, m: m, locals: locals, used: map[string]bool{},
		f: locals.name("f"), u: locals.name("u"), state: locals.name("state"), at: locals.name("at"),
	}
	update := locals.name("update")
	var body []jen.Code
	for _, p := range places {
		body = append(body, fw.place(p)...)
	}
	if m.Footprint.MayShare {
		body = append(body, jen.Id(fw.f).Dot("CheckTree").Call())
	}
	if fw.used[fw.u] {
		body = slices.Insert(body, 0, jen.Code(jen.Id(fw.u).Op(":=").Id(update).Assert(w.generic(m.UpdateName))))
	}
	fw.used[fw.f], fw.used[update] = len(body) > 0, fw.used[fw.u]
	return jen.Func().Params(w.generic(w.codecName)).Id(name).Params(
		fw.param(fw.f).Add(pointer(w.wire("Footprint"))), fw.param(update).Add(w.generic(w.Names.Update)),
		fw.param(fw.state).Add(pointer(w.state())), fw.param(fw.at).Add(w.runtime("Stamp")),
	).Block(body...)
}

// reserveNamed keeps local names from hiding the functions and constants that exprs name.
func reserveNamed(locals *scope, exprs []*footprint.Expr) {
	for _, e := range exprs {
		e.Contains(func(e *footprint.Expr) bool {
			if e.Op == footprint.Named || e.Op == footprint.Result {
				locals.reserve(e.Obj.Name())
			}
			return false
		})
	}
}

func (fw *footprintWriter) param(name string) *jen.Statement {
	if !fw.used[name] {
		name = "_"
	}
	return jen.Id(name)
}

// root spells the state, or a parameter of the mutator.
func (fw *footprintWriter) root(e *footprint.Expr) string {
	name, field := fw.state, ""
	if e.Op == footprint.Param {
		name = fw.at
		if source.TypeName(e.Type) != source.RuntimePath+".Stamp" {
			leading := fw.m.Signature.Params().Len() - len(fw.m.Params)
			name, field = fw.u, "."+fieldNames(fw.m)[e.N-leading]
		}
	}
	fw.used[name] = true
	if e.Op == footprint.Receiver && len(fw.m.Embedded) > 0 {
		for _, embedded := range fw.m.Embedded {
			field += "." + embedded.Name()
		}
		return "(&" + name + field + ")"
	}
	return name + field
}

// place returns the statements that add p, if the call can get as far as writing it.
func (fw *footprintWriter) place(p footprint.Place) []jen.Code {
	pr := &footprint.Printer{Qualifier: fw.qualifier, Root: fw.root, Name: newScope(fw.locals, nil).name}
	for _, condition := range p.When {
		pr.Require(pr.Expr(condition))
	}
	var steps []jen.Code
	for _, s := range p.Path {
		var args []jen.Code
		if s.Kind == footprint.Field {
			args = append(args, jen.Lit(s.Field.Name()))
		}
		for _, arg := range s.Args {
			args = append(args, jen.Id(pr.Expr(arg)))
		}
		steps = append(steps, fw.wire(string(s.Kind)).Call(args...))
	}
	body := []jen.Code{jen.Id(fw.f).Dot("Add").Call(steps...)}
	if pr.MayPanic {
		return fw.recovering(pr.Clauses, body)
	}
	if body = nest(pr.Clauses, body); len(body) > 1 {
		return []jen.Code{jen.Block(body...)} // Its variables are its own.
	}
	return body
}

// recovering is nest for code that can panic. A panic ends only the current turn of
// each loop, since the mutator may skip that turn and go on to the next.
func (fw *footprintWriter) recovering(clauses []footprint.Clause, body []jen.Code) []jen.Code {
	recovered := func(body []jen.Code) []jen.Code {
		return []jen.Code{jen.Func().Params().Block(append([]jen.Code{jen.Defer().Add(fw.wire("Unreached")).Call()}, body...)...).Call()}
	}
	for _, clause := range slices.Backward(clauses) {
		if clause.Loops {
			body = recovered(body)
		}
		body = nest([]footprint.Clause{clause}, body)
	}
	return recovered(body)
}

func nest(clauses []footprint.Clause, body []jen.Code) []jen.Code {
	for _, clause := range slices.Backward(clauses) {
		if clause.Opens {
			body = []jen.Code{jen.Id(clause.Text).Block(body...)}
		} else {
			body = append([]jen.Code{jen.Id(clause.Text)}, body...)
		}
	}
	return body
}
