package render

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"math/big"
	"math/rand/v2"
	"net"
	"net/netip"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/timestamppb"
	"google.golang.org/protobuf/types/known/typepb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/internal/schema"
	"github.com/syncgen/syncgen/internal/zone"
	_ "github.com/syncgen/syncgen/runtime/protobuf"
)

var berlin, _ = time.LoadLocation("Europe/Berlin")

type uuid [4]byte

func (u uuid) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%x-%x", u[:2], u[2:]), nil }

func (u *uuid) UnmarshalText(text []byte) error {
	_, err := hex.Decode(u[:], bytes.ReplaceAll(text, []byte("-"), nil))
	return err
}

// A secret's text does not lead back to it.
type secret []byte

func (secret) MarshalText() ([]byte, error)       { return []byte("***"), nil }
func (s *secret) UnmarshalText(text []byte) error { *s = text; return nil }

type phase int8

func (p phase) String() string { return []string{"Queued", "Done"}[p] }

type job struct {
	Owner string
	Wait  time.Duration
	Tags  []string `cbor:"tag list"`
	Next  *job
}

type board struct {
	Jobs  map[string]*job
	Hosts map[netip.Addr]int
}

func valueOf(t *testing.T, v any) Value {
	t.Helper()
	value, err := NewProgram(reflect.TypeFor[board]()).ValueOf(reflect.ValueOf(v))
	if err != nil {
		t.Fatal(err)
	}
	return value
}

func wantRoundTrip(t *testing.T, v Value) {
	t.Helper()
	for _, style := range []Style{Exact, ExactIndented} {
		text := v.Text(style)
		if back, err := Parse(v.Type, text); err != nil || !bytes.Equal(back.Data, v.Data) {
			t.Errorf("%.200s was read as %.100x, %v; want %.100x", text, back.Data, err, v.Data)
		}
	}
}

func TestValuesLookAsPeopleKnowThem(t *testing.T) {
	for _, c := range []struct {
		value       any
		line, exact string
	}{
		{90 * time.Second, "1m30s", `"1m30s"`},
		{uuid{1, 2, 3, 4}, "0102-0304", `"0102-0304"`},
		{netip.MustParsePrefix("10.0.0.0/8"), "10.0.0.0/8", `"10.0.0.0/8"`},
		{netip.Addr{}, "zero", "null"},
		{net.ParseIP("10.0.0.1"), "10.0.0.1", `"10.0.0.1"`},
		{net.IP{10, 0, 0, 1}, "h'0a000001'", `{"$stored":"CgAAAQ=="}`},
		{net.HardwareAddr{1, 2, 3, 4, 5, 6}, "01:02:03:04:05:06", `"01:02:03:04:05:06"`},
		{&url.URL{Scheme: "https", Host: "example.com"}, "https://example.com", `"https://example.com"`},
		{big.NewInt(7), `"7"`, `"7"`},
		{slog.LevelWarn, "WARN", `"WARN"`},
		{[]phase{1, 5}, "[Done, 5]", "[1,5]"},
		{secret("a"), "h'61'", `{"$stored":"YQ=="}`},
		{json.RawMessage(`{"a": 1}`), `{"a": 1}`, `{"a": 1}`},
		{json.RawMessage(`"a"`), `"a"`, `"a"`},
		{json.RawMessage("null"), `"null"`, `{"$stored":"null"}`},
		{json.RawMessage("[\n\x1b"), `"[\n\x1b"`, `{"$stored":"[\n\u001b"}`},
		{json.RawMessage(nil), "nil", "null"},
		{map[uuid]bool{{}: true}, "{0000-0000: true}", `{"0000-0000":true}`},
		{map[time.Duration]int{time.Hour: 1}, "{1h0m0s: 1}", `{"1h0m0s":1}`},
		{map[phase]int{1: 1}, "{Done: 1}", `{"1":1}`},
		{map[netip.Addr]int{{}: 1}, "{zero: 1}", `[[null,1]]`},
		{new([]int), "nil", `{"$pointer":null}`},
		{&map[string]int{"$pointer": 1}, `{"$pointer": 1}`, `{"$pointer":{"$pointer":1}}`},
		{math.Float64frombits(0xfff8000000000000), "NaN", `"NaN(0xfff8000000000000)"`},
		{math.Copysign(0, -1), "-0", "-0"},
		{time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC), "10000-01-01T00:00:00Z", "[253402300800,0,0]"},
		{time.Date(2027, 7, 1, 9, 0, 0, 0, berlin), "2027-07-01T09:00:00+02:00[Europe/Berlin]", `"2027-07-01T09:00:00+02:00[Europe/Berlin]"`},
		{time.Unix(0, 0).In(time.FixedZone("GMT", 0)), "1970-01-01T00:00:00Z(GMT)", `"1970-01-01T00:00:00Z(GMT)"`},
		{zone.Zone{Name: "Mars/Base", Rules: true, Offset: 60}.Time(0, 0), "1970-01-01T00:01:00+00:01[Mars/Base]", `[0,0,60,"[Mars/Base]"]`},
		{durationpb.New(-1500 * time.Millisecond), `"-1.5s"`, `"-1.5s"`},
		{&durationpb.Duration{Seconds: 1 << 40}, "h'08808080808020'", `{"$stored":"CICAgICAIA=="}`},
		{&timestamppb.Timestamp{Seconds: 1}, "1970-01-01T00:00:01Z", `"1970-01-01T00:00:01Z"`},
		{wrapperspb.Int64(0), "0", "0"},
		{wrapperspb.Float(-0.5), "-0.5", "-0.5"},
		{wrapperspb.Bytes(nil), "h''", `""`},
		{&typepb.Type{Name: "T", Fields: []*typepb.Field{{Kind: typepb.Field_TYPE_BOOL, Number: -1}, {Kind: 99}}},
			`{name: "T", fields: [{kind: "TYPE_BOOL", number: -1}, {kind: "99"}]}`, `{"name":"T","fields":[{"kind":"TYPE_BOOL","number":-1},{"kind":"99"}]}`},
		{&structpb.Struct{Fields: map[string]*structpb.Value{"b": structpb.NewNumberValue(0), "aa": {}}},
			`{fields: {"aa": {}, "b": {number_value: 0}}}`, `{"fields":{"aa":{},"b":{"number_value":0}}}`},
		{&descriptorpb.SourceCodeInfo_Location{Path: []int32{1, -2}}, "{path: [1, -2]}", `{"path":[1,-2]}`},
		{&descriptorpb.FileDescriptorProto{WeakDependency: []int32{1}}, "{weak_dependency: [1]}", `{"$stored":"WAE="}`},
	} {
		v := valueOf(t, c.value)
		if line, exact := v.Text(Line), v.Text(Exact); line != c.line || exact != c.exact {
			t.Errorf("%T: got %s and %s, want %s and %s", c.value, line, exact, c.line, c.exact)
		}
		wantRoundTrip(t, v)
	}
}

