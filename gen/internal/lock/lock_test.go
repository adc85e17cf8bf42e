package lock

import (
	"bytes"
	"fmt"
	"go/token"
	"strings"
	"testing"

	"github.com/syncgen/syncgen/internal/schema"
)

// lines turns a one-line sketch into text, with semicolons for line breaks.
// An empty sketch is no file at all.
func lines(sketch string) []byte {
	return append([]byte(nil), strings.ReplaceAll(sketch, ";", "\n")...)
}

// entry makes an Entry from a sketch. Each position's file name says what is there.
func entry(t testing.TB, goName string, migratesFrom int, sketch string) Entry {
	t.Helper()
	s, err := schema.Parse(string(lines(sketch)))
	if err != nil {
		t.Fatal(err)
	}
	e := Entry{State: s, GoName: goName, Migration: Migration{From: migratesFrom, Fingerprint: "1"}, Pos: token.Position{Filename: goName}, Members: map[string]token.Position{}}
	for _, f := range s.Type.Fields {
		e.Members["field:"+f.Name] = token.Position{Filename: goName + "." + f.Name}
	}
	for _, u := range s.Updates {
		e.Members["update:"+u.ID] = token.Position{Filename: goName + "." + u.ID + "()"}
	}
	return e
}

// expect checks that there is a finding for each want, in order. A want is the
// finding's kind and position, then fragments of its message, with "|" between.
func expect(t *testing.T, findings []Finding, want ...string) {
	t.Helper()
	if len(findings) != len(want) {
		t.Fatalf("got %d findings, want %d: %v", len(findings), len(want), findings)
	}
	for i, f := range findings {
		kind := "refusal"
		if f.Notice {
			kind = "notice"
		}
		parts := strings.Split(want[i], "|")
		if got := fmt.Sprint(kind, " ", f.Pos); got != parts[0] {
			t.Errorf("got %s, want %s: %s", got, parts[0], f.Message)
		}
		for _, part := range parts[1:] {
			if !strings.Contains(f.Message, part) {
				t.Errorf("%q lacks %q", f.Message, part)
			}
		}
	}
}

func TestChangesWithinAVersion(t *testing.T) {
	const job = ";type Job struct;field Owner string"
	for _, tc := range []struct {
		name, old, code string
		want            []string
	}{
		{"additions", "field A bool;update U() body=1", "field A bool;field B bool;update U(bool) body=1;update V() body=2", nil},
		{"widening", "field N int32", "field N int64", nil},
		{"retiring", "update U() body=1", "update U() body=1 retired", nil},
		{"dropped field", "field A bool", "dropped A", nil},
		{"renamed struct", "field J Job" + job, "field J Task;type Task struct;field Owner string", nil},
		{"dropped update", "update U() body=1", "dropped U", nil},
		{"new body", "update U() body=1", "update U() body=2", nil},
		{"retyped", "field N int64", "field N string",
			[]string{"refusal T.N|field N changed from int64 to string|`//syncgen:state id=S version=2`|`//syncgen:migrate`|-reset"}},
		{"narrowed", "field N []int64", "field N []int32", []string{"refusal T.N|N[] narrowed from int64 to int32|-reset"}},
		{"retyped parameter", "update U(bool) body=1", "update U(string) body=1", nil},
		{"removed parameter", "update U(bool) body=1", "update U() body=1", nil},
		{"field of a parameter removed", "update U(Job) body=1" + job, "update U(Job) body=1;type Job struct", nil},
		{"renamed field", "field N int64", "field A bool;field Total int64",
			[]string{"refusal T.Total|now Total|`cbor:\"N\"`|`//syncgen:dropped N` to T|-reset"}},
		{"renamed update", "update Add(int64) body=1", "update Increase(int64) body=1", nil},
		{"removed update", "update U() body=1", "", nil},
		{"nested removal, once", "field Jobs []Job;update U(Job) body=1" + job, "field Jobs []Job;update U(Job) body=1;type Job struct",
			[]string{"refusal T.Jobs|Jobs[].Owner|`//syncgen:dropped Owner` to Job"}},
		{"reused field", "dropped A", "field A bool", []string{"refusal T.A|A was dropped|another name|-reset"}},
		{"reused update", "dropped U", "dropped U;update U() body=1", nil},
		{"new case", "field R R;type R oneof;case A bool", "field R R;type R oneof;case A bool;case B bool", nil},
		{"removed case", `field R R;type R oneof;case A bool;case "*A" *bool`, "field R R;type R oneof;case B bool",
			[]string{"refusal T.R|case R.(*A)|`//syncgen:oneof A=NEWTYPE|`//syncgen:dropped A` to R"}},
		{"dropped case", `field R R;type R oneof;case A bool;case "*A" *bool`, "field R R;type R oneof;dropped A", []string{"notice T.R|will not open"}},
		{"new map", "", "field M map[string]bool", nil},
		{"new nested map", "field J []Job" + job, "field J []Job" + job + ";field M [1]map[string]bool", nil},
		{"forgotten drop", "field J Job" + job + ";dropped X", "field J Job" + job, []string{"refusal T.J|keep `//syncgen:dropped X` on Job"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			const head = "state S version=1;"
			_, findings := Update("lock", lines(head+tc.old), []Entry{entry(t, "T", 0, head+tc.code)})
			expect(t, findings, tc.want...)
		})
	}
}

