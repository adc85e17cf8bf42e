package render

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/internal/schema"
	"github.com/syncgen/syncgen/internal/stack"
)

// Parse returns the value that a JSON text stands for. It undoes the exact styles.
// A field that is left out is left out of the value, and so decodes as zero.
func Parse(t Type, text string) (Value, error) {
	text, err := clean(text)
	if err != nil {
		return Value{}, err
	}
	n, err := parseJSON(text)
	if err != nil {
		return Value{}, err
	}
	return encode(t, n)
}

// clean takes off a byte order mark, and refuses text in another encoding than UTF-8.
func clean(text string) (string, error) {
	text = strings.TrimPrefix(text, "\ufeff")
	n := 0
	for line := range strings.Lines(text) {
		n++
		if !utf8.ValidString(line) {
			return "", fmt.Errorf(`line %d is not UTF-8; save the text in that encoding, or write a byte such as 0xe9 as \udce9 in a JSON string`, n)
		}
	}
	return text, nil
}

// ParseWord is like [Parse] for what is typed on a command line, where a string, a
// time or anything else that JSON quotes needs no quotes.
func ParseWord(t Type, text string) (Value, error) {
	text, err := clean(text)
	if err != nil {
		return Value{}, err
	}
	v, err := Parse(t, text)
	if err == nil {
		return v, nil
	}
	// What was meant as JSON is never taken for a word by a type that could hold either.
	bracketed := strings.IndexAny(strings.TrimSpace(text), `{["`) == 0
	target := t.Indirect()
	isText := target.Shape.Kind == schema.String || target.Shape.Kind == schema.Text || target.spelling() != nil
	isQuoted := strings.HasPrefix(strings.TrimSpace(text), `"`)
	if text == "nil" && nullable(t.Shape.Kind) { // That is how a nil one is printed.
		return Value{}, errors.New(`write null for no value, or "nil" in double quotes for that text`)
	}
	if isQuoted || bracketed && !isText || target.Shape.Kind.HasCases() && json.Valid([]byte(text)) {
		return Value{}, err
	}
	v, wordErr := encode(t, word(text))
	if wordErr != nil && bracketed {
		return Value{}, err
	}
	return v, wordErr
}

// Indirect returns the type that any pointers lead to.
func (t Type) Indirect() Type {
	for t.Shape.Kind == schema.Pointer && t.spelling() == nil && !endless(t.Shape) {
		t = t.Elem()
	}
	return t
}

func encode(t Type, n node) (Value, error) {
	var p parser
	data := p.value(nil, t, n)
	return Value{t, data}, p.err
}

// A parser turns nodes into stored values. Its first error is sticky.
type parser struct {
	path  []string
	depth int
	err   error
}

// fail reports a fault in n.
func (p *parser) fail(n node, err error) {
	if p.err != nil {
		return
	}
	if len(p.path) > 0 {
		err = fmt.Errorf("at %s: %w", joinPath(p.path), err)
	}
	if lines := strings.Count(n.before, "\n"); lines > 0 {
		err = fmt.Errorf("line %d: %w", lines+1, err)
	}
	p.err = err
}

// refuse says that n is not a t, and perhaps why.
func (p *parser) refuse(t Type, n node, why error) {
	err := fmt.Errorf("%s is not a valid %s", Shorten(Printable(n.raw), 40), t)
	if n.raw == "" {
		err = fmt.Errorf("an empty text is not a valid %s", t)
	}
	if why != nil {
		err = fmt.Errorf("%w: %w", err, why)
	}
	p.fail(n, err)
}

// part is value for what lies one step down.
func (p *parser) part(b []byte, step string, t Type, n node) []byte {
	p.path = append(p.path, step)
	b = p.value(b, t, n)
	p.path = p.path[:len(p.path)-1]
	return b
}

func (p *parser) value(b []byte, t Type, n node) []byte {
	p.depth++
	switch s := t.spelling(); {
	case s != nil && n.kind != nullNode:
		b = p.spelled(b, t, s, n)
	case len(t.Shape.Proto) > 0 && n.kind != nullNode:
		b = p.message(b, t, n)
	case p.depth%stack.Levels == 0:
		stack.Fresh(func() { b = p.stored(b, t, n) })
	default:
		b = p.stored(b, t, n)
	}
	p.depth--
	return b
}

// spelled appends a value that is written as its usual text, or else by its shape.
func (p *parser) spelled(b []byte, t Type, s *spelling, n node) []byte {
	inner, escaped := n.member(storedKey)
	text := n.text
	switch {
	case s.isJSON && escaped && inner.kind == stringNode:
		text = inner.text
	case s.isJSON && n.kind != wordNode:
		text = n.raw
	case s.isJSON:
		p.refuse(t, n, nil)
	case escaped:
		return p.stored(b, t, inner)
	case s.onlyNames && strings.IndexAny(text, "-0123456789") == 0:
		return p.stored(b, t, n)
	case n.kind == arrayNode || n.kind == objectNode:
		return p.stored(b, t, n)
	case s.t == reflect.TypeFor[big.Int]() && looksOctal(text):
		p.refuse(t, n, errOctal)
	}
	data, err := s.stored(text)
	if err != nil {
		p.refuse(t, n, err)
	}
	return append(b, data...)
}

