package protobuf

import (
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"
	"google.golang.org/protobuf/types/known/structpb"
)

// valueWithout returns a structpb.Value as a binary has it that lacks one of its cases.
func valueWithout(t *testing.T, name string) *dynamicpb.Message {
	file := protodesc.ToFileDescriptorProto(structpb.File_google_protobuf_struct_proto)
	for _, m := range file.GetMessageType() {
		m.Field = slices.DeleteFunc(m.Field, func(f *descriptorpb.FieldDescriptorProto) bool { return f.GetName() == name })
	}
	described, err := protodesc.NewFile(file, nil)
	if err != nil {
		t.Fatal(err)
	}
	return dynamicpb.NewMessage(described.Messages().ByName("Value"))
}

func TestTheCaseThatAnOlderBinarySetsWins(t *testing.T) {
	pass := func(from, to proto.Message) {
		t.Helper()
		data, err := marshal(from)
		if err == nil {
			err = unmarshal(data, to)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	// The string's number lies between these two.
	for name, added := range map[string]*structpb.Value{"number_value": structpb.NewNumberValue(1), "bool_value": structpb.NewBoolValue(true)} {
		older, got := valueWithout(t, name), new(structpb.Value)
		pass(added, older)
		older.Set(older.Descriptor().Fields().ByName("string_value"), protoreflect.ValueOfString("written last"))
		pass(older, got)
		if !proto.Equal(got, structpb.NewStringValue("written last")) {
			t.Errorf("after a %s: got %v", name, got)
		}
	}
}
