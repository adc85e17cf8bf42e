// Package protobuf lets a state hold pointers to protobuf messages. Generated code
// imports it where it sees one, so only those programs link the protobuf library.
// A program that passes a message as a type argument imports it itself:
//
//	import _ "github.com/syncgen/syncgen/runtime/protobuf"
//
// A message is stored in the wire format, with its unknown fields, and with the
// fields at every level in the order of their numbers. Binaries that know different
// fields of a message therefore store the same bytes for it.
package protobuf

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/syncgen/syncgen/internal/messages"
)

func init() { messages.Marshal, messages.Unmarshal, messages.Describe = marshal, unmarshal, describe }

func marshal(message any) ([]byte, error) {
	m := message.(proto.Message)
	data, err := proto.MarshalOptions{Deterministic: true, AllowPartial: true}.Marshal(m)
	if err != nil {
		return nil, err
	}
	return data, sortFields(data, m.ProtoReflect().Descriptor(), ascending)
}

func unmarshal(data []byte, message any) error {
	m := message.(proto.Message)
	// A binary that sets a case of a oneof keeps a case that it lacks, as an unknown field. The
	// last on the wire wins, and that must be the one it set. An added case has the higher number.
	if described := m.ProtoReflect().Descriptor(); hasRivalCases(data, described) {
		data = slices.Clone(data)
		if err := sortFields(data, described, descending); err != nil {
			return err
		}
	}
	if err := (proto.UnmarshalOptions{AllowPartial: true}).Unmarshal(data, m); err != nil {
		return err
	}
	return checkFit(data, m.ProtoReflect().Descriptor())
}

// hasRivalCases reports whether an encoded message has two cases of one oneof, at any level.
func hasRivalCases(data []byte, message protoreflect.MessageDescriptor) bool {
	var set []protoreflect.OneofDescriptor
	for len(data) > 0 {
		number, kind, n := protowire.ConsumeField(data)
		if n < 0 {
			return false
		}
		field := message.Fields().ByNumber(number)
		if field != nil && field.ContainingOneof() != nil {
			if slices.Contains(set, field.ContainingOneof()) {
				return true
			}
			set = append(set, field.ContainingOneof())
		}
		if field != nil && field.Message() != nil && kind == protowire.BytesType && hasRivalCases(payload(data), field.Message()) {
			return true
		}
		data = data[n:]
	}
	return false
}

// payload returns the bytes in the length-delimited field with which data begins.
func payload(data []byte) []byte {
	_, _, tag := protowire.ConsumeTag(data)
	inner, _ := protowire.ConsumeBytes(data[tag:])
	return inner
}

// The orders of fields by their numbers.
const ascending, descending = 1, -1

// sortFields reorders an encoded message in place. The library puts oneofs and
// unknown fields last, so its order depends on what the binary knows.
func sortFields(data []byte, message protoreflect.MessageDescriptor, order int) error {
	type field struct {
		number protowire.Number
		data   []byte
	}
	var fields []field
	for rest := data; len(rest) > 0; {
		number, kind, n := protowire.ConsumeField(rest)
		if n < 0 {
			return protowire.ParseError(n)
		}
		if known := message.Fields().ByNumber(number); known != nil && known.Message() != nil && kind == protowire.BytesType {
			if err := sortFields(payload(rest), known.Message(), order); err != nil {
				return err
			}
		}
		fields, rest = append(fields, field{number, rest[:n]}), rest[n:]
	}
	byNumber := func(a, b field) int { return order * cmp.Compare(a.number, b.number) }
	if !slices.IsSortedFunc(fields, byNumber) {
		slices.SortStableFunc(fields, byNumber)
		sorted := make([]byte, 0, len(data))
		for _, f := range fields {
			sorted = append(sorted, f.data...)
		}
		copy(data, sorted)
	}
	return nil
}
