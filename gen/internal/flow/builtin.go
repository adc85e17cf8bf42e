package flow

import (
	"go/ast"
	"go/types"
	"slices"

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
		copied := lib.elements(nth(args, 1), first.targets()...)
		if copied.term.Kind == bottom && lib.code.p.IsVerified() { // the bytes of a string
			copied.term = unknown.term
		}
		lib.store(children(first.targets(), anyElement), copied, elemOf(typeOf(first)), Set)
	case "delete":
		if len(e.Args) == 0 { // a type error
			break
		}
		entries := children(first.targets(), elementStep(lib.exprs.keyFor(lib.code.typeOf(e.Args[0]), nth(args, 1), lib.code.typeOf(e.Args[len(e.Args)-1]))))
		lib.storeAs(effect{kind: deletion}, entries, known(zero), nil, Delete)
	case "clear":
		if !lib.overwrite(first, known(zero), outside) {
			lib.store(children(first.targets(), anyElement), known(zero), nil, Delete)
		}
	case "len":
		if _, isMap := source.Core(typeOf(first)).(*types.Map); isMap {
			lib.load(first.targets())
		} else if fs := lib.mem.formulas; fs != nil && len(e.Args) == 1 {
			return fs.length(first, lib.code.typeOf(e.Args[0]))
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
	kept := children(old, anyElement)
	_, isWindow := lib.mem.formulas.windows(slice.term)
	if isWindow { // The result refers to the old array too, where each element has its index.
		kept = slices.DeleteFunc(kept, (*Place).given)
	}
	lib.mem.poke(made.child(anyElement), lib.mem.loaded(lib.mem.peekAll(kept), kept), false)
	added := joinAll(items)
	spread := len(items) == 1 && items[0].spread
	if spread {
		added = lib.code.typed(lib.elements(items[0], made), elem)
	}
	lib.fill(made, added, elem)

	result := pointerTo(made).as(Unknown)
	switch kind := slice.term.Kind; {
	case isWindow && spread:
		result.term = lib.mem.formulas.extended(slice.term, uncounted)
	case isWindow:
		result.term = lib.mem.formulas.extended(slice.term, len(items))
	case kind == full:
		if !spread && len(items) > 0 {
			return result
		}
		return result.join(slice)
	case kind == Entry, kind == grown:
		result.term = Term{Kind: grown, Place: slice.term.Place}
		fallthrough
	case kind == headless:
		lib.tell(func(c client) { c.grew(old, made) })
	}
	lib.extend(slice, added)
	result.refs = result.join(slice).refs
	return result
}

// extend puts added in the spare capacity of slice.
func (lib *library) extend(slice, added value) {
	if slice.term.Kind == full {
		return
	}
	arrays := slice.targets()
	for _, array := range arrays {
		// A footprint has to know this of every array: the result of an earlier append may show it.
		if !array.given() || lib.code.p.IsVerified() {
			lib.mem.poke(array.child(anyElement), added, false)
		}
	}
	if lib.overwrite(slice, added, afterEnd) {
		lib.store(arrays, added, nil, Extend)
		return
	}
	switch slice.term.Kind {
	case Entry, grown:
		lib.store(arrays, added, nil, Extend)
	default: // the slice may have been shortened, and then elements are overwritten
		for _, array := range arrays {
			if array.given() || array.Root.owner != nil || lib.mem.formulas != nil {
				lib.storeAs(effect{kind: spare}, []*Place{array.child(anyElement)}, added, nil, Set)
			}
		}
	}
}
