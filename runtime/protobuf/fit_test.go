package protobuf

import (
	"errors"
	"math"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/fieldmaskpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/syncgen/syncgen/internal/cbor"
)

func TestANarrowFieldIsNeverCutDown(t *testing.T) {
	for _, tc := range []struct {
		wide, narrow proto.Message
		fits         bool
	}{
		{wrapperspb.Int64(math.MinInt32), new(wrapperspb.Int32Value), true},
		{wrapperspb.Int64(math.MaxInt32 + 1), new(wrapperspb.Int32Value), false},
		{wrapperspb.UInt64(math.MaxUint32), new(wrapperspb.UInt32Value), true},
		{wrapperspb.Int64(-1), new(wrapperspb.UInt32Value), false},
		{wrapperspb.Int32(2), new(wrapperspb.BoolValue), false},
		{&fieldmaskpb.FieldMask{Paths: []string{"a"}}, new(wrapperspb.StringValue), true},
		{&fieldmaskpb.FieldMask{Paths: []string{"a", "b"}}, new(wrapperspb.StringValue), false},
		{wrapperspb.String("kept as an unknown field"), new(wrapperspb.BoolValue), true},
	} {
		data, err := marshal(tc.wide)
		if err == nil {
			err = unmarshal(data, tc.narrow)
		}
		if tc.fits && err != nil || !tc.fits && !errors.Is(err, cbor.ErrRange) {
			t.Errorf("%v as a %T: got %v", tc.wide, tc.narrow, err)
		}
	}
}
