package patch

import (
	"bytes"
	"slices"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/internal/schema"
	"github.com/syncgen/syncgen/internal/stack"
)

// Conform returns a stored value as a reader of type t has it: without the fields that t
// lacks, and with those that are absent. It returns a malformed value as it is.
func Conform(t *schema.Type, data []byte) []byte {
	r := cbor.NewReader(data)
	conformed := conform(nil, &r, t, 1)
	if r.End() != nil {
		return data
	}
	return conformed
}

func conform(b []byte, r *cbor.Reader, t *schema.Type, depth int) []byte {
	t = Target(t)
	switch major, _ := r.Peek(); {
	case t == nil || r.Err() != nil:
	case depth%stack.Levels == 0:
		var deep []byte
		stack.Fresh(func() { deep = conform(b, r, t, depth+1) })
		return deep
	case major == cbor.Tag && (t.Elem != nil || t.Kind.HasCases()):
		return conform(cbor.AppendHead(b, major, r.Head(major)), r, t, depth+1)
	case major == cbor.Map && t.Kind == schema.Struct:
		return conformFields(b, r, t, depth)
	case major == cbor.Map && t.Kind == schema.Map:
		n := r.Map()
		b = cbor.AppendMap(b, n)
		for range n {
			b = conform(conform(b, r, t.Key, depth+1), r, t.Elem, depth+1)
		}
		return b
	case major == cbor.Array && t.Kind.HasCases():
		name, _ := schema.ReadCase(r)
		return conform(cbor.AppendString(cbor.AppendArray(b, 2), name), r, t.Case(name), depth+1)
	case major == cbor.Array && t.Elem != nil:
		n := r.Array()
		b = cbor.AppendArray(b, n)
		for range n {
			b = conform(b, r, t.Elem, depth+1)
		}
		return b
	}
	return append(b, r.Raw()...)
}

// conformFields merges the stored fields with those of t, in their stored order.
func conformFields(b []byte, r *cbor.Reader, t *schema.Type, depth int) []byte {
	due := make([]Step, len(t.Fields))
	for i, f := range t.Fields {
		due[i] = Step{t, cbor.AppendString(nil, f.Name)}
	}
	slices.SortFunc(due, func(a, b Step) int { return bytes.Compare(a.Data, b.Data) })
	fill := func(s Step) {
		absent := cbor.NewReader(appendAbsent(nil, s.To()))
		b = conform(append(b, s.Data...), &absent, s.To(), depth+1)
	}

	b = cbor.AppendMap(b, len(due))
	for range r.Map() {
		s := Step{t, r.Raw()}
		for len(due) > 0 && bytes.Compare(due[0].Data, s.Data) < 0 {
			fill(due[0])
			due = due[1:]
		}
		switch {
		case len(due) > 0 && bytes.Equal(due[0].Data, s.Data):
			b, due = conform(append(b, s.Data...), r, s.To(), depth+1), due[1:]
		case s.To() == nil:
			r.Raw()
		default:
			r.Fail(ErrMalformed) // The fields are out of order.
		}
	}
	for _, s := range due {
		fill(s)
	}
	return b
}
