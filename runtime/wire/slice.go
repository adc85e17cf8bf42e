package wire

import (
	"fmt"
	"reflect"
	"unsafe"

	"github.com/syncgen/syncgen/internal/cbor"
)

// asBytes returns s as bytes if E is a kind of uint8. This is decided here, not
// by the generator, because E may be a type parameter.
func asBytes[E any](s []E) ([]byte, bool) {
	if unsafe.Sizeof(*new(E)) != 1 || reflect.TypeFor[E]().Kind() != reflect.Uint8 {
		return nil, false
	}
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)), true
}

// EncodeArray encodes the array that s is a slice of.
func EncodeArray[E any](e *Encoder, s []E, elem func(*Encoder, *E)) {
	if !e.fits(len(s)) {
		return
	}
	if b, ok := asBytes(s); ok {
		e.buf = cbor.AppendBytes(e.buf, b)
		return
	}
	e.buf = cbor.AppendArray(e.buf, len(s))
	for i := 0; i < len(s) && e.fits(0); i++ {
		elem(e, &s[i])
	}
}

// DecodeArray fills the array that s is a slice of.
func DecodeArray[E any](d *Decoder, s []E, elem func(*Decoder, *E)) {
	if b, ok := asBytes(s); ok {
		d.byteArray(b)
		return
	}
	d.r.Tuple(len(s))
	for i := range s {
		elem(d, &s[i])
	}
}

func (d *Decoder) byteArray(dst []byte) {
	src := d.r.Bytes()
	if d.ok() && len(src) != len(dst) {
		d.r.Fail(fmt.Errorf("want %d bytes, got %d", len(dst), len(src)))
	}
	copy(dst, src)
}

// CloneArray clones the elements of the array that s is a slice of.
func CloneArray[E any](c *Cloner, s []E, elem func(*Cloner, *E)) {
	if elem != nil {
		for i := range s {
			elem(c, &s[i])
		}
	}
}

// EncodeSlice encodes a slice.
func EncodeSlice[S ~[]E, E any](e *Encoder, p *S, elem func(*Encoder, *E)) {
	if *p == nil {
		e.null()
	} else if e.enter(sliceSpan(*p)) {
		EncodeArray(e, *p, elem)
		e.leave()
	}
}

// capacity returns how much room to give a new slice of n elements. A long one has a little
// to spare, or else each append that is undone would have copied it all.
func capacity(n int) int {
	const long, share = 1024, 64
	if n < long {
		return n
	}
	return n + n/share
}

// DecodeSlice decodes a slice.
func DecodeSlice[S ~[]E, E any](d *Decoder, p *S, elem func(*Decoder, *E)) {
	if d.r.Null() || !d.enter() {
		return
	}
	var s S
	if _, ok := asBytes(s); ok {
		src := d.r.Bytes()
		s = make(S, len(src), capacity(len(src)))
		dst, _ := asBytes(s)
		copy(dst, src)
	} else {
		var zero E
		n := d.r.Array()
		s = make(S, 0, d.reserve(capacity(n), unsafe.Sizeof(zero)))
		for i := 0; i < n && d.ok(); i++ {
			s = append(s, zero)
			elem(d, &s[i])
		}
	}
	*p = s[:len(s):min(cap(s), capacity(len(s)))]
	d.leave()
}

// CloneSlice replaces *p with a copy.
func CloneSlice[S ~[]E, E any](c *Cloner, p *S, elem func(*Cloner, *E)) {
	src := *p
	if src == nil || !descend(c, p, sliceSpan(src)) {
		return
	}
	dst := make(S, len(src), capacity(len(src)))
	copy(dst, src)
	CloneArray(c, dst, elem)
	*p = dst
	c.leave()
}
