package schema

import (
	"bytes"
	"errors"
	"strings"
	"testing"
)

// queue uses every feature of the text form. The form is frozen: a later
// release must read this text and write it back unchanged.
const queue = `state jobs/queue version=2
	field Blob [4]uint8
	field Jobs map[uint64]*Job
	field Kids []state
	field Lists #1
	field Meta #2
	field "odd name" map[K]time.Time
	dropped Paused
	update Clear() body=00 retired
	update Push(Job#2, complex64, bool) body=5e0c21d7
	type "Pair[int, string]" struct
		field A float32
	type #1 = []#1
	type #2 struct
		field S string#1
	type Job struct
		field From netip.Addr
		field Next *Job
		dropped Owner
	type Job#2 struct
		field P "Pair[int, string]"
	type K param 0
	type netip.Addr binary
	type string#1 text
`

func parse(t testing.TB, text string, args ...*Type) *State {
	t.Helper()
	s, err := Parse(text, args...)
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	return s
}

// state parses the members of a state, with semicolons for line breaks.
func state(t testing.TB, members string) *State {
	t.Helper()
	return parse(t, "state S version=1\n"+strings.ReplaceAll(members, ";", "\n"))
}

func TestTextRoundTrip(t *testing.T) {
	if got := parse(t, queue).String(); got != queue {
		t.Errorf("got\n%s\nwant\n%s", got, queue)
	}
}

func TestParseForgivesLayout(t *testing.T) {
	got := parse(t, "# note\r\n\r\nstate S version=1\r\nupdate B( ) body=1\r\nfield Y  bool\r\n update A() body=2\r\nfield X bool").String()
	want := "state S version=1\n\tfield X bool\n\tfield Y bool\n\tupdate A() body=2\n\tupdate B() body=1\n"
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestParseSubstitutesArguments(t *testing.T) {
	const generic = "state S version=1\nfield M map[K][]V\ntype K param 0\ntype V param 1"
	got := parse(t, generic, &Type{Kind: String}, &Type{Kind: Uint, Size: 8})
	if want := state(t, "field M map[string][]uint8"); got.String() != want.String() {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	if _, err := Parse(generic, &Type{Kind: String}); err == nil {
		t.Error("a missing argument was accepted")
	}
}

func TestParseErrors(t *testing.T) {
	const head = "state S version=1\n"
	for _, tc := range []struct{ text, want string }{
		{"", `line 1: want a "state" line`},
		{"field A bool", `line 1: want one "state" line`},
		{head + head, `line 2: want one "state" line`},
		{"state S version=x", `line 1: want a number`},
		{head + "field A int", "line 2: unknown type int"},
		{head + "field A", "line 2: want a name at the end"},
		{head + `field "A bool`, "line 2: want a quoted name"},
		{head + "field A bool bool", "line 2: want the end"},
		{head + "field A bool\nfield A string", "field A is listed twice"},
		{head + "update A() body=1\nupdate A() body=2", "update A is listed twice"},
		{head + "update A(bool bool) body=1", `line 2: want ","`},
		{head + "type T text\ntype T text", "line 3: type T is defined twice"},
		{head + "type T text\nfield A bool", "line 3: field outside a struct"},
		{head + "type T slice", "line 2: unknown kind"},
		{head + "type T = T", "line 2: want an array"},
		{head + "field A " + strings.Repeat("*", 100) + "bool", "line 2: type nested too deeply"},
		{head + "method A", "line 2: unknown keyword"},
	} {
		_, err := Parse(tc.text)
		if _, ok := errors.AsType[*SyntaxError](err); !ok || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%q: got %v, want %s", tc.text, err, tc.want)
		}
	}
}

// doubling returns a state of n types whose spelling has 2ⁿ leaves.
func doubling(n int, leaf *Type) *State {
	for range n {
		leaf = &Type{Kind: Map, Key: leaf, Elem: leaf}
	}
	return &State{Type: &Type{Kind: Struct, Fields: []Field{{"F", leaf}}}}
}

func TestSharedTypesDoNotMultiply(t *testing.T) {
	s := doubling(100, &Type{Kind: Bool})
	if !bytes.Equal(parse(t, s.String()).Append(nil), s.Append(nil)) {
		t.Error("the text form changed the state")
	}
	if changes := Compare(s, doubling(100, &Type{Kind: String})); len(changes) == 0 || len(changes) > 4 {
		t.Errorf("got %d changes for one changed type", len(changes))
	}
	if got := s.Type.Field("F").String(); !strings.Contains(got, "…") {
		t.Errorf("%s is not cut short", got)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(queue)
	f.Add("state S version=1\nfield A #1\ntype #1 = *#1")
	f.Fuzz(func(t *testing.T, text string) {
		if s, err := Parse(text); err == nil {
			checkForms(t, s)
		}
	})
}

// checkForms checks that both forms carry all of s.
func checkForms(t *testing.T, s *State) {
	data := s.Append(nil)
	decoded, err := Decode(data)
	if err != nil {
		t.Fatalf("%v for\n%s", err, s)
	}
	for _, again := range []*State{decoded, parse(t, s.String())} {
		if !bytes.Equal(again.Append(nil), data) {
			t.Fatalf("got\n%s\nwant\n%s", again, s)
		}
		if changes := Compare(s, again); len(changes) > 0 {
			t.Fatalf("%v in\n%s", changes, s)
		}
	}
}
