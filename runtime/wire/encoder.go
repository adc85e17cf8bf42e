package wire

import (
	"errors"

	"github.com/syncgen/syncgen/internal/cbor"
)

// ErrOverLimit is for syncgen's own use. It means that an encoding outgrew [Encoder.Limit].
var ErrOverLimit = errors.New("the value is over the limit")

// An Encoder appends values to a buffer. The zero value is ready to use.
type Encoder struct {
	descent
	buf   []byte
	inKey bool // a map key is being written
	limit int  // on the length of buf, or 0

	// The rest is scratch space, kept from one value to the next.
	starts  []int // where the entries of the unfinished maps begin
	order   []ranked
	entries []byte
	spares  []any // each an *entry, of any type
}

// Reset forgets any error, and makes e append to buf.
func (e *Encoder) Reset(buf []byte) {
	e.buf, e.starts, e.inKey = buf, e.starts[:0], false
	e.depth, e.used, e.err, e.limit = 0, 0, nil, 0
}

// Limit is for syncgen's own use. Until the next Reset, encoding stops with
// [ErrOverLimit] soon after the buffer passes n bytes, having taken time and memory in
// proportion to n. A type's own marshalling methods or encode function still run to their end.
func (e *Encoder) Limit(n int) { e.limit = n }

// fits reports whether to go on with a value that takes at least n more bytes.
func (e *Encoder) fits(n int) bool {
	if e.limit > 0 && n > e.limit-len(e.buf) {
		e.fail(ErrOverLimit)
	}
	return e.err == nil
}

// Result returns the extended buffer, or the first error.
func (e *Encoder) Result() ([]byte, error) {
	if !e.fits(0) {
		return nil, e.err
	}
	return e.buf, nil
}

// Args begins a list of n arguments.
func (e *Encoder) Args(n int) { e.buf = cbor.AppendArray(e.buf, n) }

// Struct begins a struct of n fields.
func (e *Encoder) Struct(n int) { e.buf = cbor.AppendMap(e.buf, n) }

// Field begins a field and returns e, for its value. Fields go in the order of
// their names: shorter first, then bytewise. The name must be UTF-8.
func (e *Encoder) Field(name string) *Encoder {
	e.buf = append(cbor.AppendHead(e.buf, cbor.Text, uint64(len(name))), name...)
	return e
}

func (e *Encoder) null() { e.buf = append(e.buf, cbor.Null) }

// Locate adds to e's error, if there is one, the path of the fault within the
// update that was just encoded.
func Locate[U any](e *Encoder, update U) {
	if e.err != nil && !errors.Is(e.err, ErrOverLimit) {
		root := update // Copied here so that only a failure allocates.
		e.err = locate(&root, e.err)
	}
}
