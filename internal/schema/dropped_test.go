package schema

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	reference "github.com/fxamacker/cbor/v2"

	"github.com/syncgen/syncgen/internal/cbor"
)

func TestADroppedCaseIsNamedByItsPath(t *testing.T) {
	type (
		list   = []any
		object = map[string]any
	)
	ban, only := list{"Ban", object{"User": "eve"}}, list{"Only", 1}
	sorted, _ := reference.CoreDetEncOptions().EncMode()
	for want, state := range map[string]any{
		"Rule":                  object{"A": 1, "Rule": ban, "Zebra": only},
		"Rules[2]":              object{"Rules": list{only, nil, ban, only}},
		`Doors["a b"].Rule.Not`: object{"Doors": object{"a": 1, "a b": object{"Rule": list{"*Not", object{"Not": ban}}}}},
		"ByID[-7]":              object{"ByID": map[int]any{1: only, -7: reference.Tag{Number: TagPointer, Content: ban}}},
		"Keys[…]":               object{"Keys": map[[2]string]int{{"Ban", "eve"}: 1}},
		"a value":               list{ban},
	} {
		data, err := sorted.Marshal(state)
		if err != nil {
			t.Fatal(err)
		}
		r := cbor.NewReader(data)
		for len(r.Rest()) > len(data)-bytes.Index(data, []byte("Ban"))-len("Ban") {
			switch major, _ := r.Peek(); major {
			case cbor.Map, cbor.Array, cbor.Tag:
				r.Head(major)
			default:
				r.Raw()
			}
		}
		FailDropped(&r, &Type{Kind: OneOf, Name: "Rule"}, "Ban")
		if err := r.Err(); !errors.Is(err, ErrDropped) || !strings.Contains(err.Error(), want+" holds the case Ban of Rule") {
			t.Errorf("want %s in %v", want, err)
		}
	}
}
