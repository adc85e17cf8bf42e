package protobuf

import (
	"fmt"
	"math"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/syncgen/syncgen/internal/cbor"
)

// checkFit fails if a newer binary has widened a field and stored what this one cannot
// hold. The library would cut the number down, or keep only the last of a list. The
// data must have been seen to unmarshal.
func checkFit(data []byte, message protoreflect.MessageDescriptor) error {
	var last protowire.Number
	for len(data) > 0 {
		number, kind, n := protowire.ConsumeField(data)
		if n < 0 {
			return protowire.ParseError(n)
		}
		_, _, tag := protowire.ConsumeTag(data)
		field, value := message.Fields().ByNumber(number), data[tag:n]
		if kind == protowire.BytesType {
			value, _ = protowire.ConsumeBytes(value)
		}
		switch {
		case field == nil || !matches(field, kind): // It is kept as an unknown field.
		case number == last && field.Cardinality() != protoreflect.Repeated, !fits(field.Kind(), value):
			return fmt.Errorf("%s: %w", field.FullName(), cbor.ErrRange)
		case field.Message() != nil && kind == protowire.BytesType:
			if err := checkFit(value, field.Message()); err != nil {
				return err
			}
		}
		data, last = data[n:], number
	}
	return nil
}

// matches reports whether a field is read from a varint or a string of bytes, the
// two encodings that can widen.
func matches(field protoreflect.FieldDescriptor, kind protowire.Type) bool {
	switch field.Kind() {
	case protoreflect.StringKind, protoreflect.BytesKind, protoreflect.MessageKind:
		return kind == protowire.BytesType
	}
	return kind == protowire.VarintType || kind == protowire.BytesType && field.IsList()
}

// fits reports whether a field of a kind can hold each of a run of varints.
func fits(kind protoreflect.Kind, varints []byte) bool {
	var least, most int64
	switch kind {
	case protoreflect.BoolKind:
		most = 1
	case protoreflect.Int32Kind, protoreflect.EnumKind:
		least, most = math.MinInt32, math.MaxInt32
	case protoreflect.Uint32Kind, protoreflect.Sint32Kind:
		most = math.MaxUint32
	default:
		return true
	}
	for len(varints) > 0 {
		v, n := protowire.ConsumeVarint(varints)
		if n < 0 || int64(v) < least || int64(v) > most {
			return false
		}
		varints = varints[n:]
	}
	return true
}
