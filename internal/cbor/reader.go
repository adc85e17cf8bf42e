package cbor

import (
	"errors"
	"fmt"
	"math"
)

// ErrRange means that a number does not fit the type it is read into.
var ErrRange = errors.New("number out of range")

// A Reader takes items off the front of a buffer. Its first error is sticky:
// every later read returns a zero value, so callers check [Reader.Err] once.
// A length that it returns never exceeds the bytes that are left.
type Reader struct {
	data []byte
	off  int
	err  error
}

// NewReader returns a Reader at the start of data.
func NewReader(data []byte) Reader { return Reader{data: data} }

// Reset forgets any error, and moves r to the start of data.
func (r *Reader) Reset(data []byte) { r.data, r.off, r.err = data, 0, nil }

// Err returns the first error.
func (r *Reader) Err() error { return r.err }

// Rest returns the bytes not yet read.
func (r *Reader) Rest() []byte { return r.data[r.off:] }

// FromStart returns a new reader of r's data.
func (r *Reader) FromStart() Reader { return NewReader(r.data) }

// Fail records err, with the current offset, unless there is an error already.
func (r *Reader) Fail(err error) {
	if r.err == nil {
		r.err = fmt.Errorf("byte %d: %w", r.off, err)
		r.off = len(r.data)
	}
}

// End returns the first error, counting unread bytes as one.
func (r *Reader) End() error {
	if r.off < len(r.data) {
		r.Fail(errors.New("data after the end"))
	}
	return r.err
}

var errShort = errors.New("unexpected end of data")

// Peek returns the next item's type and first byte, and consumes nothing.
func (r *Reader) Peek() (Major, byte) {
	if r.off >= len(r.data) {
		r.Fail(errShort)
		return Simple, Null
	}
	first := r.data[r.off]
	return Major(first & 0xe0), first
}

// Head reads a head of type want, and returns its value, length or tag number.
func (r *Reader) Head(want Major) uint64 {
	if r.off < len(r.data) { // never so after an error
		if info := r.data[r.off] ^ byte(want); info < 24 {
			r.off++
			return uint64(info)
		} else if info == 24 && r.off+1 < len(r.data) {
			r.off += 2
			return uint64(r.data[r.off-1])
		}
	}
	return r.longHead(want)
}

func (r *Reader) longHead(want Major) uint64 {
	got, first := r.Peek()
	if got != want || r.err != nil {
		r.mismatch(want.String())
		return 0
	}
	info := first & 0x1f
	if info > 27 {
		r.Fail(fmt.Errorf("unsupported head %#x", first))
		return 0
	}
	r.off++
	var n uint64
	for _, b := range r.take(1 << (info - 24)) {
		n = n<<8 | uint64(b)
	}
	return n
}

func (r *Reader) take(n uint64) []byte {
	if r.err != nil { // A reader that has failed is never written to, so goroutines can share one.
		return nil
	}
	if n > uint64(len(r.data)-r.off) {
		r.Fail(errShort)
		return nil
	}
	start := r.off
	r.off += int(n)
	return r.data[start:r.off:r.off]
}

func (r *Reader) mismatch(want string) {
	if got, _ := r.Peek(); r.err == nil {
		r.Fail(fmt.Errorf("want %s, got %s", want, got))
	}
}

func (m Major) String() string {
	return [...]string{
		"an unsigned integer", "a negative integer", "a byte string", "text",
		"an array", "a map", "a tag", "a float, boolean or null",
	}[m>>5]
}

// Uint reads an unsigned integer.
func (r *Reader) Uint() uint64 { return r.Head(Uint) }

// Int reads a signed integer.
func (r *Reader) Int() int64 {
	m, _ := r.Peek()
	if m != Negative {
		m = Uint
	}
	n := r.Head(m)
	switch {
	case n > math.MaxInt64:
		r.Fail(ErrRange)
		return 0
	case m == Negative && r.err == nil:
		return ^int64(n)
	}
	return int64(n)
}

// Bool reads a boolean.
func (r *Reader) Bool() bool {
	_, first := r.Peek()
	if first != True && first != False {
		r.mismatch("a boolean")
		return false
	}
	r.off++
	return first == True
}

// Null reads a null if that is what comes next, and reports whether it did.
// After an error it reports true, which ends the caller's descent.
func (r *Reader) Null() bool {
	if _, first := r.Peek(); first != Null {
		return false
	}
	if r.err == nil {
		r.off++
	}
	return true
}

// Float64 reads a float of either width.
func (r *Reader) Float64() float64 {
	switch _, first := r.Peek(); first {
	case Float64:
		return math.Float64frombits(r.Head(Simple))
	case Float32:
		return float64(r.Float32())
	}
	r.mismatch("a float")
	return 0
}

// Float32 reads a float of either width that a float32 holds exactly.
func (r *Reader) Float32() float32 {
	if _, first := r.Peek(); first == Float32 {
		return math.Float32frombits(uint32(r.Head(Simple)))
	}
	f := r.Float64()
	if float64(float32(f)) != f && !math.IsNaN(f) {
		r.Fail(ErrRange)
		return 0
	}
	return float32(f)
}

// Bytes reads text or a byte string. The result shares the Reader's buffer.
func (r *Reader) Bytes() []byte {
	m := Text
	if r.off < len(r.data) && Major(r.data[r.off]&0xe0) == Bytes {
		m = Bytes
	}
	return r.take(r.Head(m))
}

// Text reads text or a byte string into a new string.
func (r *Reader) Text() string { return string(r.Bytes()) }

// Array reads an array's head and returns its length.
func (r *Reader) Array() int { return r.count(r.Head(Array), 1) }

// Map reads a map's head and returns its number of pairs.
func (r *Reader) Map() int { return r.count(r.Head(Map), 2) }

// Tuple reads the head of an array that must hold n items.
func (r *Reader) Tuple(n int) {
	if got := r.Array(); got != n {
		r.Fail(fmt.Errorf("want an array of %d, got one of %d", n, got))
	}
}

// count checks that the input could hold n elements of at least size bytes.
func (r *Reader) count(n uint64, size int) int {
	if n > uint64((len(r.data)-r.off)/size) {
		r.Fail(errShort)
		return 0
	}
	return int(n)
}

// Raw reads one whole item, however deep, and returns its encoding, which
// shares the Reader's buffer.
func (r *Reader) Raw() []byte {
	start := r.off
	for pending := 1; pending > 0 && r.err == nil; pending-- {
		switch m, _ := r.Peek(); m {
		case Bytes, Text:
			r.Bytes()
		case Array:
			pending += r.Array()
		case Map:
			pending += 2 * r.Map()
		case Tag:
			r.Head(Tag)
			pending++
		case Uint, Negative, Simple:
			r.Head(m)
		}
		if pending-1 > len(r.data)-r.off {
			r.Fail(errShort)
		}
	}
	if r.err != nil {
		return nil
	}
	return r.data[start:r.off:r.off]
}
