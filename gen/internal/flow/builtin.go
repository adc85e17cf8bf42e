package flow

import (
	"go/ast"
	"go/types"

	"github.com/syncgen/syncgen/gen/internal/source"
)

func (lib *library) builtin(name string, e *ast.CallExpr, args []value) value {
	first := nth(args, 0)
	switch name {
	case "new":
		if len(e.Args) == 1 && lib.code.frame.info.Types[e.Args[0]].IsType() {
			first = known(zero)
		}
		return pointerTo(lib.mem.spill(e, first))
	case "make":
		return pointerTo(lib.mem.allocate("make", value{}))
	case "append":
		return lib.appendTo(first, args[min(1, len(args)):], elemOf(lib.code.typeOf(e)))
	case "copy":
		lib.store(children(first.targets(), anyElement), lib.elements(nth(args, 1), first.targets()...), elemOf(typeOf(first)), Set)
	case "delete":
		entries := children(first.targets(), elementStep(nth(args, 1).asKey()))
		lib.storeAs(effect{kind: deletion}, entries, known(zero), nil, Delete)
	case "clear":
		lib.store(children(first.targets(), anyElement), known(zero), nil, Delete)
	case "len":
		if _, isMap := source.Core(typeOf(first)).(*types.Map); isMap {
			lib.load(first.targets())
		}
	case "panic":
		lib.stmts.thrown = lib.stmts.thrown.join(lib.mem.anything(first))
		lib.mem.mayPanic()
		lib.mem.env = newEnv(true)
	case "recover":
		lib.stmts.recovers++
		return lib.stmts.thrown.as(Unknown)
	case "Add", "Slice", "SliceData", "String", "StringData": // of unsafe
		lib.distrust()
	case "cap", "close", "complex", "imag", "max", "min", "print", "println", "real", "Alignof", "Offsetof", "Sizeof":
	default:
		lib.unknown(e)
	}
	return unknown
}

// elements reads the elements of a slice. If its order is a map's, so from now
// on is that of the arrays in copies.
func (lib *library) elements(slice value, copies ...*Place) value {
	lib.order.inherit(slice.targets(), copies...)
	return lib.load(children(slice.targets(), anyElement))
}

// appendTo appends items, or the elements of one spread item, to slice. The
// result is in the old array or in a new one.
func (lib *library) appendTo(slice value, items []value, elem types.Type) value {
	old := slice.targets()
	made := lib.mem.allocate("append", value{})
	lib.order.inherit(old, made)
	lib.mem.poke(made.child(anyElement), lib.mem.peekAll(children(old, anyElement)), false)
	added := joinAll(items)
	spread := len(items) == 1 && items[0].spread
	if spread {
		added = lib.code.typed(lib.elements(items[0], made), elem)
	}
	lib.fill(made, added, elem)

	result := pointerTo(made).as(Unknown)
	switch slice.term.Kind {
	case full:
		if !spread && len(items) > 0 {
			return result
		}
		return result.join(slice)
	case Entry, grown:
		result.term = Term{Kind: grown, Place: slice.term.Place}
		fallthrough
	case headless:
		lib.tell(func(c client) { c.grew(old, made) })
	}
	lib.extend(slice, added)
	result.refs = result.join(slice).refs
	return result
}

// extend puts added in the spare capacity of slice.
func (lib *library) extend(slice, added value) {
	arrays := slice.targets()
	switch slice.term.Kind {
	case full:
		return
	case Entry, grown:
		lib.store(arrays, added, nil, Extend)
	default: // the slice may have been shortened, and then elements are overwritten
		for _, array := range arrays {
			if array.given() || array.Root.owner != nil {
				lib.storeAs(effect{kind: spare}, []*Place{array.child(anyElement)}, added, nil, Set)
			}
		}
	}
	for _, array := range arrays {
		if !array.given() {
			lib.mem.poke(array.child(anyElement), added, false)
		}
	}
}
