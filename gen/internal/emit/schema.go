package emit

import (
	"go/types"
	"slices"

	"github.com/dave/jennifer/jen"

	"github.com/syncgen/syncgen/gen/internal/model"
	"github.com/syncgen/syncgen/internal/schema"
)

// A schemaWriter writes what tells the runtime about the state.
type schemaWriter struct{ *writer }

// schema returns the codec type, and its methods that tell the runtime about the state.
func (w schemaWriter) schema() []jen.Code {
	decl, locals, codec := w.codecMethod("schema")
	var mutators, funcs []jen.Code
	for _, m := range w.Mutators {
		entry, more := w.mutator(m, codec)
		mutators, funcs = append(mutators, entry), append(funcs, more...)
	}

	fields := []jen.Code{keyed("Description", text(w.Schema().String()))}
	if w.Named.TypeParams().Len() > 0 {
		fields = append(fields, keyed("TypeArgs", w.typeArgs()))
	}
	c, dst, src := locals.name("c"), locals.name("dst"), locals.name("src")
	fields = append(fields,
		keyed("Encode", coder{w.writer, encode, codec}.stateFunc()),
		keyed("Decode", coder{w.writer, decode, codec}.stateFunc()),
		keyed("Clone", jen.Func().Params(w.copyParams(c, dst, src)...).Block(
			w.assignment(w.Type, place{pointer(jen.Id(dst)), jen.Id(dst)}, place{pointer(jen.Id(src)), jen.Id(src)}),
			coder{w.writer, clone, codec}.call(jen.Id(c), w.Type, place{jen.Id(dst), jen.Id(dst)}),
		)),
	)
	if slices.ContainsFunc(w.Type.Fields, mayBeMap) {
		fields = append(fields, keyed("MakeMaps", w.makeMaps()))
	}
	fields = append(fields, w.hooks()...)
	if len(w.Manifest()) > 0 {
		fields = append(fields, keyed("Source", jen.Id(w.sources[w.State].source)))
	}
	if len(mutators) > 0 {
		fields = append(fields, keyed("Mutators", jen.Index().Add(w.runtimeOf("Mutator"), lines(mutators...))))
	}
	var methods []jen.Code
	for _, m := range w.Offered() {
		methods = append(methods, methodEntry(m))
	}
	if len(methods) > 0 {
		fields = append(fields, keyed("Methods", jen.Index().Add(w.runtime("Method"), lines(methods...))))
	}
	if m := w.Migration; m != nil {
		old := w.instance(w.codecs[m.From], m.FromArgs).Values().Dot("schema").Call()
		migrate := w.generic(m.Func.Name())
		if m.ByPointer {
			migrate = w.wire("ByValue").Call(migrate)
		}
		fields = append(fields, keyed("Previous", w.runtime("MigrateFrom").Call(old, migrate)))
	}
	rules, register := w.rules()
	return slices.Concat([]jen.Code{
		doc("%s encodes, decodes and copies the values of [%s].", w.codecName, w.Name()).
			Type().Id(w.codecName).Types(w.typeParams()...).Struct(),
		decl.Params().Add(pointer(w.runtimeOf("Schema"))).Block(register, jen.Return(jen.Op("&").Add(w.runtimeOf("Schema"), lines(fields...)))),
	}, rules, funcs)
}

// stateFunc returns the function that does the pass to the state, for a field of a
// literal, where Go infers no type arguments.
func (c coder) stateFunc() jen.Code {
	if c.reflective(c.Type) {
		return c.reflection(c.Type).Types(c.home(c.Type), c.state())
	}
	return c.function(c.Type)
}

func (w schemaWriter) makeMaps() jen.Code {
	if len(w.NilMaps) == 0 {
		return w.wire("MakeMaps").Types(w.state())
	}
	return w.wire("MakeMapsBut").Types(w.state()).CallFunc(func(g *jen.Group) {
		for _, name := range w.NilMaps {
			g.Lit(name)
		}
	})
}

func mayBeMap(f model.Field) bool {
	_, isMap := f.Type.Go.Underlying().(*types.Map)
	return isMap || f.Type.Kind() == schema.Param
}

