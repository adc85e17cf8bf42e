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
	return data, sortFields(data, m.ProtoReflect().Descriptor())
}

func unmarshal(data []byte, message any) error {
	m := message.(proto.Message)
	if err := (proto.UnmarshalOptions{AllowPartial: true}).Unmarshal(data, m); err != nil {
		return err
	}
	return checkFit(data, m.ProtoReflect().Descriptor())
}

// sortFields reorders an encoded message in place. The library puts oneofs and
// unknown fields last, so its order depends on what the binary knows.
func sortFields(data []byte, message protoreflect.MessageDescriptor) error {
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
			_, _, tag := protowire.ConsumeTag(rest)
			inner, _ := protowire.ConsumeBytes(rest[tag:])
			if err := sortFields(inner, known.Message()); err != nil {
				return err
			}
		}
		fields, rest = append(fields, field{number, rest[:n]}), rest[n:]
	}
	byNumber := func(a, b field) int { return cmp.Compare(a.number, b.number) }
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
