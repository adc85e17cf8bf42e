package wire

import (
	"reflect"
	"time"
	"unsafe"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/internal/schema"
)

// This file does by reflection what generated code does by composing functions,
// to the same bytes. Every reflect.Value in it is addressable.

// fieldOf returns a field that can be read and set, exported or not.
func fieldOf(v reflect.Value, i int) reflect.Value {
	f := v.Field(i)
	if f.CanSet() {
		return f
	}
	return reflect.NewAt(f.Type(), address(f)).Elem()
}

func address(v reflect.Value) unsafe.Pointer { return unsafe.Pointer(v.UnsafeAddr()) }

// as returns the address of v, whose underlying type must be that of T.
func as[T any](v reflect.Value) *T { return (*T)(address(v)) }

func (p *plan) holdsBytes() bool { return p.elem.typ.Kind() == reflect.Uint8 && p.elem.via == nil }

// marshaler returns the address of v, as the type whose methods store it.
func (p *plan) marshaler(v reflect.Value) reflect.Value {
	if p.methods == p.typ {
		return v.Addr()
	}
	return reflect.NewAt(p.methods, address(v))
}

func (p *plan) encode(e *Encoder, v reflect.Value) {
	switch {
	case e.Deep():
		e.fresh(func() { p.encode(e, v) })
	case p.via != nil:
		p.encodeConverted(e, v)
	default:
		p.encodeKind(e, v)
	}
}

func (p *plan) encodeKind(e *Encoder, v reflect.Value) {
	switch p.shape.Kind {
	case schema.OneOf, schema.Any:
		p.encodeCase(e, v)
	case schema.Bool, schema.Int, schema.Uint, schema.Float, schema.Complex, schema.String:
		encodeBasic(e, v.Kind(), address(v))
	case schema.Time:
		EncodeTime(e, as[time.Time](v))
	case schema.Array:
		p.encodeElems(e, v)
	case schema.Slice, schema.Map, schema.Pointer:
		if v.IsNil() {
			e.null()
		} else if e.fits(referentLen(v)) && e.enter(valueSpan(v)) {
			p.encodeReferent(e, v)
		}
	case schema.Struct:
		e.Struct(len(p.fields))
		for _, f := range p.fields {
			f.encode(e.Field(f.name), fieldOf(v, f.index))
		}
	case 0: // It is planned only for copying.
		e.fail(refusal(p.typ.String(), "it has no stored form"))
	default:
		e.marshaler(p.shape.Kind, p.marshaler(v))
	}
}

// referentLen returns how many items a pointer, slice or map refers to.
func referentLen(v reflect.Value) int {
	if v.Kind() == reflect.Pointer {
		return 1
	}
	return v.Len()
}

// encodeReferent encodes what v refers to, and leaves it.
func (p *plan) encodeReferent(e *Encoder, v reflect.Value) {
	switch p.shape.Kind {
	case schema.Slice:
		p.encodeElems(e, v)
		e.leave()
	case schema.Pointer:
		start := len(e.buf)
		p.elem.encode(e, v.Elem())
		e.endPointer(start)
	default:
		first := e.beginMap(v.Len())
		for key, value := range p.entries(v) {
			if !e.fits(0) {
				break
			}
			e.beginKey()
			p.key.encode(e, key)
			e.inKey = false
			p.elem.encode(e, value)
		}
		e.endMap(first)
	}
}

func (p *plan) encodeElems(e *Encoder, v reflect.Value) {
	if !e.fits(v.Len()) {
		return
	}
	if p.holdsBytes() {
		e.buf = cbor.AppendBytes(e.buf, v.Bytes())
		return
	}
	e.buf = cbor.AppendArray(e.buf, v.Len())
	for i := 0; i < v.Len() && e.fits(0); i++ {
		p.elem.encode(e, v.Index(i))
	}
}

// entries yields each entry of a map, copied into one pair of variables.
func (p *plan) entries(m reflect.Value) func(yield func(key, value reflect.Value) bool) {
	return func(yield func(key, value reflect.Value) bool) {
		key, value := reflect.New(p.key.typ).Elem(), reflect.New(p.elem.typ).Elem()
		for it := m.MapRange(); it.Next(); {
			key.SetIterKey(it)
			value.SetIterValue(it)
			if !yield(key, value) {
				return
			}
		}
	}
}

func (p *plan) decode(d *Decoder, v reflect.Value) {
	switch {
	case d.Deep():
		d.fresh(func() { p.decode(d, v) })
	case p.via != nil:
		p.decodeConverted(d, v)
	default:
		p.decodeKind(d, v)
	}
}

func (p *plan) decodeKind(d *Decoder, v reflect.Value) {
	switch p.shape.Kind {
	case schema.OneOf, schema.Any:
		p.decodeCase(d, v)
	case schema.Bool, schema.Int, schema.Uint, schema.Float, schema.Complex, schema.String:
		decodeBasic(d, v.Kind(), address(v))
	case schema.Time:
		DecodeTime(d, as[time.Time](v))
	case schema.Array:
		p.decodeArray(d, v)
	case schema.Slice:
		p.decodeSlice(d, v)
	case schema.Map:
		p.decodeMap(d, v)
	case schema.Pointer:
		if d.beginPointer() {
			v.Set(reflect.New(p.elem.typ))
			p.elem.decode(d, v.Elem())
			d.leave()
		}
	case schema.Struct:
		fields := d.Struct()
		for _, f := range p.fields {
			f.decode(fields.Field(f.name), fieldOf(v, f.index))
		}
		fields.End()
		p.resetOmitted(v)
	default:
		d.marshaler(p.shape.Kind, p.marshaler(v))
	}
}

