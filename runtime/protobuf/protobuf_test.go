package protobuf

import (
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"
)

func TestTheCaseThatAnOlderBinarySetsWins(t *testing.T) {
	added, err := marshal(structpb.NewBoolValue(true))
	if err != nil {
		t.Fatal(err)
	}
	// This is how a binary without that case holds the message, once it has set another.
	older := structpb.NewStringValue("written last")
	older.ProtoReflect().SetUnknown(added)
	data, err := marshal(&structpb.ListValue{Values: []*structpb.Value{structpb.NewNumberValue(1), older}})
	if err != nil {
		t.Fatal(err)
	}

	got := new(structpb.ListValue)
	want := &structpb.ListValue{Values: []*structpb.Value{structpb.NewNumberValue(1), structpb.NewStringValue("written last")}}
	if err := unmarshal(data, got); err != nil || !proto.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}
