package footprint_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/syncgen/syncgen/internal/test/scripttest"
)

var firstSeed = flag.Uint64("seed", 1, "the first seed of TestRandomMutators")

// TestRandomMutators generates code for mutators that nobody would think of writing.
// The harness runs each on random states, and compares the patch and the undo that its
// footprint gives with the whole state.
func TestRandomMutators(t *testing.T) {
	programs, mutators, rounds := uint64(1), 150, 30
	if os.Getenv("SYNCGEN_TORTURE") != "" {
		programs, mutators, rounds = 8, 300, 40
	}
	dir := t.TempDir()
	for seed := *firstSeed; seed < *firstSeed+programs; seed++ {
		writeScript(t, filepath.Join(dir, fmt.Sprint("seed", seed, ".txtar")), randomBodies(seed, mutators), rounds)
	}
	scripttest.Run(t, dir)
}

// TestTrickyMutators gives the same harness mutators whose keys are easy to get wrong.
// Each comes twice, the second time with so much more code that its calls are summarised.
func TestTrickyMutators(t *testing.T) {
	var bodies []string
	for _, body := range tricky {
		bodies = append(bodies, body+"\n", "s.replant(n, m)\n"+body+"\n")
	}
	dir := t.TempDir()
	writeScript(t, filepath.Join(dir, "tricky.txtar"), bodies, 200)
	scripttest.Run(t, dir)
}

var tricky = []string{
	// These read a key from a slice's spare capacity.
	`s.Ptr.Steps = s.Ptr.Steps[:s.Stack[:n][0]]`,
	`s.Queue = s.Queue[:1]; for _, id := range s.Queue { s.Names[id] += "x" }`,
	`for _, id := range ids[:n] { s.Names[id] += "x" }`,
	`for _, id := range s.Queue[:n:n] { s.Names[id] += "x" }`,
	`s.Names[s.Items[:n][0].ID] += "x"`,
	`s.Names[s.Waiting[:n][0].ID] += "x"`,
	`for k := range s.Items[:n][0].Counts { s.M[k]++ }`,
	`s.Names[s.Items[:n][0].last().ID] += "x"`,
	`s.Queue = s.Queue[:n]; s.Names[s.head()] += "x"`,
	`for _, id := range front(s.Queue, n) { s.Names[id] += "x" }`,
	`s.Queue = slices.Grow(s.Queue, 9)[:len(s.Queue)+1]; s.Names[s.Queue[len(s.Queue)-1]] += "x"`,
	`var list []int; for _, id := range ids { list = append(list, id+1) }; s.Names[list[:4][3]] += "x"`,
	`if n <= len(s.Queue)+1 { for _, id := range s.Queue[:n] { s.Names[id] += "x" } }`,
	`if n <= len(s.Queue) || m > 0 { for _, id := range s.Queue[:n] { s.Names[id] += "x" } }`,
	`if n <= len(s.Stack) { for _, id := range s.Queue[:n] { s.Names[id] += "x" } }`,
	`for i := range s.Queue { s.Names[s.Queue[:i+2][i+1]] += "x" }`,
	`if s.Queue[:n][0] > 0 { m++ }; s.Names[m] += "x"`,

	// The second append overwrites the first, if both find spare capacity.
	`list := append(s.Queue, n); _ = append(s.Queue, m+4); s.Names[list[len(list)-1]] += "x"`,
	`list := append(s.Waiting, job); _ = append(s.Waiting, s.Ptr); s.Names[list[len(list)-1].ID] += "x"`,
	`s.Names[second(s.Waiting, job, s.Ptr).ID] += "x"`,
}

// writeScript writes the harness, with a mutator for each of bodies.
func writeScript(t *testing.T, path string, bodies []string, rounds int) {
	t.Helper()
	harness, err := os.ReadFile("../../../testdata/analysis/property/harness.txtar")
	if err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, append(harness, program(bodies, rounds)...), 0o666); err != nil {
		t.Fatal(err)
	}
}

