package wire

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/syncgen/syncgen/internal/schema"
	"github.com/syncgen/syncgen/internal/zone"
)

// A Place is a part of a state that a call can have written.
type Place struct {
	path      []string
	key, keys any
	from      int
}

// At is the field that the Go names lead to from the state. With none, it is the state.
func At(path ...string) Place { return Place{path: path} }

// Key is one entry of the map at p.
func (p Place) Key(key any) Place {
	p.key = key
	return p
}

// KeysOf is the entries of the map at p that have the keys of another map.
func (p Place) KeysOf(m any) Place {
	p.keys = m
	return p
}

// From is the elements of the slice at p from an index on.
func (p Place) From(index int) Place {
	p.from = index
	return p
}

// Settle makes each value in the places what a snapshot would give back for it, so
// that a copy that ran the call equals one that was loaded afterwards. It fails,
// naming the path, on a value that cannot be stored.
func Settle[Home, S any](state *S, places ...Place) error {
	p, v := planFor[Home, S](), reflect.ValueOf(state).Elem()
	t := &tour{want: holdsUnsettled, at: (*tour).settle}
	t.fail(p.err)
	for _, place := range places {
		t.settlePlace(p, v, place)
	}
	switch {
	case errors.Is(t.err, errCycle):
		return locate(state, t.err)
	case t.err != nil:
		t.trail = append(t.trail, rootStep(v.Type()))
		slices.Reverse(t.trail)
		return fmt.Errorf("%s: %w", format(t.trail), t.err)
	case t.changed: // Derived fields may refer to what has been replaced.
		(&tour{want: holdsDerived, at: (*tour).rebuild}).visit(p, v)
	}
	return nil
}

func (t *tour) settlePlace(p *plan, v reflect.Value, place Place) {
	switch {
	case t.err != nil || p.holds&holdsUnsettled == 0:
	case len(place.path) > 0:
		i := slices.IndexFunc(p.fields, func(f fieldPlan) bool { return f.goName == place.path[0] })
		f := p.fields[i]
		place.path = place.path[1:]
		if t.settlePlace(f.plan, fieldOf(v, f.index), place); t.err != nil {
			t.trail = append(t.trail, step{field: f.goName})
		}
	case place.key != nil:
		t.settleEntry(p, v, reflect.ValueOf(place.key))
	case place.keys != nil:
		for key := range reflect.ValueOf(place.keys).Seq() {
			t.settleEntry(p, v, key)
		}
	case place.from > 0:
		t.visitElems(p, v, place.from)
	default:
		t.visit(p, v)
	}
}

func (t *tour) settleEntry(p *plan, m, at reflect.Value) {
	key, value := reflect.New(p.key.typ).Elem(), reflect.New(p.elem.typ).Elem()
	key.Set(at.Convert(p.key.typ))
	if !key.Comparable() {
		return // It is in no map, since using it panics.
	}
	if !findable(key) {
		t.visit(p, m)
	} else if found := m.MapIndex(key); found.IsValid() {
		value.Set(found)
		t.visitEntry(p, m, key, value)
	}
}

func (t *tour) settle(p *plan, v reflect.Value) (changed bool) {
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

func (t *tour) settleConverted(p *plan, v reflect.Value) (changed bool, _ error) {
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

// Len is len, whose name the state's package may have taken for something else.
func Len[S ~[]E, E any](s S) int { return len(s) }
