//go:build go1.27

package check_test

import (
	"go/types"
	"strings"
	"testing"

	"github.com/syncgen/syncgen/gen/internal/check"
	"github.com/syncgen/syncgen/gen/internal/footprint"
	"github.com/syncgen/syncgen/gen/internal/probe"
	"github.com/syncgen/syncgen/gen/internal/source"
)

func TestGo127(t *testing.T) {
	probe.Run(t, "go127", func(t *testing.T, p *source.Program, fn *types.Func, want string) {
		places, want, _ := strings.Cut(want, ": ")
		if got := footprint.Of(p, fn).String(); got != places {
			t.Errorf("got the footprint %s, want %s", got, places)
		}
		verdict(check.Mutator)(t, p, fn, want)
	})
}
