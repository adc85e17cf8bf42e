package wire

import (
	"bytes"
	"errors"
	"reflect"
	"time"

	"github.com/syncgen/syncgen/internal/schema"
	"github.com/syncgen/syncgen/internal/zone"
)

// settle makes v what a snapshot would give back for it, so that a copy that ran a call
// equals one that did not.
func (t *visitor) settle(p *plan, v reflect.Value) (changed bool) {
	var err error
	switch {
	case p.via != nil:
		changed, err = t.settleConverted(p, v)
	case p.methods != nil:
		changed, err = settleMarshaler(p.shape.Kind, v)
	case p.shape.Kind == schema.Time:
		changed = settleTime(as[time.Time](v))
	case p.cases != nil && !v.IsNil() && p.caseOf(v.Elem().Type()) == nil:
		err = strangerError{v.Elem().Type(), p.typ}
	}
	t.fail(err)
	if changed && p.kind() == schema.Time {
		t.retimed = true
	} else if changed {
		t.replaced = true
	}
	return changed
}

func settleTime(p *time.Time) (changed bool) {
	stored := zone.Stored(*p)
	if *p == stored { //nolint:staticcheck // The representations are what may differ.
		return false
	}
	*p = stored
	return true
}

var errUnstable = errors.New("it changes each time that it is stored and read back; fix its marshalling methods, or store it through //syncgen:encode")

// settleMarshaler takes v through its methods until that no longer changes it.
func settleMarshaler(kind schema.Kind, v reflect.Value) (changed bool, _ error) {
	const laps = 4
	var last []byte
	for lap := range laps {
		data, back, err := roundTrip(kind, v.Addr())
		if err != nil || lap > 0 && bytes.Equal(data, last) || reflect.DeepEqual(back.Addr().Interface(), v.Addr().Interface()) {
			return changed, err
		}
		v.Set(back)
		last, changed = data, true
	}
	return true, errUnstable
}

func (t *visitor) settleConverted(p *plan, v reflect.Value) (changed bool, _ error) {
	if p.optional() && v.IsNil() {
		return false, nil
	}
	before := reflect.New(p.typ).Elem()
	before.Set(v)
	err := p.remake(v, func(stored reflect.Value) error {
		var c Cloner
		p.elem.clone(&c, stored)
		t.fail(c.err)
		t.within(v, func() { t.visit(p.elem, stored) })
		return t.err
	})
	if err != nil {
		v.Set(before)
	}
	return !p.flat || !v.Comparable() || !before.Equal(v), err
}

// derivesTimes reports whether a derived field within p can hold a time of its own, as
// opposed to pointing to a stored struct that has one.
func (p *plan) derivesTimes() bool {
	var queue []reflect.Type
	seen := map[reflect.Type]bool{}
	for _, stored := range p.reachable() {
		seen[reflect.PointerTo(stored.typ)] = stored.kind() == schema.Struct
		for _, f := range stored.omitted {
			if f.role == holdsDerived {
				queue = append(queue, stored.typ.Field(f.index).Type)
			}
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		t := queue[0]
		switch {
		case seen[t]:
		case isTime(t) || t.Kind() == reflect.Interface:
			return true
		case t.Kind() == reflect.Map:
			queue = append(queue, t.Key(), t.Elem())
		case hasElem(t):
			queue = append(queue, t.Elem())
		case t.Kind() == reflect.Struct:
			for f := range t.Fields() {
				queue = append(queue, f.Type)
			}
		}
		seen[t] = true
	}
	return false
}