func randomBodies(seed uint64, mutators int) (bodies []string) {
	for i := range mutators {
		a := author{Rand: rand.New(rand.NewPCG(seed, uint64(i))), theme: 7 * i}
		body := a.block(2+a.IntN(4), 3)
		if i%5 == 0 {
			body = "s.replant(n, m)\n" + body
		}
		bodies = append(bodies, body)
	}
	return bodies
}

// program returns the files that the harness lacks.
func program(bodies []string, rounds int) string {
	var code, updates, sources strings.Builder
	for i, body := range bodies {
		source := fmt.Sprintf("func (s *S) M%d(%s) (err error) {\n%sreturn nil\n}\n", i, parameters, body)
		fmt.Fprintf(&code, "\n//syncgen:update\n//syncgen:allow it may share a pointer\n%s", source)
		fmt.Fprintf(&updates, "SM%dUpdate{},\n", i)
		fmt.Fprintf(&sources, "%q,\n", source)
	}
	return fmt.Sprintf(files, &code, rounds, &updates, &sources)
}

const files = `-- mutators.go --
package app

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"example.com/app/other"
	"github.com/syncgen/syncgen/runtime"
)

var _, _, _, _, _, _ = fmt.Sprint, maps.Copy[map[int]int, map[int]int], slices.Max[[]int], strconv.Itoa, strings.Cut, other.Bump
%s
-- mutators_test.go --
package app

const rounds = %d

var updates = []SUpdate{
%s}

var sources = []string{
%s}
`

const parameters = "at runtime.Stamp, a, b string, n, m int, pair Pair, job *Job, ids []int, pairs []Pair, more map[string]int"

