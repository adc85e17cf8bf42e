package schema

import (
	"errors"
	"math"
	"slices"
	"time"

	"github.com/syncgen/syncgen/internal/cbor"
)

// MaxDepth bounds a walk by a type that contains itself, where no real type could:
// a struct within itself, or pointers that never lead to a value.
const MaxDepth = 1 << 17

// ErrDepth means that a walk went past [MaxDepth].
var ErrDepth = errors.New("value nested too deeply")

// Progress ends a walk that follows pointers without reading anything, as one by
// "type P *P" would on damaged data. Every other level of nesting takes a byte.
type Progress struct{ left, idle int }

// Pass notes a pointer, and reports whether to follow it. If not, r has failed.
func (p *Progress) Pass(r *cbor.Reader) bool {
	if left := len(r.Rest()); left != p.left {
		*p = Progress{left: left}
	}
	if p.idle++; p.idle > MaxDepth {
		r.Fail(ErrDepth)
	}
	return r.Err() == nil
}

// The CBOR tags in stored values.
const (
	TagEmbedded = 24    // on the bytes of MarshalCBOR
	TagTime     = 1001  // an extended time, as in RFC 9581
	TagPointer  = 22098 // tells a pointer to nil from a nil pointer
)

// Deref starts on a stored pointer, and reports whether its target follows.
func Deref(r *cbor.Reader) bool {
	if r.Null() {
		return false
	}
	ahead := *r
	if m, _ := ahead.Peek(); m == cbor.Tag && ahead.Head(cbor.Tag) == TagPointer {
		*r = ahead
	}
	return true
}

// IsZero reports whether a stored field of type t has the value that it gets when it is absent.
func IsZero(t *Type, data []byte) bool {
	r := cbor.NewReader(data)
	return isZero(&r, t, true, 0) && r.Err() == nil
}

// isZero reads a value of type t, at least as far as it takes to tell whether it
// is zero. If emptyMaps is set, or inside a struct, an empty map counts as zero.
func isZero(r *cbor.Reader, t *Type, emptyMaps bool, depth int) bool {
	if depth > MaxDepth {
		r.Fail(ErrDepth)
		return false
	}
	switch t.Kind {
	case Bool:
		return !r.Bool()
	case Int, Uint:
		m, _ := r.Peek()
		return m != cbor.Negative && r.Uint() == 0
	case Float:
		return math.Float64bits(r.Float64()) == 0
	case Complex:
		r.Tuple(2)
		re, im := r.Float64(), r.Float64()
		return math.Float64bits(re)|math.Float64bits(im) == 0
	case String:
		return len(r.Bytes()) == 0
	case Time:
		v := ReadTime(r)
		return v.IsZero() && v.Location() == time.UTC
	case Array:
		if t.IsBytes() {
			return !slices.ContainsFunc(r.Bytes(), func(b byte) bool { return b != 0 })
		}
		for range r.Array() {
			if !isZero(r, t.Elem, emptyMaps, depth+1) {
				return false
			}
		}
		return true
	case Struct:
		for range r.Map() {
			if field := t.Field(r.Text()); field == nil || !isZero(r, field, true, depth+1) {
				return false
			}
		}
		return true
	case Map:
		return r.Null() || emptyMaps && r.Map() == 0
	}
	return r.Null()
}
