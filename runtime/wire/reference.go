package wire

import (
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"hash/maphash"
	"reflect"
	"unsafe"

	"github.com/syncgen/syncgen/internal/schema"
)

// A route is a hash of the fields, indices and keys that lead to a part of an argument.
// An idempotency key stores routes, so docs/spec/log.md specifies them.
type route uint64

const (
	// local is the bit that marks a route which only this process can compute.
	local route = 1
	// nowhere is the route of no part.
	nowhere = ^local
)

func (r route) then(step []byte) route {
	h := fnv.New64a()
	h.Write(binary.BigEndian.AppendUint64(make([]byte, 0, 8), uint64(r)))
	h.Write(step)
	return route(h.Sum64())&^local | r&local
}

func (r route) field(name string) route { return r.then([]byte(name)) }

func (r route) index(i int) route {
	return r.then(binary.BigEndian.AppendUint64(make([]byte, 0, 8), uint64(i)))
}

var keySeed = maphash.MakeSeed()

// key goes by a key's encoding, unless that may not tell it from the others.
func (r route) key(p *plan, key reflect.Value) route {
	if p.plain && p.err == nil {
		var e Encoder
		if p.encode(&e, snapshotOf(key)); e.err == nil {
			return r.then(e.buf)
		}
	}
	return r.index(int(maphash.Comparable(keySeed, key.Interface()))) | local
}

// A reference is a pointer, map or slice that is not nil, and its place in an argument.
type reference struct {
	at    route
	plan  *plan
	value reflect.Value
}

// aside returns the route under which the parts of a dropped reference are known.
func (r reference) aside() route { return r.at.index(-1) }

// copied returns r with a deep copy of its value. It panics as [Copy] does.
func (r reference) copied() reference {
	var c Cloner
	r.value = snapshotOf(r.value)
	if r.plan.cloneChecked(&c, r.value); c.err != nil {
		panic(fmt.Errorf("syncgen: cannot copy what the call has taken out of an argument: %w", c.err))
	}
	r.plan.rebuildValue(r.value)
	return r
}

// length is that of a slice, or else 1.
func (r reference) length() int {
	if r.value.Kind() == reflect.Slice {
		return r.value.Len()
	}
	return 1
}

// An object is what a pointer, map or slice refers to.
type object struct {
	addr unsafe.Pointer
	typ  reflect.Type
}

// objects returns the references within r as they are now, by their routes. An empty slice has no object.
func (r reference) objects() map[route]reference {
	objects := map[route]reference{}
	r.each(func(ref reference) {
		if ref.length() > 0 {
			objects[ref.at] = reference{ref.at, ref.plan, snapshotOf(ref.value)}
		}
	})
	return objects
}

// each visits the references within r, itself included. The value has been copied or
// encoded before, so it has no cycle.
func (r reference) each(visit func(reference)) {
	r.plan.eachReference(r.at, 1, r.value, func(ref reference, _ int) bool {
		visit(ref)
		return true
	})
}

// eachReference gives visit the depth of each reference, which counts itself and those that
// lead to it. It goes on through a reference only if visit returns true.
func (p *plan) eachReference(at route, depth int, v reflect.Value, visit func(ref reference, depth int) bool) {
	if p.flat || p.err != nil || isReference(v) && v.IsNil() {
		return
	}
	if isReference(v) {
		if !visit(reference{at, p, v}, depth) {
			return
		}
		depth++
	}
	switch p = p.opened(); p.structure() {
	case schema.Struct:
		for _, f := range p.fields {
			if field := fieldOf(v, f.index); !p.lacks(f, field) {
				f.eachReference(at.field(f.name), depth, field, visit)
			}
		}
	case schema.Array, schema.Slice:
		for i := 0; i < v.Len() && !p.elem.flat; i++ {
			p.elem.eachReference(at.index(i), depth, v.Index(i), visit)
		}
	case schema.Map:
		for key, value := range p.entries(v) {
			p.elem.eachReference(at.key(p.key, key), depth, value, visit)
		}
	case schema.Pointer:
		p.elem.eachReference(at.index(0), depth, v.Elem(), visit)
	case schema.OneOf, schema.Any:
		if !v.IsNil() {
			p.held(v).eachReference(at, depth, unbox(v), visit)
		}
	}
}

// structure returns the kind of a value that is stored part by part, or 0.
func (p *plan) structure() schema.Kind {
	if p.via != nil || p.methods != nil {
		return 0
	}
	return p.shape.Kind
}

func isReference(v reflect.Value) bool {
	return v.Kind() == reflect.Pointer || v.Kind() == reflect.Map || v.Kind() == reflect.Slice
}

func objectOf(ref reflect.Value) object { return object{ref.UnsafePointer(), ref.Type()} }