func TestExactNeedsNoGoTypes(t *testing.T) {
	for _, v := range values {
		shape, err := typeOf(v.typ)
		if err != nil {
			t.Fatal(err)
		}
		wantRoundTrip(t, Value{Type{Shape: shape}, unhex(t, v.data)})
	}
}

func TestDeepValues(t *testing.T) {
	shape, err := typeOf("Point")
	if err != nil {
		t.Fatal(err)
	}
	data := unhex(t, strings.Repeat("a1 63610a62 81", 15_000)+"a0")
	wantRoundTrip(t, Value{Type{Shape: shape}, data})
}

func TestParseWord(t *testing.T) {
	for _, c := range []struct {
		text string
		want any
	}{
		{"ann", "ann"}, {`"a b"`, "a b"}, {"12", "12"}, {"null", "null"}, {`{"`, `{"`}, {"", ""},
		{"-9", -9}, {"true", true}, {"1e3", 1000.0}, {"5m", 5 * time.Minute}, {"null", (*int)(nil)}, {"7", new(7)},
		{"Done", phase(1)}, {"1", phase(1)}, {"10.0.0.1", netip.MustParseAddr("10.0.0.1")}, {"12", big.NewInt(12)},
		{"hi", []byte("hi")}, {"h'6869'", []byte("hi")}, {`"aGk="`, []byte("hi")}, {"[104,105]", []byte("hi")},
		{"2026-03-01 09:30:00Z", time.Date(2026, 3, 1, 9, 30, 0, 0, time.UTC)},
		{"2026-03-01 09:30:00+01:00[Europe/Berlin]", time.Date(2026, 3, 1, 9, 30, 0, 0, berlin)},
		{"\ufeff[1]", []int{1}}, {"[::1]:80", netip.MustParseAddrPort("[::1]:80")},
		{"500ms", durationpb.New(500 * time.Millisecond)}, {"80", wrapperspb.Int64(80)}, {"80", wrapperspb.String("80")},
		{"1.2.3", new(any("1.2.3"))}, {`{"@map[string]any":{"@id":1}}`, new(any(map[string]any{"@id": 1}))},
		{"nil", "nil"}, {`"nil"`, new("nil")}, {"0.0e-999", 0.0}, {`say "hi"`, `say "hi"`},
		{"2031-05-06", time.Date(2031, 5, 6, 0, 0, 0, 0, time.UTC)},
		{`{"owner":"ann", "Wait":"1s", "Next":null, "tag list":[]}`, job{Owner: "ann", Wait: time.Second, Tags: []string{}}},
	} {
		want := valueOf(t, c.want)
		if got, err := ParseWord(want.Type, c.text); err != nil || !bytes.Equal(got.Data, want.Data) {
			t.Errorf("%s as %T: got %x, %v; want %x", c.text, c.want, got.Data, err, want.Data)
		}
	}
}