// grammar lists what each hole can become. A hole is written <name>, and <+name>
// declares a variable of that kind for the rest of the block. <=1> repeats what the
// first hole has become. The choices without holes come first.
var grammar = map[string][]string{
	"int": {
		"n", "n", "m", "s.Next", "s.N", "pair.B", "job.ID", "int(at.Revision)", "s.head()", "int(at.Time.Unix())",
		"<intvar>", "<intvar>", "<intvar>", "<int>+1", "<int>-1", "<int>*2", "(<int>+<int>)", "<int>%3", "8/<int>", "min(<int>, <int>)",
		"len(<list>)", "len(<list>)-1", "len(<map>)", "len(<string>)", "s.find(<string>)", "int(uint8(<int>))", "s.newID()",
		"either(<bool>, <int>, <int>)", "slices.Index(<list>, <int>)", "pop(&<listvar>)", "other.Rotate(<list>)", "<list>[0]", "<list>[0]",
	},
	"index": {"0", "0", "1", "n", "m", "<int>"},
	"intvar": {
		"n", "s.N", "s.Next", "pair.B", "<map>[<string>]", "<map>[<string>]", "<map>[<string>]", "<list>[<index>]", "<job>.Tries", "<job>.Tries", "<job>.ID",
		"s.Ring[<int>%3]", "s.Items[<index>].Tries", "s.Pairs[<pair>]", "s.Boxed[<int>]", "s.Boxed[<string>]", "*<pointer>",
	},
	"pointer": {"(&n)", "(&s.N)", "(&s.Next)", "(&<job>.ID)", "(&<list>[<index>])"},
	"string": {
		"a", "a", "b", `"a"`, "s.Name", "pair.A", "job.Name",
		"<stringvar>", "<stringvar>", "s.Values[<string>].Name", "strings.ToLower(<string>)", "(<string>+short(<string>))", "initial(<string>)", "(<string>+a)[:1]",
		`fmt.Sprintf("%s", Label(<string>))`, "strconv.Itoa(<int>)", `strings.Split(<string>, "b")[0]`, "either(<bool>, <string>, <string>)",
		"string([]byte(<string>))", `strings.Join([]string{<string>, short(<string>)}, "")`, "pairs[<index>].A", "(<pair>).A",
	},
	"stringvar": {"a", "b", "s.Name", "pair.A", "<job>.Name", "s.Names[<int>]", "s.Items[<index>].Name"},
	"pair":      {"pair", "(Pair{<string>, <int>})", "(Pair{A: <string>})", "pairs[<index>]"},
	"bool":      {"n > 1", "a == b", "m != 0", "<int> < <int>", "<job> != nil", "<map> == nil", "len(<list>) > 1", "len(<map>) == 0", "!(<bool>)", "(<bool> && <bool>)"},
	"map": {
		"s.M", "s.M", "s.Other", "more", "s.IDs", "<mapvar>", "<mapvar>", "s.Nested[<string>]", "s.inner(<string>)", "s.Values[<string>].Counts",
		"either(<bool>, <map>, <map>)", "maps.Clone(<map>)",
	},
	"mapvar": {"s.M", "s.Other", "s.Config.Limits", "s.Nested[<string>]", "s.Nested[<string>]", "<job>.Counts"},
	"list": {
		"s.Queue", "s.Queue", "s.Stack", "ids", "<listvar>", "s.Lists[<string>]", "<list>[1:]", "<list>[:<index>]", "<list>[<index>:]", "s.Ring[:]",
		"append(<list>, <int>)", "append(<list>, few(<list>)...)", "slices.Clone(<list>)", "([]int{<int>, <int>, 1, 2})", "make([]int, 4)",
		"either(<bool>, <list>, <list>)", "s.Values[<string>].Steps", "[]int(s.Heap)",
	},
	"listvar":  {"s.Queue", "s.Queue", "s.Stack", "s.Config.Log", "<job>.Steps"},
	"listslot": {"s.Queue", "<listvar>", "<listvar>", "s.Lists[<string>]"},
	"job": {
		"s.Ptr", "job", "s.First", "s.Waiting[0]", "<jobvar>", "s.Jobs[<int>]", "s.Jobs[<int>]", "s.ByName[<string>]", "s.ensure(<int>)", "(&s.Items[<index>])",
		"<job>.last()", "either(<bool>, <job>, <job>)", "(&Job{ID: <int>, Name: <string>})", "pop(&s.Waiting)",
	},
	"jobvar": {"s.Ptr", "s.Jobs[<int>]", "s.Jobs[<int>]", "s.Waiting[<index>]", "<job>.Child", "s.ByName[<string>]"},

	"statement": {
		"s.M[a]++", "s.Queue = s.Queue[1:]", "s.Next++", "s.Waiting[0] = nil; s.Waiting = s.Waiting[1:]",
		"s.Waiting[len(s.Waiting)-1] = nil; s.Waiting = s.Waiting[:len(s.Waiting)-1]",
		"<intvar>++", "<intvar>++", "<intvar> = <int>", "<intvar> += <int>", "<intvar>, <intvar> = <int>, <int>", "<stringvar> = <string>", "<stringvar> += short(<string>)",
		"<map>[<string>] += 5", "<map>[<string>] += 5", "s.Names[<int>] = <string>+a", "s.Names[<int>] += \"x\"", "s.Pairs[<pair>]++",
		"delete(<map>, <string>)", "delete(s.Jobs, <int>)", "delete(s.Nested, <string>)", "delete(s.ByName, <string>)", "put(<map>, <string>, 7)",
		"<+int> := <int>", "<+int> := <int>", "<+string> := <string>", "<+string> := <string>", "<+job> := <job>", "<+job> := <job>", "<+map> := <map>", "<+list> := <list>",
		"<+list> := <list>", "<+pointer> := <pointer>", "<+pair> := <pair>", "var <+int> int", "var <+map> map[string]int", "var <+list> []int",
		"<+string>, <+string>, _ := strings.Cut(<string>, \"b\")", "<+int>, _ := strconv.Atoi(<string>)",
		"<mapvar> = map[string]int{}", "<mapvar> = <map>", "<mapvar> = nil", "<mapvar>, <mapvar> = <=2>, <=1>", "maps.Copy(<map>, <map>)", "clear(<map>)",
		"if <mapvar> == nil { <=1> = map[string]int{} }; <=1>[<string>]++", "if <mapvar> == nil { <=1> = map[string]int{<string>: 1} }",
		"if <mapvar> == nil { <mapvar> = map[string]int{} }", "if _, ok := s.Nested[<string>]; !ok { s.Nested[<string>] = map[string]int{} }",
		"delete(s.Nested[<string>], <string>); if len(s.Nested[<=1>]) == 0 { delete(s.Nested, <=1>) }",
		"if len(s.Nested[<string>]) == 0 { delete(s.Nested, <=1>) }", "if s.Config == nil { s.Config = &Config{Limits: map[string]int{}} }",
		"if <listslot> == nil { <=1> = []int{} }", "if <jobvar> == nil { <=1> = &Job{ID: <int>} }",
		"<listslot> = append(<=1>, <int>)", "<listslot> = append(<=1>, <int>, 1)", "<listslot> = <=1>[1:]", "<listslot> = <=1>[:len(<=1>)-1]",
		"<listslot> = <=1>[<index>:]", "<listslot> = <=1>[:<index>]", "<listslot> = append(<=1>[1:], <int>)", "<listslot> = append(<=1>[:<index>], <int>)",
		"<listslot> = <list>", "<listslot> = <list>", "<listslot> = slices.Delete(<=1>, 0, 1)", "<listslot> = slices.Insert(<=1>, 0, <int>)",
		"if len(<listslot>) > 3 { <=1> = <=1>[len(<=1>)-3:] }", "<list>[<index>] += 5", "<list>[len(<=1>)-1] += 5", "_ = append(<list>, 9)",
		"clear(<list>)", "copy(<list>, <list>)", "slices.Sort(<list>)", "slices.Reverse(<list>)", "s.push(<int>)",
		"set(<list>, 0, <int>)", "grow(&<listvar>, <int>)", "s.fill(<string>)",
		"<jobvar> = <job>", "<jobvar> = nil", "<jobvar> = &Job{ID: <int>}", "<jobvar>, <jobvar> = <=2>, <=1>", "<jobvar>, <jobvar> = <=2>, nil", "*<job> = Job{Name: <string>}",
		"s.Waiting = append(s.Waiting, <job>)", "s.Waiting = append(s.Waiting[1:], s.Waiting[0])", "s.Items = append(s.Items, Job{ID: <int>})", "s.Items = s.Items[1:]",
		"<job>.retry(2)", "{ v := s.Values[<string>]; v.Name = <string>; s.Values[<string>] = v }", "s.Values[<string>] = *<job>",
		"s.hook(<job>)", "s.hook(<string>)", "s.hook(<list>)", "s.hook(<map>)", "s.hook(s.Jobs)", "bump(<pointer>)", "other.Fill(<map>)",
		"if m%2 == 0 && m >= 0 && m < 9 { s.Names[steps(m)] += \"x\" }",
		"if <intvar> > <int> { <=1> = <=2> }", "if n > len(<list>) { n = len(<=1>) }", "if m < <int> { m++ } else { n = <int> }",
		"if <bool> { return ErrRefused }", "if <bool> { return ErrRefused }", "if <bool> { return nil }",
		"if err := s.take(<string>, <int>); err != nil { return err }", "err = s.take(<string>, <int>)", "if err != nil { return err }",
	},
	"compound": {
		"if <bool> {\n<block>}", "if <bool> {\n<block>} else {\n<block>}", "switch <int> {\ncase 0:\n<block>fallthrough\ncase 1:\n<block>default:\n<block>}",
		"for _, <+int> := range <list> {\n<block>}", "for <+int> := range <list> {\n<block>}", "for _, <+pair> := range pairs {\n<block>}",
		"for _, <+pair> := range pairs {\n<block>if <bool> { break }\n<block>}", "for <+int>, <+int> := range ids {\n<block>if <bool> { continue }\n<block>}",
		"{\nturns := 0\nfor <+string>, <+int> := range <map> {\n<block>if turns++; turns > 9 { break }\n}\n}", "for _, <+string> := range slices.Sorted(maps.Keys(<map>)) {\n<block>}",
		"for _, <+int> := range <listslot>[<index>:] {\n<block>}", "for _, <+int> := range <listslot>[:min(n, len(<=2>))] {\n<block>}",
		"for _, <+job> := range s.Waiting[:min(n, len(s.Waiting))] {\n<block>}", "for _, <+job> := range s.Waiting[<index>:] {\n<block>}",
		"for _, <+job> := range s.Waiting {\n<block>}", "for <+int> := range evens {\n<block>}", "for i := 0; i < 2; i++ {\n<+int> := i\n<block>}",
		"defer func() error {\n<block>return nil\n}()", "func() error {\ndefer func() { _ = recover() }()\n<block>return nil\n}()",
		"{\nf := func(<+string> string) error {\n<block>return nil\n}\n_, _ = f(a), f(b)\n}",
	},
}

