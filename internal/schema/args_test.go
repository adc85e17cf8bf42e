package schema

import (
	"encoding/hex"
	"strings"
	"testing"
)

func unhex(t testing.TB, s string) []byte {
	t.Helper()
	data, err := hex.DecodeString(strings.ReplaceAll(s, " ", ""))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestUnknownArgumentsMustBeZero(t *testing.T) {
	const (
		types    = ";type B binary;type P struct;field M map[bool]bool;field N int8"
		zeroTime = "01 3b0000000e7791f6ff"
	)
	reader := state(t, "update U() body=1")
	for _, tc := range []struct{ typ, zero, set string }{
		{"bool", "f4", "f5"},
		{"int8", "00", "20"},
		{"uint64", "00", "1bffffffffffffffff"},
		{"float32", "fa00000000", "fa80000000"},
		{"complex64", "82 fa00000000 fa00000000", "82 fa00000000 fa3f800000"},
		{"string", "60", "41ff"},
		{"time.Time", "d903e9 a1" + zeroTime, "d903e9 a1 0100"},
		{"time.Time", "d903e9 a1" + zeroTime, "d903e9 a2" + zeroTime + "2801"},
		{"time.Time", "d903e9 a1" + zeroTime, "d903e9 a2" + zeroTime + "666f6666736574 01"},
		{"[2]uint8", "42 0000", "42 0001"},
		{"[2]bool", "82 f4f4", "82 f4f5"},
		{"[]uint8", "f6", "40"},
		{"[]bool", "f6", "80"},
		{"map[bool]bool", "f6", "a0"},
		{"*int8", "f6", "00"},
		{"**int8", "f6", "d95652 f6"},
		{"B", "f6", "40"},
		{"P", "a2 614df6 614e00", "a2 614df6 614e01"},
		{"P", "a2 614da0 614e00", "a2 614da1f4f4 614e00"},
	} {
		writer := state(t, "update U("+tc.typ+") body=1"+types)
		if err := CheckArgs(writer, reader, "U", unhex(t, "81"+tc.zero)); err != nil {
			t.Errorf("%s %s: %v", tc.typ, tc.zero, err)
		}
		if err := CheckArgs(writer, reader, "U", unhex(t, "81"+tc.set)); err == nil || !strings.HasPrefix(err.Error(), "U(#1) is set") {
			t.Errorf("%s %s: got %v", tc.typ, tc.set, err)
		}
	}
}

const nestedUpdate = "update U([]uint8, map[J][]**J) body=1;type J struct;field A bool"

func TestUnknownFieldsMustBeZeroOrDropped(t *testing.T) {
	writer, reader := state(t, nestedUpdate+";field New bool;field Old bool"), state(t, nestedUpdate+";dropped Old")
	const quiet, loud = "a3 6141f5 634e6577f4 634f6c64f5", "a3 6141f5 634e6577f5 634f6c64f5"
	for args, want := range map[string]string{
		"82 4101 f6": "",
		"82 4101 a1" + quiet + "83 f6 d95652f6" + quiet: "",
		"82 4101 a1" + quiet + "83 f6 d95652f6" + loud:  "U(#2)[][].New is set",
		"82 f6 a1" + loud + "f6":                        "U(#2)[key].New is set",
		"82 f6 a1 a1615af4 f6":                          "U(#2)[key].Z is not in its writer's schema",
		"83 f6 f6 f6":                                   "U(#3) is not in its writer's schema",
		"82 f6 a1 a1 6141":                              "unexpected end",
	} {
		err := CheckArgs(writer, reader, "U", unhex(t, args))
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", args, err, want)
		}
	}
}

func TestUnknownUpdates(t *testing.T) {
	has, lacks, drops := state(t, "update U() body=1"), state(t, ""), state(t, "dropped U")
	args := []byte{0x80}
	if CheckArgs(has, lacks, "U", args) == nil || CheckArgs(lacks, has, "U", args) == nil {
		t.Error("an unknown update was accepted")
	}
	if err := CheckArgs(has, drops, "U", args); err != nil {
		t.Error(err)
	}
}

func TestCheckArgsEndsOnAPointerToItself(t *testing.T) {
	s := state(t, "update U(#1) body=1;type #1 = *#1")
	if err := CheckArgs(s, s, "U", unhex(t, "81 00")); err == nil || !strings.Contains(err.Error(), ErrDepth.Error()) {
		t.Errorf("got %v", err)
	}
}
