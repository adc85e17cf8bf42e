package schema

import (
	"strings"

	"github.com/syncgen/syncgen/internal/cbor"
)

// The name of a built-in case of [Any] is its Go type: up to MaxCaseNesting of
// the two prefixes, and then a basic type or, after a prefix, AnyName.
const (
	SlicePrefix    = "[]"
	MapPrefix      = "map[string]"
	AnyName        = "any"
	MaxCaseNesting = 8
)

// wordSized gives the stored types of the basic types whose width Go leaves open.
var wordSized = map[string]string{"int": "int64", "uint": "uint64", "uintptr": "uint64"}

// Case returns the type of an interface's case, listed or built in, or nil.
func (t *Type) Case(name string) *Type {
	if listed := t.Field(name); listed != nil || t.Kind != Any {
		return listed
	}
	return t.builtInCase(name, 0)
}

func (t *Type) builtInCase(name string, nesting int) *Type {
	within := func(container *Type, rest string) *Type {
		if container.Elem = t.builtInCase(rest, nesting+1); container.Elem == nil {
			return nil
		}
		return container
	}
	if nesting > MaxCaseNesting {
		return nil
	}
	if rest, ok := strings.CutPrefix(name, SlicePrefix); ok {
		return within(&Type{Kind: Slice}, rest)
	}
	if rest, ok := strings.CutPrefix(name, MapPrefix); ok {
		return within(&Type{Kind: Map, Key: &Type{Kind: String}}, rest)
	}
	if name == AnyName && nesting > 0 {
		return t
	}
	if sized, ok := wordSized[name]; ok {
		name = sized
	}
	if basic, ok := basics[name]; ok && basic.Kind != Time {
		return &basic
	}
	return nil
}

// DropsCase reports whether an interface has given up a case on purpose. To drop
// a type drops the pointer to it too.
func (t *Type) DropsCase(name string) bool {
	return t.Drops(name) || t.Drops(strings.TrimPrefix(name, "*"))
}

// ReadCase starts on a stored interface. Unless that is nil, it returns the name
// of the case, whose value follows.
func ReadCase(r *cbor.Reader) (name string, ok bool) {
	if r.Null() {
		return "", false
	}
	r.Tuple(2)
	name = r.Text()
	return name, r.Err() == nil
}