// assignable names the kind of place that a variable of each kind also is.
var assignable = map[string]string{"int": "intvar", "string": "stringvar", "map": "mapvar", "list": "listvar", "job": "jobvar"}

var hole = regexp.MustCompile(`<[+=]?\w+>`)

// An author writes the body of one mutator.
type author struct {
	*rand.Rand
	scope    []variable
	declared int
	theme    int
}

// A variable may also be an expression that has been used, so that statements often
// meet at one place.
type variable struct {
	kind, name string
	declared   bool
}

func (a *author) block(statements, depth int) string {
	outer, text := a.scope, ""
	for range statements {
		if depth > 1 && a.IntN(5) == 0 {
			around := a.scope
			text += a.fill(a.pick("compound", depth), depth-1) + "\n"
			a.scope = around
		} else {
			text += a.fill(a.pick("statement", depth), 3) + "\n"
		}
	}
	a.scope = outer
	return text
}

// pick returns a choice for a hole. It favours variables, and has no holes at depth 0.
func (a *author) pick(kind string, depth int) string {
	visible := slices.DeleteFunc(slices.Clone(a.scope), func(v variable) bool { return v.kind != kind && (!v.declared || assignable[v.kind] != kind) })
	if len(visible) > 0 && a.IntN(2) == 0 {
		return visible[a.IntN(len(visible))].name
	}
	choices := grammar[kind]
	if kind == "statement" && a.IntN(3) > 0 { // Neighbours in the list are about the same things.
		return choices[(a.theme+a.IntN(16))%len(choices)]
	}
	if depth <= 0 {
		choices = choices[:slices.IndexFunc(choices, hole.MatchString)]
	}
	return choices[a.IntN(len(choices))]
}

