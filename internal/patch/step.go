package patch

import (
	"bytes"
	"cmp"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/internal/schema"
)

// A Step leads from a value to a part of it. Pointers on the way are crossed without one.
type Step struct {
	// From is a struct, a map, an array, a slice or an interface.
	From *schema.Type
	// Data is the encoding of a field's name, a key, an index or a case's name.
	Data []byte
}

// Name returns the name of the field or case that s leads to.
func (s Step) Name() string {
	r := cbor.NewReader(s.Data)
	return r.Text()
}

// Index returns the index of the element that s leads to, or -1 if s has none.
func (s Step) Index() int {
	r := cbor.NewReader(s.Data)
	if i := ReadIndex(&r); r.End() == nil {
		return i
	}
	return -1
}

// To returns the type of the part that s leads to, or nil if there is no such part.
func (s Step) To() *schema.Type {
	switch s.From.Kind {
	case schema.Struct, schema.OneOf, schema.Any:
		return s.From.Case(s.Name())
	case schema.Map:
		return s.From.Elem
	case schema.Array, schema.Slice:
		if s.Index() >= 0 {
			return s.From.Elem
		}
	}
	return nil
}

// Is reports whether data encodes the same step as s. Keys match by value.
func (s Step) Is(data []byte) bool {
	if key := s.From.Key; key != nil && hasSpellings(key) {
		return s.id(s.Data) == s.id(data)
	}
	return bytes.Equal(s.Data, data)
}

// id returns what is the same for all the encodings of a key of the map that s leaves.
func (s Step) id(key []byte) string { return string(canonical(nil, s.From.Key, key, 0)) }

var nameType = &schema.Type{Kind: schema.String}

// readStep reads a step, and gives a name or a simple key the one encoding that it is stored in.
func readStep(r *cbor.Reader, from *schema.Type) Step {
	t, data := cmp.Or(from.Key, nameType), r.Raw()
	if data == nil || hasSpellings(t) {
		return Step{from, data}
	}
	var scratch [64]byte
	if usual := canonical(scratch[:0], t, data, 0); !bytes.Equal(usual, data) {
		data = bytes.Clone(usual)
	}
	return Step{from, data}
}

// hasSpellings reports whether equal keys of type t can have different encodings.
func hasSpellings(t *schema.Type) bool {
	return t.Kind == schema.Struct || t.Kind == schema.Float || t.Kind.HasCases() || t.Elem != nil && !t.IsBytes()
}

// canonical appends bytes that are the same for keys that are equal in Go, though one
// lacks a field that was added later, or has a narrower float or another zero.
func canonical(b []byte, t *schema.Type, data []byte, depth int) []byte {
	r := cbor.NewReader(data)
	switch major, _ := r.Peek(); {
	case t == nil || depth > lazyDepth:
	case major == cbor.Uint || major == cbor.Negative:
		return cbor.AppendHead(b, major, r.Head(major))
	case t.Kind == schema.String && (major == cbor.Text || major == cbor.Bytes):
		return cbor.AppendString(b, r.Text())
	case t.Kind == schema.Float:
		if f := r.Float64(); f != 0 {
			return cbor.AppendFloat64(b, f)
		}
		return cbor.AppendFloat64(b, 0)
	case t.Kind == schema.Pointer && schema.Deref(&r):
		return canonical(append(b, '*'), t.Elem, r.Rest(), depth+1)
	case t.Kind == schema.Struct && major == cbor.Map:
		b = append(b, '{')
		for range r.Map() {
			name, value := r.Text(), r.Raw()
			if field := t.Field(name); field == nil || !schema.IsZero(field, value) {
				b = canonical(cbor.AppendString(b, name), field, value, depth+1)
			}
		}
		return append(b, 0xff) // No name begins with this byte.
	case t.Kind.HasCases() && major == cbor.Array:
		name, _ := schema.ReadCase(&r)
		return canonical(cbor.AppendString(b, name), t.Case(name), r.Rest(), depth+1)
	case t.Elem != nil && major == cbor.Array:
		n := r.Array()
		b = cbor.AppendArray(b, n)
		for range n {
			b = canonical(b, t.Elem, r.Raw(), depth+1)
		}
		return b
	}
	return append(b, data...)
}
