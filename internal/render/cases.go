package render

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/internal/schema"
)

// In JSON an interface is an object whose one key names the case: {"Circle": 3}. An
// any is plain JSON where that tells its type, and otherwise has this prefix on the
// key: {"@int8": 3}.
const anyPrefix = "@"

// The cases of any that are plain JSON, besides bool and string.
const (
	intCase    = "int"
	floatCase  = "float64"
	arrayCase  = schema.SlicePrefix + schema.AnyName
	objectCase = schema.MapPrefix + schema.AnyName
)

func (p *printer) oneOf(t Type) {
	name, ok := schema.ReadCase(&p.in)
	if !ok {
		p.write(p.pick("nil", "null"))
		return
	}
	held, isAny := t.Case(name), t.Shape.Kind == schema.Any
	switch {
	case held.Shape == nil:
		p.in.Fail(fmt.Errorf("case %q is not in the schema", name))
	case isAny && name == floatCase && isPlain(name, p.in):
		text := strconv.FormatFloat(p.in.Float64(), 'g', -1, 64)
		if !strings.ContainsAny(text, ".e") {
			text += ".0"
		}
		p.write(text)
	case isAny && isPlain(name, p.in):
		p.value(held)
	case p.is(isJSON):
		if isAny {
			name = anyPrefix + name
		}
		p.write("{")
		p.label(name)
		p.value(held)
		p.write("}")
	case Value{held, p.in.Rest()}.Target().Shape.Kind == schema.Struct:
		p.write(Name(name))
		p.value(held)
	default:
		p.write(Name(name) + "(")
		p.value(held)
		p.write(")")
	}
}

// isPlain reports whether the JSON of the value that comes next tells its case.
func isPlain(name string, ahead cbor.Reader) bool {
	switch name {
	case "bool", "string", intCase:
		return true
	case floatCase:
		f := ahead.Float64()
		return !math.IsNaN(f) && !math.IsInf(f, 0)
	case arrayCase:
		return !ahead.Null()
	case objectCase:
		return !ahead.Null() && (ahead.Map() != 1 || strings.IndexAny(ahead.Text(), anyPrefix+"$") != 0)
	}
	return false
}

func (p *parser) oneOf(b []byte, t Type, n node) []byte {
	name, held := "", n
	if n.kind == objectNode && len(n.items) == 2 {
		name, held = n.items[0].text, n.items[1]
	}
	if t.Shape.Kind == schema.Any {
		var tagged bool
		if name, tagged = strings.CutPrefix(name, anyPrefix); !tagged {
			name, held = plainCase(n), n
		}
	}
	if t.Shape.Case(name) == nil {
		name = "*" + name // whether a case is a pointer is the program's business
	}
	if t.Shape.Case(name) == nil {
		p.refuse(t, n, caseHint(t.Shape))
		return b
	}
	return p.value(cbor.AppendString(cbor.AppendArray(b, 2), name), t.Case(name), held)
}

func plainCase(n node) string {
	switch {
	case n.kind == boolNode:
		return "bool"
	case n.kind == numberNode && strings.ContainsAny(n.raw, ".eE"):
		return floatCase
	case n.kind == numberNode:
		return intCase
	case n.kind == arrayNode:
		return arrayCase
	case n.kind == objectNode:
		return objectCase
	}
	return "string"
}

func caseHint(t *schema.Type) error {
	if t.Kind == schema.Any {
		return fmt.Errorf(`no type that it can hold follows the %s; write a map with such a key as {"%[1]s%s": {…}}`, anyPrefix, objectCase)
	}
	names := make([]string, len(t.Fields))
	for i, c := range t.Fields {
		names[i] = Name(c.Name)
	}
	return fmt.Errorf(`write {"CASE": value}, where CASE is one of: %s`, strings.Join(names, ", "))
}
