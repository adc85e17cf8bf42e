package render

import (
	"bytes"
	"slices"
	"strings"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/internal/schema"
)

// A view presents a protobuf message as an ordinary stored value: a struct of the
// fields that are set or, for some of protobuf's own types, a scalar. It works from the
// schema's description, so it needs neither the Go type nor the protobuf library.
type view struct {
	proto  schema.Proto
	shapes map[string]*schema.Type // of the structs, by the name of their definition
}

func newView(t Type) view { return view{t.Shape.Proto, map[string]*schema.Type{}} }

const (
	durationMessage  = schema.WellKnown + "Duration"
	timestampMessage = schema.WellKnown + "Timestamp"
)

// wrapped returns the one field of a message such as Int64Value, or nil.
func wrapped(d *schema.Definition) *schema.Member {
	if strings.HasPrefix(d.Name, schema.WellKnown) && len(d.Members) == 1 {
		if m := &d.Members[0]; m.Name == "value" && m.Of == "" && m.Key == "" && !m.Repeated {
			return m
		}
	}
	return nil
}

func (v view) root() *schema.Definition { return &v.proto[0] }

func (v view) shape(d *schema.Definition) *schema.Type {
	switch {
	case d.Enum || d.Name == durationMessage:
		return &schema.Type{Kind: schema.String}
	case d.Name == timestampMessage:
		return &schema.Type{Kind: schema.Time}
	case wrapped(d) != nil:
		return scalars[wrapped(d).Type].shape
	case v.shapes[d.Name] != nil:
		return v.shapes[d.Name]
	}
	t := &schema.Type{Kind: schema.Struct, Name: d.Name}
	v.shapes[d.Name] = t
	for _, m := range d.Members {
		field := scalars[m.Type].shape
		if m.Of != "" {
			field = v.shape(v.proto.Find(m.Of))
		}
		if m.Key != "" {
			field = &schema.Type{Kind: schema.Map, Key: scalars[m.Key].shape, Elem: field}
		} else if m.Repeated {
			field = &schema.Type{Kind: schema.Slice, Elem: field}
		}
		t.Fields = append(t.Fields, schema.Field{Name: m.Name, Type: field})
	}
	slices.SortFunc(t.Fields, func(a, b schema.Field) int { return strings.Compare(a.Name, b.Name) })
	return t
}

// entryOf returns the two fields of the message in which each entry of a map is stored.
func entryOf(m *schema.Member) (key, value *schema.Member) {
	return &schema.Member{Number: 1, Type: m.Key}, &schema.Member{Number: 2, Type: m.Type, Of: m.Of}
}

// message prints a message by its fields. It prints the bytes if they hold what the
// description lacks or, in an exact style, if the fields would not lead back to them.
func (p *printer) message(t Type) {
	v, ahead := newView(t), p.in
	data := ahead.Bytes()
	in := messageReader{view: v}
	shown := Value{Type{Shape: v.shape(v.root())}, in.message(nil, v.root(), data)}
	if !in.failed && p.is(exact) {
		back, err := v.write(shown.Data)
		in.failed = err != nil || !bytes.Equal(back, data)
	}
	if in.failed || ahead.Err() != nil {
		p.escaped(storedKey, func() { p.stored(t) })
		return
	}
	p.in = cbor.NewReader(shown.Data)
	p.value(shown.Type)
	if err := p.in.End(); err != nil {
		ahead.Fail(err)
	}
	p.in = ahead
}

// message appends a message that is written as [printer.message] prints it.
func (p *parser) message(b []byte, t Type, n node) []byte {
	if inner, escaped := n.member(storedKey); escaped {
		return p.stored(b, t, inner)
	}
	v := newView(t)
	shown := p.value(nil, Type{Shape: v.shape(v.root())}, n)
	if p.err != nil {
		return b
	}
	data, err := v.write(shown)
	if err != nil {
		p.refuse(t, n, err)
	}
	return cbor.AppendBytes(b, data)
}

// A wireType is one of the ways in which protobuf encodes a field.
type wireType uint64

const (
	varint    wireType = 0
	fixed64   wireType = 1
	delimited wireType = 2
	fixed32   wireType = 5
)

// A scalar says how one of protobuf's types is encoded, and how it is shown.
type scalar struct {
	wireType
	shape  *schema.Type
	zigzag bool
}

func number(kind schema.Kind, size int) *schema.Type { return &schema.Type{Kind: kind, Size: size} }

var scalars = map[string]scalar{
	"bool":     {varint, &schema.Type{Kind: schema.Bool}, false},
	"int32":    {varint, number(schema.Int, 32), false},
	"int64":    {varint, number(schema.Int, 64), false},
	"sint32":   {varint, number(schema.Int, 32), true},
	"sint64":   {varint, number(schema.Int, 64), true},
	"uint32":   {varint, number(schema.Uint, 32), false},
	"uint64":   {varint, number(schema.Uint, 64), false},
	"sfixed32": {fixed32, number(schema.Int, 32), false},
	"sfixed64": {fixed64, number(schema.Int, 64), false},
	"fixed32":  {fixed32, number(schema.Uint, 32), false},
	"fixed64":  {fixed64, number(schema.Uint, 64), false},
	"float":    {fixed32, number(schema.Float, 32), false},
	"double":   {fixed64, number(schema.Float, 64), false},
	"string":   {delimited, &schema.Type{Kind: schema.String}, false},
	"bytes":    {delimited, &schema.Type{Kind: schema.Slice, Elem: number(schema.Uint, 8)}, false},
	"enum":     {wireType: varint},
	"message":  {wireType: delimited},
}

// A record is one occurrence of a field: a number's bits, or else some bytes.
type record struct {
	wireType
	bits uint64
	data []byte
}
