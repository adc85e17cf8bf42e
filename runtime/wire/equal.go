package wire

import (
	"bytes"
	"reflect"
	"time"
	"unsafe"

	"github.com/syncgen/syncgen/internal/schema"
)

// A comparer tells whether two values have the same stored form, without making it.
// It only reads them. At least one of them must be free of cycles.
type comparer struct {
	levels
	// unsettled is set, if watching is, when equal values differ in something that is
	// not stored, such as a time's monotonic reading.
	watching, unsettled bool
	// shallow makes all elements and entries count as different if they have parts.
	shallow bool
	scratch Encoder
	pool    pool
}

// at returns the addressable value of p's type at an address.
func (p *plan) at(addr unsafe.Pointer) reflect.Value { return reflect.NewAt(p.typ, addr).Elem() }

func sameMemory(a, b unsafe.Pointer, size uintptr) bool {
	if size == 8 {
		return *(*[8]byte)(a) == *(*[8]byte)(b)
	}
	return unsafe.String((*byte)(a), size) == unsafe.String((*byte)(b), size)
}

func (c *comparer) equalValues(p *plan, a, b reflect.Value) bool {
	return c.equal(p, address(a), address(b))
}

func (c *comparer) equal(p *plan, a, b unsafe.Pointer) bool {
	switch {
	case p.bitwise > 0:
		return sameMemory(a, b, p.bitwise)
	case p.via != nil:
	case p.shape.Kind == schema.String:
		return *(*string)(a) == *(*string)(b)
	case p.shape.Kind == schema.Struct:
		for i := range p.fields {
			if f := &p.fields[i]; !c.equal(f.plan, unsafe.Add(a, f.offset), unsafe.Add(b, f.offset)) {
				return false
			}
		}
		return true
	}
	if c.Deep() {
		return c.resume(p, a, b)
	}
	c.used++
	same := c.equalKind(p, a, b)
	c.used--
	return same
}

func (c *comparer) resume(p *plan, a, b unsafe.Pointer) (same bool) {
	c.fresh(func() { same = c.equal(p, a, b) })
	return same
}

func (c *comparer) equalKind(p *plan, a, b unsafe.Pointer) bool {
	if p.via != nil || p.methods != nil {
		return c.equalOpaque(p, p.at(a), p.at(b))
	}
	switch p.shape.Kind {
	case schema.Time:
		x, y := (*time.Time)(a), (*time.Time)(b)
		if *x == *y { //nolint:staticcheck // This is only a shortcut.
			return true
		}
		same := x.UnixNano() == y.UnixNano() && c.sameEncoding(p, p.at(a), p.at(b))
		c.unsettled = c.unsettled || same
		return same
	case schema.Array:
		return c.match(p.elem, a, b, p.shape.Size) == p.shape.Size
	case schema.Slice:
		x, y := *(*[]struct{})(a), *(*[]struct{})(b) // All slices have one layout.
		return len(x) == len(y) && (x == nil) == (y == nil) &&
			c.match(p.elem, unsafe.Pointer(unsafe.SliceData(x)), unsafe.Pointer(unsafe.SliceData(y)), len(x)) == len(x)
	case schema.Pointer, schema.Map:
		x, y := *(*unsafe.Pointer)(a), *(*unsafe.Pointer)(b)
		if x == y || x == nil || y == nil {
			return x == y
		}
		if p.shape.Kind == schema.Pointer {
			return c.equal(p.elem, x, y)
		}
		return c.equalMaps(p, a, b, nil)
	case schema.OneOf, schema.Any:
		x, y := p.at(a), p.at(b)
		if held := p.commonCase(x, y); held != nil {
			return c.equalValues(held.plan, unbox(x), unbox(y))
		}
		return x.IsNil() && y.IsNil()
	}
	return sameMemory(a, b, p.typ.Size())
}

// commonCase returns the case that two interfaces both hold, or nil.
func (p *plan) commonCase(a, b reflect.Value) *casePlan {
	if a.IsNil() || b.IsNil() || a.Elem().Type() != b.Elem().Type() {
		return nil
	}
	return p.caseOf(a.Elem().Type())
}

// match returns how many elements in a row, up to n, are equal from a and b on.
func (c *comparer) match(elem *plan, a, b unsafe.Pointer, n int) int {
	if a == b {
		return n
	}
	if c.shallow && elem.hasParts() {
		return 0
	}
	i, size := 0, elem.typ.Size()
	at := func(p unsafe.Pointer) unsafe.Pointer { return unsafe.Add(p, uintptr(i)*size) }
	const block = 64
	for elem.bitwise > 0 && i+block <= n && sameMemory(at(a), at(b), block*size) {
		i += block
	}
	for i < n && c.equal(elem, at(a), at(b)) {
		i++
	}
	return i
}

// equalOpaque compares values that are stored through methods or functions.
func (c *comparer) equalOpaque(p *plan, a, b reflect.Value) (same bool) {
	switch {
	case p.flat && sameMemory(address(a), address(b), p.typ.Size()):
		return true
	case p.via != nil && p.optional() && (a.IsNil() || b.IsNil()):
		return a.IsNil() && b.IsNil()
	case p.via != nil:
		x, errX := p.toStored(a)
		y, errY := p.toStored(b)
		same = errX == nil && errY == nil && c.equalValues(p.elem, x, y)
	case a.IsZero() || b.IsZero():
		same = c.sameEncoding(p, a, b)
	default:
		x, errX := marshal(p.shape.Kind, p.marshaler(a))
		y, errY := marshal(p.shape.Kind, p.marshaler(b))
		same = errX == nil && errY == nil && bytes.Equal(x, y)
	}
	// A protobuf message has caches that its readers write to, and nothing else that is not stored.
	if same && c.watching && !c.unsettled && p.holds&holdsUnsettled != 0 && (p.typ.Kind() != reflect.Pointer || !isMessage(p.typ.Elem())) {
		c.unsettled = !reflect.DeepEqual(a.Addr().Interface(), b.Addr().Interface())
	}
	return same
}

func (c *comparer) sameEncoding(p *plan, a, b reflect.Value) bool {
	e := &c.scratch
	e.Reset(e.buf[:0])
	p.encode(e, a)
	half := len(e.buf)
	p.encode(e, b)
	return e.err == nil && bytes.Equal(e.buf[:half], e.buf[half:])
}
