package render

import (
	"errors"
	"fmt"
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

// Select returns the part of v at a path such as Jobs[3].Owner, Balances.ann or
// Hosts["example.com"]. The empty path is v itself.
func (v Value) Select(path string) (Value, error) {
	var walked []string
	for rest := strings.TrimPrefix(path, "."); rest != ""; {
		var (
			key node
			err error
		)
		if key, rest, err = cutStep(rest); err != nil {
			return Value{}, fmt.Errorf("the path %s: %w", Name(path), err)
		}
		part, i, err := v.Target().find(key)
		if err != nil && walked != nil {
			err = fmt.Errorf("at %s: %w", joinPath(walked), err)
		}
		if err != nil {
			return Value{}, err
		}
		v, walked = part.Value, append(walked, part.Step(i))
	}
	return v, nil
}

// Replace returns v with data in place of a part that [Value.Select] has returned.
func (v Value) Replace(part Value, data []byte) Value {
	start := 0
	for &v.Data[start] != &part.Data[0] {
		start++
	}
	return Value{v.Type, slices.Concat(v.Data[:start], data, v.Data[start+len(part.Data):])}
}

// cutStep takes the first step off a path.
func cutStep(path string) (key node, rest string, err error) {
	inside, bracket := strings.CutPrefix(path, "[")
	if !bracket {
		path = strings.TrimPrefix(path, ".")
		end := strings.IndexAny(path+".", ".[")
		return word(path[:end]), path[end:], nil
	}
	s := scanner{text: inside}
	if key = s.value(); (key.kind == stringNode || len(key.items) > 0) && s.take("]") {
		if key.kind == stringNode {
			key.kind = wordNode
		}
		return key, inside[s.at:], nil
	}
	text, rest, closed := strings.Cut(inside, "]")
	if !closed {
		return node{}, "", errors.New("a bracket is not closed")
	}
	return word(text), rest, nil
}

// find returns the part with a key, and its index.
func (v Value) find(key node) (Part, int, error) {
	parts, ok := v.Parts()
	if !ok {
		return Part{}, 0, fmt.Errorf("%s has no part %s", Shorten(v.Text(Line), 40), Name(key.text))
	}
	var stored Value
	switch v.Shape.Kind {
	case schema.Struct:
		name, err := v.findField(key.text)
		if err != nil {
			return Part{}, 0, err
		}
		stored.Data = cbor.AppendString(nil, name)
	case schema.Map:
		var err error
		if stored, err = encode(v.Key(), key); err != nil {
			return Part{}, 0, err
		}
	default:
		i, err := strconv.Atoi(key.text)
		if err != nil || i < 0 || i >= len(parts) {
			return Part{}, 0, fmt.Errorf("there is no element %s among %d", Name(key.text), len(parts))
		}
		return parts[i], i, nil
	}
	i := slices.IndexFunc(parts, func(p Part) bool { return string(p.Key.Data) == string(stored.Data) })
	if i < 0 {
		return Part{}, 0, fmt.Errorf("there is no entry %s", Name(key.text))
	}
	return parts[i], i, nil
}
