package timeline

import (
	"bytes"
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/internal/patch"
	"github.com/syncgen/syncgen/internal/render"
	"github.com/syncgen/syncgen/internal/schema"
)

// An Outline is a part of a state that can be explored without the cost of its size. It is
// valid until the state changes.
type Outline struct {
	Path render.Path
	// Type is the type past any pointers and interfaces.
	Type render.Type
	// Len counts its fields, entries or elements. It is 0 for what is shown as a single text.
	Len int

	state    *State
	declared render.Type
	whole    *patch.Value
	held     *patch.Value // whole, past any interfaces
}

// Outline returns the outline of the part at a path. The error may wrap [ErrAbsent].
func (s *State) Outline(path render.Path) (*Outline, error) {
	p, err := s.locate(path)
	if err := cmp.Or(err, p.missing); err != nil {
		return nil, err
	}
	return s.outline(p.path, p.typ, p.stored), nil
}

func (s *State) outline(path render.Path, t render.Type, at *patch.Value) *Outline {
	o := &Outline{Path: path, Type: t.Indirect(), state: s, declared: t, whole: at, held: at}
	for o.Type.Shape.Kind.HasCases() {
		step, ok := o.held.Case(o.Type.Shape)
		if !ok || step.To() == nil {
			return o
		}
		o.Type, o.held = o.Type.After(step.Data).Indirect(), o.held.Part(step)
	}
	switch shape := o.Type.Shape; {
	case shape.Kind == schema.Struct:
		if _, notNil := o.held.Len(); notNil {
			o.Len = len(shape.Fields)
		}
	case shape.Elem != nil && !shape.IsBytes():
		o.Len, _ = o.held.Len()
	}
	return o
}

// Value returns the value, or nil if it takes much more than limit bytes.
func (o *Outline) Value(limit int) *render.Value {
	data := o.whole.Encode(limit)
	if data == nil {
		return nil
	}
	return o.state.value(o.declared, data)
}

// Parts returns the first n parts that come after a step, or from the start if that is
// empty, and counts those that are left. It leaves out those whose name, key or index does not
// contain search, in either case. Keys are in the order of their texts or numbers.
// It costs one pass over the keys.
func (o *Outline) Parts(after, search string, n int) (parts []*Outline, left int, err error) {
	var start []byte
	if after != "" {
		start, err = o.Type.ParseStep(after)
		if err != nil {
			return nil, 0, err
		}
	}
	wanted := []byte(strings.ToLower(search))
	var first [][]byte
	for step := range o.steps() {
		if start != nil && compareSteps(step, start) <= 0 || search != "" && !bytes.Contains(bytes.ToLower(o.label(step)), wanted) {
			continue
		}
		left++
		if len(first) < n || compareSteps(step, first[n-1]) < 0 {
			i, _ := slices.BinarySearchFunc(first, step, compareSteps)
			first = slices.Insert(first, i, bytes.Clone(step))
			first = first[:min(len(first), n)]
		}
	}
	for _, step := range first {
		if part := o.held.Part(patch.Step{From: o.Type.Shape, Data: step}); part != nil {
			parts = append(parts, o.state.outline(o.Path.With(o.Type.StepText(step)), o.Type.After(step), part))
		}
	}
	return parts, left - len(first), nil
}

// steps yields the stored steps to the parts. Each is valid until the next.
func (o *Outline) steps() iter.Seq[[]byte] {
	shape := o.Type.Shape
	if shape.Kind == schema.Map {
		return o.held.Keys(shape)
	}
	return func(yield func([]byte) bool) {
		var step []byte
		for i := range o.Len {
			if shape.Kind == schema.Struct {
				step = cbor.AppendString(step[:0], shape.Fields[i].Name)
			} else {
				step = cbor.AppendInt(step[:0], int64(i))
			}
			if !yield(step) {
				return
			}
		}
	}
}

// label returns the text of a step, for searching.
func (o *Outline) label(step []byte) []byte {
	if text, ok := textOf(step); ok && (o.Type.Shape.Key == nil || o.Type.Shape.Key.Kind == schema.String) {
		return text
	}
	return []byte(o.Type.StepText(step))
}

// textOf returns the contents of a stored string.
func textOf(stored []byte) (text []byte, ok bool) {
	r := cbor.NewReader(stored)
	major, _ := r.Peek()
	if major != cbor.Text && major != cbor.Bytes {
		return nil, false
	}
	r.Head(major)
	return r.Rest(), true
}

// compareSteps differs from the stored order, in which short strings come first and
// negative numbers last.
func compareSteps(a, b []byte) int {
	if cbor.Major(a[0]&0xe0) == cbor.Negative || cbor.Major(b[0]&0xe0) == cbor.Negative {
		return bytes.Compare(b, a)
	}
	x, isText := textOf(a)
	y, bothText := textOf(b)
	if isText && bothText {
		return bytes.Compare(x, y)
	}
	return bytes.Compare(a, b)
}
