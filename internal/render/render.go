// Package render prints stored values by their shapes, without their Go types.
// No stored byte reaches the output unless it is printable.
package render

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/internal/schema"
)

// A Style is a way to print values. docs/syncctl.md describes each.
type Style uint8

// The styles.
const (
	Line     Style = iota // much like Go, on one line
	Indented              // the same, with a line for each element
	JSON                  // on one line
)

// maxIndent keeps the output for a long linked list in proportion to it.
const maxIndent = 32

// Value prints an encoded value of type t. It fails, perhaps after some output,
// if the value does not have that shape. Write errors are left in w.
func Value(w *bufio.Writer, style Style, t *schema.Type, data []byte) error {
	p := printer{in: cbor.NewReader(data), out: w, style: style}
	p.value(t)
	return p.in.End()
}

// Args prints the arguments of a call. If u is nil their types are unknown, and
// they are printed in CBOR's diagnostic notation.
func Args(w *bufio.Writer, style Style, u *schema.Update, data []byte) error {
	p := printer{in: cbor.NewReader(data), out: w, style: style}
	n := p.in.Array()
	if u != nil && n != len(u.Params) {
		return fmt.Errorf("want %d arguments, got %d", len(u.Params), n)
	}
	p.list(p.pick("()", "[]"), n, func(i int) {
		if u == nil {
			p.diagnose(p.in.Raw())
		} else {
			p.value(u.Params[i])
		}
	})
	return p.in.End()
}

// Discard returns a writer for checking values without printing them.
func Discard() *bufio.Writer { return bufio.NewWriter(io.Discard) }

type printer struct {
	in            cbor.Reader
	out           *bufio.Writer
	style         Style
	depth, indent int
}

func (p *printer) write(s string) { _, _ = p.out.WriteString(s) } // the error is sticky

func (p *printer) pick(text, json string) string {
	if p.style == JSON {
		return json
	}
	return text
}

func (p *printer) value(t *schema.Type) {
	if p.depth++; p.depth > schema.MaxDepth {
		p.in.Fail(schema.ErrDepth)
	}
	switch {
	case p.in.Err() != nil:
	case t.Kind == schema.Pointer && schema.Deref(&p.in):
		p.value(t.Elem)
	case t.Kind == schema.Pointer, (t.Kind == schema.Slice || t.Kind == schema.Map) && p.in.Null():
		p.write(p.pick("nil", "null"))
	case t.IsBytes():
		data := p.in.Bytes()
		p.checkLength(t, len(data))
		p.bytes(data)
	case t.Kind == schema.Array || t.Kind == schema.Slice:
		n := p.in.Array()
		p.checkLength(t, n)
		p.list("[]", n, func(int) { p.value(t.Elem) })
	case t.Kind == schema.Map:
		p.entries(t)
	case t.Kind == schema.Struct:
		p.list("{}", p.in.Map(), func(int) { p.field(t) })
	default:
		p.scalar(t)
	}
	p.depth--
}

func (p *printer) checkLength(t *schema.Type, n int) {
	if t.Kind == schema.Array && n != t.Size {
		p.in.Fail(fmt.Errorf("want %s, got %d elements", t, n))
	}
}

func (p *printer) field(t *schema.Type) {
	name := p.in.Text()
	field := t.Field(name)
	if field == nil {
		p.in.Fail(fmt.Errorf("field %q is not in the schema", name))
		return
	}
	if p.style == JSON {
		p.write(JSONString(name) + ":")
	} else {
		p.write(Name(name) + ": ")
	}
	p.value(field)
}

func (p *printer) entries(t *schema.Type) {
	n, key := p.in.Map(), t.Key.Kind
	if p.style == JSON && key != schema.String && key != schema.Int && key != schema.Uint {
		p.list("[]", n, func(int) {
			p.list("[]", 2, func(i int) { p.value([]*schema.Type{t.Key, t.Elem}[i]) })
		})
		return
	}
	quote := ""
	if p.style == JSON && key != schema.String {
		quote = `"`
	}
	p.list("{}", n, func(int) {
		style := p.style
		if style == Indented {
			p.style = Line
		}
		p.write(quote)
		p.value(t.Key)
		p.style = style
		p.write(quote + p.pick(": ", ":"))
		p.value(t.Elem)
	})
}

// list prints n items between a pair of brackets.
func (p *printer) list(brackets string, n int, item func(i int)) {
	p.write(brackets[:1])
	p.indent++
	for i := 0; i < n && p.in.Err() == nil; i++ {
		if p.style == Indented {
			p.newline()
		} else if i > 0 {
			p.write(p.pick(", ", ","))
		}
		item(i)
	}
	if p.indent--; p.style == Indented && n > 0 {
		p.newline()
	}
	p.write(brackets[1:])
}

func (p *printer) newline() { p.write("\n" + strings.Repeat("  ", min(p.indent, maxIndent))) }
