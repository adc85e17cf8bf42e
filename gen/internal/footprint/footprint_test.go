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
		if got := footprint.Of(p, fn, rebuildsOf(fn)...).String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	})
}

// rebuildsOf takes a method named rebuild for that of fn's state.
func rebuildsOf(fn *types.Func) []*types.Func {
	if rebuild := (source.Dispatch{On: fn.Signature().Recv().Type(), Name: "rebuild", Pkg: fn.Pkg()}).Method(fn.Signature().Recv().Type()); rebuild != nil {
		return []*types.Func{rebuild}
	}
	return nil
}

func TestRollback(t *testing.T) { scripttest.Run(t, "../../../testdata/analysis/rollback") }
