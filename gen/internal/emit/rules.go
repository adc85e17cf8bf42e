package emit

import (
	"go/types"
	"slices"

	"github.com/dave/jennifer/jen"

	"github.com/syncgen/syncgen/gen/internal/model"
	"github.com/syncgen/syncgen/gen/internal/source"
	"github.com/syncgen/syncgen/internal/schema"
	"github.com/syncgen/syncgen/internal/storable"
)

// rules returns the declarations that pass the directives on to wire's reflection.
// The statement registers them for a state that is generic, or is opened before init.
func (w schemaWriter) rules() (decls []jen.Code, register jen.Code) {
	var rules []jen.Code
	generic := w.Named.TypeParams().Len() > 0
	for _, t := range w.Types {
		rules = append(rules, w.rulesFor(t)...)
	}
	for _, t := range w.CallCases {
		rules = append(rules, w.wire("CallOneOf").Types(w.spell(t.Go)).Add(w.cases(t)))
	}
	if len(rules) == 0 {
		return nil, jen.Null()
	}
	decls = []jen.Code{
		doc("StorageRules is for the runtime.").Func().Params(w.generic(w.codecName)).Id("StorageRules").Params().Index().Add(w.wire("Rule")).
			Block(jen.Return(jen.Index().Add(w.wire("Rule"), lines(rules...)))),
	}
	register = w.wire("Register").Types(w.generic(w.codecName), w.state()).Call()
	if generic {
		return decls, register
	}
	return append(decls, jen.Func().Id("init").Params().Add(inline(register))), register
}

func (w schemaWriter) rulesFor(t *model.Type) []jen.Code {
	switch {
	case t.Conversion != nil:
		c := t.Conversion
		return []jen.Code{w.wire("Convert").Types(w.spell(t.Go), w.spell(t.Stored.Go)).Call(w.userFunc(c.Encode, c.TypeArgs), w.userFunc(c.Decode, c.TypeArgs))}
	case t.IsMessage():
		w.imported[protobufPath] = "_"
	case model.Known(t.Go) == storable.Handle:
		return []jen.Code{w.wire("Unique").Types(w.spell(source.Named(t.Go).TypeArgs().At(0))).Call()}
	case t.Kind().HasCases() && !t.Scoped && len(t.Cases)+len(t.Shape.Dropped) > 0:
		return []jen.Code{w.wire("OneOf").Types(w.spell(t.Go)).Add(w.cases(t))}
	case t.Kind() == schema.Struct:
		return w.structRules(t)
	case t.Kind() == schema.Map && w.spelledOut(t) && slices.Contains(model.Reach(w.Type), t):
		table := t.Go.Underlying().(*types.Map) // Its own spelling of the parts is the one that was checked.
		return []jen.Code{w.wire("MapOf").Types(w.spell(table.Key()), w.spell(table.Elem())).Call()}
	}
	return nil
}

func (w schemaWriter) structRules(t *model.Type) []jen.Code {
	var rules []jen.Code
	names := map[model.Role][]jen.Code{}
	for _, f := range t.Omitted {
		names[f.Role] = append(names[f.Role], jen.Lit(f.Var.Name()))
	}
	if len(names[model.Local]) > 0 {
		rules = append(rules, w.wire("Local").Types(w.spell(t.Go)).Call(names[model.Local]...))
	}
	if len(names[model.Derived]) > 0 {
		rules = append(rules, w.wire("Derived").Types(w.spell(t.Go)).Call(names[model.Derived]...))
	}
	if t.Rebuild != nil {
		rules = append(rules, w.wire("RebuildWith").Call(jen.Parens(pointer(w.spell(t.Go))).Dot(t.Rebuild.Name())))
	}
	for _, f := range t.Fields {
		iface := f.Type
		for iface.Scoped && iface.Elem != nil {
			iface = iface.Elem
		}
		if iface.Scoped && iface.Kind().HasCases() {
			rules = append(rules, w.wire("FieldOneOf").Types(w.spell(t.Go), w.spell(iface.Go)).Add(w.cases(iface, jen.Lit(f.Var.Name()))))
		}
	}
	return rules
}

// cases returns the arguments of a rule that lists an interface's cases, after first.
func (w schemaWriter) cases(iface *model.Type, first ...jen.Code) jen.Code {
	args := first
	for _, c := range iface.Cases {
		args = append(args, w.wire("Case").Types(w.spell(c.Type.Go)).Call(jen.Lit(c.Name)))
	}
	for _, name := range iface.Shape.Dropped {
		args = append(args, w.wire("Dropped").Call(jen.Lit(name)))
	}
	return jen.Custom(jen.Options{Open: "(", Close: ")", Separator: ",", Multi: len(args) > 2}, args...)
}

// userFunc returns a function of any package, instantiated with args.
func (w schemaWriter) userFunc(fn *types.Func, args []types.Type) jen.Code {
	name := fn.Name()
	if qualifier := w.qualifier(fn.Pkg()); qualifier != "" {
		name = qualifier + "." + name
	}
	return w.instance(name, args)
}
