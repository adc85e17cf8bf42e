package patch

import (
	"bytes"
	"encoding/hex"
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/internal/schema"
)

// The tests of runtime/internal/typed and internal/test/shapes hold a Value to what a typed state does.

var (
	number = &schema.Type{Kind: schema.Int, Size: 64}
	list   = &schema.Type{Kind: schema.Slice, Elem: number}
	table  = &schema.Type{Kind: schema.Map, Key: &schema.Type{Kind: schema.String}, Elem: number}
	state  = &schema.Type{Kind: schema.Struct, Fields: []schema.Field{{Name: "L", Type: list}, {Name: "M", Type: table}, {Name: "N", Type: number}}}
)

func unhex(s string) []byte {
	data, err := hex.DecodeString(strings.ReplaceAll(s, " ", ""))
	if err != nil {
		panic(err)
	}
	return data
}

func parse(t testing.TB, data []byte) *Value {
	t.Helper()
	v, err := Parse(state, data)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func name(from *schema.Type, s string) Step { return Step{from, cbor.AppendString(nil, s)} }

func TestPart(t *testing.T) {
	v := parse(t, unhex("a2 614c 820102 614d a1 6161 05"))
	for _, test := range []struct {
		path []Step
		want string
	}{
		{[]Step{name(state, "L"), {list, []byte{1}}}, "02"},
		{[]Step{name(state, "M"), name(table, "a")}, "05"},
		{[]Step{name(state, "M")}, "a1616105"},
		{[]Step{name(state, "N")}, "00"},
		{[]Step{name(state, "L"), {list, []byte{2}}}, ""},
		{[]Step{name(state, "M"), name(table, "b")}, ""},
		{[]Step{name(state, "X")}, ""},
	} {
		part, got := v, ""
		for _, s := range test.path {
			part = part.Part(s)
		}
		if part != nil {
			got = hex.EncodeToString(part.Append(nil))
		}
		if got != test.want || (part != nil) != (test.want != "") {
			t.Errorf("%v: got %s, want %s", test.path, got, test.want)
		}
	}
}

// A map is searched in its encoding, which must neither hide a change nor depend on the stored order.
func TestEntriesComeAndGo(t *testing.T) {
	const change = "85 00 00 614d 6161 07  83 01 01 6162  84 00 01 6163 08  83 01 01 6164  84 00 01 6164 09  84 00 01 617a 00  83 01 01 617a"
	for _, stored := range []string{"a3 6162 01 6164 02 6165 03", "a3 6165 03 6162 01 6164 02"} {
		v := parse(t, unhex("a1 614d"+stored))
		fits, err := v.Apply(state, unhex(change))
		if got := v.Append(nil); !fits || !bytes.Equal(got, unhex("a1 614d a4 6161 07 6163 08 6164 09 6165 03")) {
			t.Errorf("%s: got %x, %t, %v", stored, got, fits, err)
		}
		var keys []string
		m := v.Part(name(state, "M"))
		for key := range m.Keys(table) {
			keys = append(keys, Step{table, key}.Name())
		}
		slices.Sort(keys)
		if n, _ := m.Len(); n != 4 || strings.Join(keys, "") != "acde" {
			t.Errorf("%s: got %d entries, and the keys %v", stored, n, keys)
		}
	}
}

func TestOpsHaveWholePaths(t *testing.T) {
	var got []string
	for op, err := range Ops(state, unhex("85 00 00 614d 6161 01  83 01 01 6162")) {
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, op.Path[0].Name()+"."+op.Path[1].Name()+"="+hex.EncodeToString(op.Value))
	}
	if want := "M.a=01 M.b="; strings.Join(got, " ") != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

func TestBadPatchChangesNothing(t *testing.T) {
	const good = "84 00 00 614e 07"
	stored := unhex("a1 614e 01")
	for bad, want := range map[string]error{
		"84 00 02 614e 07":                         ErrMalformed, // It shares more steps than there were.
		"84 00 00 6158 07":                         ErrMalformed, // Its writer has no such field.
		"83 01 00 614e":                            ErrMalformed, // A field is deleted.
		"85 02 00 614e 80 80":                      ErrMalformed, // A number is spliced.
		"85 02 00 614c 83 000002 8101":             ErrMalformed, // An item is missing.
		"85 02 00 614c 83 1b7fffffffffffffff00 00": cbor.ErrRange,
		"82 03 00":                                 schema.ErrNewer,
	} {
		v := parse(t, stored)
		if _, err := v.Apply(state, unhex(good+bad)); !errors.Is(err, want) || !bytes.Equal(v.Append(nil), stored) {
			t.Errorf("%s: got %v and %x, want %v", bad, err, v.Append(nil), want)
		}
	}
}

// The time of a put and a pop should not depend on the size of the state.
func BenchmarkApply(b *testing.B) {
	for _, n := range []int{1000, 1_000_000} {
		b.Run(strconv.Itoa(n), func(b *testing.B) {
			stored := append(cbor.AppendArray(unhex("a2 614c"), n), make([]byte, n)...)
			stored = cbor.AppendMap(cbor.AppendString(stored, "M"), n)
			for i := range n {
				stored = append(cbor.AppendString(stored, strconv.Itoa(i)), 0)
			}
			v := parse(b, stored)
			patch := cbor.AppendString(unhex("85 00 00 614d"), "7")
			patch = append(patch, unhex("01  85 02 00 614c")...)
			patch = append(AppendEdits(patch, []Edit{{0, 1, 0}, {n, 0, 1}}), unhex("8101")...)
			apply := func() {
				if fits, err := v.Apply(state, patch); !fits {
					b.Fatal(err)
				}
			}
			for apply(); b.Loop(); {
				apply()
			}
		})
	}
}

// FuzzApply gives a damaged patch to a damaged state. Nothing may panic, and the result
// must be one item of CBOR, which is the state as it was if there is an error.
func FuzzApply(f *testing.F) {
	for _, patch := range []string{"84 00 00 614e 07", "84 01 00 614d 6161", "85 02 00 614c 83 010101 8109", "85 00 00 614c 00 03  84 00 01 01 04"} {
		f.Add(unhex("a2 614c 820102 614d a1 6161 05"), unhex(patch))
	}
	f.Fuzz(func(t *testing.T, stored, patch []byte) {
		v, err := Parse(state, stored)
		if err != nil {
			return
		}
		before := v.Append(nil)
		_, err = v.Apply(state, patch)
		after := v.Append(nil)
		if err != nil && !bytes.Equal(before, after) {
			t.Errorf("%x has become %x, after the error %v", before, after, err)
		}
		parse(t, after)
	})
}
