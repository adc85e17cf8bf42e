package wire

import (
	"cmp"
	"errors"
	"maps"
	"reflect"
	"slices"
	"sort"

	"github.com/syncgen/syncgen/internal/cbor"
)

// A Loan is an argument through which a method may write. The method works on a copy,
// and [Loan.WriteBack] later makes the same changes to the caller's own value.
//
// The method may also move the argument's objects about, as by sorting a slice of
// pointers. So a loan notes where each object was at first, and the caller's object
// from that place is the one that is changed and moved.
type Loan[Home, T any] struct {
	// Value is the method's copy.
	Value T

	lent   []reference      // those of Value at first, outer ones first
	first  map[object]route // where each of their pointers and maps was
	arrays []reference      // the slices among them, by address
	sealed []reference      // see [plan.sealed]
	// moved leads from where an object is now to where it was, unless that is the same. A new
	// one that has taken another's place was nowhere.
	moved map[route]origin
	// dropped are copies of those that the method has taken out of Value, in whole or in part.
	// It may have written to them, and the caller may still have them.
	dropped []reference
	// stored holds those in their stored form, in a loan that has been decoded.
	stored map[route][]byte
}

// An origin is a reference's place before the call. For a slice, offset counts the elements before it.
type origin struct {
	at     route
	offset int
}

// Lend begins a loan of arg, which must be a copy of the caller's value.
func Lend[Home, T any](arg T) Loan[Home, T] {
	l := Loan[Home, T]{Value: arg, first: map[object]route{}}
	l.whole(&l.Value).each(func(ref reference) {
		if ref.length() == 0 { // Empty slices all have one address.
			return
		}
		ref.value = snapshotOf(ref.value)
		l.lent = append(l.lent, ref)
		if ref.value.Kind() == reflect.Slice {
			l.arrays = append(l.arrays, ref)
		} else {
			l.first[objectOf(ref.value)] = ref.at
		}
	})
	slices.SortFunc(l.arrays, func(a, b reference) int { return cmp.Compare(a.value.Pointer(), b.value.Pointer()) })
	l.sealed = l.sealedNow()
	return l
}

func (l Loan[Home, T]) sealedNow() []reference {
	whole := l.whole(&l.Value)
	return whole.plan.sealed(nil, whole.value)
}

// originOf finds a reference among those that were lent. It may be a cut of one of the
// slices, or point to an element.
func (l Loan[Home, T]) originOf(ref reference) (from origin, isOld bool) {
	v := ref.value
	if at, ok := l.first[objectOf(v)]; ok {
		return origin{at: at}, true
	}
	next := sort.Search(len(l.arrays), func(i int) bool { return l.arrays[i].value.Pointer() > v.Pointer() })
	if next > 0 && (v.Kind() == reflect.Pointer || v.Kind() == reflect.Slice && v.Cap() > 0) {
		array := l.arrays[next-1]
		if elem := v.Type().Elem(); elem == array.value.Type().Elem() {
			offset := (v.Pointer() - array.value.Pointer()) / max(elem.Size(), 1)
			if offset+uintptr(max(ref.length(), 1)) <= uintptr(array.length()) {
				return origin{array.at, int(offset)}, true
			}
		}
	}
	return origin{at: nowhere}, false
}

// Detach follows the call. It returns the loan with a value that shares nothing with the state.
// It panics if the method has made a write that cannot reach the caller.
func (l Loan[Home, T]) Detach() Loan[Home, T] {
	if !slices.EqualFunc(l.sealed, l.sealedNow(), unchanged) {
		panic(errByValue)
	}
	detached := Loan[Home, T]{Value: CopyAny[Home](l.Value), moved: map[route]origin{}}
	found := map[route]int{} // the length that is left of each object
	for _, ref := range l.lent {
		found[ref.at] = 0
	}
	note := func(ref reference) {
		from, isOld := l.originOf(ref)
		_, wasTaken := found[ref.at]
		if isOld {
			found[from.at] = max(found[from.at], ref.length())
		}
		if from != (origin{at: ref.at}) && (isOld || wasTaken) {
			detached.moved[ref.at] = from
		}
	}
	l.whole(&l.Value).each(note)
	for _, ref := range l.lent {
		if found[ref.at] >= ref.length() {
			continue
		}
		detached.dropped = append(detached.dropped, ref.copied())
		reference{ref.aside(), ref.plan, ref.value}.each(note)
	}
	return detached
}

