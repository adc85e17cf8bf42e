package flow

import (
	"go/ast"
	"go/types"

	"github.com/syncgen/syncgen/gen/internal/source"
)

func (ex *expressions) literal(e *ast.CompositeLit) value {
	t := ex.code.typeOf(e)
	if ptr, ok := source.Core(t).(*types.Pointer); ok { // an element whose &T is left out
		return pointerTo(ex.mem.spill(e, ex.composite(e, ptr.Elem())))
	}
	return ex.composite(e, t)
}

func (ex *expressions) composite(e *ast.CompositeLit, t types.Type) value {
	v := known(zero)
	st := source.Struct(t)
	elements := make([]value, len(e.Elts))
	for i, elt := range e.Elts {
		path := []step{anyElement}
		if kv, ok := elt.(*ast.KeyValueExpr); ok && st != nil {
			path, elt = ex.literalField(t, kv.Key), kv.Value
		} else if ok {
			v, elt = v.with([]step{keysStep}, ex.eval(kv.Key), false), kv.Value
		} else if st != nil && i < st.NumFields() {
			path = []step{fieldStep(st.Field(i).Name())}
		}
		elements[i] = ex.eval(elt)
		v = v.with(path, elements[i], true)
	}
	switch core := source.Core(t).(type) {
	case *types.Struct:
		return v
	case *types.Array:
		return ex.listed(v, e, t, elements)
	case interface{ Elem() types.Type }:
		made := ex.mem.allocate("literal", v.as(bottom))
		ex.fill(made, v.parts[anyElement], core.Elem())
		return ex.listed(pointerTo(made), e, t, elements)
	}
	return ex.mem.anything(v)
}

// literalField returns the path to the field that a key names in a literal of type
// t. Since Go 1.27 that may be a promoted field.
func (ex *expressions) literalField(t types.Type, key ast.Expr) []step {
	name := types.ExprString(key)
	if id, _ := key.(*ast.Ident); ex.code.frame.info.Uses[id] != nil {
		if sel, ok := types.LookupSelection(source.Core(t), true, ex.code.frame.info.Uses[id].Pkg(), name); ok && !sel.Indirect() {
			var path []step
			for _, field := range source.FieldPath(&sel) {
				path = append(path, fieldStep(field.Name()))
			}
			return path
		}
	}
	ex.unknown(key)
	return []step{fieldStep(name)}
}
