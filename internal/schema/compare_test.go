package schema

import (
	"slices"
	"testing"
)

func describe(changes []Change) []string {
	var out []string
	for _, c := range changes {
		out = append(out, c.String())
	}
	return out
}

func TestCompare(t *testing.T) {
	for _, tc := range []struct {
		name, stored, code string
		want               []string
	}{
		{"Go names", "field A X;type X struct", "field A Y;type Y struct", nil},
		{"retiring", "update U() body=1", "update U() body=1 retired", nil},
		{"fields", "field A bool;field B bool;field C bool", "field C string;field D bool;dropped B", []string{
			"field A is stored but not in the code", "field B was dropped", "field C changed from bool to string", "field D is new",
		}},
		{"updates", "update A() body=1;update B() body=1;update C() body=1", "dropped B;update C() body=2;update D() body=1", []string{
			"update A is stored but not in the code", "update B was dropped", "the body of update C changed", "update D is new",
		}},
		{"parameters", "update A(bool) body=1;update B(int8, bool) body=1", "update A(bool, string) body=1;update B(int16) body=1", []string{
			"parameter A(#2) is new", "parameter B(#1) widened from int8 to int16", "parameter B(#2) is stored but not in the code",
		}},
		{
			"a struct in the state and a parameter",
			"field Jobs map[string]*J;field More [][]J;update Put(bool, J) body=1;type J struct;field Owner string",
			"field Jobs map[string]*J;field More [][]J;update Put(bool, J) body=1;type J struct;dropped Owner",
			[]string{"field Jobs[].Owner was dropped", "field Put(#2).Owner was dropped"},
		},
		{"a drop is per struct", "field A J;type J struct;field B bool", "field A J;dropped B;type J struct",
			[]string{"field A.B is stored but not in the code"}},
		{"recursion", "field Next *state;field N int8", "field Next *state;field N int16", []string{"field N widened from int8 to int16"}},
		{"recursion unrolled", "field Next *state", "field Next *T;type T struct;field Next *state;field N bool", []string{"field Next.N is new"}},
		{"a key loses a field", "field M map[K]K;type K struct;field A bool", "field M map[K]K;type K struct;dropped A", []string{
			"field M[key].A changed from bool to nothing, in a map's key", "field M[].A was dropped",
		}},
	} {
		if got := describe(Compare(state(t, tc.stored), state(t, tc.code))); !slices.Equal(got, tc.want) {
			t.Errorf("%s: got %q, want %q", tc.name, got, tc.want)
		}
	}
}

func TestCompareTypes(t *testing.T) {
	const types = ";type a.T binary;type b.T binary;type a.U binary;type c.T text;type K param 0;type V param 1"
	kind := func(stored, code string) ChangeKind {
		changes := Compare(state(t, "field F "+stored+types), state(t, "field F "+code+types))
		if len(changes) == 0 {
			return 0
		}
		return changes[0].Kind
	}
	mirror := map[ChangeKind]ChangeKind{Widened: Narrowed, Retyped: Retyped}
	for want, pairs := range map[ChangeKind][][2]string{
		0: {{"a.T", "b.T"}, {"[]K", "[]K"}},
		Widened: {
			{"int8", "int64"}, {"uint8", "uint16"}, {"uint32", "int64"}, {"float32", "float64"},
			{"complex64", "complex128"}, {"[]int8", "[]int16"}, {"map[uint8]bool", "map[int16]bool"}, {"*uint8", "*uint16"},
		},
		Retyped: {
			{"int32", "uint32"}, {"int8", "uint64"}, {"int32", "float64"}, {"float32", "complex128"},
			{"[]uint8", "[]uint16"}, {"[2]uint8", "[2]int16"}, {"[]uint8", "string"}, {"[2]bool", "[3]bool"},
			{"[2]bool", "[]bool"}, {"*bool", "bool"}, {"a.T", "a.U"}, {"a.T", "c.T"}, {"K", "V"},
		},
	} {
		for _, p := range pairs {
			if there, back := kind(p[0], p[1]), kind(p[1], p[0]); there != want || back != mirror[want] {
				t.Errorf("%s to %s: got kind %d, and %d back; want %d", p[0], p[1], there, back, want)
			}
		}
	}
}

func TestUndrops(t *testing.T) {
	stored := state(t, "field J J;dropped A;dropped B;dropped Kept;type J struct;dropped C")
	code := state(t, "field J J;field A bool;dropped Kept;type J struct")
	want := []string{"A is no longer dropped", "B is no longer dropped", "J.C is no longer dropped"}
	if got := describe(Undrops(stored, code)); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := describe(Compare(stored, code)); !slices.Equal(got, []string{"field A is new"}) {
		t.Errorf("Compare gave %q", got)
	}
}
