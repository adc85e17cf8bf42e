// Package patch defines how a change to a state is stored, and works on patches
// without the state's Go types. docs/spec/patches.md specifies the format.
//
// Package wire makes and applies patches for a typed state. It takes the framing of
// operations, the alignment of lists and splicing from here.
package patch

import (
	"errors"
	"fmt"
	"math"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/internal/schema"
)

// A Kind says what an operation does at the end of its path.
type Kind uint8

// The kinds. An operation has a value after its path, but for Delete, which has
// nothing, and Splice, which has its edits before the value.
const (
	Set Kind = iota
	Delete
	Splice
)

var operands = [...]int{Set: 1, Delete: 0, Splice: 2}

// A Head begins an operation.
type Head struct {
	Kind Kind
	// The path is the first Shared steps of the previous operation's, and then the
	// Steps that follow the head. So a change to a deep value takes linear space.
	Shared, Steps int
}

// Append appends h. The steps and operands must follow.
func (h Head) Append(b []byte) []byte {
	b = cbor.AppendArray(b, 2+h.Steps+operands[h.Kind])
	return cbor.AppendUint(cbor.AppendUint(b, uint64(h.Kind)), uint64(h.Shared))
}

// ErrMalformed means that an operation is not in the format, or makes no sense for
// the type at its path.
var ErrMalformed = errors.New("malformed patch")

// ReadHead starts on an operation, after one whose path had depth steps.
func ReadHead(r *cbor.Reader, depth int) Head {
	items, kind, shared := r.Array(), r.Uint(), r.Uint()
	switch {
	case r.Err() != nil:
	case kind > uint64(Splice):
		r.Fail(fmt.Errorf("operation %d of a patch is %w", kind, schema.ErrNewer))
	case shared > uint64(depth) || items < 2+operands[kind]:
		r.Fail(ErrMalformed)
	default:
		return Head{Kind(kind), int(shared), items - 2 - operands[kind]}
	}
	return Head{}
}

// ReadIndex reads an index or a count of elements.
func ReadIndex(r *cbor.Reader) int {
	n := r.Uint()
	if n > math.MaxInt/4 { // Sums of a few of them must not overflow.
		r.Fail(cbor.ErrRange)
		return 0
	}
	return int(n)
}

// Target returns what t points to, through any number of pointers, which take no step
// in a path. It returns nil for nil.
func Target(t *schema.Type) *schema.Type {
	const laps = 100 // "type P *P" leads nowhere.
	for i := 0; i < laps && t != nil && t.Kind == schema.Pointer; i++ {
		t = t.Elem
	}
	return t
}

// An Edit replaces the Cut elements from index At of a list with Add others. The edits
// of one splice are in order, and their indexes are those from before any of them.
type Edit struct{ At, Cut, Add int }

func (e Edit) end() int { return e.At + e.Cut }

// AppendEdits appends the edits of a splice.
func AppendEdits(b []byte, edits []Edit) []byte {
	b = cbor.AppendArray(b, 3*len(edits))
	end := 0
	for _, e := range edits {
		b = cbor.AppendInt(b, int64(e.At-end))
		b = cbor.AppendInt(b, int64(e.Cut))
		b = cbor.AppendInt(b, int64(e.Add))
		end = e.end()
	}
	return b
}

// ReadEdits appends the edits of a splice to edits. It checks that the list after them,
// which it leaves unread, has just the elements that they add.
func ReadEdits(r *cbor.Reader, edits []Edit) []Edit {
	n, end, added := r.Array(), 0, 0
	for i := 0; i < n/3 && r.Err() == nil; i++ {
		e := Edit{end + ReadIndex(r), ReadIndex(r), ReadIndex(r)}
		edits, end, added = append(edits, e), e.end(), added+e.Add
		if max(end, added) > math.MaxInt/4 {
			r.Fail(cbor.ErrRange)
		}
	}
	ahead := *r
	major, _ := ahead.Peek()
	if n%3 != 0 || major != cbor.Array && major != cbor.Bytes || ahead.Head(major) != uint64(added) {
		r.Fail(ErrMalformed)
	}
	return edits
}
