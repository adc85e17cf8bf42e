package wire

import (
	"errors"
	"fmt"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/internal/schema"
)

// A Decoder reads values from a buffer, with which they share no memory. The
// zero value is ready to use.
type Decoder struct {
	levels
	r        cbor.Reader
	pointers schema.Progress
	credit   int    // bytes that may yet be allocated ahead of the data to fill them
	field    string // the last field begun, for messages
	skipped  bool
}

// These stand in for the data of a value that has none. Having failed already,
// they yield zero values and are never written to, so all goroutines share them.
var absentField, absentArg = spent(), spent()

func spent() *Decoder {
	d := new(Decoder)
	d.r.Fail(errors.New("no value"))
	return d
}

// creditPerByte covers the densest common data: one byte for an empty slice.
const creditPerByte = 24

// Reset forgets any error, and makes d read data.
func (d *Decoder) Reset(data []byte) {
	d.r.Reset(data)
	d.pointers = schema.Progress{}
	d.used, d.credit, d.field, d.skipped = 0, creditPerByte*len(data), "", false
}

// Result returns the first error, counting unread bytes as one.
func (d *Decoder) Result() error {
	err := d.r.End()
	if err != nil && d.field != "" {
		return fmt.Errorf("in or after field %s: %w", d.field, err)
	}
	return err
}

// Skipped reports whether an unknown field or an extra argument was passed over.
func (d *Decoder) Skipped() bool { return d.skipped }

func (d *Decoder) ok() bool { return d.r.Err() == nil }

func (d *Decoder) skip() {
	d.r.Raw()
	d.skipped = true
}

// enter counts a level of nesting just as [descent.enter] does. If it reports
// true, leave must follow.
func (d *Decoder) enter() bool {
	if !d.ok() {
		return false
	}
	d.used++
	return true
}

func (d *Decoder) leave() { d.used-- }

// reserve returns for how many of n announced elements to allocate at once. A
// length is only a claim, which nested containers could each make of the same bytes.
func (d *Decoder) reserve(n int, size uintptr) int {
	if size > 0 {
		n = min(n, max(d.credit, 0)/int(size))
		d.credit -= n * int(size)
	}
	return n
}

// Args reads a list of arguments.
type Args struct {
	d    *Decoder
	left int
}

// Args begins a list of arguments.
func (d *Decoder) Args() Args { return Args{d, d.r.Array()} }

// Next returns the decoder of the next argument. A missing one decodes as zero.
func (a *Args) Next() *Decoder {
	if a.left == 0 {
		return absentArg
	}
	a.left--
	return a.d
}

// End skips the arguments that remain.
func (a *Args) End() {
	for ; a.left > 0; a.left-- {
		a.d.skip()
	}
}

// Fields reads a struct, by merging the names stored with those asked for.
type Fields struct {
	d       *Decoder
	left    int    // names not yet read
	name    []byte // the last name read
	pending bool   // its value comes next
}

// Struct begins a struct.
func (d *Decoder) Struct() Fields { return Fields{d: d, left: d.r.Map()} }

// Field returns the decoder of a field's value. Fields must be asked for in the
// order of [Encoder.Field].
func (f *Fields) Field(name string) *Decoder {
	for f.advance() {
		if string(f.name) == name {
			f.pending, f.d.field = false, name
			return f.d
		}
		if precedes(name, f.name) {
			break
		}
		f.skip()
	}
	if !f.d.ok() {
		return f.d
	}
	return absentField
}

// End skips the fields that remain.
func (f *Fields) End() {
	for f.advance() {
		f.skip()
	}
}

func (f *Fields) skip() {
	f.pending = false
	f.d.skip()
}

// advance reads a name unless one is pending, and reports whether there is one.
func (f *Fields) advance() bool {
	if !f.pending && f.left > 0 {
		name := f.d.r.Bytes()
		if !precedes(f.name, name) {
			f.d.r.Fail(errFieldOrder)
		}
		f.name, f.pending = name, true
		f.left--
	}
	return f.pending && f.d.ok()
}

var errFieldOrder = errors.New("fields repeated or out of order")

// precedes orders names as their encodings are ordered.
func precedes[A, B string | []byte](a A, b B) bool {
	if len(a) != len(b) {
		return len(a) < len(b)
	}
	return string(a) < string(b)
}
