package wire

import (
	"slices"
	"unsafe"

	"github.com/syncgen/syncgen/internal/cbor"
)

// TagOffset is for syncgen's own use. In a sketch (see [Encoder.BeginSketch]), the tag
// TagOffset+n says that the slice after it lacks its first n elements.
const TagOffset = 1 << 32

// An Excerpt is for syncgen's own use. It gathers the places that some calls can
// write, as a state that is zero elsewhere and shares its memory with the real one.
// The zero value is ready to use.
type Excerpt struct {
	cloner Cloner
	tails  []tail
}

// A tail is a slice of which an excerpt holds only the end.
type tail struct {
	place  unsafe.Pointer // in the excerpt
	offset int
	held   span
}

// Begin returns the Cloner with which to restore footprints into a zero state.
// It must be given the state from before the calls first, since that decides where
// the appended parts of slices begin, and always the same destination.
func (x *Excerpt) Begin() *Cloner {
	x.cloner.excerpt, x.tails = x, x.tails[:0]
	return &x.cloner
}

func (x *Excerpt) tailAt(place unsafe.Pointer) *tail {
	if i := slices.IndexFunc(x.tails, func(t tail) bool { return t.place == place }); i >= 0 {
		return &x.tails[i]
	}
	return nil
}

// BeginSketch is for syncgen's own use. It is like Reset, but e then writes a sketch:
// an encoding that is only for hashing, in which maps are not sorted. It gives up with
// [ErrOverLimit] soon after limit bytes. x is the [Excerpt] that gathered the value,
// or nil for a whole state.
func (e *Encoder) BeginSketch(buf []byte, limit int, x *Excerpt) {
	e.Reset(buf)
	e.limit, e.excerpt = limit, x
}

// markTail gives the offset of the slice at place, if only its end is there.
func (e *Encoder) markTail(place unsafe.Pointer, held span) {
	if t := e.excerpt.tailAt(place); t != nil && t.held == held {
		e.buf = cbor.AppendHead(e.buf, cbor.Tag, TagOffset+uint64(t.offset))
	}
}
