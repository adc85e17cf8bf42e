package footprint

import (
	"go/types"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// Of returns the footprint of the mutator fn.
func Of(_ *source.Program, _ *types.Func) Footprint { return Footprint{Everything: true} }
