package render

import (
	"reflect"
	"regexp"
	"strings"

	"github.com/syncgen/syncgen/internal/schema"
	"github.com/syncgen/syncgen/internal/storable"
	"github.com/syncgen/syncgen/runtime/wire"
)

// A Type says how a value is stored and, if that is known, what Go type it has.
// The shape alone is enough to print or parse a value. The Go type lets a duration,
// an address or a UUID appear as its usual text.
type Type struct {
	Shape *schema.Type
	// Go is nil if it is unknown.
	Go      reflect.Type
	program *Program
}

// A Value is the stored form of a value.
type Value struct {
	Type
	Data []byte
}

// A Program knows the Go types of one state. It is not safe for concurrent use.
type Program struct {
	state reflect.Type
	known map[reflect.Type]*goType
}

// A goType is what has been worked out about a Go type.
type goType struct {
	codec    wire.Dynamic
	err      error                   // why there is no codec
	fields   map[string]reflect.Type // or cases, by stored name
	spelling *spelling
}

// NewProgram returns a Program for the state of the given type.
func NewProgram(state reflect.Type) *Program {
	return &Program{state: state, known: map[reflect.Type]*goType{}}
}

// Type pairs a shape with the Go type that is stored in it.
func (p *Program) Type(shape *schema.Type, t reflect.Type) Type {
	return Type{shape, t, p}
}

// TypeOf returns the type that t has by the usual rules, for values that no schema
// describes, such as the arguments of a read.
func (p *Program) TypeOf(t reflect.Type) (Type, error) {
	g := p.lookup(t)
	if g.err != nil {
		return Type{}, g.err
	}
	return p.Type(g.codec.Shape(), t), nil
}

// ValueOf returns the stored form that v has by the usual rules.
func (p *Program) ValueOf(v reflect.Value) (Value, error) {
	t, err := p.TypeOf(v.Type())
	if err != nil {
		return Value{}, err
	}
	data, err := p.lookup(v.Type()).codec.Encode(v)
	return Value{t, data}, err
}

// Decode is the inverse of [Program.ValueOf].
func (p *Program) Decode(t reflect.Type, data []byte) (reflect.Value, error) {
	g := p.lookup(t)
	if g.err != nil {
		return reflect.Value{}, g.err
	}
	return g.codec.Decode(data)
}

func (p *Program) lookup(t reflect.Type) *goType {
	if g := p.known[t]; g != nil {
		return g
	}
	g := &goType{fields: map[string]reflect.Type{}}
	p.known[t] = g
	if g.codec, g.err = wire.DynamicOf(p.state, t); g.err == nil {
		g.spelling = spellingOf(t, g.codec)
	}
	if t.Kind() == reflect.Struct {
		for f := range t.Fields() {
			if name, err := storable.FieldName(f.Name, string(f.Tag)); err == nil {
				g.fields[name] = f.Type
			}
		}
	}
	if t.Kind() == reflect.Interface {
		g.fields = wire.CasesOf(p.state, t)
	}
	return g
}

// Converted reports whether the Go type is known, and is stored as another kind of type.
func (t Type) Converted() bool { return t.Go != nil && !fits(t.Shape, t.Go) }

func fits(shape *schema.Type, t reflect.Type) bool {
	kind := t.Kind()
	switch shape.Kind {
	case schema.Bool:
		return kind == reflect.Bool
	case schema.Int:
		return reflect.Zero(t).CanInt()
	case schema.Uint:
		return reflect.Zero(t).CanUint()
	case schema.Float:
		return reflect.Zero(t).CanFloat()
	case schema.Complex:
		return reflect.Zero(t).CanComplex()
	case schema.String:
		return kind == reflect.String
	case schema.Array:
		return kind == reflect.Array
	case schema.Slice:
		return kind == reflect.Slice
	case schema.Map:
		return kind == reflect.Map
	case schema.Pointer:
		return kind == reflect.Pointer
	case schema.OneOf, schema.Any:
		return kind == reflect.Interface
	}
	return kind == reflect.Struct
}

// String names the type as its program does, if that is known.
func (t Type) String() string {
	if t.Go != nil {
		return t.program.Name(t.Go)
	}
	return t.Shape.String()
}

// Elem returns the type of a container's elements, or of a pointer's target.
func (t Type) Elem() Type { return t.part(t.Shape.Elem, reflect.Type.Elem) }

// Key returns the type of a map's keys.
func (t Type) Key() Type { return t.part(t.Shape.Key, reflect.Type.Key) }

// Field returns the type of a struct's field. Its Shape is nil if there is none.
func (t Type) Field(name string) Type {
	return t.part(t.Shape.Field(name), func(s reflect.Type) reflect.Type { return t.program.lookup(s).fields[name] })
}

// Case returns the type of an interface's case. Its Shape is nil if there is none.
func (t Type) Case(name string) Type {
	return t.part(t.Shape.Case(name), func(s reflect.Type) reflect.Type { return t.program.lookup(s).fields[name] })
}

func (t Type) part(shape *schema.Type, of func(reflect.Type) reflect.Type) Type {
	if t.Go == nil || shape == nil || t.Converted() {
		return Type{Shape: shape, program: t.program}
	}
	return t.program.Type(shape, of(t.Go))
}

// spelling returns the usual text of the type's values, or nil if it has none.
func (t Type) spelling() *spelling {
	if t.Go == nil {
		return nil
	}
	if g := t.program.lookup(t.Go); g.spelling != nil && g.codec.Shape().Kind == t.Shape.Kind {
		return g.spelling
	}
	return nil
}

// Name returns t as the state's package would write it.
func (p *Program) Name(t reflect.Type) string {
	pkg, _, _ := strings.Cut(p.state.String(), ".")
	own := regexp.MustCompile(`(^|[^\w./])(` + regexp.QuoteMeta(pkg) + `|` + regexp.QuoteMeta(p.state.PkgPath()) + `)\.`)
	return strings.NewReplacer("interface {}", "any", "[]uint8", "[]byte").Replace(own.ReplaceAllString(t.String(), "$1"))
}
