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
	c, ok := v.cursor()
	if !ok {
		return nil, false
	}
	parts = slices.Grow(parts, c.left)
	for c.next(); c.data != nil; c.next() {
		parts = append(parts, c.part())
	}
	return parts, c.in.End() == nil && !slices.ContainsFunc(parts, func(p Part) bool { return p.Shape == nil })
}

// A cursor goes through the parts of a value without holding them all.
type cursor struct {
	of   Type
	in   cbor.Reader
	left int
	// key and data are the current part's. Both are nil before the first part and after the last.
	key, data []byte
}

// cursor returns a cursor before the first part, or reports false if v has no parts.
func (v Value) cursor() (c cursor, ok bool) {
	c = cursor{of: v.Type, in: cbor.NewReader(v.Data)}
	switch kind := v.Shape.Kind; {
	case isNull(v.Data) || v.spelling() != nil || v.Shape.IsBytes():
		return c, false
	case v.isList():
		c.left = c.in.Array()
	case kind == schema.Map || kind == schema.Struct:
		c.left = c.in.Map()
	default:
		return c, false
	}
	return c, c.in.Err() == nil
}

func (t Type) isList() bool { return t.Shape.Kind == schema.Array || t.Shape.Kind == schema.Slice }

func (c *cursor) next() {
	c.key, c.data = nil, nil
	if c.left == 0 {
		return
	}
	c.left--
	if !c.of.isList() {
		c.key = c.in.Raw()
	}
	c.data = c.in.Raw()
}

func (c *cursor) part() Part {
	p := Part{Value: Value{c.of.After(c.key), c.data}}
	switch c.of.Shape.Kind {
	case schema.Map:
		p.Key = Value{c.of.Key(), c.key}
	case schema.Struct:
		p.Key = Value{nameType, c.key}
	}
	return p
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
	if p.Key.Shape.Kind == schema.String && p.Key.Go == nil { // This is the usual key, and needs no printer.
		return "[" + JSONString(p.Key.name()) + "]"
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
