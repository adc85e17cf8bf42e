package render

import (
	"bufio"
	"encoding/hex"
	"encoding/json"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/syncgen/syncgen/internal/schema"
)

const definitions = `
type Point struct
field X int8
field "a\nb" []Point
type C cbor
type B binary
type T text
type Rule oneof
case "*Point" *Point
case Level int8
type any any
type Loop = *Loop`

func typeOf(expr string) (*schema.Type, error) {
	s, err := schema.Parse("state S version=1\nfield F " + expr + definitions)
	if err != nil {
		return nil, err
	}
	return s.Type.Fields[0].Type, nil
}

func unhex(t testing.TB, s string) []byte {
	t.Helper()
	data, err := hex.DecodeString(strings.ReplaceAll(s, " ", ""))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func capture(print func(w *bufio.Writer) error) (string, error) {
	var out strings.Builder
	w := bufio.NewWriter(&out)
	err := print(w)
	_ = w.Flush() // a Builder cannot fail
	return out.String(), err
}

func show(t *testing.T, style Style, expr, data string) (string, error) {
	t.Helper()
	typ, err := typeOf(expr)
	if err != nil {
		t.Fatal(err)
	}
	return capture(func(w *bufio.Writer) error { return Value{Type{Shape: typ}, unhex(t, data)}.Print(w, style) })
}

var values = []struct{ typ, data, line, json string }{
	{"bool", "f5", "true", "true"},
	{"int8", "387f", "-128", "-128"},
	{"uint64", "1bffffffffffffffff", "18446744073709551615", "18446744073709551615"},
	{"float32", "fa3dcccccd", "0.1", "0.1"},
	{"float64", "fb7ff0000000000000", "+Inf", `"+Inf"`},
	{"complex64", "82 fa3f800000 fa40000000", "complex(1, 2)", "[1,2]"},
	{"string", "66 1b5b324a 0a22", `"\x1b[2J\n\""`, `"\u001b[2J\n\""`},
	{"string", "69 c29b e280ae 7f e697a5", `"\u009b\u202e\x7f日"`, `"\u009b\u202e\u007f日"`},
	{"string", "64 f3a08081", `"\U000e0001"`, `"\udb40\udc01"`},
	{"string", "42 61ff", `"a\xff"`, `"a\udcff"`},
	{"time.Time", "d903e9 a2 0101 2805", "1970-01-01T00:00:01.000000005Z", `"1970-01-01T00:00:01.000000005Z"`},
	{"time.Time", "d903e9 a2 0100 666f6666736574 183d", "1970-01-01T00:01:01+00:01:01", `"1970-01-01T00:01:01+00:01:01"`},
	{"[]uint8", "42 00ff", "h'00ff'", `"AP8="`},
	{"[]uint8", "f6", "nil", "null"},
	{"[]bool", "80", "[]", "[]"},
	{"[2]*int8", "82 f6 01", "[nil, 1]", "[null,1]"},
	{"**bool", "d95652 f6", "nil", "null"},
	{"map[string]bool", "a2 6161f5 6162f4", `{"a": true, "b": false}`, `{"a":true,"b":false}`},
	{"map[int8]bool", "a1 20f5", "{-1: true}", `{"-1":true}`},
	{"map[[1]bool]int8", "a1 81f5 02", "{[true]: 2}", "[[[true],2]]"},
	{"Point", "a2 615801 63610a62f6", `{X: 1, "a\nb": nil}`, `{"X":1,"a\nb":null}`},
	{"C", "d818 43 820102", "[1, 2]", `"[1, 2]"`},
	{"C", "d818 41 ff", "h'ff'", `"/w=="`},
	{"B", "41 01", "h'01'", `"AQ=="`},
	{"T", "62 3432", `"42"`, `"42"`},
	{"T", "f6", "zero", "null"},
	{"Rule", "f6", "nil", "null"},
	{"Rule", "82 654c6576656c 03", "Level(3)", `{"Level":3}`},
	{"Rule", "82 662a506f696e74 a1615801", "*Point{X: 1}", `{"*Point":{"X":1}}`},
	{"any", "82 63696e74 03", "3", "3"},
	{"any", "82 67666c6f61743634 fb4008000000000000", "3.0", "3.0"},
	{"any", "82 64696e7438 03", "int8(3)", `{"@int8":3}`},
	{"any", "82 655b5d616e79 82 f6 82 66737472696e67 6161", `[nil, "a"]`, `[null,"a"]`},
	{"any", "82 655b5d616e79 f6", "[]any(nil)", `{"@[]any":null}`},
	{"any", "82 6e6d61705b737472696e675d616e79 a1 6161 f6", `{"a": nil}`, `{"a":null}`},
	{"any", "82 6e6d61705b737472696e675d616e79 a1 6140 f6", `map[string]any({"@": nil})`, `{"@map[string]any":{"@":null}}`},
}

func TestValue(t *testing.T) {
	for _, v := range values {
		for style, want := range map[Style]string{Line: v.line, JSON: v.json} {
			if got, err := show(t, style, v.typ, v.data); got != want || err != nil {
				t.Errorf("%s %s: got %s, %v; want %s", v.typ, v.data, got, err, want)
			}
		}
	}
}

func TestIndented(t *testing.T) {
	const want = `{
  [1, 2]: {
    X: 3
    "a\nb": []
  }
}`
	if got, err := show(t, Indented, "map[[2]int8]Point", "a1 820102 a2 615803 63610a6280"); got != want || err != nil {
		t.Errorf("got %v and\n%s", err, got)
	}
}

func TestWrongShapes(t *testing.T) {
	for _, v := range []struct{ typ, data, want string }{
		{"bool", "01", "want a boolean"},
		{"bool", "f5 f5", "data after the end"},
		{"int8", "1880", "out of range"},
		{"uint8", "190100", "out of range"},
		{"[2]bool", "81 f5", "want [2]bool"},
		{"[2]uint8", "41 00", "want [2]uint8"},
		{"Point", "a1 615901", `field "Y" is not in the schema`},
		{"time.Time", "c1 01", "want a time"},
		{"C", "c1 01", "want embedded CBOR"},
		{"Loop", "01", "nested too deeply"},
	} {
		if _, err := show(t, Line, v.typ, v.data); err == nil || !strings.Contains(err.Error(), v.want) {
			t.Errorf("%s %s: got %v, want %s", v.typ, v.data, err, v.want)
		}
	}
}

func TestArgs(t *testing.T) {
	u := &schema.Update{Params: []*schema.Type{{Kind: schema.String}, {Kind: schema.Bool}}}
	args := func(style Style, u *schema.Update, data string) (string, error) {
		return capture(func(w *bufio.Writer) error { return Args(w, style, Params(u), unhex(t, data)) })
	}
	if got, err := args(Line, u, "82 41ff f5"); got != `("\xff", true)` || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
	if got, err := args(JSON, nil, "82 41ff f5"); got != `["h'ff'","true"]` || err != nil {
		t.Errorf("with no schema, got %s, %v", got, err)
	}
	if _, err := args(Line, u, "81 60"); err == nil {
		t.Error("a missing argument was accepted")
	}
}

func TestName(t *testing.T) {
	for name, want := range map[string]string{
		"bank/main 1": "bank/main 1", "日本": "日本", "": `""`, " a": `" a"`, "a\x1b": `"a\x1b"`, `"a"`: `"\"a\""`,
	} {
		if got := Name(name); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

// FuzzValue checks that all output is printable, and that JSON is valid.
func FuzzValue(f *testing.F) {
	for _, v := range values {
		f.Add(v.typ, unhex(f, v.data))
	}
	f.Fuzz(func(t *testing.T, expr string, data []byte) {
		typ, err := typeOf(expr)
		if err != nil {
			return
		}
		for _, style := range []Style{Line, JSON, Exact} {
			out, err := capture(func(w *bufio.Writer) error { return Value{Type{Shape: typ}, data}.Print(w, style) })
			if !utf8.ValidString(out) || strings.ContainsFunc(out, func(r rune) bool { return !strconv.IsPrint(r) }) {
				t.Errorf("%q is not printable", out)
			}
			if err == nil && style != Line && !json.Valid([]byte(out)) {
				t.Errorf("%s is not JSON", out)
			}
		}
	})
}
