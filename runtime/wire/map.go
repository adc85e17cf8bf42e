package wire

import (
	"errors"
	"maps"
	"slices"
	"unsafe"

	"github.com/syncgen/syncgen/internal/cbor"
)

var (
	errKey         = errors.New("a map key would not equal itself once stored")
	errRepeatedKey = errors.New("repeated map key")
)

// An entry holds the key and value that a pass is working on. Their addresses
// go to function values and so escape; this way a map costs one allocation.
type entry[K, V any] struct {
	key   K
	value V
}

// EncodeMap encodes a map.
func EncodeMap[M ~map[K]V, K comparable, V any](e *Encoder, p *M, key func(*Encoder, *K), elem func(*Encoder, *V)) {
	if *p == nil {
		e.null()
		return
	}
	if !e.fits(2*len(*p)) || !e.enter(mapSpan(*p)) {
		return
	}
	first := e.beginMap(len(*p))
	at := borrowEntry[K, V](e)
	for at.key, at.value = range *p {
		if !e.fits(0) {
			break
		}
		e.beginKey()
		key(e, &at.key)
		e.inKey = false
		elem(e, &at.value)
	}
	*at = entry[K, V]{}
	e.spares = append(e.spares, at)
	e.endMap(first)
}

// borrowEntry takes an entry out of e's spares, or makes one.
func borrowEntry[K, V any](e *Encoder) *entry[K, V] {
	for i, spare := range e.spares {
		if at, ok := spare.(*entry[K, V]); ok {
			last := len(e.spares) - 1
			e.spares[i], e.spares = e.spares[last], e.spares[:last]
			return at
		}
	}
	return new(entry[K, V])
}

// beginMap writes a map's head, and returns what endMap needs.
func (e *Encoder) beginMap(n int) (first int) {
	e.buf = cbor.AppendMap(e.buf, n)
	e.starts = slices.Grow(e.starts, n+1)
	return len(e.starts)
}

func (e *Encoder) beginKey() {
	if cap(e.buf)-len(e.buf) < 64 {
		e.buf = slices.Grow(e.buf, len(e.buf)) // Left to append, a large buffer grows by only a quarter.
	}
	e.starts = append(e.starts, len(e.buf))
	e.inKey = true
}

// endMap leaves a map, and sorts its entries where they lie. No key's encoding
// is a prefix of another's, so the order of the entries is that of their keys.
func (e *Encoder) endMap(first int) {
	e.leave()
	if n := len(e.starts) - first; n > 1 && e.err == nil {
		e.starts = append(e.starts, len(e.buf))
		bounds := e.starts[first:]
		e.order = append(e.order[:0], make([]ranked, n)...)
		for i := range e.order {
			e.order[i].n = i
		}
		sortBytewise(e.order, e.buf, bounds, 0)

		base := bounds[0]
		e.entries = append(e.entries[:0], e.buf[base:]...)
		e.buf = e.buf[:base]
		for _, r := range e.order {
			e.buf = append(e.buf, e.entries[bounds[r.n]-base:bounds[r.n+1]-base]...)
		}
	}
	e.starts = e.starts[:first]
}

// DecodeMap decodes a map.
func DecodeMap[M ~map[K]V, K comparable, V any](d *Decoder, p *M, key func(*Decoder, *K), elem func(*Decoder, *V)) {
	if d == absentField {
		*p = M{}
	}
	if d.r.Null() || !d.enter() {
		return
	}
	var at entry[K, V]
	n := d.r.Map()
	m := make(M, d.reserve(n, unsafe.Sizeof(at)))
	for i := 0; i < n && d.ok(); i++ {
		at = entry[K, V]{}
		key(d, &at.key)
		elem(d, &at.value)
		m[at.key] = at.value
	}
	*p = m
	d.endMap(n, len(m))
}

// endMap leaves a map, of which so many entries were stored and so many kept.
func (d *Decoder) endMap(stored, kept int) {
	d.leave()
	if kept != stored {
		d.r.Fail(errRepeatedKey)
	}
}

// CloneMap replaces *p with a copy. Keys hold nothing mutable.
func CloneMap[M ~map[K]V, K comparable, V any](c *Cloner, p *M, elem func(*Cloner, *V)) {
	src := *p
	if src == nil || !descend(c, p, mapSpan(src)) {
		return
	}
	if elem == nil {
		*p = maps.Clone(src)
	} else {
		dst, value := make(M, len(src)), new(V)
		for k, v := range src {
			*value = v
			elem(c, value)
			dst[k] = *value
		}
		*p = dst
	}
	c.leave()
}
