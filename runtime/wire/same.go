package wire

import (
	"math"
	"reflect"
	"unsafe"

	"github.com/syncgen/syncgen/internal/stack"
	"github.com/syncgen/syncgen/internal/storable"
)

// Same is for syncgen's own use. It is like [reflect.DeepEqual], but a NaN is the same
// as a NaN and a function as itself, and it passes over what is no part of a value:
// mutexes, and the bookkeeping in a protobuf message, which mere use changes.
func Same[T any](a, b T) bool {
	return new(likeness).same(reflect.ValueOf(&a).Elem(), reflect.ValueOf(&b).Elem())
}

// A likeness compares the memory of two addressable values of one type.
type likeness struct {
	// bySense lets a type's own Equal or Cmp method decide, and takes nil for empty.
	bySense bool
	entered map[referents]bool
	depth   int
}

// The referents of two pointers, slices or maps are entered once, which ends cycles.
type referents struct {
	a, b unsafe.Pointer
	n    int
	typ  reflect.Type
}

func (l *likeness) same(a, b reflect.Value) (same bool) {
	if l.bySense {
		if same, known := ownVerdict(a.Addr(), b.Addr()); known {
			return same
		}
	}
	l.depth++
	if l.depth%stack.Levels == 0 {
		stack.Fresh(func() { same = l.sameKind(a, b) })
	} else {
		same = l.sameKind(a, b)
	}
	l.depth--
	return same
}

func (l *likeness) sameKind(a, b reflect.Value) bool {
	switch a.Kind() {
	case reflect.Float32, reflect.Float64:
		return sameNumber(a.Float(), b.Float())
	case reflect.Complex64, reflect.Complex128:
		x, y := a.Complex(), b.Complex()
		return sameNumber(real(x), real(y)) && sameNumber(imag(x), imag(y))
	case reflect.Func: // The address of the closure, where reflection gives only that of its code.
		return *as[unsafe.Pointer](a) == *as[unsafe.Pointer](b)
	case reflect.Interface:
		if a.IsNil() || b.IsNil() {
			return a.IsNil() == b.IsNil()
		}
		return a.Elem().Type() == b.Elem().Type() && l.same(unbox(a), unbox(b))
	case reflect.Array:
		return l.sameElems(a, b)
	case reflect.Struct:
		return l.sameFields(a, b)
	case reflect.Pointer, reflect.Slice, reflect.Map:
		return l.sameReferents(a, b)
	}
	return a.Equal(b)
}

func sameNumber(a, b float64) bool {
	return math.Float64bits(a) == math.Float64bits(b) || math.IsNaN(a) && math.IsNaN(b)
}

func (l *likeness) sameFields(a, b reflect.Value) bool {
	t := a.Type()
	if known := known(t); known == storable.Mutex || known == storable.MessageState {
		return true
	}
	message := isMessage(t)
	for i := range t.NumField() {
		if message && t.Field(i).Name == "sizeCache" {
			continue
		}
		if !l.same(fieldOf(a, i), fieldOf(b, i)) {
			return false
		}
	}
	return true
}

func (l *likeness) sameReferents(a, b reflect.Value) bool {
	pair := referents{a: a.UnsafePointer(), b: b.UnsafePointer(), typ: a.Type()}
	if a.Kind() != reflect.Pointer {
		pair.n = a.Len()
		if b.Len() != pair.n {
			return false
		}
		if pair.n == 0 && l.bySense {
			return true
		}
	}
	switch {
	case pair.a == pair.b || l.entered[pair]:
		return true
	case a.IsNil() || b.IsNil():
		return false
	case l.entered == nil:
		l.entered = map[referents]bool{}
	}
	l.entered[pair] = true
	switch a.Kind() {
	case reflect.Pointer:
		return l.same(a.Elem(), b.Elem())
	case reflect.Slice:
		return l.sameElems(a, b)
	}
	return l.sameEntries(a, b)
}

func (l *likeness) sameElems(a, b reflect.Value) bool {
	if a.Type().Elem() == reflect.TypeFor[byte]() {
		return string(a.Bytes()) == string(b.Bytes())
	}
	for i := range a.Len() {
		if !l.same(a.Index(i), b.Index(i)) {
			return false
		}
	}
	return true
}

// sameEntries compares two maps of one length. No stored map has a key that a lookup
// cannot find, such as a NaN, and maps with one count as different.
func (l *likeness) sameEntries(a, b reflect.Value) bool {
	x, y := reflect.New(a.Type().Elem()).Elem(), reflect.New(a.Type().Elem()).Elem()
	for key, value := range a.Seq2() {
		other := b.MapIndex(key)
		if !other.IsValid() {
			return false
		}
		x.Set(value)
		y.Set(other)
		if !l.same(x, y) {
			return false
		}
	}
	return true
}

// ownVerdict asks the Equal or Cmp method of *a's type whether *a and *b are the same.
// A method that says that *a differs from itself, as a NaN does, has no opinion.
func ownVerdict(a, b reflect.Value) (same, known bool) {
	if a.NumMethod() == 0 {
		return false, false
	}
	for _, name := range []string{"Equal", "Cmp"} {
		method := a.MethodByName(name)
		if same, known := ask(method, b); known {
			if reflexive, _ := ask(method, a); same || reflexive {
				return same, true
			}
		}
	}
	return false, false
}

// ask calls an Equal or Cmp method on *p. A method that is missing, has an unusual
// signature or panics has no opinion.
func ask(method, p reflect.Value) (same, known bool) {
	if !method.IsValid() || method.Type().NumIn() != 1 || method.Type().NumOut() != 1 {
		return false, false
	}
	if method.Type().In(0) != p.Type() {
		p = p.Elem()
	}
	if method.Type().In(0) != p.Type() {
		return false, false
	}
	defer func() { _ = recover() }()
	switch result := method.Call([]reflect.Value{p})[0]; {
	case result.Kind() == reflect.Bool:
		return result.Bool(), true
	case result.CanInt():
		return result.Int() == 0, true
	}
	return false, false
}