func TestParseErrors(t *testing.T) {
	for _, c := range []struct {
		typ        any
		text, want string
	}{
		{0, "seven", "seven is not a valid int"},
		{0, "1.5", "1.5 is not a valid int"},
		{0, "", "an empty text is not a valid int"},
		{int8(0), "300", "300 is not a valid int8: value out of range"},
		{new(""), "nil", "write null for no value"},
		{[]byte{}, "nil", "write null for no value"},
		{new(any(1)), "nil", "write null for no value"},
		{"", `"C:\dir"`, "a bad escape"},
		{"", `"open`, "a string does not end"},
		{float32(0), "1e-50", "value out of range"},
		{time.Time{}, "2026-02-30 09:00", "its day is out of range"},
		{time.Time{}, "2026-03-01 09:30:00 CET", "write a time as"},
		{false, "1", "1 is not a valid bool"},
		{time.Second, "5", "5 is not a valid time.Duration: time: missing unit"},
		{phase(0), "Lost", "no constant has that name"},
		{time.Time{}, "noon", "write a time as"},
		{json.RawMessage{}, "{oops", "malformed JSON"},
		{[2]int{}, "[1]", "it needs 2 elements"},
		{uuid{}, "0102-0304-0506", "panic"},
		{job{}, `{"Ownr":1}`, "job has no field Ownr; it has: Next, Owner, Wait, tag list"},
		{job{}, `{"Owner":"a","owner":"b"}`, "Owner is given twice"},
		{job{}, "{\n\"Owner\":\"a\",\n}", "malformed JSON on line 3"},
		{job{}, `{"Owner":"\ud800"}`, "a bad escape"},
		{job{}, `{} {}`, "more follows"},
		{board{}, `{"Jobs":{"a":{"Next":{"Owner":1}}}}`, `at Jobs["a"].Next.Owner: 1 is not a valid string`},
		{job{}, "{\n\"Owner\":\"a\",\n\"Wait\":5\n}", "line 3: at Wait: 5 is not a valid time.Duration"},
		{job{}, "{\n\"Owner\":\"Jos\xe9\"}", "line 2 is not UTF-8"},
		{"", "Jos\xe9", "not UTF-8"},
		{new(any), ` {"on": tru}`, "malformed JSON"},
		{new(any), "1e999", "out of range"},
		{[]byte{}, "[1,300]", "out of range"},
		{time.Time{}, "2026-07-01T09:00:00+01:00[Europe/Berlin]", "the offset in Europe/Berlin is then +02:00"},
		{time.Time{}, "2026-07-01T09:00:00+01:00[Europe/Berln]", "unknown time zone"},
		{time.Time{}, "2026-07-01T09:00:00(CET)", "write a time as"},
		{durationpb.New(0), "80", "missing unit"},
		{wrapperspb.Int32(0), "3000000000", "out of range"},
		{&typepb.Field{}, `{"kind":"BOOL"}`, "has no value BOOL; it has: TYPE_UNKNOWN"},
		{&typepb.Field{}, "bool", "not a valid google.protobuf.Field"},
		{&structpb.Value{}, `{"bool_value":true,"string_value":""}`, "only one of"},
		{rand.NewPCG(1, 2), "seed", "write its stored bytes"},
		{map[int]int{}, `{"1":1,"01":2}`, "given twice"},
	} {
		if _, err := ParseWord(valueOf(t, c.typ).Type, c.text); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s as %T: got %v, want %s", c.text, c.typ, err, c.want)
		}
	}
}

func sampleBoard() board {
	return board{
		Jobs:  map[string]*job{"a.b": {Owner: "ann", Tags: []string{"x", "y", "z"}}, "c": {Next: &job{Wait: time.Second}}},
		Hosts: map[netip.Addr]int{netip.MustParseAddr("10.0.0.1"): 4},
	}
}

// follow returns the usual spelling of a path, and the type that it leads to.
func follow(t Type, text string) (string, error) {
	path, err := ParsePath(text)
	for i := 0; err == nil && i < len(path); i++ {
		var step []byte
		t = t.Indirect()
		step, err = t.ParseStep(path[i])
		if err == nil {
			path[i], t = t.StepText(step), t.After(step)
		}
	}
	return fmt.Sprint(path, " ", t), err
}

