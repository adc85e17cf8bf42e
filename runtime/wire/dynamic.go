package wire

import (
	"reflect"

	"github.com/syncgen/syncgen/internal/schema"
)

// A Dynamic is for syncgen's own use. It stores a type that is known only at run
// time, by the rules for a type argument.
type Dynamic struct{ plan *plan }

// DynamicOf is for syncgen's own use. It returns the [Dynamic] for t in a state of
// type home, or says why t cannot be stored.
func DynamicOf(home, t reflect.Type) (Dynamic, error) {
	p := registry.near(home).plan(t)
	return Dynamic{p}, p.err
}

// Shape returns how the type is stored. The caller must not change it.
func (d Dynamic) Shape() *schema.Type { return d.plan.shape }

// Encode returns the stored form of v, which must be of the type.
func (d Dynamic) Encode(v reflect.Value) ([]byte, error) {
	addressable := reflect.New(d.plan.typ).Elem()
	addressable.Set(v)
	var e Encoder
	d.plan.encode(&e, addressable)
	return e.Result()
}

// Decode returns an addressable value of the type.
func (d Dynamic) Decode(data []byte) (reflect.Value, error) {
	var in Decoder
	in.Reset(data)
	v := reflect.New(d.plan.typ).Elem()
	d.plan.decode(&in, v)
	return v, in.Result()
}
