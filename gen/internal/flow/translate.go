package flow

import (
	"cmp"
	"fmt"
)

// places returns the caller's places that one of the summary's stands for.
func (a *application) places(p *Place) []*Place {
	places, done := a.resolved[p]
	if !done {
		places = a.resolve(p)
		a.resolved[p] = places
		a.mem.spend(len(places))
	}
	return places
}

func (a *application) resolve(p *Place) []*Place {
	switch p.Step {
	case Receiver:
		if a.of.pointerReceiver {
			return nth(a.args, 0).targets()
		}
		return a.argument(0)
	case Param:
		return a.argument(a.of.firstParam + p.Index)
	case Global:
		return []*Place{a.exprs.global(p.Var)}
	case Local, Made:
		if p.owner != nil {
			return a.places(p.owner.child(step{kind: Beyond}))
		}
		return []*Place{a.twin(p)}
	case Pointee:
		return a.mem.peekAll(a.places(p.Parent)).targets()
	case Beyond:
		if p.Parent.cell().Step == Param { // the variable that stands for it is of no interest
			return a.mem.anything(a.mem.peekAll(a.places(p.Parent))).targets()
		}
		return a.mem.anything(pointerTo(a.places(p.Parent)...)).targets()
	}
	s := p.last()
	if p.Step == Element {
		s = elementStep(a.term(p.Key))
		if a.code.p.IsVerified() && !isTable(p.Parent) { // The slice may start anywhere in its array.
			s = anyElement
		}
	}
	var places []*Place
	for _, child := range children(a.places(p.Parent), s) {
		places = union(places, []*Place{child.describe(p.field)})
	}
	return places
}

// argument returns a variable that holds the i'th argument.
func (a *application) argument(i int) []*Place {
	return []*Place{a.mem.instantiate(a.mem.root(Local, fmt.Sprint("argument ", i)), nth(a.args, i))}
}

// twin returns the caller's instance of an object that the summary makes.
func (a *application) twin(object *Place) *Place {
	if a.twins[object] == nil {
		name := object.origin
		name.via = cmp.Or(name.via, a.call.Pos)
		twin := a.mem.instantiate(a.mem.root(object.Step, fmt.Sprint(name)), value{})
		twin.origin, twin.name, twin.exposed = name, object.name, true
		twin.nested = object.nested || a.of.recursive
		twin.many = twin.many || object.many || twin.nested
		a.twins[object] = twin
		a.mem.poke(twin, a.value(a.of.objects[object]), false)
	}
	return a.twins[object]
}

// value returns the caller's form of one of the summary's values.
func (a *application) value(v value) value {
	out := value{term: a.term(v.term), types: v.types}
	var pointed []*Place
	for _, r := range v.refs {
		if !r.copied {
			pointed = append(pointed, a.places(r.place)...)
			continue
		}
		copied := a.mem.peekAll(a.places(r.place))
		if copied.term = out.term; out.term.Kind == bottom {
			copied.term = unknown.term
		}
		out = out.join(copied)
	}
	out = out.join(value{term: out.term, refs: pointerTo(pointed...).refs})
	for _, s := range v.steps() {
		out = out.with([]step{s}, a.value(v.parts[s]), true)
	}
	return out
}

// term returns what the caller knows of one of the summary's terms.
func (a *application) term(t Term) Term {
	switch t.Kind {
	case bottom, zero, nilError, nonNil, full:
		return t
	case Const:
		if a.mem.formulas != nil { // It has lost its type and its name.
			break
		}
		return a.mem.constant(t.Const).term
	case Entry: // only an argument itself is sure to have no other name
		if t.Place.cell().Step == Param && !t.Place.plural {
			return a.mem.peekAll(a.places(t.Place)).whole()
		}
	case grown:
		if fs := a.mem.formulas; fs != nil {
			places := a.places(t.Place)
			return fs.extended(a.mem.loaded(a.mem.peekAll(places), places).term, uncounted)
		}
		if old := a.mem.peekAll(a.places(t.Place)).term; old.Kind == Entry || old.Kind == grown {
			return Term{Kind: grown, Place: old.Place}
		}
	}
	return unknown.term
}
