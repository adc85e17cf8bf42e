package emit

import (
	"go/token"
	"slices"

	"github.com/dave/jennifer/jen"

	"github.com/syncgen/syncgen/gen/internal/model"
	"github.com/syncgen/syncgen/internal/schema"
)

// updates returns the update types and their methods.
func (w *writer) updates() []jen.Code {
	decls := []jen.Code{
		doc("%s is a call of any mutator of [%s], as a value.", w.Names.Update, w.Name()).
			Type().Id(w.Names.Update).Types(w.typeParams()...).Op("=").Add(w.runtimeOf("Update")),
	}
	for _, m := range w.Mutators {
		decls = append(decls, w.updateType(m), w.updateID(m), w.applyTo(m), w.encodeArgs(m))
		decls = append(decls, w.run(m)...)
	}
	return append(decls, w.initialUpdate()...)
}

// fieldNames returns the fields of m's update type: its parameters, exported.
func fieldNames(m *model.Method) []string {
	fields := newScope(nil, nil)
	fields.reserve("UpdateID", "ApplyTo", "EncodeArgs")
	var names []string
	for i, p := range m.Params {
		name := model.Capital(paramName(p, i))
		if !token.IsExported(name) {
			name = "X" + name
		}
		names = append(names, fields.name(name))
	}
	return names
}

func stampName(m *model.Method, locals *scope) string {
	if m.Stamped {
		return locals.name("at")
	}
	return "_"
}

// mutatorCall returns the call of m that the update u stands for.
func mutatorCall(m *model.Method, u, state, at string, ctx jen.Code) jen.Code {
	var args []jen.Code
	for i := range m.Supplied() {
		if model.IsContext(m.Signature.Params().At(i).Type()) {
			args = append(args, ctx)
		} else {
			args = append(args, jen.Id(at))
		}
	}
	for _, field := range fieldNames(m) {
		args = append(args, jen.Id(u).Dot(field))
	}
	return jen.Id(state).Dot(m.Func.Name()).Call(spread(m, args)...)
}

func (w *writer) updateType(m *model.Method) jen.Code {
	retired := ""
	if m.Retired {
		retired = " The mutator is retired: this type is for replaying old calls."
	}
	return doc("%s is a call of [%s.%s], as a value.%s", m.UpdateName, w.Name(), m.Func.Name(), retired).
		Type().Id(m.UpdateName).Types(w.typeParams()...).StructFunc(func(g *jen.Group) {
		for i, field := range fieldNames(m) {
			g.Id(field).Add(w.spell(m.Params[i].Type()))
		}
	})
}

func (w *writer) updateID(m *model.Method) jen.Code {
	return doc("UpdateID returns the id under which the call is logged.").
		Func().Params(w.generic(m.UpdateName)).Id("UpdateID").Params().String().Add(inline(jen.Return(jen.Lit(m.ID))))
}

func (w *writer) applyTo(m *model.Method) jen.Code {
	locals := w.locals()
	u, state, at := locals.name("u"), locals.name("state"), stampName(m, locals)
	return doc("ApplyTo makes the call on a plain state.").
		Func().Params(jen.Id(u).Add(w.generic(m.UpdateName))).Id("ApplyTo").
		Params(jen.Id(state).Add(pointer(w.state())), jen.Id(at).Add(w.runtime("Stamp"))).Error().
		BlockFunc(func(g *jen.Group) {
			addAll(g, w.madeMaps(m, state))
			switch call := mutatorCall(m, u, state, at, w.qual("context", "Background").Call()); {
			case len(m.Retries) > 0:
				targets, err := ids(slices.Repeat([]string{"_"}, len(m.Values()))), jen.Nil()
				if m.Fails {
					err = jen.Id(locals.name("err"))
					g.Var().Add(err).Error()
					targets = append(targets, err)
				}
				g.Add(w.retried(m, state, targets, call))
				g.Return(err)
			case !m.Fails && len(m.Results) == 0:
				g.Add(call)
				g.Return(jen.Nil())
			case !m.Fails:
				g.Add(assign(ids(slices.Repeat([]string{"_"}, len(m.Results))), call))
				g.Return(jen.Nil())
			case len(m.Results) == 1:
				g.Return(call)
			default:
				err := locals.name("err")
				g.List(ids(append(slices.Repeat([]string{"_"}, len(m.Results)-1), err))...).Op(":=").Add(call)
				g.Return(jen.Id(err))
			}
		})
}

