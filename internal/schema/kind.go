package schema

import (
	"slices"
	"strconv"
	"strings"
)

// kindNames are part of both the text form and the CBOR form.
var kindNames = []string{
	Bool: "bool", Int: "int", Uint: "uint", Float: "float", Complex: "complex",
	String: "string", Time: "time", Array: "array", Slice: "slice", Map: "map",
	Pointer: "pointer", Struct: "struct", CBOR: "cbor", Binary: "binary", Text: "text",
	Param: "param", OneOf: "oneof", Any: "any",
}

func (k Kind) String() string { return kindNames[k] }

// kindNamed returns the kind with the given name, or 0.
func kindNamed(name string) Kind { return Kind(max(0, slices.Index(kindNames, name))) }

func (k Kind) number() bool   { return k == Int || k == Uint || k == Float || k == Complex }
func (k Kind) marshals() bool { return k == CBOR || k == Binary || k == Text }
func (k Kind) sized() bool    { return k.number() || k == Array || k == Param }
func (k Kind) hasElem() bool  { return k == Array || k == Slice || k == Map || k == Pointer }

// HasCases reports whether k is the kind of an interface.
func (k Kind) HasCases() bool { return k == OneOf || k == Any }

// hasMembers reports whether a type of this kind has Fields and Dropped.
func (k Kind) hasMembers() bool { return k == Struct || k.HasCases() }

// member is the keyword of one of the Fields, in the text form and in messages.
func (k Kind) member() string {
	if k.HasCases() {
		return "case"
	}
	return "field"
}

// named reports whether a type of this kind may have a Name.
func (k Kind) named() bool { return k.hasMembers() || k == Param || k.marshals() }

// basics are the types that the text form spells as one word.
var basics = map[string]Type{
	"bool": {Kind: Bool}, "string": {Kind: String}, "time.Time": {Kind: Time},

	"int8": {Kind: Int, Size: 8}, "uint8": {Kind: Uint, Size: 8},
	"int16": {Kind: Int, Size: 16}, "uint16": {Kind: Uint, Size: 16},
	"int32": {Kind: Int, Size: 32}, "uint32": {Kind: Uint, Size: 32},
	"int64": {Kind: Int, Size: 64}, "uint64": {Kind: Uint, Size: 64},

	"float32": {Kind: Float, Size: 32}, "complex64": {Kind: Complex, Size: 64},
	"float64": {Kind: Float, Size: 64}, "complex128": {Kind: Complex, Size: 128},
}

// String returns t much as Go would write it, cut short if it is long or endless.
func (t *Type) String() string {
	budget := maxInline
	var b strings.Builder
	t.spell(&b, func(t *Type) string {
		budget--
		switch {
		case budget < 0:
			return "…"
		case !t.Kind.named():
			return ""
		case t.Name != "":
			return t.Name
		case t.Kind == Struct:
			return "struct{…}"
		case t.Kind.HasCases():
			return "interface{…}"
		case t.Kind == Param:
			return "type parameter " + strconv.Itoa(t.Size+1)
		}
		return t.Kind.String() + " marshaler"
	})
	return b.String()
}

// spell writes t in Go's syntax, with each type for which label returns a word
// replaced by it. Label must do so for every named kind, and break every cycle.
func (t *Type) spell(b *strings.Builder, label func(*Type) string) {
	if word := label(t); word != "" {
		b.WriteString(word)
		return
	}
	switch {
	case t.Kind == Array:
		b.WriteString("[" + strconv.Itoa(t.Size) + "]")
	case t.Kind == Slice:
		b.WriteString("[]")
	case t.Kind == Pointer:
		b.WriteString("*")
	case t.Kind == Map:
		b.WriteString("map[")
		t.Key.spell(b, label)
		b.WriteString("]")
	case t.Kind == Time:
		b.WriteString("time.Time")
	case t.Kind.number():
		b.WriteString(t.Kind.String() + strconv.Itoa(t.Size))
	default:
		b.WriteString(t.Kind.String())
	}
	if t.Kind.hasElem() {
		t.Elem.spell(b, label)
	}
}
