package patch

import (
	"bytes"
	"errors"
	"iter"
	"math"
	"time"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/internal/schema"
	"github.com/syncgen/syncgen/internal/stack"
)

// A Value is a state that takes patches without its Go types, or a part of one. Like a
// snapshot it may lack fields, or have some that a reader lacks, and its parts may be of
// different schemas of one version. A part is valid until the state is next changed.
//
// A value is taken apart only when something reaches into it. So the first operation on a
// map or list costs its length, and even reading belongs to one goroutine.
type Value struct {
	// raw is the encoding. It is out of date once any of the parts have been changed.
	raw   []byte
	parts *parts
	// depth is the number of steps by which the value was reached.
	depth int
}

// parts are what a CBOR array, byte string or map holds.
type parts struct {
	major   cbor.Major
	items   []Value
	bytes   []byte
	entries entries
}

// Parse returns the Value of a stored state of type t, whose memory it keeps but does not change.
func Parse(t *schema.Type, state []byte) (*Value, error) {
	r := cbor.NewReader(state)
	v := &Value{raw: r.Raw()}
	if err := r.End(); err != nil {
		return nil, err
	}
	if t.Kind == schema.Struct && v.open(t) == nil {
		return nil, errors.New("the state is not a struct")
	}
	return v, nil
}

// Part returns the part that a step leads to, or nil if there is none or v is nil. A field
// that is absent has the value that it would be given. A byte is a copy.
func (v *Value) Part(s Step) (part *Value) {
	p, to := v.open(s.From), s.To()
	if p == nil || to == nil {
		return nil
	}
	switch s.From.Kind {
	case schema.Struct, schema.Map:
		part = p.entries.get(s)
		if part == nil && s.From.Kind == schema.Struct {
			part = p.entries.add(s, AppendAbsent(nil, to))
		}
	case schema.OneOf, schema.Any:
		if len(p.items) == 2 && bytes.Equal(p.items[0].raw, s.Data) {
			part = &p.items[1]
		}
	default:
		if i := s.Index(); i < len(p.items) {
			part = &p.items[i]
		} else if i < len(p.bytes) {
			part = &Value{raw: cbor.AppendUint(nil, uint64(p.bytes[i]))}
		}
	}
	if part != nil {
		part.depth = v.depth + 1
	}
	return part
}

// Case returns the step into the case that an interface of type t holds, or reports
// false if there is none.
func (v *Value) Case(t *schema.Type) (_ Step, ok bool) {
	p := v.open(t)
	if p == nil || len(p.items) != 2 {
		return Step{}, false
	}
	return Step{t, p.items[0].raw}, true
}

// Len returns the number of stored fields, entries or elements, or reports false for nil.
// It takes nothing apart.
func (v *Value) Len() (n int, ok bool) {
	if p := v.parts; p != nil {
		return p.entries.count + len(p.items), true
	}
	r := cbor.NewReader(v.raw)
	if major, _ := r.Peek(); major == cbor.Map {
		n = r.Map()
	} else {
		n = r.Array()
	}
	return n, r.Err() == nil
}

// Keys yields the encoded keys of a map of type t, in no order. Each is valid until the next.
func (v *Value) Keys(t *schema.Type) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		if p := v.open(t); p != nil {
			p.entries.keys(yield)
		}
	}
}

// Taking a value apart one level at a time reads it again at each level. So below this
// depth, a value is taken apart all at once.
const lazyDepth = 16

// open returns the parts of v, or nil unless it is a value of type t that is not nil.
func (v *Value) open(t *schema.Type) *parts {
	if v == nil {
		return nil
	}
	want := cbor.Array
	switch {
	case t.Kind == schema.Struct || t.Kind == schema.Map:
		want = cbor.Map
	case t.IsBytes():
		want = cbor.Bytes
	}
	if v.parts == nil && cbor.Major(v.raw[0]&0xe0) == want {
		r := cbor.NewReader(v.raw)
		switch {
		case want == cbor.Bytes:
			v.parts = &parts{major: want, bytes: bytes.Clone(r.Bytes())}
		case v.depth >= lazyDepth:
			v.parts = readValue(&r, math.MaxInt).parts
		case want == cbor.Map:
			v.parts = indexMap(v.raw)
		default:
			v.parts = readValue(&r, 1).parts
		}
	}
	if v.parts == nil || v.parts.major != want {
		return nil
	}
	return v.parts
}

// readValue reads a well-formed value, and takes apart so many of its levels.
func readValue(r *cbor.Reader, levels int) Value {
	major, _ := r.Peek()
	if levels == 0 || major != cbor.Array && major != cbor.Map {
		return Value{raw: r.Raw()}
	}
	if levels%stack.Levels == 0 {
		var deep Value
		stack.Fresh(func() { deep = readValue(r, levels-1) })
		return deep
	}
	start, p := r.Rest(), &parts{major: major}
	if major == cbor.Array {
		p.items = make([]Value, r.Array())
		for i := range p.items {
			p.items[i] = readValue(r, levels-1)
		}
	} else {
		reached := map[string]*Value{}
		for range r.Map() {
			key := r.Raw()
			reached[string(key)] = new(readValue(r, levels-1))
		}
		p.entries = entries{reached: reached, count: len(reached)}
	}
	return Value{raw: start[:len(start)-len(r.Rest())], parts: p}
}

// isNil reports whether v is a nil map or slice of type t, behind pointers that are not nil.
func (v *Value) isNil(t *schema.Type) bool {
	r := cbor.NewReader(v.raw)
	for ; t.Kind == schema.Pointer; t = t.Elem {
		if !schema.Deref(&r) {
			return false
		}
	}
	return v.parts == nil && r.Null()
}

// AppendAbsent appends the value that a field of type t has where it is absent.
func AppendAbsent(b []byte, t *schema.Type) []byte {
	switch t.Kind {
	case schema.Bool:
		return cbor.AppendBool(b, false)
	case schema.Int, schema.Uint:
		return cbor.AppendUint(b, 0)
	case schema.Float:
		if t.Size == 32 {
			return cbor.AppendFloat32(b, 0)
		}
		return cbor.AppendFloat64(b, 0)
	case schema.Complex:
		part := &schema.Type{Kind: schema.Float, Size: t.Size / 2}
		return AppendAbsent(AppendAbsent(cbor.AppendArray(b, 2), part), part)
	case schema.String:
		return cbor.AppendString(b, "")
	case schema.Time:
		return schema.AppendTime(b, time.Time{})
	case schema.Struct, schema.Map:
		return cbor.AppendMap(b, 0)
	case schema.Array:
		if t.IsBytes() {
			return cbor.AppendBytes(b, make([]byte, t.Size))
		}
		return append(cbor.AppendArray(b, t.Size), bytes.Repeat(AppendAbsent(nil, t.Elem), t.Size)...)
	}
	return append(b, cbor.Null)
}
