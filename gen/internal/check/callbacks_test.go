package check_test

import (
	"go/types"
	"testing"

	"github.com/syncgen/syncgen/gen/internal/check"
	"github.com/syncgen/syncgen/gen/internal/probe"
	"github.com/syncgen/syncgen/gen/internal/source"
)

func TestHandout(t *testing.T) {
	names := map[check.Handout]string{check.Mixed: "mixed", check.OnlyState: "only state", check.NoState: "no state"}
	probe.Run(t, "callback", func(t *testing.T, p *source.Program, fn *types.Func, want string) {
		if got := names[check.HandoutTo(p, fn.Pkg(), fn, 0)]; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	})
}