func TestPaths(t *testing.T) {
	for path, want := range map[string]string{
		"Jobs.c.Next.Wait":           `Jobs["c"].Next.Wait time.Duration`,
		"\ufeff .jobs[c].Next\r\n":   `Jobs["c"].Next *job`,
		`Jobs["a.b"]["tag list"][1]`: `Jobs["a.b"]["tag list"][1] string`,
		"Jobs[a.b].tag list.3":       `Jobs["a.b"]["tag list"][3] string`,
		`Jobs[""]`:                   `Jobs[""] *job`,
		"Hosts[10.0.0.1]":            `Hosts["10.0.0.1"] int`,
		"Jobs.c.Wait.x":              "a value of type time.Duration has no part x",
		"Jobs.c.tag list[-1]":        "-1 is not an index",
		"Jobs[c":                     "a bracket is not closed",
		"Jobs.":                      "a step is empty",
		"Jobs..Owner":                "a step is empty",
		"Jobs[]":                     "write a key in brackets",
		"Jobs['c']":                  "write a key in brackets",
		`Jobs["c]`:                   "write a key in brackets",
		`Jobs."a.b".Owner`:           `Jobs["a.b"].Owner string`,
		`Jobs.["a.b"]`:               `Jobs["a.b"] *job`,
		"Jobs.o'brien":               `Jobs["o'brien"] *job`,
		"Jobs.'c'":                   "write a key in brackets",
		"Jobs[“c”]":                  "write a key in brackets",
		"Jobs[ c ]":                  "write a key in brackets",
		"Jobs.c]":                    "write a key in brackets",
		`Jobs."c`:                    "write a key in brackets",
		"Jobs[c]Owner":               "want a dot or a bracket before Owner",
		"Jobs.caf\xe9":               "not UTF-8",
		"Job":                        "board has no field Job; it has: Hosts, Jobs",
	} {
		got, err := follow(valueOf(t, sampleBoard()).Type, path)
		if err == nil && got != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %s, %v; want %s", path, got, err, want)
		}
	}
}

func TestDiff(t *testing.T) {
	changed := sampleBoard()
	changed.Jobs["a.b"].Tags = []string{"y", "z"}
	changed.Jobs["c"].Next.Wait = 0
	changed.Jobs["d"] = nil
	changed.Hosts = nil

	var got strings.Builder
	for d := range Diff(valueOf(t, sampleBoard()), valueOf(t, changed)) {
		fmt.Fprint(&got, d.Path)
		for _, side := range []*Value{d.Old, d.New} {
			if got.WriteString(" | "); side != nil {
				got.WriteString(side.Text(Line))
			}
		}
		got.WriteString("\n")
	}
	const want = "Jobs[\"c\"].Next.Wait | 1s | 0s\nJobs[\"d\"] |  | nil\nJobs[\"a.b\"][\"tag list\"][0] | \"x\" | \nHosts | {10.0.0.1: 4} | nil\n"
	if got.String() != want {
		t.Errorf("got\n%s", &got)
	}
}

// A queue that has moved on differs at its ends alone, as the log says of it.
func TestDiffAlignsLists(t *testing.T) {
	list := Type{Shape: &schema.Type{Kind: schema.Slice, Elem: &schema.Type{Kind: schema.Int, Size: 64}}}
	old, _ := Parse(list, "[1,2,3,4,5,6,7]")
	now, _ := Parse(list, "[2,3,4,5,6,7,8]")
	var got []string
	for d := range Diff(old, now) {
		got = append(got, fmt.Sprint(d.Path, " ", d.Old != nil, d.New != nil))
	}
	if want := []string{"[0] true false", "[6] false true"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// FuzzParse checks that whatever is accepted is a value that prints, and reads back.
func FuzzParse(f *testing.F) {
	for _, v := range values {
		f.Add(v.typ, v.json)
	}
	f.Fuzz(func(t *testing.T, expr, text string) {
		shape, err := typeOf(expr)
		if err != nil {
			return
		}
		if v, err := ParseWord(Type{Shape: shape}, text); err == nil {
			wantRoundTrip(t, v)
		}
	})
}

// FuzzMessage checks that any bytes print as a message, and read back as they were.
func FuzzMessage(f *testing.F) {
	text := "state S version=1\nfield V M\ntype M binary\nmessage M\nnumber 1 m message M\n"
	for i, name := range slices.Sorted(maps.Keys(scalars)) {
		if scalars[name].shape != nil {
			text += fmt.Sprintf("number %d a%[1]d %s\nnumber %d b%[3]d map[sint32]%[2]s\nnumber %[4]d c%[4]d []%[2]s\n", i+2, name, i+20, i+40)
		}
	}
	s, err := schema.Parse(text)
	if err != nil {
		f.Fatal(err)
	}
	f.Add([]byte("\x0a\x02\x10\x01"))
	f.Add([]byte("\xa2\x01\x04\x08\x01\x10\x01\xc2\x02\x02\x01\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		wantRoundTrip(t, Value{Type{Shape: s.Type.Field("V")}, cbor.AppendBytes(nil, data)})
	})
}
