package wire

import (
	"reflect"
	"unsafe"
)

// A Footprint lists the places in a state that a call can write. The zero value
// lists none.
//
// A path that meets a nil map or pointer, or an absent key, ends there, and that is
// then the place. Places may repeat or overlap.
//
// A call may delete a key that is on the way to a place, as in
//
//	delete(s.M[a], b)
//	if len(s.M[a]) == 0 {
//		delete(s.M, a)
//	}
//
// whose footprint is M[a][b]. If it can move that value elsewhere, or put another
// under the key, the key itself must be a place.
type Footprint struct {
	steps     []Step
	ends      []int // where each place's path ends in steps
	checkTree bool

	// Widened is for syncgen's own use. It makes the footprint the whole state, without the
	// doubt about shared pointers that listing that would raise.
	Widened bool
}

// Add lists one place, and all that it refers to. With no steps it is the whole state.
func (f *Footprint) Add(path ...Step) {
	f.steps = append(f.steps, path...)
	f.ends = append(f.ends, len(f.steps))
}

// CheckTree says that the call may leave a pointer in two places, or make a cycle.
// Making its patch then fails if it has. Only the footprint is searched, so that must
// hold both the place that a pointer is taken from and the place where it is put.
func (f *Footprint) CheckTree() { f.checkTree = true }

// Reset is for syncgen's own use. It empties f, and lets go of its keys.
func (f *Footprint) Reset() {
	f.steps, f.ends, f.checkTree, f.Widened = emptied(f.steps), emptied(f.ends), false, false
}

// Unreached is deferred by code that computes a key for a footprint. If that panics,
// so would the call on its way to the key, so the place is simply left out.
func Unreached() { _ = recover() }

// A Step leads from a value to a part of it. Pointers on the way are crossed without one.
type Step struct {
	kind stepKind
	// text is a field's name, or a key that is a string.
	text string
	// numbers are an index, the two ends, or the memory of a key that is a number.
	numbers [2]int64
	keyType reflect.Type
	// boxed points to a key of any other kind.
	boxed unsafe.Pointer
}

type stepKind uint8

const (
	toEnds stepKind = iota + 1
	toField
	toKey
	toIndex
)

// Field leads to a stored or derived field of a struct, by its name in Go.
func Field(goName string) Step { return Step{kind: toField, text: goName} }

// Key leads to an entry of a map, whose key type must be K.
func Key[K comparable](key K) Step {
	s := Step{kind: toKey, keyType: reflect.TypeFor[K]()}
	switch kind := s.keyType.Kind(); {
	case kind == reflect.String:
		s.text = *(*string)(unsafe.Pointer(&key))
	case isBasic(kind):
		*(*K)(unsafe.Pointer(&s.numbers)) = key
	default:
		s.boxed = unsafe.Pointer(new(key))
	}
	return s
}

// Index leads to an element of an array, or of a slice whose length the call leaves
// alone. An index that is out of range leads to nothing.
func Index(i int) Step { return Step{kind: toIndex, numbers: [2]int64{int64(i)}} }

// Ends is last in a path to a slice. The call writes or cuts off at most its first
// front and its last back elements, and may append to it.
func Ends(front, back int) Step {
	return Step{kind: toEnds, numbers: [2]int64{int64(front), int64(back)}}
}
