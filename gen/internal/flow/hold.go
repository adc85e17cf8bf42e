package flow

import (
	"go/types"
	"slices"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// A hold is a reference to object that a write leaves at place.
type hold struct {
	place, object *Place
	kind          string
	incidental    bool
	full          bool // a slice that cannot grow into its neighbour
	uncertain     bool // the value may be another object
}

// holdsOf returns the references in the value v of type t, stored at p.
func (m *memory) holdsOf(p *Place, v value, t types.Type, copied bool) []hold {
	if !holdsRefs(m.code.p, t) || p.Step == Beyond || !p.is(source.Stored) {
		return nil
	}
	var kind string
	switch core := source.Core(t).(type) {
	case *types.Struct:
		return m.holdsOfFields(p, v, t, copied)
	case *types.Array:
		return m.holdsOf(p.child(anyElement), v.part(anyElement), core.Elem(), true)
	case *types.Interface:
		return m.holdsOfCases(p, v, t)
	case *types.Pointer:
		kind = "pointer"
	case *types.Map:
		kind = "map"
	case *types.Slice:
		kind = "slice"
	default:
		return nil
	}
	// A recursive copy of an any returns the cases that it does not know as they are.
	// Such a case is not the map or slice that the copy is asserted to be.
	copiedAny := slices.ContainsFunc(v.targets(), func(p *Place) bool { return p.Root.nested }) && isAny(elemOf(t))
	var holds []hold
	for _, object := range v.targets() {
		if object.Step == Beyond || copiedAny && object.given() {
			continue
		}
		holds = append(holds, hold{p, object, kind, copied && kind == "slice" || object.isResult(), v.term.Kind == full, len(v.targets()) > 1})
		if object.Step == Local && kind == "pointer" && !object.relinked { // what was put in a variable has not been recorded
			holds = append(holds, m.holdsWithin(p, object, elemOf(t), copied)...)
		}
	}
	return holds
}

// holdsWithin returns the references in a variable of type t that p points to.
func (m *memory) holdsWithin(p, variable *Place, t types.Type, copied bool) []hold {
	v, pointee := m.peek(variable), p.child(step{kind: Pointee})
	inner := m.holdsOf(pointee, v, t, copied)
	// A recursion makes a variable on each level, and all seem to hold what any does.
	// So a field counts only if it is never given anything new.
	renewed := map[*Place]bool{}
	for _, h := range inner {
		renewed[h.place] = renewed[h.place] || h.object.Root.nested
	}
	for _, s := range v.steps() {
		if variable.nested && len(v.refs) > 0 { // a copy, whose field is then replaced
			renewed[pointee.child(s)] = true
		}
	}
	// A link to the variable itself leads to an earlier turn's instance, which can share
	// with this one only what is the same on every turn.
	earlier := map[*Place]bool{}
	for _, h := range inner {
		earlier[h.place] = earlier[h.place] || h.object == variable && variable.many
	}
	return slices.DeleteFunc(inner, func(h hold) bool {
		for q := h.place; q != nil; q = q.Parent {
			if renewed[q] || earlier[q.Parent] && !h.object.single() {
				return true
			}
		}
		// What foreign code has filled in, as in new(big.Int).Set(n), seems to refer to itself.
		return h.object == variable && h.kind != "pointer"
	})
}

func (m *memory) holdsOfFields(p *Place, v value, t types.Type, copied bool) []hold {
	var holds []hold
	for field := range source.Struct(t).Fields() {
		s := fieldStep(field.Name())
		_, explicit := v.parts[s]
		switch role := m.code.p.Role(field); {
		case role == source.Stored:
			inField := m.holdsOf(p.child(s).describe(field), v.part(s), field.Type(), copied || !explicit)
			// A deep copy starts as a shallow one, and replaces a field unless that is nil.
			renewed := len(v.refs) > 0 && slices.ContainsFunc(v.part(s).targets(), func(p *Place) bool { return !p.given() })
			for _, h := range inField {
				h.incidental = h.incidental || renewed && h.object.given()
				holds = append(holds, h)
			}
		case role == source.Private && growable(field) && changesInPlace(t):
			for _, r := range v.part(s).refs {
				if r.copied {
					holds = append(holds, hold{place: p, object: r.place.child(step{kind: Pointee}), kind: "slice", incidental: true})
				}
			}
		}
	}
	return holds
}

func isAny(t types.Type) bool {
	iface, ok := t.Underlying().(*types.Interface)
	return ok && iface.Empty()
}

func growable(field *types.Var) bool {
	_, ok := field.Type().Underlying().(*types.Slice)
	return ok
}

// changesInPlace reports whether t has a method, other than for decoding, that by
// its name writes its receiver. A type with private fields and none is meant to be copied.
func changesInPlace(t types.Type) bool {
	for method := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		name := method.Obj().Name()
		if writesReceiver(method.Obj().(*types.Func)) && name != "Scan" && name != "Set" && name != "GobDecode" && !parsing.MatchString(name) {
			return true
		}
	}
	return false
}

// holdsOfCases is holdsOf for an interface. A value from the state may be any case,
// so then its reference is only likely.
func (m *memory) holdsOfCases(p *Place, v value, t types.Type) []hold {
	if !isInterface(t) || source.IsError(t) {
		return nil
	}
	var holds []hold
	for _, known := range v.types {
		holds = append(holds, m.holdsOf(p, v, known, false)...)
	}
	cases := m.code.p.CasesOf(t)
	if i := slices.IndexFunc(cases, isPointer); i >= 0 && len(v.types) == 0 {
		for _, h := range m.holdsOf(p, v, cases[i], false) {
			h.incidental = true
			holds = append(holds, h)
		}
	}
	return holds
}
