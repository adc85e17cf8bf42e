// Package render prints, parses and compares stored values. It goes by their
// shapes, and takes their Go types as hints if it has them. No stored byte reaches
// the output unless it is printable.
package render

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/internal/schema"
	"github.com/syncgen/syncgen/internal/stack"
)

// A Style is a way to print values. docs/syncctl.md describes each.
type Style uint8

const (
	indented Style = 1 << iota
	isJSON
	exact
)

// The styles.
const (
	Line          Style = 0                // much like Go, on one line
	Indented            = indented         // the same, with a line for each element
	JSON                = isJSON           // on one line
	Exact               = isJSON | exact   // JSON from which [Parse] gives the same value
	ExactIndented       = Exact | indented // the same, with a line for each element
)

// In the exact styles, an object with one of these keys alone holds a value that
// would otherwise be mistaken for another.
const (
	storedKey  = "$stored"  // a value whose usual text would not lead back to it
	pointerKey = "$pointer" // the target of a pointer, if that is nil
)

// maxIndent keeps the output for a long linked list in proportion to it.
const maxIndent = 32

// Print prints the value. It fails, perhaps after some output, if the value does
// not have its type's shape. Write errors are left in w.
func (v Value) Print(w *bufio.Writer, style Style) error {
	p := printer{in: cbor.NewReader(v.Data), out: w, style: style}
	p.value(v.Type)
	return p.in.End()
}

// Text returns what [Value.Print] prints, with any error in place of the rest.
func (v Value) Text(style Style) string {
	return sprint(func(w *bufio.Writer) error { return v.Print(w, style) })
}

func sprint(print func(*bufio.Writer) error) string {
	var b strings.Builder
	w := bufio.NewWriterSize(&b, 64)
	if err := print(w); err != nil {
		fmt.Fprintf(w, "<%s>", Printable(err.Error()))
	}
	_ = w.Flush() // a Builder cannot fail
	return b.String()
}

// Args prints the arguments of a call. If params is nil their types are unknown,
// and they are printed in CBOR's diagnostic notation.
func Args(w *bufio.Writer, style Style, params []Type, data []byte) error {
	p := printer{in: cbor.NewReader(data), out: w, style: style}
	n := p.in.Array()
	if params != nil && n != len(params) {
		return fmt.Errorf("want %d arguments, got %d", len(params), n)
	}
	p.list(p.pick("()", "[]"), n, func(i int) {
		if params == nil {
			p.diagnose(p.in.Raw())
		} else {
			p.value(params[i])
		}
	})
	return p.in.End()
}

// ArgsText returns what [Args] prints, with any error in place of the rest.
func ArgsText(style Style, params []Type, data []byte) string {
	return sprint(func(w *bufio.Writer) error { return Args(w, style, params, data) })
}

// Params returns the types of an update's parameters, or nil if u is.
func Params(u *schema.Update) []Type {
	if u == nil {
		return nil
	}
	params := make([]Type, len(u.Params))
	for i, shape := range u.Params {
		params[i].Shape = shape
	}
	return params
}

// Discard returns a writer for checking values without printing them.
func Discard() *bufio.Writer { return bufio.NewWriter(io.Discard) }

type printer struct {
	in            cbor.Reader
	out           *bufio.Writer
	style         Style
	depth, indent int
	pointers      schema.Progress
}

func (p *printer) is(s Style) bool { return p.style&s != 0 }

func (p *printer) write(s string) { _, _ = p.out.WriteString(s) } // the error is sticky

func (p *printer) pick(text, json string) string {
	if p.is(isJSON) {
		return json
	}
	return text
}

func (p *printer) value(t Type) {
	p.depth++
	switch s := t.spelling(); {
	case s != nil && p.in.Err() == nil && !isNull(p.in.Rest()):
		p.spelled(t, s)
	case len(t.Shape.Proto) > 0 && p.in.Err() == nil && !isNull(p.in.Rest()):
		p.message(t)
	case p.depth%stack.Levels == 0:
		stack.Fresh(func() { p.stored(t) })
	default:
		p.stored(t)
	}
	p.depth--
}

// spelled prints a value as its usual text, if that loses nothing.
func (p *printer) spelled(t Type, s *spelling) {
	ahead := p.in
	text, ok := s.text(ahead.Raw())
	switch {
	case s.onlyNames && (p.is(isJSON) || !ok):
		p.stored(t)
		return
	case s.isJSON && ok && embeddable(text):
		p.write(text)
	case s.isJSON && ok:
		p.escaped(storedKey, func() { p.string(text) })
	case ok && text == Name(text):
		p.word(text)
	case ok:
		p.string(text)
	default:
		p.escaped(storedKey, func() { p.stored(t) })
		return
	}
	p.in = ahead
}

// embeddable reports whether raw JSON can be printed as it is and found again.
func embeddable(text string) bool {
	return json.Valid([]byte(text)) && text != "null" && text == Printable(text) && text == strings.TrimSpace(text) &&
		!strings.Contains(text, `"`+storedKey+`"`) && !strings.Contains(text, `"`+pointerKey+`"`)
}