func (p *plan) decodeArray(d *Decoder, v reflect.Value) {
	if p.holdsBytes() {
		d.byteArray(v.Bytes())
		return
	}
	d.r.Tuple(v.Len())
	for i := range v.Len() {
		p.elem.decode(d, v.Index(i))
	}
}

func (p *plan) decodeSlice(d *Decoder, v reflect.Value) {
	if p.holdsBytes() {
		DecodeSlice(d, as[[]byte](v), nil)
		return
	}
	if d.r.Null() || !d.enter() {
		return
	}
	n := d.r.Array()
	v.Set(reflect.MakeSlice(p.typ, 0, d.reserve(capacity(n), p.elem.typ.Size())))
	for i := 0; i < n && d.ok(); i++ {
		v.Grow(1)
		v.SetLen(i + 1)
		p.elem.decode(d, v.Index(i))
	}
	v.SetCap(min(v.Cap(), capacity(v.Len())))
	d.leave()
}

func (p *plan) decodeMap(d *Decoder, v reflect.Value) {
	if d == absentField {
		v.Set(reflect.MakeMap(p.typ))
	}
	if d.r.Null() || !d.enter() {
		return
	}
	n := d.r.Map()
	v.Set(reflect.MakeMapWithSize(p.typ, d.reserve(n, p.key.typ.Size()+p.elem.typ.Size())))
	key, value := reflect.New(p.key.typ).Elem(), reflect.New(p.elem.typ).Elem()
	for i := 0; i < n && d.ok(); i++ {
		key.SetZero()
		value.SetZero()
		p.key.decode(d, key)
		p.elem.decode(d, value)
		if p.key.boxed && !key.Comparable() {
			d.r.Fail(errKey)
			break
		}
		v.SetMapIndex(key, value)
	}
	d.endMap(n, v.Len())
}

func (p *plan) clone(c *Cloner, v reflect.Value) {
	switch {
	case p.flat:
	case c.Deep():
		c.fresh(func() { p.clone(c, v) })
	case p.via != nil:
		p.cloneConverted(c, v)
	default:
		p.cloneKind(c, v)
	}
}

// cloneChecked is clone for a plan that may have failed.
func (p *plan) cloneChecked(c *Cloner, v reflect.Value) {
	if p.err != nil {
		c.fail(p.err)
		v.SetZero()
		return
	}
	p.clone(c, v)
}

// resetOmitted gives a new struct its own mutexes, and no derived data.
func (p *plan) resetOmitted(v reflect.Value) {
	for _, f := range p.omitted {
		switch f.role {
		case holdsMutex:
			newMutex(fieldOf(v, f.index))
		case holdsDerived:
			fieldOf(v, f.index).SetZero()
		}
	}
}

func (p *plan) cloneKind(c *Cloner, v reflect.Value) {
	switch p.shape.Kind {
	case schema.OneOf, schema.Any:
		p.cloneCase(c, v)
	case schema.Array:
		p.cloneElems(c, v)
	case schema.Slice, schema.Map, schema.Pointer:
		if v.IsNil() {
			return
		}
		if c.enter(valueSpan(v)) {
			v.Set(p.cloneReferent(c, v))
			c.leave()
		} else {
			v.SetZero()
		}
	case schema.Struct:
		for _, f := range p.fields {
			f.clone(c, fieldOf(v, f.index))
		}
		p.resetOmitted(v)
	default:
		c.marshaler(p.shape.Kind, p.marshaler(v))
	}
}

func (p *plan) cloneReferent(c *Cloner, src reflect.Value) (dst reflect.Value) {
	switch p.shape.Kind {
	case schema.Slice:
		dst = reflect.MakeSlice(p.typ, src.Len(), capacity(src.Len()))
		if p.elem.guarded {
			for i := range src.Len() {
				assign(dst.Index(i), src.Index(i))
			}
		} else {
			reflect.Copy(dst, src)
		}
		p.cloneElems(c, dst)
	case schema.Pointer:
		dst = reflect.New(p.elem.typ)
		if p.elem.guarded {
			assign(dst.Elem(), src.Elem())
		} else {
			dst.Elem().Set(src.Elem())
		}
		p.elem.clone(c, dst.Elem())
	default:
		dst = reflect.MakeMapWithSize(p.typ, src.Len())
		for key, value := range p.entries(src) {
			p.elem.clone(c, value)
			dst.SetMapIndex(key, value)
		}
	}
	return dst
}

func (p *plan) cloneElems(c *Cloner, v reflect.Value) {
	if !p.elem.flat {
		for i := range v.Len() {
			p.elem.clone(c, v.Index(i))
		}
	}
}
