package flow

import (
	"go/constant"
	"go/types"
	"regexp"
	"strings"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// library runs those standard functions whose handling of containers and of
// order has to be known exactly. It reports false for any other.
func (m *machine) library(fn *types.Func, args []value) ([]value, bool) {
	first, second := nth(args, 0), nth(args, 1)
	elem := elemOf(typeOf(first))
	result := unknown
	switch name := source.FullName(fn); strings.TrimPrefix(name, "golang.org/x/exp/") {
	case "maps.Keys", "maps.Values", "maps.All", "slices.Values", "slices.All", "slices.Backward":
		result = m.iterator(fn, first)
	case "maps.Copy":
		m.eachEntry(second, m.setter(first, elem))
	case "maps.Insert":
		m.drain(second, m.setter(first, elem))
	case "maps.Collect":
		result = pointerTo(m.allocate("map", value{}))
		m.drain(first, m.setter(result, nil))
	case "maps.Clone":
		result = pointerTo(m.allocate("map", value{})).as(Unknown)
		m.eachEntry(first, m.setter(result, elem))
	case "maps.DeleteFunc":
		m.eachEntry(first, func(key, v value) {
			m.callValue(second, nil, key, v)
			m.storeAs(effect{kind: deletion}, children(first.targets(), elementStep(key.whole())), known(zero), nil, Delete)
		})
	case "maps.EqualFunc":
		m.eachEntry(first, func(_, v value) { m.callValue(nth(args, 2), nil, v, m.elements(second)) })

	case "slices.Collect":
		result = m.collect(known(zero), first)
	case "slices.AppendSeq":
		result = m.collect(first, second)
	case "slices.Sorted", "slices.SortedFunc", "slices.SortedStableFunc":
		result = m.collect(known(zero), first)
		m.sortBy(result, args[min(1, len(args)):], false)
	case "slices.Sort", "slices.SortFunc", "slices.SortStableFunc", "sort.Strings", "sort.Ints", "sort.Float64s",
		"sort.StringSlice.Sort", "sort.IntSlice.Sort", "sort.Float64Slice.Sort":
		m.sortBy(first, args[min(1, len(args)):], false)
	case "sort.Slice", "sort.SliceStable":
		m.sortBy(first, args[min(1, len(args)):], true)
	case "sort.Sort", "sort.Stable":
		m.sortInterface(fn, first)
	case "strconv.Itoa":
		result = m.derive(first)
	case "fmt.Sprintf":
		key, ok := spelledKey(args)
		if !ok {
			return nil, false
		}
		result = m.derive(key)
	case "errors.As":
		m.useOrder(m.reach(first), "it takes the first match among errors that are not sorted")
		m.store(second.targets(), m.anything(first), nil, Set)
	case "sort.Reverse", "slices.Grow":
		result = first
	case "slices.Clip":
		result = first.as(full)
	case "slices.Clone", "bytes.Clone", "slices.Repeat":
		result = m.concat(elem, first)
	case "slices.Concat":
		if first.spread {
			args, elem = []value{m.elements(first)}, elemOf(elem)
		}
		result = m.concat(elem, args...)

	case "slices.Contains", "slices.Min", "slices.Max":
		result = m.elements(first).as(Unknown)
	case "slices.ContainsFunc":
		m.eachElement(first.targets(), func(_, v value) { m.callValue(second, nil, v) })
	case "slices.DeleteFunc":
		m.eachElement(first.targets(), func(_, v value) { m.callValue(second, nil, v) })
		result = m.rearrange(first)
	case "slices.Reverse":
		m.rearrange(first)
	case "slices.Delete", "slices.Compact", "slices.CompactFunc":
		m.useOrder(first.targets(), "it edits a list that is not sorted")
		m.callBack(args)
		result = m.rearrange(first)
	case "slices.Insert", "slices.Replace":
		m.useOrder(first.targets(), "it edits a list that is not sorted")
		items := args[min(fn.Signature().Params().Len()-1, len(args)):]
		result = m.appendTo(m.rearrange(first), items, elem)
	default:
		return nil, false
	}
	return []value{result}, true
}

// derive returns the result of the current call, which gives each v a string of its own.
func (m *machine) derive(v value) value {
	key := v.whole()
	if !key.isPlainKey() {
		return unknown
	}
	key.derived = derivation{expr: m.at}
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
func (m *machine) iterator(fn *types.Func, container value) value {
	c := &callable{bound: container, library: true, called: true}
	c.run = func(container value, args []value) []value {
		yield := func(key, elem value) {
			if fn.Name() == "Values" {
				key = elem
			}
			m.callValue(nth(args, 0), nil, key, elem)
		}
		if fn.Pkg().Name() == "maps" {
			m.eachEntry(container, yield)
			return nil
		}
		if fn.Name() != "Values" {
			m.useOrder(container.targets(), "it numbers a list that is not sorted")
		}
		m.eachElement(container.targets(), yield)
		return nil
	}
	return c.asValue(m)
}

// drain runs body for all that a sequence yields.
func (m *machine) drain(seq value, body func(key, elem value)) {
	at, f := m.at, m.frame
	m.callValue(seq, nil, m.native("drain", func(args []value) []value {
		iterator := m.frame
		m.frame = f
		defer func() { m.frame = iterator }()
		defer m.visit(at)()
		body(nth(args, 0), nth(args, 1))
		return []value{m.truth()}
	}))
}

func (m *machine) setter(table value, elem types.Type) func(key, v value) {
	return func(key, v value) {
		for _, p := range children(table.targets(), keysStep) {
			if !p.given() {
				m.poke(p, key, false)
			}
		}
		m.store(children(table.targets(), elementStep(key.whole())), m.plain(v, elem), elem, Set)
	}
}

// plain returns a copy of v, which refers to nothing if no t can. The type may be nil.
func (m *machine) plain(v value, t types.Type) value {
	if t != nil && !holdsRefs(m.p, t) {
		v.refs = nil
	}
	return v
}

// collect appends all that seq yields to slice.
func (m *machine) collect(slice, seq value) value {
	list := []*Place{m.instantiate(m.root(Local, "list"), slice)}
	m.drain(seq, func(v, _ value) {
		longer := m.appendTo(m.peekAll(list), []value{v}, elemOf(typeOf(slice)))
		m.storeAs(effect{kind: collect}, list, longer, nil, Set)
	})
	return m.peekAll(list)
}

func (m *machine) concat(elem types.Type, parts ...value) value {
	made := m.allocate("copy", value{})
	for _, part := range parts {
		m.fill(made, m.plain(m.elements(part, made), elem), elem)
	}
	return pointerTo(made).as(Unknown)
}

// rearrange moves the elements of a slice about, and returns what is left.
func (m *machine) rearrange(slice value) value {
	for _, array := range slice.targets() {
		elements := array.child(anyElement)
		m.store([]*Place{elements}, m.peek(elements), nil, Set)
	}
	return slice.as(Unknown)
}
