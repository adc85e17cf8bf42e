package wire

import (
	"bytes"
	"slices"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/internal/schema"
)

// indirection is the tag that tells a pointer to nil from a nil pointer.
var indirection = cbor.AppendHead(nil, cbor.Tag, schema.TagPointer)

// EncodePointer encodes a pointer as its target.
func EncodePointer[P ~*T, T any](e *Encoder, p *P, elem func(*Encoder, *T)) {
	if *p == nil {
		e.null()
	} else if e.fits(1) && e.enter(pointerSpan(*p)) {
		start := len(e.buf)
		elem(e, *p)
		e.endPointer(start)
	}
}

// endPointer leaves the target that was written at start.
func (e *Encoder) endPointer(start int) {
	e.leave()
	e.markPointer(start)
}

// markPointer keeps the target that was written at start from reading as nil.
func (e *Encoder) markPointer(start int) {
	if target := e.buf[start:]; e.err == nil && (target[0] == cbor.Null || bytes.HasPrefix(target, indirection)) {
		e.buf = slices.Insert(e.buf, start, indirection...)
	}
}

// DecodePointer decodes a pointer.
func DecodePointer[P ~*T, T any](d *Decoder, p *P, elem func(*Decoder, *T)) {
	if d.beginPointer() {
		*p = new(T)
		elem(d, *p)
		d.leave()
	}
}

// beginPointer reports whether a target follows. If so, leave must follow that.
func (d *Decoder) beginPointer() bool {
	if d.r.Null() {
		return false
	}
	if bytes.HasPrefix(d.r.Rest(), indirection) {
		d.r.Head(cbor.Tag)
	}
	return d.pointers.Pass(&d.r) && d.enter()
}

// ClonePointer points *p at a copy of its target.
func ClonePointer[P ~*T, T any](c *Cloner, p *P, elem func(*Cloner, *T)) {
	src := (*T)(*p)
	if src == nil || !descend(c, p, pointerSpan(src)) {
		return
	}
	dst := new(*src)
	if elem != nil {
		elem(c, dst)
	}
	*p = dst
	c.leave()
}
