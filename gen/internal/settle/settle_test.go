package settle

import (
	"strings"
	"testing"

	"github.com/syncgen/syncgen/gen/internal/footprint"
	"github.com/syncgen/syncgen/gen/internal/load"
	"github.com/syncgen/syncgen/gen/internal/model"
	"github.com/syncgen/syncgen/gen/internal/source"
)

func TestNeeded(t *testing.T) {
	pkgs, err := load.Packages(t.Context(), "testdata/makers", "", []string{"."})
	if err != nil {
		t.Fatal(err)
	}
	m, faults := model.Build(pkgs[0])
	if len(faults) > 0 {
		t.Fatal(faults)
	}
	program, state := source.NewProgram(pkgs[0].Local, pkgs[0].Libraries, source.Storage{}), m.States[0]
	for _, mutator := range state.Mutators {
		mutator.Footprint = footprint.Of(program, mutator.Func)
		if got := Needed(program, state, mutator); got != strings.HasPrefix(mutator.ID, "Yes") {
			t.Errorf("%s, which writes %s: got %t", mutator.ID, mutator.Footprint, got)
		}
	}
}
