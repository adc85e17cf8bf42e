package emit

import (
	"github.com/dave/jennifer/jen"

	"github.com/syncgen/syncgen/gen/internal/model"
)

// transaction returns the transaction type and its methods.
func (w wrapperWriter) transaction() []jen.Code {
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
func (w wrapperWriter) step(m *model.Method) jen.Code {
	sig := w.signature(m)
	tx := sig.locals.name("tx")
	call := w.runtime("CallIn").Call(jen.Id(tx).Dot("Tx"), sig.update(), w.runner(m))
	return sig.doc().Func().Params(jen.Id(tx).Add(pointer(w.generic(w.Names.Tx)))).Id(m.Func.Name()).
		Params(sig.paramList()...).Params(sig.resultList()...).Block(sig.forward(call, w.writeLog(tx))...)
}
