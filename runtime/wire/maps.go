package wire

import (
	"reflect"
	"unsafe"
)

// mapCode works on one type of map that generated code has named. It is three times as
// fast as reflection, and allocates nothing.
type mapCode interface {
	// equal is [comparer.equalMaps].
	equal(c *comparer, p *plan, a, b unsafe.Pointer, keys *[]reflect.Value) bool
	// lookup is [pool.lookup].
	lookup(o *pool, p *plan, m, key reflect.Value) reflect.Value
}

type mapOf[K comparable, V any] struct{}

func (mapOf[K, V]) lookup(o *pool, p *plan, m, key reflect.Value) reflect.Value {
	value, found := (*as[map[K]V](m))[*as[K](key)]
	if !found {
		return reflect.Value{}
	}
	dst := o.get(p.elem)
	*as[V](dst) = value
	return dst
}

func (mapOf[K, V]) equal(c *comparer, p *plan, a, b unsafe.Pointer, keys *[]reflect.Value) bool {
	x, y := *(*map[K]V)(a), *(*map[K]V)(b)
	if keys == nil {
		if len(x) != len(y) {
			return false
		}
		defer c.pool.takeBack(c.pool.lent)
	}
	if len(x) < len(y) { // Then the second loop is needed only if each map has a key that the other lacks.
		x, y = y, x
	}
	differsAt := func(key K) {
		held := c.pool.get(p.key)
		*as[K](held) = key
		*keys = append(*keys, held)
	}
	same, common := true, 0
	left, right := as[V](c.pool.get(p.elem)), as[V](c.pool.get(p.elem))
	distrust := c.shallow && p.elem.hasParts()
	for key, value := range x {
		var found bool
		*left = value
		*right, found = y[key]
		if found {
			common++
			if !distrust && c.equal(p.elem, unsafe.Pointer(left), unsafe.Pointer(right)) {
				continue
			}
		}
		if keys == nil {
			return false
		}
		same = false
		differsAt(key)
	}
	if common == len(y) {
		return same
	}
	for key := range y {
		if _, found := x[key]; !found {
			differsAt(key)
		}
	}
	return false
}

// equalMaps compares the maps at a and b. If keys is nil it stops at the first
// difference, and otherwise it appends each key at which they differ.
func (c *comparer) equalMaps(p *plan, a, b unsafe.Pointer, keys *[]reflect.Value) bool {
	if p.mapCode != nil {
		return p.mapCode.equal(c, p, a, b, keys)
	}
	x, y := p.at(a), p.at(b)
	if keys == nil && x.Len() != y.Len() {
		return false
	}
	same, common, other := true, 0, reflect.New(p.elem.typ).Elem()
	for key, value := range p.entries(x) {
		if found := y.MapIndex(key); found.IsValid() {
			common++
			other.Set(found)
			if c.match(p.elem, address(value), address(other), 1) == 1 {
				continue
			}
		}
		if keys == nil {
			return false
		}
		same, *keys = false, append(*keys, copyOf(key))
	}
	if common == y.Len() {
		return same
	}
	for key := range p.entries(y) {
		if !x.MapIndex(key).IsValid() {
			*keys = append(*keys, copyOf(key))
		}
	}
	return false
}
