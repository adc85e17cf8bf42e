package wire

import (
	"cmp"
	"errors"
	"maps"
	"reflect"
	"slices"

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

	lent  []reference      // those of Value at first, outer ones first
	first map[object]route // where each of their objects was
	// moved leads from where an object is now to where it was, unless that is the same. A new
	// one that has taken another's place was nowhere.
	moved map[route]route
	// dropped are copies of those that the method has taken out of Value, in whole or in part.
	// It may have written to them, and the caller may still have them.
	dropped []reference
	// stored holds those in their stored form, in a loan that has been decoded.
	stored map[route][]byte
}

// Lend begins a loan of arg, which must be a copy of the caller's value.
func Lend[Home, T any](arg T) Loan[Home, T] {
	l := Loan[Home, T]{Value: arg, first: map[object]route{}}
	l.whole(&l.Value).each(func(ref reference) {
		ref.value = snapshotOf(ref.value)
		l.lent, l.first[objectOf(ref.value)] = append(l.lent, ref), ref.at
	})
	return l
}

// Detach follows the call. It returns the loan with a value that shares nothing with the state.
func (l Loan[Home, T]) Detach() Loan[Home, T] {
	detached := Loan[Home, T]{Value: CopyAny[Home](l.Value), moved: map[route]route{}}
	found := map[route]int{} // the length that is left of each object
	for _, ref := range l.lent {
		found[ref.at] = 0
	}
	note := func(ref reference) {
		from, isOld := l.first[objectOf(ref.value)]
		_, wasTaken := found[ref.at]
		if isOld {
			found[from] = max(found[from], ref.length())
		} else {
			from = nowhere
		}
		if from != ref.at && (isOld || wasTaken) {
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
		e.buf = cbor.AppendUint(cbor.AppendUint(e.buf, uint64(at)), uint64(l.moved[at]))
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
	l.moved, l.stored = map[route]route{}, map[route][]byte{}
	for n := d.r.Map(); n > 0 && d.ok(); n-- {
		at := readRoute(d)
		l.moved[at] = readRoute(d)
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
