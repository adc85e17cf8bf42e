package schema

import (
	"bytes"
	"strings"
	"testing"

	"github.com/fxamacker/cbor/v2"
)

// The stored form is frozen. This is also the example in docs/spec/values.md.
func TestStoredForm(t *testing.T) {
	s := parse(t, `state Ledger version=1
		field Balances map[string]int64
		dropped Audit
		update Transfer(string, string, int64) body=5e0c21d7`)
	const want = `["Ledger", 1, [["struct", {"Balances": 1}, ["Audit"]], ["map", 2, 3], ["string"], ["int", 64]], ` +
		`[["Transfer", [2, 2, 3], "5e0c21d7", false]]]`
	if got, err := cbor.Diagnose(s.Append(nil)); got != want || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestStoredFormIsCanonical(t *testing.T) {
	for _, same := range [][2]string{
		{"field A X;type X struct;field B a.T;type a.T text", "field A Y;type Y struct;field B a.T;type a.T text"},
		{"field A X;field B X;type X struct", "field A X;field B Y;type X struct;type Y struct"},
		{"field Next *state", "field Next *T;type T struct;field Next *T"},
		{"field L #1;type #1 = []#1", "field L []#1;type #1 = [][][]#1"},
	} {
		if !bytes.Equal(state(t, same[0]).Append(nil), state(t, same[1]).Append(nil)) {
			t.Errorf("%q and %q differ", same[0], same[1])
		}
	}
	deep := strings.Repeat("[]", 20)
	if bytes.Equal(state(t, "field A "+deep+"bool;field B "+deep+"bool").Append(nil), state(t, "field A "+deep+"bool;field B "+deep+"int8").Append(nil)) {
		t.Error("types that differ deep down were merged")
	}
}

func TestDecodeRefuses(t *testing.T) {
	type list = []any
	root := list{"struct", map[string]int{"A": 1}, list{}}
	for want, s := range map[string]list{
		"cannot hold 0 types":              {"S", 1, list{}, list{}},
		"not a struct":                     {"S", 1, list{list{"string"}}, list{}},
		"missing type":                     {"S", 1, list{root}, list{}},
		`"chan" is unknown to this binary`: {"S", 1, list{root, list{"chan"}}, list{}},
		`unknown type "slice"`:             {"S", 1, list{root, list{"slice"}}, list{}},
		"unknown type int7":                {"S", 1, list{root, list{"int", 7}}, list{}},
		"A is out of order":                {"S", 1, list{list{"struct", map[string]int{}, list{"B", "A"}}}, list{}},
		"U is listed twice":                {"S", 1, list{root, list{"bool"}}, list{list{"U", list{}, "", false}, list{"U", list{}, "", false}}},
	} {
		data, err := cbor.Marshal(s)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := Decode(data); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	data := parse(t, queue).Append(nil)
	for n := range data {
		if _, err := Decode(data[:n]); err == nil {
			t.Errorf("accepted the first %d bytes of %d", n, len(data))
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(parse(f, queue).Append(nil), []byte{0x83, 0xa0, 0x82, 0xf6, 0xf6, 0xf4})
	f.Add(state(f, nestedUpdate).Append(nil), unhex(f, "82 4101 a1 a16141f5 81 a16141f4"))
	f.Fuzz(func(t *testing.T, data, args []byte) {
		s, err := Decode(data)
		if err != nil {
			return
		}
		checkForms(t, s)
		// A binary that knows no parameter accepts no call that the writer would not.
		for _, u := range s.Updates {
			bare := &State{Type: s.Type, Updates: []Update{{ID: u.ID}}}
			if err := CheckArgs(s, s, u.ID, args); CheckArgs(s, bare, u.ID, args) == nil && err != nil {
				t.Errorf("%x is zero, yet: %v", args, err)
			}
		}
	})
}
