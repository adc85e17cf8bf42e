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

// Why a kind of type is refused, and what to do about it.
const (
	Interface = "an interface does not say what to decode; use a concrete type, or a struct with a pointer field for each case"
	Func      = "a function is not data; store a name and look the function up"
	Chan      = "a channel works within one process; use a slice, and Watch or WaitUntil to wait"
	Unsafe    = "an unsafe.Pointer means nothing to another process; store what it points to"
)

// Private says why a type with private fields and no marshalling methods is refused.
func Private(pkgPath, typeName string) string {
	if pkgPath == "sync" || pkgPath == "sync/atomic" {
		return typeName + " works within one process, and the wrapper does the locking already; remove it or use a plain value"
	}
	return typeName + " has private fields of another package, and no CBOR, binary or text marshalling methods of its own; export the fields, add the methods, or use another type"
}

// Repeated says why a second field with one stored name is refused.
func Repeated(name string) string {
	return fmt.Sprintf("another field is stored as %q too; change a cbor tag", name)
}

// Key says why t cannot be a map's key, or returns "".
func Key(t *schema.Type) string {
	switch t.Kind {
	case schema.Float, schema.Complex:
		return "a float in a map key cannot always be found again (NaN, -0); use an integer or a string"
	case schema.Pointer:
		return "a pointer in a map key is an address in one process; use an id"
	case schema.Array:
		return Key(t.Elem)
	case schema.Struct:
		for _, f := range t.Fields {
			if reason := Key(f.Type); reason != "" {
				return reason
			}
		}
	}
	return ""
}

// Immutable reports whether a type is known never to change what it points to,
// so that assignment copies it.
func Immutable(pkgPath, name string) bool {
	return pkgPath == "net/netip" && (name == "Addr" || name == "AddrPort" || name == "Prefix")
}

// FieldName returns the name under which a field is stored. Options in the tag,
// such as omitempty, are for other encoders and are ignored.
func FieldName(goName, tag string) (string, error) {
	value := reflect.StructTag(tag).Get("cbor")
	if value == "-" {
		return goName, errors.New(`cbor:"-" would lose the field at every snapshot; remove the tag, or keep the value outside the state`)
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