// WriteBack makes the method's changes to the caller's arg. It writes only what
// differs, and notes each write in log unless that is nil.
func (l Loan[Home, T]) WriteBack(arg T, log *WriteLog) {
	whole := l.whole(&arg)
	if whole.plan.err != nil {
		return
	}
	m := merger{moved: l.moved, objects: whole.objects(), log: log}
	for _, ref := range slices.Concat(l.dropped, l.decodeDropped(m.objects)) {
		if original, ok := m.objects[ref.at]; ok && original.value.Type() == ref.value.Type() {
			m.merge(ref.plan, ref.aside(), snapshotOf(original.value), ref.value)
		}
	}
	m.merge(whole.plan, 0, whole.value, reflect.ValueOf(&l.Value).Elem())
}

// EncodeMoves writes all that WriteBack needs besides the loan's Value.
func (l Loan[Home, T]) EncodeMoves(e *Encoder) {
	e.buf = cbor.AppendMap(e.buf, len(l.moved))
	for _, at := range slices.Sorted(maps.Keys(l.moved)) {
		from := l.moved[at]
		e.buf = cbor.AppendUint(e.buf, uint64(at))
		if from.offset > 0 {
			e.buf = cbor.AppendInt(cbor.AppendArray(e.buf, 2), int64(from.offset))
		}
		e.buf = cbor.AppendUint(e.buf, uint64(from.at))
	}
	e.buf = cbor.AppendMap(e.buf, len(l.dropped))
	for _, ref := range slices.SortedFunc(slices.Values(l.dropped), func(a, b reference) int { return cmp.Compare(a.at, b.at) }) {
		var value Encoder
		ref.plan.encode(&value, ref.value)
		e.buf, e.err = cbor.AppendBytes(cbor.AppendUint(e.buf, uint64(ref.at)), value.buf), cmp.Or(e.err, value.err)
	}
}

// DecodeMoves reads what EncodeMoves wrote.
func (l *Loan[Home, T]) DecodeMoves(d *Decoder) {
	l.moved, l.stored = map[route]origin{}, map[route][]byte{}
	for n := d.r.Map(); n > 0 && d.ok(); n-- {
		at, offset := readRoute(d), 0
		if major, _ := d.r.Peek(); major == cbor.Array {
			d.r.Tuple(2)
			if offset = int(d.r.Int()); offset < 0 {
				d.r.Fail(cbor.ErrRange)
			}
		}
		l.moved[at] = origin{readRoute(d), offset}
	}
	for n := d.r.Map(); n > 0 && d.ok(); n-- {
		at := readRoute(d)
		l.stored[at] = d.r.Bytes()
	}
}

func readRoute(d *Decoder) route {
	r := route(d.r.Uint())
	if r&local != 0 {
		d.r.Fail(errors.New("the call has rearranged a map in its argument, whose keys are not plain data"))
	}
	return r
}

// decodeDropped decodes the stored objects, whose types only the caller's objects tell.
func (l Loan[Home, T]) decodeDropped(objects map[route]reference) (dropped []reference) {
	for at, data := range l.stored {
		ref, ok := objects[at]
		if !ok {
			continue
		}
		var d Decoder
		d.Reset(data)
		ref.value = reflect.New(ref.value.Type()).Elem()
		if ref.plan.decode(&d, ref.value); d.Result() == nil {
			dropped = append(dropped, ref.copied())
		}
	}
	return dropped
}

// Remember is for an argument that a method changes in place, since its caller's code
// runs meanwhile. It has log put the argument back as it is now.
func Remember[Home, T any](arg T, log *WriteLog) {
	saved := Loan[Home, T]{Value: CopyAny[Home](arg)}
	whole := saved.whole(&arg)
	m := merger{objects: whole.objects()}
	log.undos = append(log.undos, func() { m.merge(whole.plan, 0, whole.value, reflect.ValueOf(&saved.Value).Elem()) })
}

// whole returns *v as the place at which all routes start.
func (Loan[Home, T]) whole(v *T) reference {
	return reference{plan: planFor[Home, T](), value: reflect.ValueOf(v).Elem()}
}
