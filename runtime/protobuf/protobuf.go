// Package protobuf lets a state hold pointers to protobuf messages. Generated code
// imports it where it sees one, so only those programs link the protobuf library.
// A program that passes a message as a type argument imports it itself:
//
//	import _ "github.com/syncgen/syncgen/runtime/protobuf"
//
// A message is stored in the wire format, with its unknown fields, and with the
// fields at every level in the order of their numbers. But the case of a oneof follows any
// unknown fields: one of those may be an added case, and the last on the wire wins.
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

// sortFields reorders an encoded message in place. The library puts unknown fields last.
func sortFields(data []byte, message protoreflect.MessageDescriptor) error {
	type field struct {
		number protowire.Number
		isCase bool
		data   []byte
	}
	var fields []field
	hasUnknown := false
	for rest := data; len(rest) > 0; {
		number, kind, n := protowire.ConsumeField(rest)
		if n < 0 {
			return protowire.ParseError(n)
		}
		known := message.Fields().ByNumber(number)
		if known != nil && known.Message() != nil && kind == protowire.BytesType {
			_, _, tag := protowire.ConsumeTag(rest)
			inner, _ := protowire.ConsumeBytes(rest[tag:])
			if err := sortFields(inner, known.Message()); err != nil {
				return err
			}
		}
		isCase := known != nil && known.ContainingOneof() != nil && !known.ContainingOneof().IsSynthetic()
		fields, rest, hasUnknown = append(fields, field{number, isCase, rest[:n]}), rest[n:], hasUnknown || known == nil
	}
	rank := func(f field) int64 {
		if f.isCase && hasUnknown {
			return int64(protowire.MaxValidNumber) + int64(f.number)
		}
		return int64(f.number)
	}
	byRank := func(a, b field) int { return cmp.Compare(rank(a), rank(b)) }
	if !slices.IsSortedFunc(fields, byRank) {
		slices.SortStableFunc(fields, byRank)
		sorted := make([]byte, 0, len(data))
		for _, f := range fields {
			sorted = append(sorted, f.data...)
		}
		copy(data, sorted)
	}
	return nil
}
