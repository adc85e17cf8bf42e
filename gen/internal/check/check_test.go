package check_test

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/types"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/syncgen/syncgen/gen/internal/check"
	"github.com/syncgen/syncgen/gen/internal/footprint"
	"github.com/syncgen/syncgen/gen/internal/probe"
	"github.com/syncgen/syncgen/gen/internal/source"
	"github.com/syncgen/syncgen/internal/test/scripttest"
)

func TestMutator(t *testing.T)    { probe.Run(t, "mutator", verdict(check.Mutator)) }
func TestRead(t *testing.T)       { probe.Run(t, "read", verdict(check.Read)) }
func TestRebuild(t *testing.T)    { probe.Run(t, "rebuild", verdict(check.Rebuild)) }
func TestConversion(t *testing.T) { probe.Run(t, "conversion", verdict(check.Conversion)) }
func TestMigration(t *testing.T)  { probe.Run(t, "migration", verdict(check.Migration)) }

func TestScripts(t *testing.T) { scripttest.Run(t, "../../../testdata/analysis/scripts") }

// verdict checks a probe that wants "ok", or "doubt", "warning" or "error" and a pattern.
func verdict(analyse func(*source.Program, *types.Func) check.Verdict) func(*testing.T, *source.Program, *types.Func, string) {
	return func(t *testing.T, p *source.Program, fn *types.Func, want string) {
		want, pattern, _ := strings.Cut(want, " ")
		verdict := analyse(p, fn)
		verdict.Doubt = cmp.Or(verdict.Doubt, verdict.IndexDoubt)
		diagnostics := verdict.Diagnostics
		got := "ok"
		switch {
		case slices.ContainsFunc(diagnostics, func(d source.Diagnostic) bool { return !d.Warning }):
			got = "error"
		case len(diagnostics) > 0:
			got = "warning"
		case verdict.Doubt != "":
			got = "doubt"
		}
		var text strings.Builder
		if got == "doubt" {
			text.WriteString("\n" + verdict.Doubt)
		}
		for _, d := range diagnostics {
			if !d.Pos.IsValid() || !strings.Contains(d.Message, fn.Name()) {
				t.Errorf("%q lacks a position or the function's name", d.Message)
			}
			text.WriteString("\n" + p.Fset.Position(d.Pos).String() + ": " + d.Message)
		}
		if got != want || !regexp.MustCompile(pattern).MatchString(text.String()) {
			t.Errorf("got %s, want %s %s%s", got, want, pattern, &text)
		}
	}
}

// doubling returns a program in which each helper calls the next twice, so that
// there are 2^40 paths to the last.
func doubling(param, arg, last string) string {
	var src strings.Builder
	src.WriteString("-- app.go --\npackage app\ntype S struct{ N int; M map[int]int; A, B *int }\n")
	fmt.Fprintf(&src, "func (s *S) Start() { f := func() {}; s.f0(%s) }\n", arg)
	for i := range 40 {
		fmt.Fprintf(&src, "func (s *S) f%d(%s) { s.f%d(%s); s.f%[3]d(%s) }\n", i, param, i+1, arg)
	}
	fmt.Fprintf(&src, "func (s *S) f40(%s) { %s }\n", param, last)
	return src.String()
}

func TestMuchCode(t *testing.T) {
	for name, c := range map[string]struct{ src, want string }{
		"sound":   {doubling("", "", "s.N++"), "ok"},
		"order":   {doubling("", "", "for k := range s.M { s.N = k }"), "doubt ^\n.*order of a map.*$"},
		"sharing": {doubling("", "", "s.A = s.B"), "doubt ^\n.*two places.*$"},
		// A helper that is given a function is run in line until the last resort.
		"blurred": {doubling("f func()", "f", "f(); s.A = s.B"), "doubt two places|too much code"},
	} {
		t.Run(name, func(t *testing.T) {
			p := probe.Load(t, c.src)
			verdict(check.Mutator)(t, p.Program, p.Funcs[0].Obj.(*types.Func), c.want)
		})
	}
}

// A bad statement stands for one of some later Go.
func TestUnknownSyntax(t *testing.T) {
	p := probe.Load(t, "-- app.go --\npackage app\ntype S struct{ N int }\nfunc (s *S) Put() error { { s.N++ }; return nil }")
	fn, body := p.Funcs[0].Obj.(*types.Func), p.Funcs[0].Func.Body
	body.List[0] = &ast.BadStmt{From: body.List[0].Pos(), To: body.List[0].End()}
	verdict(check.Mutator)(t, p.Program, fn, "doubt does not know")
	if got := footprint.Of(p.Program, fn); !got.Everything || got.FailsClean {
		t.Errorf("got the footprint %s", got)
	}
}

func BenchmarkMutators(b *testing.B) {
	for _, n := range []int{20, 200} {
		src := `-- app.go --
package app
import "errors"
var ErrFull = errors.New("full")
type S struct{ N int; M map[string]int }
func (s *S) sum() (n int) { for _, v := range s.M { n += v }; return n }
`
		for i := range n {
			src += fmt.Sprintf("func (s *S) Put%d(k string) error { if s.sum() > s.N { return ErrFull }; s.M[k]++; return nil }\n", i)
		}
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				p := probe.Load(b, src)
				b.StartTimer()
				for _, d := range p.Funcs {
					check.Mutator(p.Program, d.Obj.(*types.Func))
				}
			}
		})
	}
}