func TestChangesOfStates(t *testing.T) {
	const v1, v2, v3 = "state S version=1;field A bool;", "state S version=2;field B string;", "state S version=3;field C int8;"
	e := func(goName string, from int, sketch string) Entry { return entry(t, goName, from, sketch) }
	for _, tc := range []struct {
		name, old string
		code      []Entry
		want      []string
	}{
		{"first run", "", []Entry{e("T", 0, v2)}, nil},
		{"migration", v1, []Entry{e("T2", 1, v2), e("T1", 0, v1)}, nil},
		{"chain", v1, []Entry{e("T1", 0, v1), e("T2", 1, v2), e("T3", 2, v3)}, nil},
		{"migration from another package", v1, []Entry{e("T2", 1, v2)}, nil},
		{"old version deleted", v1 + v2, []Entry{e("T2", 0, v2)}, []string{"notice T2|version 1 of state S"}},
		{"moved", v1, nil, []string{"notice lock:1:1|keep its id"}},
		{"moved, and another added", v1, []Entry{e("U", 0, "state U version=1;field X string")}, []string{"notice lock:1:1"}},
		{"raised in place", v1, []Entry{e("T", 0, v2)}, []string{"refusal T|`//syncgen:state id=S`|func(Old) (T, error)|-reset"}},
		{"broken chain", v1, []Entry{e("T1", 0, v1), e("T2", 0, v2), e("T3", 2, v3)}, []string{"refusal T2|func(T1) (T2, error)"}},
		{"chain past the stored version", v1 + v2, []Entry{e("T1", 0, v1), e("T2", 1, v2), e("T3", 1, v3)}, []string{"refusal T3|func(T2) (T3, error)"}},
		{"lowered", v1 + v2, []Entry{e("T1", 0, v1)}, []string{"refusal T1|`//syncgen:state id=S version=2`|-reset"}},
		{"renamed", v2, []Entry{e("R", 0, "state R version=1;field B string")}, []string{"refusal R|`//syncgen:state id=S version=2`|lock:1|-reset"}},
		{"renamed with its field", v1, []Entry{e("R", 0, "state R version=1;field Z bool")}, []string{"refusal R|`//syncgen:state id=S`"}},
		{"one id twice", "", []Entry{e("A", 0, v1), e("B", 0, v1)}, []string{"refusal B|A and B"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			_, findings := Update("lock", lines(tc.old), tc.code)
			expect(t, findings, tc.want...)
		})
	}
}

func TestOneUpdateIDTwice(t *testing.T) {
	e := entry(t, "T", 0, "state S version=1;update U() body=1")
	e.State.Updates = append(e.State.Updates, e.State.Updates[0])
	_, findings := Update("lock", nil, []Entry{e})
	expect(t, findings, "refusal T.U()|two updates")
}

