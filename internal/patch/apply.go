package patch

import (
	"bytes"
	"math"
	"reflect"
	"slices"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/internal/schema"
)

// Apply applies a patch, given the state's type in the schema that wrote it. It skips an
// operation whose place the state lacks, and then reports false. On an error it changes nothing.
func (v *Value) Apply(writer *schema.Type, patch []byte) (fits bool, err error) {
	for _, err := range Ops(writer, patch) {
		if err != nil {
			return false, err
		}
	}
	fits = true
	trail := []*Value{v}
	for op := range Ops(writer, patch) { //nolint:errcheck // The first pass has found no error.
		// The last step is always taken again, since the previous operation may have changed its end.
		trail = op.descend(trail[:min(len(trail), max(op.Shared, 1))])
		fits = op.apply(writer, trail) && fits
	}
	return fits, nil
}

// ApplyOp is [Value.Apply] for one operation.
func (v *Value) ApplyOp(writer *schema.Type, op Op) (fits bool) {
	var trail [8]*Value
	return op.apply(writer, op.descend(append(trail[:0], v)))
}

// descend extends a trail, in which trail[i] is where the first i steps of the path lead,
// as far as the state goes.
func (op *Op) descend(trail []*Value) []*Value {
	for depth := len(trail) - 1; depth < len(op.Path); depth++ {
		next := trail[depth].Part(op.Path[depth])
		if next == nil {
			break
		}
		trail = append(trail, next)
	}
	return trail
}

// typeAt returns the type after the first steps of the path, with its pointers.
func (op *Op) typeAt(root *schema.Type, steps int) *schema.Type {
	if steps == 0 {
		return root
	}
	return op.Path[steps-1].To()
}

func (op *Op) apply(root *schema.Type, trail []*Value) (fits bool) {
	depth := len(trail) - 1
	v := trail[depth]
	op.Value = bytes.Clone(op.Value) // A small value must not keep a large record in memory.
	switch {
	case depth < len(op.Path):
		return op.Kind == Set && op.create(root, v, depth)
	case op.Kind == Splice:
		return op.splice(v, op.typeAt(root, depth))
	case op.Kind == Delete:
		trail[depth-1].parts.entries.remove(op.Path[depth-1])
	case depth > 0 && trail[depth-1].parts.major == cbor.Bytes:
		r := cbor.NewReader(op.Value)
		b := r.Uint()
		if r.Err() != nil || b > math.MaxUint8 {
			return false
		}
		trail[depth-1].parts.bytes[op.Path[depth-1].Index()] = byte(b)
	default:
		v.raw, v.parts = op.Value, nil
	}
	return true
}

var emptyMap = cbor.AppendMap(nil, 0)

// create sets a value under keys that v, which lies depth steps down, lacks. It makes the maps on the way.
func (op *Op) create(root *schema.Type, v *Value, depth int) (fits bool) {
	for i := depth; i < len(op.Path); i++ {
		if op.Path[i].From.Kind != schema.Map || i > depth && op.typeAt(root, i).Kind != schema.Map {
			return false
		}
	}
	if v.isNil(op.typeAt(root, depth)) {
		v.raw = emptyMap
	}
	for _, s := range op.Path[depth:] {
		p := v.open(s.From)
		if p == nil {
			return false
		}
		v = p.entries.add(s, emptyMap)
	}
	v.raw = op.Value
	return true
}

func (op *Op) splice(v *Value, t *schema.Type) (fits bool) {
	items := (&Value{raw: op.Value, depth: v.depth}).open(op.Type)
	if v.isNil(t) && !slices.ContainsFunc(op.Edits, func(e Edit) bool { return e.end() > 0 }) {
		v.parts = items
		return true
	}
	switch p := v.open(op.Type); {
	case p == nil:
		return false
	case p.major == cbor.Bytes:
		return ApplyEdits(reflect.ValueOf(&p.bytes).Elem(), op.Edits, reflect.ValueOf(items.bytes))
	default:
		return ApplyEdits(reflect.ValueOf(&p.items).Elem(), op.Edits, reflect.ValueOf(items.items))
	}
}
