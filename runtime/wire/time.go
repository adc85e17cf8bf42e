package wire

import (
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/syncgen/syncgen/internal/schema"
	"github.com/syncgen/syncgen/internal/zone"
)

var errTimeKey = fmt.Errorf("%w; call UTC and Round(0) on a time before using it as a key", errKey)

// EncodeTime encodes an instant and its zone. A monotonic reading is not stored.
func EncodeTime(e *Encoder, p *time.Time) {
	if e.inKey && *p != zone.Stored(*p) { // Maps compare keys with ==.
		e.fail(errTimeKey)
	}
	e.buf = schema.AppendTime(e.buf, *p)
}

// DecodeTime decodes a time.
func DecodeTime(d *Decoder, p *time.Time) { *p = schema.ReadTime(&d.r) }

// AsKey returns a read's argument with the times in it as they would be stored. Maps
// compare keys with ==, so only then does it find what a mutator put under the same argument.
func AsKey[Home, T any](v T) T {
	if _, basic := basicKind[Home, T](); basic || IsPlain[Home, T]() {
		return v
	}
	stored := v
	if p := planFor[Home, T](); p.err == nil {
		p.storeTimes(reflect.ValueOf(&stored).Elem())
	}
	return stored
}

// AsKeys is [AsKey] for each element of a slice, of which it returns a copy.
func AsKeys[Home any, List ~[]T, T any](list List) List {
	list = slices.Clone(list)
	for i, v := range list {
		list[i] = AsKey[Home](v)
	}
	return list
}

// storeTimes replaces the times that lie in v's own memory.
func (p *plan) storeTimes(v reflect.Value) {
	switch {
	case p.via != nil || p.plain:
	case p.shape.Kind == schema.Time:
		*as[time.Time](v) = zone.Stored(*as[time.Time](v))
	case p.shape.Kind == schema.Array:
		for i := range v.Len() {
			p.elem.storeTimes(v.Index(i))
		}
	default:
		for _, f := range p.fields {
			f.storeTimes(fieldOf(v, f.index))
		}
	}
}
