package fingerprint_test

import (
	"go/types"
	"strings"
	"testing"

	"github.com/syncgen/syncgen/gen/internal/fingerprint"
	"github.com/syncgen/syncgen/gen/internal/probe"
)

// The mutator is the first function of the top package.
const program = `-- app.go --
package app

import (
	"errors"
	"fmt"
	"math"
	"sort"
	"strings"

	"example.com/app/util"
)

func (q *Queue) Submit(name, owner string, tries int) (id int, err error) {
	if len(q.Jobs) >= limit || q.Next == math.MaxInt {
		return 0, ErrFull
	}
	job := Job{Name: strings.ToLower(name), Tries: util.Clamp(tries) * weights[owner]}
scan:
	for _, tag := range q.Tags[1:] {
		switch tag {
		case "stop":
			break scan
		}
		job.Note = fmt.Sprint(Level(depth(tries)))
	}
	sort.Sort(byLength(q.Tags))
	q.Version++
	q.Jobs[q.Next] = job
	q.Next = func(a, b int) int { return a - b }(q.Next, -1)
	return q.Next, nil
}

const limit = 100

var ErrFull = errors.New("full")
var weights = map[string]int{}

func init() { weights["root"] = 2 }

type Meta struct{ Version int }

type Queue struct {
	Meta
	Jobs map[int]Job
	Next int
	Tags []string
}

type Job struct {
	Name  string
	Note  string
	Tries int
}

type Level int

func (l Level) String() string { return "level" }
func (l Level) Unused() int    { return 7 }

type byLength []string

func (l byLength) Len() int           { return len(l) }
func (l byLength) Less(i, j int) bool { return len(l[i]) < len(l[j]) }
func (l byLength) Swap(i, j int)      { l[i], l[j] = l[j], l[i] }

func depth(n int) int {
	if n == 0 {
		return 0
	}
	return 1 + depth(n/2)
}

// more
-- util/util.go --
package util

func Clamp(n int) int { return min(n, 5) }
`

func digest(t *testing.T, archive string) string {
	t.Helper()
	p := probe.Load(t, archive)
	return fingerprint.Of(p.Program, p.Funcs[0].Obj.(*types.Func))
}

// Lock files and logs hold fingerprints, so this one must never change.
func TestPinned(t *testing.T) {
	if got, want := digest(t, program), "9a7f9747a38a1316"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestEdits(t *testing.T) {
	const same, differs = true, false
	for _, edit := range []struct {
		name     string
		same     bool
		replaced []string
	}{
		{"comment", same, []string{"q.Version++", "// Count it.\nq.Version++ /* once */"}},
		{"layout", same, []string{"return 0, ErrFull", "return (0),\n\n(ErrFull);;", `"stop"`, "`stop`"}},
		{"local", same, []string{"job", "task"}},
		{"parameter", same, []string{"owner", "user", "a, b int", "x int, y int", "a - b", "x - y"}},
		{"receiver", same, []string{"(q *", "(self *", "q.", "self."}},
		{"label", same, []string{"scan", "outer"}},
		{"import alias", same, []string{`"strings"`, `str "strings"`, "strings.", "str."}},
		{"type names", same, []string{"Queue", "Backlog", "Level", "Rank", "Job{", "Task{", "]Job", "]Task", "type Job", "type Task"}},
		{"method and helper names", same, []string{"Submit", "Add", "depth", "height", "Clamp", "Limit"}},
		{"constant and variable names", same, []string{"limit", "most", "ErrFull", "errFull", "weights", "shares"}},
		{"constant spelling", same, []string{"= 100", "= 10 * 0xa"}},
		{"field with a tag", same, []string{"Next int", "Serial int `cbor:\"Next\"`", "q.Next", "q.Serial"}},
		{"literal's field with a tag", same, []string{"Name  string", "Title string `cbor:\"Name\"`", "Name:", "Title:"}},
		{"embedded field spelled out", same, []string{"q.Version", "q.Meta.Version"}},
		{"new field", same, []string{"\tMeta\n", "\tExtra bool\n\tMeta\n"}},
		{"unused trailing parameter", same, []string{"tries int)", "tries int, _ bool)"}},
		{"helper moved between packages", same, []string{"util.Clamp", "clamp", "// more", "func clamp(n int) int { return min(n, 5) }"}},
		{"helper moved between files", same, []string{"func depth", "-- other.go --\npackage app\nfunc depth"}},
		{"unreached method", same, []string{"return 7", "return 8"}},
		{"unrelated code", same, []string{"// more", `func init() { println(weights["x"]) }`}},

		{"operator", differs, []string{">= limit", "> limit"}},
		{"constant", differs, []string{"= 100", "= 101"}},
		{"string", differs, []string{`"stop"`, `"halt"`}},
		{"parameters swapped", differs, []string{"name, owner string", "owner, name string"}},
		{"closure's parameters swapped", differs, []string{"a, b int", "b, a int"}},
		{"other field", differs, []string{"job.Note", "job.Name"}},
		{"field's stored name", differs, []string{"Next int", "Next int `cbor:\"Serial\"`"}},
		{"other bound", differs, []string{"[1:]", "[:1]"}},
		{"other branch", differs, []string{"break scan", "continue scan"}},
		{"other library function", differs, []string{"ToLower", "ToUpper"}},
		{"helper", differs, []string{"n/2", "n/3"}},
		{"helper in another package", differs, []string{"min(n, 5)", "min(n, 6)"}},
		{"variable's initialiser", differs, []string{`"full"`, `"busy"`}},
		{"init function", differs, []string{"] = 2", "] = 3"}},
		{"method reached through fmt", differs, []string{`"level"`, `"rank"`}},
		{"method reached through an interface", differs, []string{"]) < len", "]) > len"}},
		{"width of a type", differs, []string{"type Level int", "type Level int8"}},
	} {
		t.Run(edit.name, func(t *testing.T) {
			edited := strings.NewReplacer(edit.replaced...).Replace(program)
			if edited == program {
				t.Fatal("the edit changes nothing")
			}
			if same := digest(t, edited) == digest(t, program); same != edit.same {
				t.Errorf("same fingerprint: got %v, want %v", same, edit.same)
			}
		})
	}
}
