package wire

import (
	"errors"
	"math/bits"
	"reflect"
	"unsafe"
)

var errCycle = errors.New("a value contains itself")

// A span is the memory that one pointer, slice or map refers to. Addresses are
// stable during a pass: the memory is on the heap, and its owner keeps it alive.
type span struct{ addr, size uintptr }

func pointerSpan[T any](p *T) span { return span{uintptr(unsafe.Pointer(p)), unsafe.Sizeof(*p)} }

func sliceSpan[E any](s []E) span {
	first := pointerSpan(unsafe.SliceData(s))
	return span{first.addr, first.size * uintptr(len(s))}
}

func mapSpan[M ~map[K]V, K comparable, V any](m M) span {
	return span{uintptr(*(*unsafe.Pointer)(unsafe.Pointer(&m))), 1}
}

// valueSpan is the span of a pointer, slice or map known only by reflection.
func valueSpan(v reflect.Value) span {
	switch v.Kind() {
	case reflect.Map:
		return span{v.Pointer(), 1}
	case reflect.Slice:
		return span{v.Pointer(), v.Type().Elem().Size() * uintptr(v.Len())}
	}
	return span{v.Pointer(), v.Type().Elem().Size()}
}

func (s span) contains(addr uintptr) bool { return addr-s.addr < s.size }

// A descent watches a pass over a value for cycles and shared memory.
// It tracks no paths, which cost time; after a failure, locate finds them.
type descent struct {
	levels
	err   error
	depth int
	// marks[i] is the ancestor at depth 1<<i. Comparing each span with the nearest
	// mark (Brent's algorithm) ends a cycle after a few laps, however costly a lap is.
	marks  [8]span
	deeper []span // the marks after those
	// tree says to collect in seen every span passed, ranked by address.
	tree bool
	seen []ranked
	// checkAt, if not 0, is the length of seen at which to look for sharing before
	// the end. Sharing at every level makes the whole pass exponentially long.
	checkAt int
}

func (t *descent) fail(err error) {
	if t.err == nil {
		t.err = err
	}
}

// note records that the value refers to s.
func (t *descent) note(s span) {
	if !t.tree || s.size == 0 {
		return
	}
	if t.seen = append(t.seen, ranked{uint64(s.addr), int(s.size)}); len(t.seen) == t.checkAt {
		t.checkAt *= 16
		if _, found := t.overlap(); found {
			t.fail(ErrShared)
		}
	}
}

// enter goes down into s. If it reports true, leave must follow.
func (t *descent) enter(s span) bool {
	depth := t.depth + 1
	switch mark := t.mark(bits.Len(uint(depth)) - 1); {
	case depth&(depth-1) == 0:
		*mark = s
	case *mark == s:
		t.fail(errCycle)
	}
	if t.err != nil {
		return false
	}
	t.depth = depth
	t.used++
	t.note(s)
	return true
}

func (t *descent) leave() {
	t.depth--
	t.used--
}

func (t *descent) mark(i int) *span {
	if i < len(t.marks) {
		return &t.marks[i]
	}
	if i -= len(t.marks); i == len(t.deeper) {
		t.deeper = append(t.deeper, span{})
	}
	return &t.deeper[i]
}

// overlap returns an address that lies in two of the spans seen.
func (t *descent) overlap() (addr uintptr, found bool) {
	sortRanked(t.seen)
	var end uint64
	for _, s := range t.seen {
		if s.rank < end {
			return uintptr(s.rank), true
		}
		end = s.rank + uint64(s.n)
	}
	return 0, false
}
