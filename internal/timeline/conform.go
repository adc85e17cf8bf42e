package timeline

import (
	"bytes"
	"errors"
	"slices"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/internal/patch"
	"github.com/syncgen/syncgen/internal/schema"
	"github.com/syncgen/syncgen/internal/stack"
)

// A conformer gives stored values just the fields of their types. It remembers the steps to
// each struct's fields, in their stored order.
type conformer map[*schema.Type][]patch.Step

// conform returns a stored value as a reader of type t has it: without the fields that t
// lacks, and with those that are absent. It returns a malformed value as it is.
func (c conformer) conform(t *schema.Type, data []byte) []byte {
	r := cbor.NewReader(data)
	conformed := c.value(make([]byte, 0, len(data)), &r, t, 1)
	if r.End() != nil {
		return data
	}
	return conformed
}

func (c conformer) value(b []byte, r *cbor.Reader, t *schema.Type, depth int) []byte {
	t = patch.Target(t)
	switch major, _ := r.Peek(); {
	case t == nil || r.Err() != nil:
	case depth%stack.Levels == 0:
		var deep []byte
		stack.Fresh(func() { deep = c.value(b, r, t, depth+1) })
		return deep
	case major == cbor.Tag && (t.Elem != nil || t.Kind.HasCases()):
		return c.value(cbor.AppendHead(b, major, r.Head(major)), r, t, depth+1)
	case major == cbor.Map && t.Kind == schema.Struct:
		return c.fields(b, r, t, depth)
	case major == cbor.Map && t.Kind == schema.Map:
		n := r.Map()
		b = cbor.AppendMap(b, n)
		for range n {
			b = c.value(c.value(b, r, t.Key, depth+1), r, t.Elem, depth+1)
		}
		return b
	case major == cbor.Array && t.Kind.HasCases():
		name, _ := schema.ReadCase(r)
		return c.value(cbor.AppendString(cbor.AppendArray(b, 2), name), r, t.Case(name), depth+1)
	case major == cbor.Array && t.Elem != nil:
		n := r.Array()
		b = cbor.AppendArray(b, n)
		for range n {
			b = c.value(b, r, t.Elem, depth+1)
		}
		return b
	}
	return append(b, r.Raw()...)
}

func (c conformer) stepsOf(t *schema.Type) []patch.Step {
	steps, known := c[t]
	if !known {
		for _, f := range t.Fields {
			steps = append(steps, patch.Step{From: t, Data: cbor.AppendString(nil, f.Name)})
		}
		slices.SortFunc(steps, func(a, b patch.Step) int { return bytes.Compare(a.Data, b.Data) })
		c[t] = steps
	}
	return steps
}

// fields merges the stored fields with those of t.
func (c conformer) fields(b []byte, r *cbor.Reader, t *schema.Type, depth int) []byte {
	due := c.stepsOf(t)
	fill := func(s patch.Step) {
		absent := cbor.NewReader(patch.AppendAbsent(nil, s.To()))
		b = c.value(append(b, s.Data...), &absent, s.To(), depth+1)
	}

	b = cbor.AppendMap(b, len(due))
	for range r.Map() {
		s := patch.Step{From: t, Data: r.Raw()}
		for len(due) > 0 && bytes.Compare(due[0].Data, s.Data) < 0 {
			fill(due[0])
			due = due[1:]
		}
		switch {
		case len(due) > 0 && bytes.Equal(due[0].Data, s.Data):
			b, due = c.value(append(b, s.Data...), r, s.To(), depth+1), due[1:]
		case s.To() == nil:
			r.Raw()
		default:
			r.Fail(errors.New("the fields are out of order"))
		}
	}
	for _, s := range due {
		fill(s)
	}
	return b
}
