package flow

import (
	"go/ast"
	"go/types"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// builtinName returns the name of the built-in function that e calls, or "".
func (m *machine) builtinName(e *ast.CallExpr) string {
	if b, ok := typeutil.Callee(m.frame.info, e).(*types.Builtin); ok {
		return b.Name()
	}
	return ""
}

func (m *machine) builtin(name string, e *ast.CallExpr, args []value) value {
	first := nth(args, 0)
	switch name {
	case "new":
		if len(e.Args) == 1 && m.frame.info.Types[e.Args[0]].IsType() {
			first = known(zero)
		}
		return pointerTo(m.spill(e, first))
	case "make":
		return pointerTo(m.allocate("make", value{}))
	case "append":
		return m.appendTo(first, args[min(1, len(args)):], elemOf(m.typeOf(e)))
	case "copy":
		m.store(children(first.targets(), anyElement), m.elements(nth(args, 1), first.targets()...), elemOf(typeOf(first)), Set)
	case "delete":
		entries := children(first.targets(), elementStep(nth(args, 1).asKey()))
		m.storeAs(effect{kind: deletion}, entries, known(zero), nil, Delete)
	case "clear":
		m.store(children(first.targets(), anyElement), known(zero), nil, Delete)
	case "len":
		if _, isMap := source.Core(typeOf(first)).(*types.Map); isMap {
			m.load(first.targets())
		}
	case "panic":
		m.thrown = m.thrown.join(m.anything(first))
		m.mayPanic()
		m.env = newEnv(true)
	case "recover":
		m.recovers++
		return m.thrown.as(Unknown)
	case "Add", "Slice", "SliceData", "String", "StringData": // of unsafe
		m.trace.Unreliable = true
	}
	return unknown
}

// typeOf returns the type of the expression that v came from.
func typeOf(v value) types.Type {
	if len(v.types) != 1 {
		return types.Typ[types.Invalid]
	}
	return v.types[0]
}

func elemOf(t types.Type) types.Type {
	if container, ok := source.Core(t).(interface{ Elem() types.Type }); ok {
		return container.Elem()
	}
	return types.Typ[types.Invalid]
}

// elements reads the elements of a slice. If its order is a map's, so from now
// on is that of the arrays in copies.
func (m *machine) elements(slice value, copies ...*Place) value {
	for _, l := range m.unsortedBy(slice.targets()) {
		for _, list := range copies {
			m.env.marks[mark{kind: unsorted, loop: l, list: list}] = true
		}
	}
	return m.load(children(slice.targets(), anyElement))
}

// appendTo appends items, or the elements of one spread item, to slice. The
// result is in the old array or in a new one.
func (m *machine) appendTo(slice value, items []value, elem types.Type) value {
	old := slice.targets()
	made := m.allocate("append", value{})
	for _, l := range m.unsortedBy(old) {
		m.env.marks[mark{kind: unsorted, loop: l, list: made}] = true
	}
	m.poke(made.child(anyElement), m.peekAll(children(old, anyElement)), false)
	added := joinAll(items)
	spread := len(items) == 1 && items[0].spread
	if spread {
		added = m.typed(m.elements(items[0], made), elem)
	}
	m.fill(made, added, elem)

	result := pointerTo(made).as(Unknown)
	switch slice.term.Kind {
	case full:
		if !spread && len(items) > 0 {
			return result
		}
		return result.join(slice)
	case Entry, grown:
		m.store(old, value{}, nil, Extend)
		result.term = Term{Kind: grown, Place: slice.term.Place}
	default: // the slice may have been shortened, and then elements are overwritten
		for _, array := range old {
			if array.given() || array.Root.owner != nil {
				m.storeAs(effect{kind: spare}, []*Place{array.child(anyElement)}, added, nil, Set)
			}
		}
	}
	for _, array := range old {
		if !array.given() {
			m.poke(array.child(anyElement), added, false)
		}
	}
	result.refs = result.join(slice).refs
	return result
}
