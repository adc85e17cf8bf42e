package schema

import (
	"fmt"
	"strings"
	"testing"
)

// holding returns a state whose field V has the type in a sketch, with semicolons for line breaks.
func holding(t *testing.T, sketch string) *State {
	t.Helper()
	label, _, _ := strings.Cut(sketch, " ")
	s, err := Parse(strings.ReplaceAll("state S version=1;field V *"+label+";type "+sketch, ";", "\n"))
	if err != nil {
		t.Fatal(err)
	}
	// What is compared at run time has been through the log.
	logged, err := Decode(s.Append(nil))
	if err != nil || logged.String() != s.String() {
		t.Fatalf("got %v and\n%s\nfor\n%s", err, logged, s)
	}
	if again, err := Parse(s.String()); err != nil || again.String() != s.String() {
		t.Fatalf("got %v and\n%s\nfor\n%s", err, again, s)
	}
	return logged
}

func TestProtobufRules(t *testing.T) {
	const (
		m     = "pb.M binary;message M;"
		ab    = "number 1 a int64;number 2 b string;"
		inner = `number 1 in map[string]message "M#2";message "M#2";number 1 self []message M;`
		enum  = "number 1 e enum E;enum E;number -1 GONE;"
	)
	for name, tc := range map[string]struct{ stored, code, want string }{
		"added, removed and renamed": {m + ab, m + "number 1 x int64;number 3 c bool", ""},
		"renamed message":            {m + ab, "other.N binary;message N;number 1 a int64;number 2 x string", ""},
		"another message":            {m + ab, "pb.N binary;message N;number 1 x int64", "V changed from the message M to N"},
		"another well-known message": {"x.A binary;message google.protobuf.A;" + ab, "x.B binary;message google.protobuf.B;" + ab,
			"V changed from the message google.protobuf.A to google.protobuf.B"},
		"renumbered":          {m + ab, m + "number 3 a int64", "V.a changed from number 1 to 3"},
		"retyped":             {m + ab, m + "number 1 a sint64", "V.a changed from int64 to sint64"},
		"narrowed":            {m + ab, m + "number 1 a int32", "V.a narrowed from int64 to int32"},
		"widened to a list":   {m + ab, m + "number 2 b []bytes", "V.b widened from string to []bytes"},
		"a list of numbers":   {m + ab, m + "number 1 a []int64", "V.a changed from int64 to []int64"},
		"a map":               {m + ab, m + "number 2 b map[bool]string", "V.b changed from string to map[bool]string"},
		"alone in a oneof":    {m + ab, m + "number 1 a int64 oneof=o;number 2 b string;number 3 c bool oneof=o", ""},
		"a renamed oneof":     {m + "number 1 a bool oneof=o;number 2 b bool oneof=o", m + "number 1 a bool oneof=p;number 2 b bool oneof=p", ""},
		"together in a oneof": {m + ab, m + "number 1 a int64 oneof=o;number 2 b string oneof=o", "V.a changed from a field that can be set beside the others to one of the oneof o"},
		"nested":              {m + inner + "number 2 n double", m + inner + "number 2 n float", "V.in.n changed from double to float"},
		"a new value":         {m + enum, m + enum + "number 1 NEW", ""},
		"a renumbered value":  {m + enum + "number 1 ON", m + enum + "number 2 ON", "V.e.ON changed from number 1 to 2"},
		"an enum as a number": {m + enum, m + "number 1 e int32", ""},

		"an early log":          {"#1 binary", m + ab, ""},
		"an early lock":         {"pb.M binary", m + ab, ""},
		"an address":            {"netip.Addr binary", m + ab, "V changed from netip.Addr to pb.M"},
		"a type that has moved": {"money.Sum text", "cash.Sum text", ""},
		"a standard namesake":   {"big.Int text", "null.Int text", "V changed from big.Int to null.Int"},
	} {
		t.Run(name, func(t *testing.T) {
			got := ""
			if changes := Compare(holding(t, tc.stored), holding(t, tc.code)); len(changes) > 0 {
				got = strings.TrimPrefix(fmt.Sprint(changes[0]), "field ")
			}
			if got != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}

func TestMalformedMessages(t *testing.T) {
	for _, lines := range []string{
		"number 1 a bool", "enum E", "message M;message M", "message M;number 0 a bool", "message M;number 1 a what",
		"message M;number 1 a message N", "message M;number 1 a enum M", "message M;number 1 a map[float]bool",
	} {
		if _, err := Parse(strings.ReplaceAll("state S version=1;field V M;type M binary;"+lines, ";", "\n")); err == nil {
			t.Errorf("%s was accepted", lines)
		}
	}
}
