package footprint_test

import (
	"go/types"
	"testing"

	"github.com/syncgen/syncgen/gen/internal/footprint"
	"github.com/syncgen/syncgen/gen/internal/probe"
	"github.com/syncgen/syncgen/gen/internal/source"
	"github.com/syncgen/syncgen/internal/test/scripttest"
)

func TestOf(t *testing.T) {
	probe.Run(t, "footprint", func(t *testing.T, p *source.Program, fn *types.Func, want string) {
		if got := footprint.Of(p, fn).String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	})
}

func TestRollback(t *testing.T) { scripttest.Run(t, "../../../testdata/analysis/rollback") }
