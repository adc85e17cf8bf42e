package check_test

import (
	"go/types"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/syncgen/syncgen/gen/internal/check"
	"github.com/syncgen/syncgen/gen/internal/probe"
	"github.com/syncgen/syncgen/gen/internal/source"
)

func TestMutator(t *testing.T)   { probe.Run(t, "mutator", verdict(check.Mutator)) }
func TestRead(t *testing.T)      { probe.Run(t, "read", verdict(check.Read)) }
func TestMigration(t *testing.T) { probe.Run(t, "migration", verdict(check.Migration)) }

// verdict checks a probe that wants "ok", "warning PATTERN" or "error PATTERN".
func verdict(analyse func(*source.Program, *types.Func) []source.Diagnostic) func(*testing.T, *source.Program, *types.Func, string) {
	return func(t *testing.T, p *source.Program, fn *types.Func, want string) {
		want, pattern, _ := strings.Cut(want, " ")
		diagnostics := analyse(p, fn)
		got := "ok"
		if slices.ContainsFunc(diagnostics, func(d source.Diagnostic) bool { return !d.Warning }) {
			got = "error"
		} else if len(diagnostics) > 0 {
			got = "warning"
		}
		var text strings.Builder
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
