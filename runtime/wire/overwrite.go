package wire

import (
	"reflect"

	"github.com/syncgen/syncgen/internal/cbor"
)

// After s.Current, s.Queue = s.Queue[0], s.Queue[1:] a patch has a removal and what looks like an
// edit, though one value has taken another's place. Only the values tell that from a true edit.

// A fieldValue is a field of a struct type, with one value of it, both encoded.
type fieldValue struct {
	of      *plan
	encoded string
}

// fieldValues returns those of the encoded struct with which data begins.
func fieldValues(p *plan, data []byte) []fieldValue {
	in := cbor.NewReader(data)
	values := make([]fieldValue, in.Map())
	for i := range values {
		values[i] = fieldValue{p, string(in.Raw()) + string(in.Raw())}
	}
	return values
}

// An edit is a struct that a patch changes where it is.
type edit struct {
	of            *plan
	path          string
	before, after []fieldValue
}

func newEdit(p *plan, path string, before, after reflect.Value) edit {
	var x, y Encoder
	p.encode(&x, before)
	p.encode(&y, after)
	return edit{p, path, fieldValues(p, x.buf), fieldValues(p, y.buf)}
}

// resembles reports whether one side of an edit has more fields in common with some other values
// than with its other side.
func (e *edit) resembles(side []fieldValue, others map[fieldValue]bool) bool {
	lead := 0
	for i := range min(len(e.before), len(e.after)) {
		if others[side[i]] {
			lead++
		}
		if e.before[i] == e.after[i] {
			lead--
		}
	}
	return lead > 0
}
