package schema

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/syncgen/syncgen/internal/cbor"
)

const withCases = `state S version=1
	field Attr any
	field Rule Rule
	update Set(Rule) body=1
	type Not struct
		field Rule Rule
	type Rule oneof
		case "*Not" *Not
		case Is string
		dropped Old
	type any any
		case Time time.Time
`

func parseEdited(t *testing.T, oldnew ...string) *State {
	t.Helper()
	s, err := Parse(strings.NewReplacer(oldnew...).Replace(withCases))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestCasesInBothForms(t *testing.T) {
	s := parseEdited(t)
	if s.String() != withCases {
		t.Errorf("got\n%s", s)
	}
	data := s.Append(nil)
	if back, err := Decode(data); err != nil || len(Compare(s, back)) > 0 {
		t.Errorf("decoded %v, %v", back, err)
	}
	if _, err := Decode(bytes.Replace(data, []byte("oneof"), []byte("graph"), 1)); !errors.Is(err, ErrNewer) {
		t.Errorf("an unknown kind: %v", err)
	}
}

func TestBuiltInCases(t *testing.T) {
	attr := parseEdited(t).Type.Field("Attr")
	for name, want := range map[string]string{
		"int": "int64", "Time": "time.Time", "[]any": "[]any", "map[string][]uint8": "map[string][]uint8",
		"any": "", "time.Time": "", "[]Time": "", "map[int]int": "", strings.Repeat("[]", 9) + "int": "",
	} {
		if got := attr.Case(name); (got == nil) != (want == "") || got != nil && got.String() != want {
			t.Errorf("%s: got %v, want %q", name, got, want)
		}
	}
}

func TestChangesOfCases(t *testing.T) {
	const not = `case "*Not" *Not`
	stored := parseEdited(t)
	call := cbor.AppendString(cbor.AppendArray(cbor.AppendArray(nil, 1), 2), "*Not")
	call = append(cbor.AppendString(cbor.AppendMap(call, 1), "Rule"), cbor.Null)
	for _, tc := range []struct {
		old, new, want string
		isCase, reads  bool
	}{
		{not, not + "\ncase Or []Rule", "case Rule.(Or) is new", true, true},
		{not, "", "case Rule.(*Not) is stored but not in the code", true, false},
		{not, "dropped Not", "case Rule.(*Not) was dropped", true, true},
		{"Is string", "Is bool", "field Rule.(Is) changed from string to bool", false, true},
	} {
		code := parseEdited(t, tc.old, tc.new)
		if got := Compare(stored, code); len(got) != 2 || got[0].String() != tc.want || got[0].Case != tc.isCase {
			t.Errorf("got %v, want %s", got, tc.want)
		}
		if err := CheckArgs(stored, code, "Set", call); (err == nil) != tc.reads {
			t.Errorf("%s: reading a call: %v", tc.want, err)
		}
	}
}
