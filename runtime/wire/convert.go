package wire

import (
	"fmt"
	"reflect"

	"github.com/syncgen/syncgen/internal/schema"
	"github.com/syncgen/syncgen/internal/storable"
)

// A conversion stores one type through another. Its functions fill their first
// argument from their second.
type conversion struct {
	stored         reflect.Type
	encode, decode func(dst, src reflect.Value) error
	// exact says that every value can be stored, and comes back as it was.
	exact bool
	// shape, if set, describes what an optional value is stored as.
	shape *schema.Type
	// open is set for a protobuf message: see [openMessage].
	open func() *plan
}

func newConversion[T, Stored any](encode func(T) (Stored, error), decode func(Stored) (T, error)) *conversion {
	return &conversion{stored: reflect.TypeFor[Stored](), encode: reflected(encode), decode: reflected(decode)}
}

func reflected[From, To any](f func(From) (To, error)) func(dst, src reflect.Value) error {
	return func(dst, src reflect.Value) (err error) {
		*as[To](dst), err = f(*as[From](src))
		return err
	}
}

// optional reports whether the converted type has a nil, and so is stored as a pointer.
func (p *plan) optional() bool {
	k := p.typ.Kind()
	return k == reflect.Pointer || k == reflect.Interface || k == reflect.Func || k == reflect.Chan
}

func (b *planner) planConversion(p *plan, via *conversion, path string) {
	p.via, p.elem, p.plain = via, b.plan(via.stored, path, b.plain), false
	if !via.exact {
		p.holds = holdsUnsettled
	}
	switch {
	case p.optional() && via.shape != nil:
		*p.shape = schema.Type{Kind: schema.Pointer, Elem: via.shape}
	case p.optional():
		*p.shape = schema.Type{Kind: schema.Pointer, Elem: p.elem.shape}
	default:
		b.converted[p.shape] = true
	}
}

// borrowShape gives a converted type the shape of what is stored for it.
func (b *planner) borrowShape(p *plan) {
	if !b.converted[p.shape] {
		return
	}
	stored := p
	for range b.all {
		if stored = stored.elem; !b.converted[stored.shape] {
			*p.shape = *stored.shape
			return
		}
	}
	b.refuse(p.typ.String(), storable.Circular)
}

// toStored returns the stored form of v, which may share memory with it.
func (p *plan) toStored(v reflect.Value) (stored reflect.Value, err error) {
	defer explain("encoding", p.typ, &err)
	stored = reflect.New(p.via.stored).Elem()
	return stored, p.via.encode(stored, v)
}

func (p *plan) fromStored(v, stored reflect.Value) (err error) {
	defer explain("decoding", p.typ, &err)
	return p.via.decode(v, stored)
}

// within calls f, which is to pass over the stored form of v. That is short-lived
// memory, whose addresses say nothing about sharing.
func (t *descent) within(v reflect.Value, f func()) {
	tree := t.tree
	t.tree = false
	if v.Kind() != reflect.Pointer {
		f()
	} else if t.enter(valueSpan(v)) {
		f()
		t.leave()
	}
	t.tree = tree
}

// readable returns the stored form of v, once that has been seen to decode.
func (p *plan) readable(v reflect.Value, isKey bool) (reflect.Value, error) {
	stored, err := p.toStored(v)
	if err != nil || p.via.exact {
		return stored, err
	}
	back := reflect.New(p.typ).Elem()
	if err = p.fromStored(back, stored); err == nil && isKey && !v.Equal(back) {
		err = errKey
	}
	return stored, err
}

func (p *plan) encodeConverted(e *Encoder, v reflect.Value) {
	if p.optional() && v.IsNil() {
		e.null()
		return
	}
	if !e.fits(1) {
		return
	}
	stored, err := p.readable(v, e.inKey)
	if err != nil {
		e.fail(err)
		return
	}
	start, inKey := len(e.buf), e.inKey
	e.inKey = false
	e.within(v, func() { p.elem.encode(e, stored) })
	if e.inKey = inKey; p.optional() {
		e.markPointer(start)
	}
}

func (p *plan) decodeConverted(d *Decoder, v reflect.Value) {
	if p.optional() && !d.beginPointer() || !p.optional() && !d.enter() {
		return
	}
	stored := reflect.New(p.via.stored).Elem()
	if p.elem.decode(d, stored); d.ok() {
		if err := p.fromStored(v, stored); err != nil {
			d.r.Fail(err)
		}
	}
	d.leave()
}

func (p *plan) cloneConverted(c *Cloner, v reflect.Value) {
	err := p.remake(v, func(stored reflect.Value) error {
		c.within(v, func() { p.elem.clone(c, stored) })
		return c.err
	})
	if err != nil {
		c.fail(err)
		v.SetZero()
	}
}

// remake replaces v with what its stored form decodes to, once detach has made
// that form share nothing with v.
func (p *plan) remake(v reflect.Value, detach func(stored reflect.Value) error) error {
	if p.optional() && v.IsNil() {
		return nil
	}
	stored, err := p.toStored(v)
	if err == nil {
		err = detach(stored)
	}
	if err == nil {
		err = p.fromStored(v, stored)
	}
	return err
}

// explain, deferred, turns a panic in the user's code into an error, and names the type.
func explain(doing string, t reflect.Type, err *error) {
	if r := recover(); r != nil {
		*err = fmt.Errorf("panic: %v", r)
	}
	if *err != nil {
		*err = fmt.Errorf("%s %s: %w", doing, t, *err)
	}
}
