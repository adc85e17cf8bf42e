package flow

import (
	"go/ast"
	"go/constant"
	"go/types"
	"regexp"
	"strings"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// library is the part of the walk that knows the built-in functions, and those
// standard ones whose handling of containers and of order has to be exact.
type library struct{ *walk }

// call runs a function that the library knows. It reports false for any other.
func (lib *library) call(fn *types.Func, args []value) ([]value, bool) {
	first, second := nth(args, 0), nth(args, 1)
	elem := elemOf(typeOf(first))
	result := unknown
	if source.IsLocking(fn) && !lib.code.p.IsFrozen() {
		return lib.unseen.results(fn.Signature(), nil), true
	}
	switch name := source.FullName(fn); strings.TrimPrefix(name, "golang.org/x/exp/") {
	case "maps.Keys", "maps.Values", "maps.All", "slices.Values", "slices.All", "slices.Backward":
		result = lib.iterator(fn, first)
	case "maps.Copy":
		lib.eachEntry(second, lib.setter(first, elem))
	case "maps.Insert":
		lib.drain(second, lib.setter(first, elem))
	case "maps.Collect":
		result = pointerTo(lib.mem.allocate("map", value{}))
		lib.drain(first, lib.setter(result, nil))
	case "maps.Clone":
		result = pointerTo(lib.mem.allocate("map", value{})).as(Unknown)
		lib.eachEntry(first, lib.setter(result, elem))
	case "maps.DeleteFunc":
		lib.eachEntry(first, func(key, v value) {
			lib.calls.callValue(second, nil, key, v)
			lib.storeAs(effect{kind: deletion}, children(first.targets(), elementStep(key.whole())), known(zero), nil, Delete)
		})
	case "maps.EqualFunc":
		lib.eachEntry(first, func(_, v value) { lib.calls.callValue(nth(args, 2), nil, v, lib.elements(second)) })

	case "slices.Collect":
		result = lib.collect(known(zero), first)
	case "slices.AppendSeq":
		result = lib.collect(first, second)
	case "slices.Sorted", "slices.SortedFunc", "slices.SortedStableFunc":
		result = lib.collect(known(zero), first)
		if call, ok := lib.code.at.(*ast.CallExpr); ok {
			result.types = []types.Type{lib.code.typeOf(call)}
		}
		lib.sortBy(result, args[min(1, len(args)):], false)
	case "slices.Sort", "slices.SortFunc", "slices.SortStableFunc", "sort.Strings", "sort.Ints", "sort.Float64s",
		"sort.StringSlice.Sort", "sort.IntSlice.Sort", "sort.Float64Slice.Sort":
		lib.sortBy(first, args[min(1, len(args)):], false)
	case "sort.Slice", "sort.SliceStable":
		lib.sortBy(first, args[min(1, len(args)):], true)
	case "sort.Sort", "sort.Stable":
		lib.sortInterface(fn, first)
	case "strconv.Itoa":
		result = lib.derive(first)
	case "fmt.Sprintf":
		key, ok := spelledKey(args)
		if !ok {
			return nil, false
		}
		result = lib.derive(key)
	case "errors.As":
		lib.order.useOrder(lib.mem.reach(first), "it takes the first match among errors that are not sorted")
		lib.store(second.targets(), lib.mem.anything(first), nil, Set)
	case source.RuntimePath + ".Clone":
		result = lib.deepCopy(first)
	case "sort.Reverse", "slices.Grow":
		result = first
	case "slices.Clip":
		result = first.as(full)
	case "slices.Clone", "bytes.Clone", "slices.Repeat":
		result = lib.concat(elem, first)
	case "slices.Concat":
		if first.spread {
			args, elem = []value{lib.elements(first)}, elemOf(elem)
		}
		result = lib.concat(elem, args...)

	case "slices.Contains", "slices.Index":
		if fn.Name() == "Index" {
			lib.order.useOrder(first.targets(), "it searches a list that is not sorted")
		}
		lib.elements(first)
	case "slices.Min", "slices.Max":
		result = lib.elements(first).as(Unknown)
	case "slices.ContainsFunc":
		lib.eachElement(first.targets(), func(_, v value) { lib.calls.callValue(second, nil, v) })
	case "slices.DeleteFunc":
		lib.eachElement(first.targets(), func(_, v value) { lib.calls.callValue(second, nil, v) })
		result = lib.rearrange(first)
	case "slices.Reverse":
		lib.rearrange(first)
	case "slices.Delete", "slices.Compact", "slices.CompactFunc":
		lib.order.useOrder(first.targets(), "it edits a list that is not sorted")
		lib.unseen.callBack(args)
		result = lib.rearrange(first)
	case "slices.Insert", "slices.Replace":
		lib.order.useOrder(first.targets(), "it edits a list that is not sorted")
		items := args[min(fn.Signature().Params().Len()-1, len(args)):]
		result = lib.appendTo(lib.rearrange(first), items, elem)
		lib.tell(func(c client) { c.grew(first.targets(), lib.mem.root(Made, "append")) })
	default:
		return nil, false
	}
	return []value{result}, true
}

// deepCopy returns a copy of v that shares nothing with it.
func (lib *library) deepCopy(v value) value {
	original := lib.mem.reach(v)
	lib.unseen.readAll(original)
	inner := lib.mem.allocate("parts", unknown)
	parts := pointerTo(inner.child(step{kind: Beyond})).as(Unknown)
	switch source.Core(typeOf(v)).(type) {
	case *types.Pointer, *types.Slice, *types.Map:
		top := lib.mem.allocate("copy", parts)
		lib.order.inherit(original, top)
		return pointerTo(top).as(Unknown)
	}
	lib.order.inherit(original, inner)
	return parts
}

// derive returns the result of the current call, which gives each v a string of its own.
func (lib *library) derive(v value) value {
	key := v.whole()
	if !key.isPlainKey() {
		return unknown
	}
	key.derived = derivation{expr: lib.code.at}
	return value{term: key}
}

// plainFormat matches a format that prints each of its arguments in full.
var plainFormat = regexp.MustCompile(`^([^%]|%[sqv]|%(0\d+)?d)*$`)

// spelledKey returns the one argument of a Sprintf that varies, if that is a
// loop's key, and all of them are plain strings and integers printed in full.
func spelledKey(args []value) (key value, ok bool) {
	format := nth(args, 0).term
	if format.Kind != Const || format.Const.Kind() != constant.String || !plainFormat.MatchString(constant.StringVal(format.Const)) {
		return key, false
	}
	for _, arg := range args[1:] {
		if basic, isBasic := typeOf(arg).(*types.Basic); !isBasic || basic.Info()&(types.IsString|types.IsInteger) == 0 {
			return key, false
		}
		if !arg.term.fixed() {
			if ok || arg.term.Kind != LoopKey {
				return key, false
			}
			key, ok = arg, true
		}
	}
	return key, ok
}

// iterator returns the sequence that fn makes of a map or slice.
func (lib *library) iterator(fn *types.Func, container value) value {
	c := &callable{bound: container, library: true, called: true}
	c.run = func(container value, args []value) []value {
		yield := func(key, elem value) {
			if fn.Name() == "Values" {
				key = elem
			}
			lib.calls.callValue(nth(args, 0), nil, key, elem)
		}
		if fn.Pkg().Name() == "maps" {
			lib.eachEntry(container, yield)
			return nil
		}
		if fn.Name() != "Values" {
			lib.order.useOrder(container.targets(), "it numbers a list that is not sorted")
		}
		lib.eachElement(container.targets(), yield)
		return nil
	}
	return c.asValue(lib.calls)
}

// drain runs body for all that a sequence yields.
func (lib *library) drain(seq value, body func(key, elem value)) {
	at, f := lib.code.at, lib.code.frame
	lib.calls.callValue(seq, nil, lib.calls.native("drain", func(args []value) []value {
		iterator := lib.code.frame
		lib.code.frame = f
		defer func() { lib.code.frame = iterator }()
		defer lib.code.visit(at)()
		body(nth(args, 0), nth(args, 1))
		return []value{lib.mem.truth()}
	}))
}

func (lib *library) setter(table value, elem types.Type) func(key, v value) {
	return func(key, v value) {
		for _, p := range children(table.targets(), keysStep) {
			if !p.given() {
				lib.mem.poke(p, key, false)
			}
		}
		lib.store(children(table.targets(), elementStep(key.whole())), lib.code.plain(v, elem), elem, Set)
	}
}

// collect appends all that seq yields to slice.
func (lib *library) collect(slice, seq value) value {
	list := []*Place{lib.mem.instantiate(lib.mem.root(Local, "list"), slice)}
	lib.drain(seq, func(v, _ value) {
		longer := lib.appendTo(lib.mem.peekAll(list), []value{v}, elemOf(typeOf(slice)))
		lib.storeAs(effect{kind: collect}, list, longer, nil, Set)
	})
	return lib.mem.peekAll(list)
}

func (lib *library) concat(elem types.Type, parts ...value) value {
	made := lib.mem.allocate("copy", value{})
	for _, part := range parts {
		lib.fill(made, lib.code.plain(lib.elements(part, made), elem), elem)
	}
	return pointerTo(made).as(Unknown)
}

// rearrange moves the elements of a slice about, and returns what is left.
func (lib *library) rearrange(slice value) value {
	for _, array := range slice.targets() {
		elements := array.child(anyElement)
		moved := lib.mem.peek(elements)
		if lib.code.p.IsVerified() { // What falls off the end is zeroed.
			moved = moved.join(known(zero))
		}
		lib.store([]*Place{elements}, moved, nil, Set)
	}
	return slice.as(Unknown)
}