// hooks returns the schema's functions for the fields that are not stored.
func (w schemaWriter) hooks() []jen.Code {
	var fields []jen.Code
	generic := w.Named.TypeParams().Len() > 0
	for _, hook := range []struct {
		field, maker string
		needed       bool
	}{
		{"SetLocal", "LocalSetter", w.omits(model.Local)},
		{"Rebuild", "Rebuilder", w.omits(model.Derived)},
		{"Unlock", "Unlocker", w.Type.Omits(model.Mutex) || generic},
	} {
		if hook.needed {
			fields = append(fields, keyed(hook.field, w.wire(hook.maker).Types(w.generic(w.codecName), w.state()).Call()))
		}
	}
	return fields
}

// omits reports whether any type that the state can meet has a field in that role.
func (w *writer) omits(role model.Role) bool {
	return slices.ContainsFunc(w.Types, func(t *model.Type) bool { return t.OmitsItself(role) })
}

// copyParams declares the parameters of a function that copies between states.
func (w *writer) copyParams(c, dst, src string) []jen.Code {
	return []jen.Code{jen.Id(c).Add(pointer(w.wire("Cloner"))), jen.Id(dst), jen.Id(src).Add(pointer(w.state()))}
}

func (w schemaWriter) typeArgs() jen.Code {
	var args []jen.Code
	for p := range w.Named.TypeParams().TypeParams() {
		describe := "TypeArgOf"
		if w.KeyParams[p] {
			describe = "KeyArgOf"
		}
		args = append(args, w.wire(describe).Types(w.generic(w.codecName), w.spell(p)).Call())
	}
	return jen.Index().Add(w.wire("TypeArg"), lines(args...))
}

// mutator returns m's entry in the schema, and the codec's methods that it names.
func (w schemaWriter) mutator(m *model.Method, codec jen.Code) (entry jen.Code, funcs []jen.Code) {
	label := w.methods.name(model.Capital(m.Func.Name()) + "Update")
	fields := []jen.Code{keyed("ID", jen.Lit(m.ID)), keyed("Decode", jen.Add(codec).Dot("decode"+label))}
	body, funcs := w.body(m, codec)
	fields, funcs = append(fields, keyed("Body", body)), append(funcs, w.decodeArgs(m, "decode"+label))

	if meaning := w.MeaningOf(m.Params); meaning != "" {
		fields = append(fields, keyed("ArgsMeaning", jen.Lit(meaning)))
	}
	if meaning := w.MeaningOf(m.Values()); meaning != "" {
		fields = append(fields, keyed("ResultsMeaning", jen.Lit(meaning)))
	}
	if plain, params := plainArgs(m); plain {
		condition := jen.True()
		for i, p := range params {
			if test := w.wire("IsPlain").Types(w.generic(w.codecName), w.spell(p.Go)).Call(); i == 0 {
				condition = test
			} else {
				condition.Op("&&").Add(test)
			}
		}
		fields = append(fields, keyed("Plain", condition))
	}
	if lent := m.Loans(); len(lent) > 0 {
		fields = append(fields, keyed("Lent", jen.Index().Int().ValuesFunc(func(g *jen.Group) {
			for _, i := range lent {
				g.Lit(i)
			}
		})))
	}
	if m.Code != "" {
		fields = append(fields, keyed("Code", jen.Lit(m.Code)))
	}
	if m.Pure && m.Doubt != "" {
		fields = append(fields, keyed("NeverOrdered", jen.True()))
	}
	if len(m.Modules) > 0 {
		fields = append(fields, keyed("Modules", jen.Index().String().ValuesFunc(func(g *jen.Group) {
			for _, path := range m.Modules {
				g.Lit(path)
			}
		})))
	}
	if m.Footprint.FailsClean {
		fields = append(fields, keyed("FailsClean", jen.True()))
	}
	if !m.Footprint.Everything {
		name := "footprint" + label
		fields, funcs = append(fields, keyed("Footprint", jen.Add(codec).Dot(name))), append(funcs, w.footprint(m, name))
	}
	return lines(fields...), funcs
}

// methodEntry returns m's entry in the schema's list of methods.
func methodEntry(m *model.Method) jen.Code {
	fields := []jen.Code{keyed("Name", jen.Lit(m.Func.Name()))}
	if !m.IsRead() {
		fields = append(fields, keyed("Update", jen.Lit(m.ID)))
	}
	if len(m.Params) > 0 {
		fields = append(fields, keyed("Params", jen.Index().String().ValuesFunc(func(g *jen.Group) {
			for i, p := range m.Params {
				g.Lit(paramName(p, i))
			}
		})))
	}
	return jen.Values(fields...)
}
