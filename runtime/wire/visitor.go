package wire

import (
	"reflect"

	"github.com/syncgen/syncgen/internal/schema"
)

// A visitor visits the parts of a value that have a trait, to change them in place.
// It does not enter those that lack it.
type visitor struct {
	descent
	want trait
	// at is called on each such part after those inside it, and reports whether it
	// changed the part.
	at func(t *visitor, p *plan, v reflect.Value) bool
	// These say that settling has changed a time, and that it has replaced another value.
	retimed, replaced bool
	// spares holds the spare capacities of slices, for a check for being a tree.
	spares []ranked
}

// wants reports whether to visit a value. A check for being a tree visits all that refers to memory.
func (t *visitor) wants(p *plan) bool { return p.holds&t.want != 0 || t.tree && !p.flat }

func visitFunc[Home, S any](want trait, at func(*visitor, *plan, reflect.Value) bool) func(*S) {
	p := planFor[Home, S]()
	if p.holds&want == 0 {
		return nil
	}
	return func(state *S) { (&visitor{want: want, at: at}).visit(p, reflect.ValueOf(state).Elem()) }
}

// visit reports whether it changed the memory of v itself.
func (t *visitor) visit(p *plan, v reflect.Value) bool {
	if !t.wants(p) || t.err != nil {
		return false
	}
	if t.Deep() {
		return t.resume(p, v)
	}
	inside := p.via == nil && t.visitParts(p, v)
	here := t.err == nil && t.at(t, p, v)
	return inside || here
}

func (t *visitor) resume(p *plan, v reflect.Value) (changed bool) {
	t.fresh(func() { changed = t.visit(p, v) })
	return changed
}

func (t *visitor) visitParts(p *plan, v reflect.Value) (changed bool) {
	switch p.shape.Kind {
	case schema.Struct:
		for _, f := range p.fields {
			if t.wants(f.plan) {
				changed = t.visit(f.plan, fieldOf(v, f.index)) || changed
			}
		}
	case schema.Array:
		changed = t.visitElems(p, v)
	case schema.Slice, schema.Map, schema.Pointer:
		if !v.IsNil() && t.enter(valueSpan(v)) {
			changed = t.visitReferent(p, v)
			t.leave()
		}
	case schema.OneOf, schema.Any:
		if v.IsNil() || (t.want == holdsUnsettled || t.tree) && p.caseOf(v.Elem().Type()) == nil {
			return false
		}
		if inner := p.held(v); t.wants(inner) {
			held := unbox(v)
			t.used++
			if changed = t.visit(inner, held); changed {
				v.Set(held)
			}
			t.used--
		}
	}
	return changed
}

func (t *visitor) visitReferent(p *plan, v reflect.Value) (changed bool) {
	switch {
	case p.shape.Kind == schema.Slice:
		t.visitElems(p, v)
	case !t.wants(p.elem) && (p.key == nil || p.key.holds&t.want == 0):
	case p.shape.Kind == schema.Map:
		for key, value := range p.entries(v) {
			if t.visitEntry(p, v, key, value); t.err != nil {
				break
			}
		}
	case p.elem.methods != nil:
		// The target, such as a compiled pattern, may be a package variable's too.
		target := reflect.New(p.elem.typ)
		target.Elem().Set(v.Elem())
		if changed = t.visit(p.elem, target.Elem()); changed {
			v.Set(target)
		}
	default:
		t.visit(p.elem, v.Elem())
	}
	return changed
}

func (t *visitor) visitElems(p *plan, v reflect.Value) (changed bool) {
	for i := 0; t.wants(p.elem) && t.err == nil && i < v.Len(); i++ {
		changed = t.visit(p.elem, v.Index(i)) || changed
	}
	return changed
}

// visitEntry visits copies of an entry of the map m, and stores the value if it changed.
func (t *visitor) visitEntry(p *plan, m, key, value reflect.Value) {
	if t.want&p.key.holds == holdsUnsettled {
		if err := p.key.checkKeyValue(key); err != nil {
			t.fail(err)
		}
	}
	if t.visit(p.elem, value) {
		m.SetMapIndex(key, value)
	}
}

// checkKeyValue says why a map's key cannot be stored, if it cannot.
func (p *plan) checkKeyValue(key reflect.Value) error {
	e := Encoder{inKey: true}
	p.encode(&e, key)
	return e.err
}

// visitPlace visits the i'th of places, whose value is now v, and notes the memory on
// the way to its parts. It reports whether it changed the memory of v itself.
func (t *visitor) visitPlace(places []place, i int, p *plan, v reflect.Value, scratch *pool) (changed bool) {
	at := &places[i]
	if inner, target := p.target(v); at.extent == whole || !at.stillLeadsInto(inner, target) {
		return t.visit(p, v)
	}
	for ; p.kind() == schema.Pointer; p, v = p.elem, v.Elem() {
		t.note(valueSpan(v))
	}
	if p.kind() == schema.Slice || p.kind() == schema.Map {
		t.note(valueSpan(v))
	}
	if at.extent == bothEnds {
		// The elements that the call has left alone start no later than the old front ends.
		front := min(length(at.front), v.Len())
		alone := at.old.Len() - length(at.front) - length(at.back)
		t.visitElems(p, v.Slice(0, front))
		t.visitElems(p, v.Slice(max(front, alone), v.Len()))
	}
	for j := i + 1; j < at.next; j = places[j].next {
		switch part := &places[j]; {
		case !t.wants(part.to()):
		case !part.key.IsValid():
			changed = t.visitPlace(places, j, part.to(), part.in(v), scratch) || changed
		default:
			value := scratch.lookup(part.from, v, part.key)
			if value.IsValid() && t.visitPlace(places, j, part.to(), value, scratch) {
				v.SetMapIndex(part.key, value)
			}
		}
	}
	return t.at(t, p, v) || changed
}
