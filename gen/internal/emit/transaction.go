package emit

import (
	"github.com/dave/jennifer/jen"

	"github.com/syncgen/syncgen/gen/internal/model"
)

// transaction returns the transaction type and its methods.
func (w *writer) transaction() []jen.Code {
	decls := []jen.Code{
		doc("%s is a transaction on a [%s], valid only inside the function passed to [%s.UpdateState]. "+
			"Its methods see the transaction's own writes. A step that returns an error leaves no trace.", w.Names.Tx, w.Name(), w.Names.Shared).
			Type().Id(w.Names.Tx).Types(w.typeParams()...).Struct(pointer(w.runtimeOf("Tx"))),
	}
	for _, m := range w.Offered() {
		if m.IsRead() {
			decls = append(decls, w.read(m, w.Names.Tx, "tx", "Tx"))
		} else {
			decls = append(decls, w.step(m))
		}
	}
	return decls
}

// step returns a mutator as a method of the transaction.
func (w *writer) step(m *model.Method) jen.Code {
	sig := w.signature(m)
	tx, u, state, at := sig.locals.name("tx"), sig.locals.name("u"), sig.locals.name("state"), stampName(m, sig.locals)
	update := w.generic(m.UpdateName).ValuesFunc(func(g *jen.Group) {
		for i, field := range fieldNames(m) {
			g.Add(keyed(field, jen.Id(sig.params[i])))
		}
	})
	onlyError := m.Fails && len(m.Results) == 1
	run := jen.Func().Params(jen.Id(u).Add(w.generic(m.UpdateName)), jen.Id(state).Add(pointer(w.state())), jen.Id(at).Add(w.runtime("Stamp"))).Error().
		BlockFunc(func(g *jen.Group) {
			if onlyError {
				g.Return(mutatorCall(m, u, state, at))
				return
			}
			sig.callAndCopy(g, mutatorCall(m, u, state, at))
			g.Return(sig.err())
		})
	step := w.runtime("Step").Call(jen.Id(tx).Dot("Tx"), update, run)

	return sig.doc().Func().Params(jen.Id(tx).Add(pointer(w.generic(w.Names.Tx)))).Id(m.Func.Name()).
		Params(sig.paramList()...).Params(sig.resultList()...).
		BlockFunc(func(g *jen.Group) {
			if onlyError {
				g.Return(step)
				return
			}
			sig.declareResults(g)
			if m.Fails {
				g.Add(sig.err()).Op("=").Add(step)
			} else {
				g.Id("_").Op("=").Add(step) // A failure here fails the whole transaction.
			}
			sig.returnResults(g)
		})
}

// err returns the variable that holds a mutator's error, or nil if it has none.
func (s *signature) err() jen.Code {
	if s.Fails {
		return jen.Id(s.results[len(s.results)-1])
	}
	return jen.Nil()
}
