package schema

import (
	"errors"
	"fmt"
	"math"

	"github.com/syncgen/syncgen/internal/cbor"
)

// ErrNewer marks data that is well formed, but that only newer code can read: a
// schema with an unknown kind of type, or a value of an unknown case.
var ErrNewer = errors.New("unknown to this binary")

// minTypeSize is the length of the shortest type in the CBOR form, whatever its kind: ["x"].
const minTypeSize = 3

// Decode reads what [State.Append] wrote. Whatever the input, it allocates in
// proportion to it, and a State that it returns keeps the invariants that the
// types document.
func Decode(data []byte) (*State, error) {
	d := decoder{Reader: cbor.NewReader(data)}
	s := d.state()
	err := d.End()
	if err == nil {
		err = s.validate()
	}
	if err != nil {
		return nil, fmt.Errorf("schema: %w", err)
	}
	return s, nil
}

type decoder struct {
	cbor.Reader
	types []Type
}

func (d *decoder) state() *State {
	d.Tuple(4)
	s := &State{ID: d.Text(), Version: d.size()}
	n := d.Array()
	if n == 0 || n > len(d.Rest())/minTypeSize {
		d.Fail(fmt.Errorf("cannot hold %d types", n))
		return nil
	}
	d.types = make([]Type, n)
	for i := range d.types {
		d.fill(&d.types[i])
	}
	s.Type = &d.types[0]
	d.repeat(d.Array(), func() {
		d.Tuple(4)
		u := Update{ID: d.Text()}
		d.repeat(d.Array(), func() { u.Params = append(u.Params, d.ref()) })
		u.Fingerprint, u.Retired = d.Text(), d.Bool()
		s.Updates = append(s.Updates, u)
	})
	return s
}

func (d *decoder) fill(t *Type) {
	items := d.Array()
	name := d.Text()
	if t.Kind = kindNamed(name); t.Kind == 0 {
		d.Fail(fmt.Errorf("the kind of type %.40q is %w", name, ErrNewer))
		return
	}
	if t.Kind.marshals() && items > 1 {
		t.Name = d.Text()
	}
	if t.Kind == Binary && items > 2 {
		d.repeat(d.Array(), func() { t.Proto = append(t.Proto, d.definition()) })
	}
	if items != t.items() {
		d.Fail(fmt.Errorf("unknown type %q of %d items", name, items))
		return
	}
	if t.Kind.sized() {
		t.Size = d.size()
	}
	if t.Kind == Map {
		t.Key = d.ref()
	}
	if t.Kind.hasElem() {
		t.Elem = d.ref()
	}
	if t.Kind.hasMembers() {
		d.repeat(d.Map(), func() { t.Fields = append(t.Fields, Field{Name: d.Text(), Type: d.ref()}) })
		d.repeat(d.Array(), func() { t.Dropped = append(t.Dropped, d.Text()) })
	}
}

func (d *decoder) definition() Definition {
	d.Tuple(3)
	def := Definition{Name: d.Text(), Enum: d.Bool()}
	d.repeat(d.Array(), func() {
		d.Tuple(def.memberItems())
		number := d.Int()
		if number != int64(int32(number)) {
			d.Fail(cbor.ErrRange)
		}
		m := Member{Number: int(number), Name: d.Text()}
		if !def.Enum {
			m.Type, m.Of, m.Key, m.Oneof, m.Repeated = d.Text(), d.Text(), d.Text(), d.Text(), d.Bool()
		}
		def.Members = append(def.Members, m)
	})
	return def
}

// repeat calls read n times, or until the first error.
func (d *decoder) repeat(n int, read func()) {
	for ; n > 0 && d.Err() == nil; n-- {
		read()
	}
}

func (d *decoder) size() int {
	n := d.Uint()
	if n > math.MaxInt {
		d.Fail(cbor.ErrRange)
		return 0
	}
	return int(n)
}

func (d *decoder) ref() *Type {
	i := d.size()
	if i >= len(d.types) {
		d.Fail(errors.New("reference to a missing type"))
		return nil
	}
	return &d.types[i]
}