// stored appends a value that is written by its shape.
func (p *parser) stored(b []byte, t Type, n node) []byte {
	switch kind := t.Shape.Kind; {
	case p.err != nil:
		return b
	case n.kind == nullNode && nullable(kind):
		return append(b, cbor.Null)
	case kind.HasCases():
		return p.oneOf(b, t, n)
	case kind == schema.Pointer:
		return p.pointer(b, t, n)
	case (kind == schema.Array || kind == schema.Slice) && n.kind == arrayNode:
		return p.elements(b, t, n)
	case kind == schema.Map && (n.kind == objectNode || n.kind == arrayNode):
		return p.entries(b, t, n)
	case kind == schema.Struct && n.kind == objectNode:
		return p.fields(b, t, n)
	}
	b, err := appendScalar(b, t.Shape, n)
	switch {
	case errors.Is(err, errMismatch) || errors.Is(err, strconv.ErrSyntax):
		p.refuse(t, n, nil)
	case errors.Is(err, strconv.ErrRange):
		p.refuse(t, n, strconv.ErrRange)
	case err != nil:
		p.refuse(t, n, err)
	}
	return b
}

func nullable(kind schema.Kind) bool {
	return slices.Contains([]schema.Kind{schema.Pointer, schema.Slice, schema.Map, schema.CBOR, schema.Binary, schema.Text}, kind) || kind.HasCases()
}

func (p *parser) pointer(b []byte, t Type, n node) []byte {
	if target, escaped := n.member(pointerKey); escaped {
		n = target
	} else if endless(t.Shape) {
		p.refuse(t, n, nil)
	}
	start := len(b)
	return TagTarget(p.value(b, t.Elem(), n), start)
}

// endless reports whether t leads to nothing but pointers, as "type P *P" does.
func endless(t *schema.Type) bool {
	for range schema.MaxDepth {
		if t = t.Elem; t.Kind != schema.Pointer {
			return false
		}
	}
	return true
}

// TagTarget makes the value at b[start:] the target of a pointer.
func TagTarget(b []byte, start int) []byte {
	if needsTag(b[start:]) {
		return slices.Insert(b, start, pointerTag...)
	}
	return b
}

func (p *parser) elements(b []byte, t Type, n node) []byte {
	if t.Shape.Kind == schema.Array && len(n.items) != t.Shape.Size {
		p.refuse(t, n, fmt.Errorf("it needs %d elements", t.Shape.Size))
	}
	elem := t.Elem()
	if !t.Shape.IsBytes() {
		b = cbor.AppendArray(b, len(n.items))
		for i, item := range n.items {
			b = p.part(b, indexStep(i), elem, item)
		}
		return b
	}
	b = cbor.AppendHead(b, cbor.Bytes, uint64(len(n.items)))
	for i, item := range n.items {
		in := cbor.NewReader(p.part(nil, indexStep(i), elem, item))
		b = append(b, byte(in.Uint()))
	}
	return b
}

// entries reads a map from an object, or from an array of pairs.
func (p *parser) entries(b []byte, t Type, n node) []byte {
	items := n.items
	if n.kind == arrayNode {
		items = nil
		for _, pair := range n.items {
			if pair.kind != arrayNode || len(pair.items) != 2 {
				p.refuse(t, n, errors.New("write an object, or an array of [key, value] pairs"))
				return b
			}
			items = append(items, pair.items...)
		}
	}
	var members []member
	for pair := range slices.Chunk(items, 2) {
		members = append(members, member{p.value(nil, t.Key(), pair[0]), "[" + Printable(pair[0].raw) + "]", t.Elem(), pair[1]})
	}
	return p.members(b, members)
}

func (p *parser) fields(b []byte, t Type, n node) []byte {
	var members []member
	for pair := range slices.Chunk(n.items, 2) {
		name, err := t.findField(pair[0].text)
		if err != nil {
			p.fail(pair[0], err)
			return b
		}
		members = append(members, member{cbor.AppendString(nil, name), fieldStep(name), t.Field(name), pair[1]})
	}
	return p.members(b, members)
}

// findField returns the stored name of a field that may be written in the wrong case.
func (t Type) findField(name string) (string, error) {
	if t.Shape.Field(name) != nil {
		return name, nil
	}
	var names, alike []string
	for _, f := range t.Shape.Fields {
		if names = append(names, Name(f.Name)); strings.EqualFold(f.Name, name) {
			alike = append(alike, f.Name)
		}
	}
	if len(alike) != 1 {
		owner := t.String()
		if t.Go == nil && t.Shape.Name == "" { // The log does not hold the names of Go types.
			owner = "the struct"
		}
		return "", fmt.Errorf("%s has no field %s; it has: %s", owner, Name(name), strings.Join(names, ", "))
	}
	return alike[0], nil
}

// A member is a map's entry or a struct's field, with its key already encoded.
type member struct {
	key   []byte
	step  string
	t     Type
	value node
}

func (p *parser) members(b []byte, members []member) []byte {
	slices.SortStableFunc(members, func(a, b member) int { return bytes.Compare(a.key, b.key) })
	b = cbor.AppendMap(b, len(members))
	for i, m := range members {
		if i > 0 && bytes.Equal(m.key, members[i-1].key) {
			p.fail(m.value, fmt.Errorf("%s is given twice", joinPath([]string{m.step})))
		}
		b = p.part(append(b, m.key...), m.step, m.t, m.value)
	}
	return b
}
