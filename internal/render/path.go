package render

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/internal/schema"
)

// A Path leads to a part of a value. Each step is as it is written: .Jobs, [3] or
// ["example.com"]. Pointers and interfaces take none. The empty path is the value itself.
type Path []string

// ParsePath reads a path such as Jobs[3].Owner, Balances.ann or Hosts["example.com"].
func ParsePath(text string) (Path, error) {
	text, err := clean(text)
	if err != nil {
		return nil, fmt.Errorf("the path: %w", err)
	}
	var path Path
	for rest := strings.TrimPrefix(strings.TrimSpace(text), "."); rest != ""; {
		_, after, err := cutStep(rest)
		if err != nil {
			return nil, fmt.Errorf("the path %s: %w", Name(text), err)
		}
		if after != "" && strings.IndexAny(after, ".[") != 0 {
			return nil, fmt.Errorf("the path %s: want a dot or a bracket before %s", Name(text), Name(after))
		}
		step := rest[:len(rest)-len(after)]
		if strings.IndexAny(step, ".[") != 0 {
			step = "." + step
		}
		path, rest = append(path, step), after
	}
	return path, nil
}

// String returns what [ParsePath] reads.
func (p Path) String() string { return joinPath(p) }

// With returns the path one step further. It shares no memory with p.
func (p Path) With(step string) Path { return append(slices.Clip(p), step) }

// ParseStep returns the stored form of a step of a [Path] that leaves a value of type t:
// the name of a field, a key or an index.
func (t Type) ParseStep(step string) ([]byte, error) {
	key, _, err := cutStep(step)
	switch kind := t.Shape.Kind; {
	case err != nil:
		return nil, err
	case t.spelling() != nil || t.Shape.IsBytes():
	case kind == schema.Struct:
		name, err := t.findField(key.text)
		return cbor.AppendString(nil, name), err
	case kind == schema.Map:
		stored, err := encode(t.Key(), key)
		return stored.Data, err
	case kind == schema.Array || kind == schema.Slice:
		i, err := strconv.ParseUint(key.text, 10, 31)
		if err != nil {
			return nil, fmt.Errorf("%s is not an index", Name(key.text))
		}
		return cbor.AppendUint(nil, i), nil
	}
	return nil, fmt.Errorf("a value of type %s has no part %s", t, Name(key.text))
}

// StepText undoes [Type.ParseStep], giving the step its usual spelling.
func (t Type) StepText(stored []byte) string {
	switch t.Shape.Kind {
	case schema.Struct:
		return Part{Key: Value{nameType, stored}}.Step(0)
	case schema.Map:
		return Part{Key: Value{t.Key(), stored}}.Step(0)
	}
	in := cbor.NewReader(stored)
	return indexStep(int(in.Int()))
}

// After returns the type that a stored step leads to, which for an interface is the name
// of a case. Its Shape is nil if there is none.
func (t Type) After(stored []byte) Type {
	switch {
	case t.Shape.Kind == schema.Struct:
		return t.Field(Value{Data: stored}.name())
	case t.Shape.Kind.HasCases():
		return t.Case(Value{Data: stored}.name())
	}
	return t.Elem()
}

// quotes are those that a key may be typed or pasted in, though only JSON's will do.
const quotes = "\"'`“”‘’"

var errKey = errors.New(`write a key in brackets as it is, or as a JSON string such as ["a.b"]`)

// cutStep takes the first step off a path. Like jq, it also reads ."a.b" and .["a.b"].
func cutStep(path string) (key node, rest string, err error) {
	path = strings.TrimPrefix(path, ".")
	inside, bracket := strings.CutPrefix(path, "[")
	s := scanner{text: inside}
	key = s.value()
	if (key.kind == stringNode || bracket && len(key.items) > 0) && s.err == nil && (!bracket || s.take("]")) {
		if key.kind == stringNode {
			key.kind = wordNode
		}
		return key, inside[s.at:], nil
	}
	var text string
	if bracket {
		var closed bool
		text, rest, closed = strings.Cut(inside, "]")
		if !closed {
			return node{}, "", errors.New("a bracket is not closed")
		}
	} else {
		end := strings.IndexAny(path+".", ".[")
		text, rest = path[:end], path[end:]
	}
	switch {
	case text == "" && !bracket: // as when a script's variable is not set
		return node{}, "", errors.New(`a step is empty; an empty key is written [""]`)
	case text == "", strings.IndexAny(text, quotes) == 0, strings.Contains(text, "]"), strings.TrimSpace(text) != text:
		return node{}, "", errKey // Taken as it is, it would be another key than was meant.
	}
	return word(text), rest, nil
}