func (w *writer) encodeArgs(m *model.Method) jen.Code {
	locals := w.locals()
	u, e := locals.name("u"), locals.name("e")
	return doc("EncodeArgs is for the runtime.").
		Func().Params(jen.Id(u).Add(w.generic(m.UpdateName))).Id("EncodeArgs").Params(jen.Id(e).Add(pointer(w.wire("Encoder")))).
		BlockFunc(func(g *jen.Group) {
			addAll(g, coder{w, encode, w.codec()}.list(locals, e, u, fieldNames(m), m.Params))
			if plain, params := plainArgs(m); !plain || len(params) > 0 {
				g.Add(w.wire("Locate")).Call(jen.Id(e), jen.Id(u))
			}
			if check := w.overlapCheck(m, func(i int) *jen.Statement { return jen.Id(u).Dot(fieldNames(m)[i]) }); check != nil {
				g.Id(e).Dot("RefuseOverlap").Call(check...)
			}
		})
}

// plainArgs reports whether m's arguments hold nothing mutable and decode to
// exactly what was encoded, provided that the type parameters returned do.
func plainArgs(m *model.Method) (plain bool, params []*model.Type) {
	for _, p := range m.Params {
		for part := range p.Value.Parts() {
			switch part.Kind() {
			case schema.Bool, schema.Int, schema.Uint, schema.Float, schema.Complex, schema.String:
			case schema.Param:
				if !slices.Contains(params, part) {
					params = append(params, part)
				}
			default:
				return false, nil
			}
		}
	}
	return true, params
}

func (w *writer) decodeArgs(m *model.Method, name string) jen.Code {
	decl, locals, codec := w.codecMethod(name)
	d, u := locals.name("d"), locals.name("u")
	return decl.Params(jen.Id(d).Add(pointer(w.wire("Decoder")))).Add(w.generic(w.Names.Update)).BlockFunc(func(g *jen.Group) {
		g.Var().Id(u).Add(w.generic(m.UpdateName))
		addAll(g, coder{w, decode, codec}.list(locals, d, u, fieldNames(m), m.Params))
		g.Return(jen.Id(u))
	})
}

func (w *writer) initialUpdate() []jen.Code {
	locals := w.locals()
	u, data := locals.name("u"), locals.name("data")
	state := jen.Op("&").Id(u).Dot("State")
	receiver := w.generic(w.Names.Initial)
	if model.Guarded(w.Named) {
		receiver = pointer(receiver)
	}
	return []jen.Code{
		doc("%s is a whole [%s], as an initial state or a snapshot holds it.", w.Names.Initial, w.Name()).
			Type().Id(w.Names.Initial).Types(w.typeParams()...).Struct(jen.Id("State").Add(w.state())),
		doc("MarshalCBOR returns the state as it is stored.").
			Func().Params(jen.Id(u).Add(receiver)).Id("MarshalCBOR").Params().Params(jen.Index().Byte(), jen.Error()).
			Block(jen.Return(w.wire("EncodeState").Call(jen.Nil(), state, coder{w, encode, w.codec()}.function(w.Type)))),
		doc("UnmarshalCBOR replaces the state with a stored one.").
			Func().Params(jen.Id(u).Add(pointer(w.generic(w.Names.Initial)))).Id("UnmarshalCBOR").Params(jen.Id(data).Index().Byte()).Error().
			Block(jen.Return(w.wire("DecodeState").Call(jen.Id(data), state, coder{w, decode, w.codec()}.function(w.Type)))),
	}
}
