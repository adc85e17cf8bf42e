package emit

import (
	"go/constant"
	"go/types"
	"slices"
	"strconv"
	"strings"

	"github.com/dave/jennifer/jen"

	"github.com/syncgen/syncgen/gen/internal/model"
	"github.com/syncgen/syncgen/internal/schema"
)

// A guardWriter writes the code that stops stale output from compiling.
type guardWriter struct{ *writer }

// guard returns a method that compiles only while every stored type and marked
// method is as it was. The compiler's message quotes the variable's name, which
// is the hint.
func (w guardWriter) guard() jen.Code {
	hint := w.locals().name("rerunSyncgen")
	var checks []jen.Code
	check := func(have, want, value jen.Code) {
		checks = append(checks, jen.Id("_").Op("=").Func().Params(jen.Id(hint).Add(have)).Add(want).Add(inline(jen.Return(value))))
	}

	seen := map[*model.Type]bool{}
	var visit func(t *model.Type)
	visit = func(t *model.Type) {
		if t == nil || seen[t] {
			return
		}
		seen[t] = true
		if _, named := types.Unalias(t.Go).(*types.Named); named && w.spelledOut(t) {
			have, underlying := w.spell(w.resolve(t.Go)), t.Go.Underlying()
			value := jen.Id(hint)
			if model.Guarded(t.Go) { // go vet lets a function's result be copied, but no variable.
				have, value = jen.Func().Params().Add(have), value.Call()
			}
			switch t.Kind() {
			case schema.Struct:
				check(have, w.structType(underlying.(*types.Struct)), value)
			case schema.Array, schema.Slice, schema.Map, schema.Pointer:
				check(have, w.spell(w.resolve(underlying)), value)
			case schema.Bool, schema.Int, schema.Uint, schema.Float, schema.Complex, schema.String:
				check(pointer(have), pointer(w.spell(underlying)), jen.Parens(pointer(w.spell(underlying))).Call(jen.Id(hint)))
			}
		}
		for _, child := range t.Children() {
			visit(child)
		}
	}
	visit(w.Type)
	for _, m := range slices.Concat(w.Mutators, w.Reads) {
		check(pointer(w.state()), w.funcType(m.Signature), jen.Id(hint).Dot(m.Func.Name()))
		for _, v := range slices.Concat(m.Params, m.Results) {
			visit(v.Value)
			for _, passed := range v.Passes {
				visit(passed.Value)
			}
		}
	}
	checks = append(checks, w.constants(hint)...)
	return doc("If this does not compile, %s has changed since this file was generated: run syncgen again.", w.Name()).
		Func().Params(w.generic(w.codecName)).Id("_").Params().Block(checks...)
}

// constants returns statements that compile only while the members of stored enums
// have the values that they had, since stored numbers would otherwise change their meaning.
func (w guardWriter) constants(hint string) []jen.Code {
	var checks []jen.Code
	for _, c := range w.Enums {
		name := c.Name()
		if qualifier := w.qualifier(c.Pkg()); qualifier != "" {
			name = qualifier + "." + name
		}
		value := jen.Id(c.Val().ExactString())
		if c.Val().Kind() == constant.Int {
			checks = append(checks, jen.Id("_").Op("=").Func().Params(jen.Id(hint).Index(jen.Lit(0)).Byte()).
				Index(jen.Id(name).Op("^").Add(value)).Byte().Add(inline(jen.Return(jen.Id(hint)))))
		} else { // The keys of a map literal must differ.
			checks = append(checks, jen.Id("_").Op("=").Map(jen.Bool()).Byte().Values(
				jen.True().Op(":").Lit(0), jen.Id(name).Op("!=").Add(value).Op(":").Lit(0)))
		}
	}
	return checks
}

// inline returns a block that gofmt may keep on one line.
func inline(statement jen.Code) *jen.Statement { return jen.Values(statement) }

func (w guardWriter) structType(t *types.Struct) jen.Code {
	return jen.StructFunc(func(g *jen.Group) {
		for i := range t.NumFields() {
			var field *jen.Statement
			if f := t.Field(i); f.Embedded() {
				field = g.Add(w.spell(f.Type()))
			} else {
				field = g.Id(f.Name()).Add(w.spell(w.resolve(f.Type())))
			}
			if tag := t.Tag(i); tag != "" {
				field.Add(text(tag))
			}
		}
	})
}

func (w guardWriter) funcType(sig *types.Signature) jen.Code {
	bare := func(vars *types.Tuple) *types.Tuple {
		var list []*types.Var
		for v := range vars.Variables() {
			list = append(list, types.NewParam(0, nil, "", w.resolve(v.Type())))
		}
		return types.NewTuple(list...)
	}
	return w.spell(types.NewSignatureType(nil, nil, nil, bare(sig.Params()), bare(sig.Results()), sig.Variadic()))
}

// text returns a string literal, raw if it can be.
func text(s string) jen.Code {
	for line := range strings.SplitSeq(s, "\n") {
		if !strconv.CanBackquote(line) {
			return jen.Lit(s)
		}
	}
	return jen.Id("`" + s + "`")
}