// fill replaces the holes in a choice. A variable that it declares is visible from the
// next block or statement on, which starts by using it.
func (a *author) fill(choice string, depth int) string {
	var filled []string
	var pending []variable
	open := func() (uses string) {
		for _, v := range pending {
			uses += "_ = " + v.name + "\n"
		}
		a.scope, pending = append(slices.Clip(a.scope), pending...), nil
		return uses
	}
	for _, h := range hole.FindAllString(choice, -1) {
		switch kind := strings.Trim(h, "<+=>"); {
		case h[1] == '=':
			filled = append(filled, "")
		case h[1] == '+':
			a.declared++
			pending = append(pending, variable{kind, fmt.Sprint("v", a.declared), true})
			filled = append(filled, pending[len(pending)-1].name)
		case kind == "block":
			filled = append(filled, open()+a.block(1+a.IntN(3), depth))
		default:
			text := a.fill(a.pick(kind, depth-1-a.IntN(2)), depth-1)
			if filled = append(filled, text); len(text) < 40 {
				a.scope = append(slices.Clip(a.scope), variable{kind: kind, name: text})
			}
		}
	}
	next := -1
	text := hole.ReplaceAllStringFunc(choice, func(h string) string {
		next++
		if h[1] == '=' {
			return filled[h[2]-'1']
		}
		return filled[next]
	})
	if uses := open(); uses != "" {
		text += "\n" + uses
	}
	return text
}
