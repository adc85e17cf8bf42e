package lock

import (
	"bytes"
	"go/token"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/syncgen/syncgen/internal/schema"
)

// meant returns an entry whose one number, at "Jobs[].a b", has the type in the
// sketch: a name, and then its constants.
func meant(t *testing.T, fields, sketch string) []Entry {
	t.Helper()
	e := entry(t, "T", 0, `state S version=1;field Jobs []*Job;`+fields+`type Job struct;field "a b" int64;field Next *Job`)
	if words := strings.Fields(sketch); len(words) > 0 {
		m := Meaning{Name: words[0], Pos: token.Position{Filename: words[0]}}
		for _, pair := range words[1:] {
			name, value, _ := strings.Cut(pair, "=")
			m.Constants = append(m.Constants, Constant{name, value})
		}
		site, _ := e.State.Site("Jobs[].a b")
		e.Meanings = map[*schema.Type]Meaning{site.Type: m}
	}
	return []Entry{e}
}

func TestMeanings(t *testing.T) {
	const phase = "Phase A=0 B=1"
	for _, tc := range []struct {
		name, old, code string
		want            []string
	}{
		{"unchanged", phase, phase, nil},
		{"appended", phase, phase + " C=2", nil},
		{"last removed", phase, "Phase A=0", nil},
		{"enum renamed", phase, "Stage A=0 B=1", nil},
		{"constant replaced", phase, "Phase A=0 C=1", []string{"refusal Phase|B as C|`constants Phase A=0 C=1`"}},
		{"enum renamed and constant replaced", phase, "Stage A=0 C=1", []string{"refusal Stage|B as C"}},
		{"synonym removed", phase + " C=1", phase, nil},
		{"inserted", phase, "Phase A=0 C=1 B=2", []string{"refusal Phase|B from 1 to 2|`constants Phase A=0 C=1 B=2`"}},
		{"renamed and swapped", phase + " C=2", "Stage A=0 C=1 B=2", []string{"refusal Stage|B from 1 to 2, C from 2 to 1"}},
		{"own type named", "", "Cents", nil},
		{"own type renamed", "Cents", "Dollars", []string{"notice T.Jobs|from Cents to Dollars"}},
		{"unit gained", "", "time.Duration", []string{"refusal T.Jobs|from int64 to time.Duration"}},
		{"unit lost", "time.Duration", "", []string{"refusal T.Jobs|from time.Duration to int64"}},
		{"unit changed", "time.Duration", "time.Month", []string{"refusal T.Jobs|from time.Duration to time.Month"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			old, _ := Update("lock", nil, meant(t, "", tc.old))
			code := meant(t, "", tc.code)
			_, findings := Update("lock", old, code)
			if expect(t, findings, tc.want...); len(findings) > 0 && !findings[0].Notice {
				_, findings = Update("lock", accept(t, old, findings[0].Message), code)
				expect(t, findings)
			}
		})
	}
}

func TestConstantReplacedInTwoSteps(t *testing.T) {
	var old []byte
	for _, sketch := range []string{"Phase A=0 B=1 C=2", "Phase A=0 B=1", "Stage A=0 B=1 D=3"} {
		next, findings := Update("lock", old, meant(t, "", sketch))
		expect(t, findings)
		old = next
	}
	_, findings := Update("lock", old, meant(t, "", "Stage A=0 B=1 E=2 D=3"))
	expect(t, findings, "refusal Stage|C as E")
	_, findings = Update("lock", old, meant(t, "", "Stage A=0 B=1 C=2 D=3"))
	expect(t, findings)
}

// accept edits a lock as a refusal says.
func accept(t *testing.T, lock []byte, message string) []byte {
	t.Helper()
	if m := regexp.MustCompile("add `(.*)` to the entry").FindStringSubmatch(message); m != nil {
		return append(lock, m[1]...)
	}
	m := regexp.MustCompile("line (\\d+) of lock(?: to `(.*)`)?").FindStringSubmatch(message)
	if m == nil {
		t.Fatalf("no line accepts %s", message)
	}
	text := strings.Split(string(lock), "\n")
	n, _ := strconv.Atoi(m[1])
	text[n-1] = m[2]
	return []byte(strings.Join(text, "\n"))
}

func TestMeaningsThatOnlySeemNew(t *testing.T) {
	first := lines(`state S version=1;field Jobs []*Job;type Job struct;field "a b" int64;field Next *Job`)
	_, findings := Update("lock", bytes.Replace(first, []byte("\n"), []byte(" format=1\n"), 1), meant(t, "", "time.Duration"))
	expect(t, findings, "refusal T.Jobs|from int64 to time.Duration")
	old, findings := Update("lock", first, meant(t, "", "time.Duration"))
	expect(t, findings)
	_, findings = Update("lock", old, meant(t, "field Current Job;", "time.Duration")) // a shorter path
	expect(t, findings)
}

func TestMigrations(t *testing.T) {
	const v1, v2 = "state S version=1;field A bool", "state S version=2;field B string"
	code := []Entry{entry(t, "T1", 0, v1), entry(t, "T2", 1, v2)}
	old, _ := Update("lock", nil, code)
	code[1].Migration.Fingerprint = "2"
	_, findings := Update("lock", old, code)
	expect(t, findings, "notice T2|the migration from T1 to T2 changed")
	code[1].Migration = Migration{}
	_, findings = Update("lock", old, code)
	expect(t, findings, "refusal T2|no migration leads from T1|func(T1) (T2, error)")
}
