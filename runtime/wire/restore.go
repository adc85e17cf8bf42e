package wire

import (
	"errors"
	"reflect"

	"github.com/syncgen/syncgen/internal/schema"
)

// A restorer makes places in one copy of a state what they are in another, which it only reads.
type restorer struct {
	comparer
	cloner Cloner
	// tangled says that the first copy is not a tree, so that equal values are not enough.
	tangled bool
}

var errLeftFootprint = errors.New("a call wrote outside its footprint")

// place restores places[i], whose value is now v.
func (r *restorer) place(places []place, i int, p *plan, v reflect.Value) {
	at := &places[i]
	inner, target := p.target(v)
	switch {
	case at.extent == whole:
		r.restore(p, v, at.old)
	case at.extent == someParts && at.stillLeadsInto(inner, target):
		for j := i + 1; j < at.next; j = places[j].next {
			part := &places[j]
			if !part.key.IsValid() {
				r.place(places, j, part.to(), part.in(target))
			} else if value := r.pool.lookup(inner, target, part.key); value.IsValid() && part.old.IsValid() {
				r.place(places, j, inner.elem, value)
				target.SetMapIndex(part.key, value)
			} else {
				r.entry(inner, target, part.key, at.old)
			}
		}
	case inner.kind() == schema.Pointer: // The call has left its footprint, and set the pointer to nil.
		r.cloner.fail(errLeftFootprint)
	default:
		r.restore(inner, target, at.old)
	}
}

// entry copies one entry of the map src, or its absence, to dst.
func (r *restorer) entry(p *plan, dst, key, src reflect.Value) {
	value := src.MapIndex(key)
	if value.IsValid() {
		value = copyOf(value)
		p.elem.clone(&r.cloner, value)
	}
	dst.SetMapIndex(key, value)
}

func (r *restorer) restore(p *plan, dst, src reflect.Value) {
	switch kind := p.kind(); {
	case r.Deep():
		r.fresh(func() { r.restore(p, dst, src) })
	case kind == schema.Struct:
		for _, f := range p.fields {
			r.restore(f.plan, fieldOf(dst, f.index), fieldOf(src, f.index))
		}
	case r.tangled || !r.restoreParts(p, dst, src):
		p.assign(dst, src)
		p.clone(&r.cloner, dst)
	}
}

// restoreParts reports whether dst could be made right without copying all of src.
func (r *restorer) restoreParts(p *plan, dst, src reflect.Value) bool {
	r.unsettled = false
	switch kind := p.kind(); {
	case kind == schema.Pointer && p.elem.hasParts() && !dst.IsNil() && !src.IsNil():
		r.used++
		r.restore(p.elem, dst.Elem(), src.Elem())
		r.used--
		return true
	case kind == schema.Map && !dst.IsNil() && !src.IsNil():
		var keys []reflect.Value
		r.equalMaps(p, address(dst), address(src), &keys)
		for _, key := range keys {
			r.entry(p, dst, key, src)
		}
		return !r.unsettled && dst.Len() == src.Len() // A key that holds a NaN cannot be deleted.
	}
	return r.equalValues(p, dst, src) && !r.unsettled
}
