package flow

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// A lookup is an index expression whose operands have been evaluated.
type lookup struct {
	container, key value
	places         []*Place
}

// lookUp evaluates the operands of e. It reports false, having run nothing, unless
// e is an element of an array or an entry of a table.
func (ex *expressions) lookUp(e *ast.IndexExpr) (lookup, bool) {
	container, containers, ok := ex.container(e.X)
	if !ok {
		return lookup{}, false
	}
	ex.order.useOrder(containers, "it picks from a list that is not sorted")
	l, t := lookup{container: container, key: ex.eval(e.Index)}, ex.code.typeOf(e.X)
	if len(l.key.refs) > 0 {
		for _, p := range children(containers, keysStep) {
			ex.mem.poke(p, l.key, false)
		}
	}
	key := ex.keyFor(t, l.key, ex.code.typeOf(e.Index))
	if fs := ex.mem.formulas; fs != nil {
		switch source.Core(t).(type) {
		case *types.Slice:
			key = fs.position(container.term, fs.asInt(fs.of(key), ex.code.typeOf(e.Index)))
		case *types.Array:
			key = fs.asInt(fs.of(key), ex.code.typeOf(e.Index)).term()
		case *types.Pointer: // It may have been converted from the middle of a slice.
			key = unknown.term
		}
	}
	l.places = children(containers, elementStep(key))
	return l, true
}

// isTable reports whether p is known to be the table of a map.
func isTable(p *Place) bool {
	if p.Type == nil {
		return false
	}
	_, ok := source.Core(p.Type).(*types.Map)
	return ok
}

// asInt converts an index of type t, which may be nil.
func (fs *formulas) asInt(f *Formula, t types.Type) *Formula {
	if f == nil || types.Identical(types.Default(t), types.Typ[types.Int]) {
		return f
	}
	return fs.intern(Operation{Form: Conversion, Type: types.Typ[types.Int]}, f)
}

// element returns the value of e and, for a map, whether the key is there. It serves
// the walk with formulas.
func (ex *expressions) element(e *ast.IndexExpr) []value {
	fs, t := ex.mem.formulas, ex.code.typeOf(e.X)
	l, ok := ex.lookUp(e)
	var v value
	if ok {
		v = ex.load(l.places)
	} else { // of a string, or after a type error
		l.container, l.key = ex.eval(e.X), ex.eval(e.Index)
		v = ex.mem.anything(l.container, l.key)
	}
	if _, isMap := source.Core(t).(*types.Map); isMap {
		if len(l.places) == 1 && l.places[0].given() {
			return []value{v, {term: fs.make(Operation{Form: keyAt, Place: l.places[0]})}}
		}
	} else if !slices.ContainsFunc(l.places, (*Place).given) && len(v.parts) == 0 && !isPointer(t) {
		index := fs.asInt(fs.typed(l.key, types.Default(ex.code.typeOf(e.Index))), ex.code.typeOf(e.Index))
		if term := ex.derived(Indexing, e, l.container, t, index); index != nil && term.Kind == computed {
			v.term = term
		}
	}
	return []value{v}
}

// loaded returns v, which has been read from one of places, as the walks that serve
// footprints must see it.
func (m *memory) loaded(v value, places []*Place) value {
	if !m.code.p.IsVerified() {
		return v
	}
	// A new array or table records only what has been stored in it, which is all that
	// there is only if an append has made it.
	if slices.ContainsFunc(places, func(p *Place) bool { return p.plural && !p.given() && p.Root.origin.tag != "append" }) {
		return v.join(known(zero))
	}
	if m.formulas == nil || len(places) != 1 || !places[0].given() || places[0].Type == nil {
		return v
	}
	switch p := places[0]; source.Core(p.Type).(type) {
	case *types.Map, *types.Pointer:
		if v.term != p.initial().term && v.term.Kind != nonNil && p.definite() {
			v.term = m.formulas.make(Operation{Form: heldBy, Place: p})
		}
	case *types.Slice:
		v.term = m.formulas.anchored(v.term, p)
	}
	return v
}
