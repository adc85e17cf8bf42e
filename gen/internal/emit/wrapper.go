package emit

import (
	"github.com/dave/jennifer/jen"

	"github.com/syncgen/syncgen/gen/internal/model"
)

// A wrapperWriter writes the types that users call: the wrapper and its transaction.
type wrapperWriter struct{ *writer }

func (w *writer) context() *jen.Statement { return w.qual("context", "Context") }

// runtimeOf returns a generic type of the runtime, instantiated with the state.
func (w *writer) runtimeOf(name string) *jen.Statement { return w.runtime(name).Types(w.state()) }

// wrapper returns the shared type, its constructor and its methods.
func (w wrapperWriter) wrapper() []jen.Code {
	decls := []jen.Code{
		doc("%s is one process's handle on a shared [%s]. It is safe for concurrent use. "+
			"Its mutators act on the latest state, and take effect once or not at all. "+
			"Its reads use the local copy, which may be stale.", w.Names.Shared, w.Name()).
			Type().Id(w.Names.Shared).Types(w.typeParams()...).Struct(pointer(w.runtimeOf("Synchronizer"))),
		w.open(),
		w.updateState(),
	}
	for _, m := range w.Offered() {
		if m.IsRead() {
			decls = append(decls, w.read(m, w.Names.Shared, "s", "Synchronizer"))
		} else {
			decls = append(decls, w.sharedMutator(m))
		}
	}
	return decls
}

func (w wrapperWriter) open() jen.Code {
	locals := w.locals()
	ctx, store, name := locals.name("ctx"), locals.name("store"), locals.name("name")
	initial, opts, s, err := locals.name("initial"), locals.name("opts"), locals.name("s"), locals.name("err")
	initialType, value := w.state(), jen.Id(initial)
	if model.Guarded(w.Named) {
		initialType, value = pointer(initialType), w.wire("Initial").Call(value)
	}
	return doc("%s opens the [%s] stored under %s, and returns once it has caught up. "+
		"If there is none, it is created from a copy of %s, whose top-level nil maps start empty unless a method tests for nil. "+
		"The context covers only the opening.", w.Names.Open, w.Name(), name, initial).
		Func().Id(w.Names.Open).Types(w.typeParams()...).
		Params(
			jen.Id(ctx).Add(w.context()), jen.Id(store).Add(w.qual(segmentPath, "Store")), jen.Id(name).String(),
			jen.Id(initial).Add(initialType), jen.Id(opts).Op("...").Add(w.runtime("Option")),
		).
		Params(pointer(w.generic(w.Names.Shared)), jen.Error()).
		Block(
			jen.List(jen.Id(s), jen.Id(err)).Op(":=").Add(w.runtime("Open")).Call(
				jen.Id(ctx), jen.Id(store), jen.Id(name), w.codec().Dot("schema").Call(), value, jen.Id(opts).Op("...")),
			jen.If(jen.Id(err).Op("!=").Nil()).Block(jen.Return(jen.Nil(), jen.Id(err))),
			jen.Return(jen.Op("&").Add(w.generic(w.Names.Shared)).Values(jen.Id(s)), jen.Nil()),
		)
}

func (w wrapperWriter) updateState() jen.Code {
	locals := w.locals()
	s, ctx, fn, tx := locals.name("s"), locals.name("ctx"), locals.name("fn"), locals.name("tx")
	attempt := jen.Func().Params(jen.Id(tx).Add(pointer(w.runtimeOf("Tx")))).Error().Block(
		jen.Return(jen.Id(fn).Call(jen.Op("&").Add(w.generic(w.Names.Tx)).Values(jen.Id(tx)))))
	return doc("UpdateState commits all the steps of %s as one, or none if it returns an error. "+
		"It may call %[1]s more than once, so %[1]s should have no other effects.", fn).
		Func().Params(jen.Id(s).Add(pointer(w.generic(w.Names.Shared)))).Id("UpdateState").
		Params(jen.Id(ctx).Add(w.context()), jen.Id(fn).Func().Params(pointer(w.generic(w.Names.Tx))).Error()).Error().
		Block(jen.Return(w.runtime("UpdateState").Call(jen.Id(ctx), jen.Id(s).Dot("Synchronizer"), attempt)))
}

// sharedMutator returns a mutator as a method of the wrapper.
func (w wrapperWriter) sharedMutator(m *model.Method) jen.Code {
	sig := w.signature(m)
	s, ctx := sig.locals.name("s"), sig.locals.name("ctx")
	if !m.Fails {
		sig.addError()
	}
	call := w.runtime("Call").Call(jen.Id(ctx), jen.Id(s).Dot("Synchronizer"), sig.update(), w.runner(m))
	return sig.doc().Func().Params(jen.Id(s).Add(pointer(w.generic(w.Names.Shared)))).Id(m.Func.Name()).
		Params(append([]jen.Code{jen.Id(ctx).Add(w.context())}, sig.paramList()...)...).Params(sig.resultList()...).
		Block(sig.forward(call, jen.Nil())...)
}
