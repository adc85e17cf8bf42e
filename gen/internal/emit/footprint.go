package emit

import (
	"go/types"

	"github.com/dave/jennifer/jen"

	"github.com/syncgen/syncgen/gen/internal/footprint"
	"github.com/syncgen/syncgen/gen/internal/model"
)

// footprint returns the method of the codec that lists what a call of m can write.
func (w *writer) footprint(m *model.Method, name string) jen.Code {
	decl, locals, _ := w.codecMethod(name)
	f, update, u, state, each := locals.name("f"), locals.name("update"), locals.name("u"), locals.name("state"), locals.name("key")
	var body []jen.Code
	usesArgs := false
	for _, p := range w.Written(m) {
		var path []jen.Code
		for _, field := range p.Path {
			path = append(path, w.wire("Field").Call(jen.Lit(field.Name())))
		}
		add := func(last ...jen.Code) jen.Code { return jen.Id(f).Dot("Add").Call(append(path, last...)...) }
		key := func(k jen.Code) jen.Code { return add(w.wire("Key").Types(w.spell(p.Type.Key.Go)).Call(k)) }
		switch k := p.Key; {
		case p.Kind == footprint.Whole:
			body = append(body, add())
		case p.Kind == footprint.Tail:
			body = append(body, add(w.wire("Ends").Call(jen.Lit(0), jen.Lit(0))))
		case k.From == footprint.FromConst:
			body = append(body, key(jen.Id(k.Const.ExactString())))
		case k.From == footprint.FromState && k.Offset != 0:
			body = append(body, key(selector(state, k.Path).Op("+").Lit(k.Offset)))
		case k.From == footprint.FromState:
			body = append(body, key(selector(state, k.Path)))
		default:
			usesArgs = true
			arg := selector(u+"."+fieldNames(m)[k.Param-m.Signature.Params().Len()+len(m.Params)], k.Path)
			if k.From == footprint.FromParam {
				body = append(body, key(arg))
			} else {
				body = append(body, jen.For(jen.Id(each).Op(":=").Range().Add(arg)).Block(key(jen.Id(each))))
			}
		}
	}
	if m.Footprint.Everything {
		body = append(body, jen.Id(f).Dot("Add").Call())
	}
	if m.MayShare {
		body = append(body, jen.Id(f).Dot("CheckTree").Call())
	}
	if usesArgs {
		body = append([]jen.Code{jen.Id(u).Op(":=").Id(update).Assert(w.generic(m.UpdateName))}, body...)
	}
	return decl.Params(jen.Id(f).Add(pointer(w.wire("Footprint"))), jen.Id(update).Add(w.generic(w.Names.Update)),
		jen.Id(state).Add(pointer(w.state())), jen.Id("_").Add(w.runtime("Stamp"))).Block(body...)
}

func selector(root string, path []*types.Var) *jen.Statement {
	expr := jen.Id(root)
	for _, v := range path {
		expr.Dot(v.Name())
	}
	return expr
}
