package emit

import (
	"github.com/dave/jennifer/jen"

	"github.com/syncgen/syncgen/gen/internal/model"
)

// madeMaps returns the statements that make, for one call, the nil maps that m fills.
func (w *writer) madeMaps(m *model.Method, state string) []jen.Code {
	var statements []jen.Code
	for _, field := range m.Fills {
		needed := jen.Id(state).Dot(field).Op("==").Nil()
		if len(w.Manifest()) > 0 {
			needed.Op("&&").Op("!").Id(w.sources[w.State].source).Dot("NowTests").Call(jen.Lit(m.ID), jen.Lit(m.Func.Name()), jen.Lit(field))
		}
		statements = append(statements, jen.If(needed).Block(
			jen.Defer().Add(w.wire("MakeForCall")).Call(jen.Op("&").Id(state).Dot(field)).Call(),
		))
	}
	return statements
}

// retried returns a statement that makes a call and assigns its results, and does so again
// if it panics for want of one of m's Retries.
func (w *writer) retried(m *model.Method, state string, results []jen.Code, call jen.Code) jen.Code {
	if len(results) > 0 {
		call = jen.List(results...).Op("=").Add(call)
	}
	verified := jen.True()
	if len(w.Manifest()) > 0 {
		verified = jen.Id(w.sources[w.State].source).Dot("Verified").Call(jen.Lit(m.ID))
	}
	for _, field := range m.Retries {
		call = jen.Add(w.wire("RetryWithMap")).Call(jen.Op("&").Id(state).Dot(field), verified, jen.Func().Params().Block(call))
	}
	return call
}
