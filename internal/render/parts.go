package render

import (
	"go/token"
	"slices"
	"strconv"
	"strings"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/internal/schema"
)

// A Part is a field, an element or an entry of a value.
type Part struct {
	// Key is an entry's key or a field's name, and is zero for an element.
	Key Value
	Value
}

// Target returns the value that v points to or, as an interface, holds. It goes on
// through further pointers and interfaces, and stops at a nil one.
func (v Value) Target() Value {
	for range schema.MaxDepth {
		in := cbor.NewReader(v.Data)
		if v.Shape.Kind == schema.Pointer && schema.Deref(&in) {
			v = Value{v.Elem(), in.Rest()}
		} else if name := v.caseName(); name != "" && v.Shape.Case(name) != nil {
			schema.ReadCase(&in)
			v = Value{v.Case(name), in.Rest()}
		} else {
			break
		}
	}
	return v
}

// caseName returns the case that an interface holds, or else "".
func (v Value) caseName() (name string) {
	if v.Shape.Kind.HasCases() {
		in := cbor.NewReader(v.Data)
		name, _ = schema.ReadCase(&in)
	}
	return name
}

// Parts returns the parts of a struct, a map, an array or a slice in their stored
// order. They share its memory. It reports false for any other value, for nil, and
// for one that is printed as a single text.
func (v Value) Parts() (parts []Part, ok bool) {
	if isNull(v.Data) || v.spelling() != nil || v.Shape.IsBytes() {
		return nil, false
	}
	in := cbor.NewReader(v.Data)
	switch v.Shape.Kind {
	case schema.Array, schema.Slice:
		for range in.Array() {
			parts = append(parts, Part{Value: Value{v.Elem(), in.Raw()}})
		}
	case schema.Map:
		for range in.Map() {
			parts = append(parts, Part{Value{v.Key(), in.Raw()}, Value{v.Elem(), in.Raw()}})
		}
	case schema.Struct:
		for range in.Map() {
			name := Value{nameType, in.Raw()}
			parts = append(parts, Part{name, Value{v.Field(name.name()), in.Raw()}})
		}
	default:
		return nil, false
	}
	return parts, in.End() == nil && !slices.ContainsFunc(parts, func(p Part) bool { return p.Shape == nil })
}

var nameType = Type{Shape: &schema.Type{Kind: schema.String}}

func (v Value) name() string {
	in := cbor.NewReader(v.Data)
	return in.Text()
}

// Step returns how a [Path] leads to the part, which has index i among those of its value.
func (p Part) Step(i int) string {
	switch p.Key.Shape {
	case nil:
		return indexStep(i)
	case nameType.Shape:
		return fieldStep(p.Key.name())
	}
	return "[" + p.Key.Text(Exact) + "]"
}

func indexStep(i int) string { return "[" + strconv.Itoa(i) + "]" }

func fieldStep(name string) string {
	if !token.IsIdentifier(name) {
		return "[" + JSONString(name) + "]"
	}
	return "." + name
}

func joinPath(steps []string) string { return strings.TrimPrefix(strings.Join(steps, ""), ".") }
