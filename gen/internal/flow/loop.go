package flow

import (
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"slices"

	"github.com/syncgen/syncgen/gen/internal/source"
)

func (st *statements) rangeStmt(s *ast.RangeStmt, label string) {
	defer st.code.enterBody(s.Body)()
	body := func(key, elem value) {
		keyPlaces, elemPlaces := st.destination(s.Key), st.destination(s.Value)
		st.bind(effect{kind: overwrite, age: st.mem.clock}, s.Key, keyPlaces, key)
		st.bind(effect{kind: overwrite, age: st.mem.clock}, s.Value, elemPlaces, elem)
		st.within(token.CONTINUE, label, func() { st.block(s.Body.List) })
	}
	switch t := source.Core(st.code.typeOf(s.X)).(type) {
	case *types.Map:
		st.lib.eachEntry(st.exprs.eval(s.X), body)
	case *types.Slice, *types.Array, *types.Pointer:
		list, arrays, _ := st.exprs.container(s.X)
		if id, ok := s.Key.(*ast.Ident); ok && id.Name != "_" {
			st.order.useOrder(arrays, "it numbers a list that is not sorted")
		}
		if _, byValue := t.(*types.Array); byValue {
			arrays = []*Place{st.mem.spill(s.X, st.load(arrays))}
		}
		if _, isSlice := t.(*types.Slice); isSlice && st.mem.formulas != nil {
			st.lib.elementsOf(list.term, arrays, body)
			return
		}
		st.lib.eachElement(arrays, body)
	case *types.Signature:
		st.rangeFunc(st.exprs.eval(s.X), t, body)
	default:
		if _, isChan := t.(*types.Chan); !isChan && !source.Is(t, types.IsInteger|types.IsString) && t != types.Typ[types.Invalid] {
			st.unknown(s)
		}
		v := st.mem.anything(st.exprs.eval(s.X))
		st.mem.repeat(func() { body(v, v) })
	}
}

// rangeFunc runs a loop over an iterator. When the body leaves the loop, the
// iterator goes on to its end, and only then is the jump made.
func (st *statements) rangeFunc(seq value, sig *types.Signature, body func(key, elem value)) {
	f, at := st.code.frame, st.code.at
	outer := slices.Concat(f.targets, []*target{f.succeeded, f.failed})
	jumps := map[*target]int{}
	for _, t := range slices.AppendSeq(slices.Clone(outer), maps.Values(f.labels)) {
		jumps[t] = t.jumps
	}
	taken := func() []*target {
		all := slices.AppendSeq(slices.Clone(outer), maps.Values(f.labels))
		return slices.DeleteFunc(all, func(t *target) bool { return t.jumps == jumps[t] })
	}
	st.calls.callValue(seq, sig, st.calls.native("yield", func(args []value) []value {
		iterator := st.code.frame
		st.code.frame, st.code.iterators = f, append(st.code.iterators, iterator)
		defer func() { st.code.frame, st.code.iterators = iterator, st.code.iterators[:len(st.code.iterators)-1] }()
		defer st.code.visit(at)()
		body(nth(args, 0), nth(args, 1))
		if len(taken()) == 0 {
			return []value{st.mem.truth()}
		}
		if iterator != f { // the library's iterators do nothing more
			for _, t := range taken() {
				st.mem.env.join(t.env)
			}
		}
		return []value{unknown}
	}))
	if slices.ContainsFunc(seq.refs, func(r ref) bool { return r.place.fn == nil || !r.place.fn.library }) {
		for _, t := range taken() {
			t.env.join(st.mem.env)
		}
	}
}

// eachEntry runs body for the entries of a map.
func (lib *library) eachEntry(table value, body func(key, elem value)) {
	if lib.code.p.IsVerified() {
		lib.entriesOf(table, body)
		return
	}
	l := lib.order.loopHere()
	tables := table.targets()
	lib.order.iterate(l, true, func(key Term) (value, value) {
		k := lib.mem.peekAll(children(tables, keysStep))
		k.term, k.parts = key, nil
		if t, ok := source.Core(typeOf(table)).(*types.Map); ok {
			k, l.key = lib.code.typed(k, t.Key()), source.Struct(t.Key())
		}
		return k, lib.load(children(tables, elementStep(key)))
	}, body)
}

// eachElement runs body for the elements of an array.
func (lib *library) eachElement(arrays []*Place, body func(index, elem value)) {
	if lib.code.p.IsVerified() {
		lib.elementsOf(unknown.term, arrays, body)
		return
	}
	l, from := lib.order.loopHere(), lib.order.unsortedBy(arrays)
	l.from = union(l.from, from)
	l.rows = l.rows || len(from) > 0 && len(lib.mem.peekAll(children(arrays, anyElement)).parts) > 0
	lib.order.iterate(l, len(from) > 0, func(index Term) (value, value) {
		return value{term: index}, lib.load(children(arrays, elementStep(index)))
	}, body)
}