func TestContents(t *testing.T) {
	const a, b = "state A version=1\n\tfield X bool\n", "state B version=1\n\tfield Y string\n"
	const want = header + "\n" + a + "\n" + b
	both := []Entry{entry(t, "B", 0, b), entry(t, "A", 0, a)}
	check := func(name, old string, entries []Entry, hidden ...string) {
		t.Helper()
		if got, findings := Update("lock", append([]byte(nil), old...), entries, hidden...); string(got) != want || findings != nil {
			t.Errorf("%s: got %v and\n%s", name, findings, got)
		}
	}
	check("no lock", "", both)
	check("current", want, both)
	check("from Windows", "\ufeff"+strings.ReplaceAll(want, "\n", "\r\n"), both)
	check("with formats", strings.Replace(a, "\n", " format=1\n", 1)+strings.Replace(b, "\n", " format=2\r\n", 1), both[:1], "A")
	check("hidden", want, both[:1], "A")

	if got, _ := Update("lock", []byte(want), nil); got != nil {
		t.Errorf("with no states, got\n%s", got)
	}
	if got, _ := Update("lock", []byte(want), []Entry{entry(t, "A", 0, "state A version=1")}); string(got) != want {
		t.Errorf("after a refusal, got\n%s", got)
	}
}

const conflicted = "state S version=1;<<<<<<< HEAD\r;field A bool;||||||| base;field Base bool;=======\r;field B bool;>>>>>>> theirs;field C bool"

func TestMergeConflict(t *testing.T) {
	merged := entry(t, "T", 0, "state S version=1;field A bool;field B bool;field C bool")
	next, findings := Update("lock", lines(conflicted), []Entry{merged})
	if expect(t, findings); !bytes.HasSuffix(next, []byte(merged.State.String())) {
		t.Errorf("got\n%s", next)
	}

	_, findings = Update("lock", lines(conflicted), []Entry{entry(t, "T", 0, "state S version=1")})
	expect(t, findings, "refusal T|field A", "refusal T|field C", "refusal T|field B")

	_, findings = Update("lock", lines(conflicted), nil, "S")
	expect(t, findings, "refusal lock:1:1|-tags")
}

func TestDamagedLock(t *testing.T) {
	for old, want := range map[string]string{
		"# note;;junk": "refusal lock:3:1|\"state\" line|version control|-reset",
		"state A version=1;;state B version=1;field X what": "refusal lock:4:1|unknown type what",
		"state A version=1;state A version=1":               "refusal lock:2:1|listed twice",
		"state A version=1;<<<<<<< HEAD":                    "refusal lock:2:1|does not end",
		"# only a comment;":                                 "refusal lock:1:1|lists no state|-reset",
		"state A version=1;value X":                         "refusal lock:2:1|want value PATH TYPE",
		"state A version=1;constants T A":                   "refusal lock:2:1|NAME=VALUE",
		"state A version=1;migrate":                         "refusal lock:2:1|want migrate",
		"state A version=1;=======":                         "refusal lock:2:1|stray",
	} {
		_, findings := Update("lock", lines(old), nil)
		expect(t, findings, want)
	}
}

// FuzzUpdate checks that whatever a lock holds, the next one is stable.
func FuzzUpdate(f *testing.F) {
	const code = "state S version=2;field A bool;field B bool;field C bool;dropped D;update U(Job) body=1;type Job struct;field N int64"
	f.Add(lines(conflicted))
	f.Add(lines(code + ";state H version=1;field L #1;type #1 = []#1"))
	entries := []Entry{entry(f, "T", 1, code)}
	f.Fuzz(func(t *testing.T, old []byte) {
		next, findings := Update("lock", old, entries, "H")
		for _, finding := range findings {
			if !finding.Notice {
				return
			}
		}
		if again, findings := Update("lock", next, entries, "H"); findings != nil || !bytes.Equal(again, next) {
			t.Errorf("got %v and\n%s\nafter\n%s", findings, again, next)
		}
	})
}
