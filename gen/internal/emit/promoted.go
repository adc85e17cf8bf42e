package emit

import (
	"slices"

	"github.com/dave/jennifer/jen"

	"github.com/syncgen/syncgen/gen/internal/manifest"
)

// promotionGuards returns functions that compile only while no method has taken the place
// of a promoted one. That changes what marked code does but not its text, and the new
// method may be in a file that the output does not embed.
func (w guardWriter) promotionGuards() []jen.Code {
	var decls []jen.Code
	for _, p := range w.Promoted {
		decls = append(decls, w.promotionGuard(p))
	}
	return decls
}

// promotionGuard embeds the type beside fields that have the names of its promoted
// methods, and lie one level above those. A method that lies no deeper than such a field
// hides it, or makes the name ambiguous.
func (w guardWriter) promotionGuard(p manifest.Promotion) jen.Code {
	locals := w.locals()
	locals.reserve(p.Methods...)
	params := p.Type.TypeParams()
	for param := range params.TypeParams() {
		locals.reserve(param.Obj().Name())
	}
	var declared, args []jen.Code
	for param := range params.TypeParams() {
		name := param.Obj().Name()
		if name == "_" {
			name = locals.name("T")
		}
		declared, args = append(declared, jen.Id(name).Add(w.constraint(param))), append(args, jen.Id(name))
	}
	hint, inner := locals.name("rerunSyncgen"), locals.name("promoted")
	body := []jen.Code{jen.Type().Id(inner).Struct(jen.List(ids(p.Methods)...).Bool())}
	for range p.Depth - 1 {
		outer := locals.name("promoted")
		body, inner = append(body, jen.Type().Id(outer).Struct(jen.Id(inner))), outer
	}
	embedded := jen.Id(p.Type.Obj().Name()).Types(args...)
	if slices.Contains(p.Methods, p.Type.Obj().Name()) { // Its own field would hide the method.
		alias := locals.name("embedder")
		body, embedded = append(body, jen.Type().Id(alias).Op("=").Add(embedded)), jen.Id(alias)
	}
	body = append(body, jen.Var().Id(hint).Struct(pointer(embedded), jen.Id(inner)))
	for _, name := range p.Methods {
		body = append(body, jen.Id(hint).Dot(name).Op("=").True())
	}
	return doc("If this does not compile, %s no longer gets these methods from the same embedded field: run syncgen again.", p.Type.Obj().Name()).
		Func().Id("_").Types(declared...).Params().Block(body...)
}
