// Package storable holds the rules on what can be stored that are applied twice:
// by the generator to source code, and at run time to type arguments.
package storable

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"unicode/utf8"

	"github.com/syncgen/syncgen/internal/schema"
)

// WayOut ends every refusal of a type.
const WayOut = "; or mark the field //syncgen:local or //syncgen:derived, or store the type through a //syncgen:encode and //syncgen:decode pair"

// Why a kind of type is refused, and what to do about it.
const (
	Interface = "the interface has no known cases; list them with //syncgen:oneof" + WayOut
	Func      = "a function is not data; store a name and look the function up" + WayOut
	Chan      = "a channel works within one process; use a slice, and Watch or WaitUntil to wait" + WayOut
	Unsafe    = "an unsafe.Pointer means nothing to another process; store what it points to" + WayOut
	Circular  = "its //syncgen:encode functions lead back to it; store it as a different type"
)

// Private says why a type with private fields and no marshalling methods is refused.
func Private(pkgPath, typeName string) string {
	if pkgPath == "sync" || pkgPath == "sync/atomic" {
		return typeName + " works within one process, and the wrapper does the locking already; remove it or use a plain value" + WayOut
	}
	return typeName + " has private fields of another package, and no CBOR, binary or text marshalling methods of its own; export the fields or add the methods" + WayOut
}

// ByPointer says why a protobuf message is refused as a value.
func ByPointer(typeName string) string {
	return "the message " + typeName + " must not be copied; use a pointer to it" + WayOut
}

// Repeated says why a second field with one stored name is refused.
func Repeated(name string) string {
	return fmt.Sprintf("another field is stored as %q too; change a cbor tag", name)
}

// Key says why t cannot be a map's key, or returns "". The shapes in converted stand
// for other types. Their values, and those of interfaces, are checked as they are stored.
func Key(t *schema.Type, converted map[*schema.Type]bool) string {
	if converted[t] {
		return ""
	}
	switch t.Kind {
	case schema.Float, schema.Complex:
		return "a float in a map key cannot always be found again (NaN, -0); use an integer or a string" + WayOut
	case schema.Pointer:
		return "a pointer in a map key is an address in one process; use an id" + WayOut
	case schema.Array:
		return Key(t.Elem, converted)
	case schema.Struct:
		for _, f := range t.Fields {
			if reason := Key(f.Type, converted); reason != "" {
				return reason
			}
		}
	}
	return ""
}

// FieldName returns the name under which a field is stored. Options in the tag,
// such as omitempty, are for other encoders and are ignored.
func FieldName(goName, tag string) (string, error) {
	value := reflect.StructTag(tag).Get("cbor")
	if value == "-" {
		return goName, errors.New(`cbor:"-" would lose the field at every snapshot; remove the tag, or mark the field //syncgen:local or //syncgen:derived`)
	}
	name, _, _ := strings.Cut(value, ",")
	if !utf8.ValidString(name) {
		return goName, errors.New("the name in its cbor tag is not UTF-8; change it")
	}
	return cmp.Or(name, goName), nil
}

// CompareNames orders fields as they are stored: as their encoded names compare.
func CompareNames(a, b string) int {
	return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
}