// escaped prints a value, in the exact styles as an object's one member.
func (p *printer) escaped(key string, value func()) {
	if !p.is(exact) {
		value()
		return
	}
	p.write(`{"` + key + `":`)
	value()
	p.write("}")
}

// stored prints a value by its shape.
func (p *printer) stored(t Type) {
	switch shape := t.Shape; {
	case p.in.Err() != nil:
	case shape.Kind == schema.Pointer && schema.Deref(&p.in) && p.pointers.Pass(&p.in):
		if mistakable(p.in.Rest()) {
			p.escaped(pointerKey, func() { p.value(t.Elem()) })
		} else {
			p.value(t.Elem())
		}
	case shape.Kind == schema.Pointer, (shape.Kind == schema.Slice || shape.Kind == schema.Map) && p.in.Null():
		p.write(p.pick("nil", "null"))
	case shape.IsBytes():
		data := p.in.Bytes()
		p.checkLength(shape, len(data))
		p.bytes(data)
	case shape.Kind == schema.Array || shape.Kind == schema.Slice:
		n, elem := p.in.Array(), t.Elem()
		p.checkLength(shape, n)
		p.list("[]", n, func(int) { p.value(elem) })
	case shape.Kind == schema.Map:
		p.entries(t)
	case shape.Kind == schema.Struct:
		p.list("{}", p.in.Map(), func(int) { p.field(t) })
	case shape.Kind.HasCases():
		p.oneOf(t)
	default:
		p.scalar(shape)
	}
}

var (
	pointerTag    = cbor.AppendHead(nil, cbor.Tag, schema.TagPointer)
	pointerObject = cbor.AppendString(cbor.AppendMap(nil, 1), pointerKey)
)

func isNull(data []byte) bool { return len(data) > 0 && data[0] == cbor.Null }

// needsTag reports whether a pointer to the value in data is stored with a tag.
func needsTag(data []byte) bool { return isNull(data) || bytes.HasPrefix(data, pointerTag) }

// mistakable reports whether the JSON of a pointer's target could be taken for that
// of another pointer.
func mistakable(target []byte) bool {
	return needsTag(target) || bytes.HasPrefix(target, pointerObject)
}

func (p *printer) checkLength(t *schema.Type, n int) {
	if t.Kind == schema.Array && n != t.Size {
		p.in.Fail(fmt.Errorf("want %s, got %d elements", t, n))
	}
}

func (p *printer) field(t Type) {
	name := p.in.Text()
	field := t.Field(name)
	if field.Shape == nil {
		p.in.Fail(fmt.Errorf("field %q is not in the schema", name))
		return
	}
	p.label(name)
	p.value(field)
}

func (p *printer) label(name string) {
	if p.is(isJSON) {
		p.write(JSONString(name))
	} else {
		p.write(Name(name))
	}
	p.colon()
}

func (p *printer) colon() {
	if p.is(isJSON) && !p.is(indented) {
		p.write(":")
	} else {
		p.write(": ")
	}
}

func (p *printer) entries(t Type) {
	n, key, elem := p.in.Map(), t.Key(), t.Elem()
	quote, keyed := "", true
	if p.is(isJSON) {
		quote, keyed = p.objectKeys(key, n)
	}
	if !keyed {
		p.list("[]", n, func(int) {
			p.list("[]", 2, func(i int) { p.value([]Type{key, elem}[i]) })
		})
		return
	}
	p.list("{}", n, func(int) {
		style := p.style
		p.style &^= indented
		p.write(quote)
		p.value(key)
		p.write(quote)
		p.style = style
		p.colon()
		p.value(elem)
	})
}

// objectKeys reports whether the n keys to come can be those of a JSON object, and
// what to put around each.
func (p *printer) objectKeys(key Type, n int) (quote string, ok bool) {
	kind, s := key.Shape.Kind, key.spelling()
	switch {
	case kind == schema.String:
		return "", true
	case (kind == schema.Int || kind == schema.Uint) && (s == nil || s.onlyNames):
		return `"`, true
	case !p.is(exact):
		return "", false
	}
	ahead := p.in
	for range n {
		if !strings.HasPrefix(Value{key, ahead.Raw()}.Text(Exact), `"`) {
			return "", false
		}
		ahead.Raw()
	}
	return "", true
}

// list prints n items between a pair of brackets.
func (p *printer) list(brackets string, n int, item func(i int)) {
	p.write(brackets[:1])
	p.indent++
	for i := 0; i < n && p.in.Err() == nil; i++ {
		switch {
		case i == 0:
		case p.is(isJSON):
			p.write(",")
		case !p.is(indented):
			p.write(", ")
		}
		p.newline()
		item(i)
	}
	if p.indent--; n > 0 {
		p.newline()
	}
	p.write(brackets[1:])
}

func (p *printer) newline() {
	if p.is(indented) {
		p.write("\n" + strings.Repeat("  ", min(p.indent, maxIndent)))
	}
}
