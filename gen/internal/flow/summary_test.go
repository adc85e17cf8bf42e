package flow

import (
	"go/types"
	"slices"
	"testing"

	"github.com/syncgen/syncgen/gen/internal/probe"
	"github.com/syncgen/syncgen/gen/internal/source"
)

// writtenFields returns the fields of the receiver that a trace writes. The empty
// name stands for them all.
func writtenFields(trace *Trace) map[string]bool {
	fields := map[string]bool{}
	for _, w := range trace.Writes {
		if w.Place.Root.Step == Receiver && w.Op != Extend {
			fields[w.Place.ancestor(1).Field] = true
		}
	}
	return fields
}

// A summary may claim more than running in line finds, but never less.
func TestSummariesCoverInlining(t *testing.T) {
	for _, dir := range []string{"footprint", "read", "mutator"} {
		probe.Run(t, dir, func(t *testing.T, p *source.Program, fn *types.Func, _ string) {
			exact := traceAt(p, p.Decl(fn), inlined)
			if exact.Incomplete {
				return
			}
			counts := func(f Fault) bool { return !f.Loop.Waived(p) }
			for _, level := range []detail{summarised, blurred} {
				rough := traceAt(p, p.Decl(fn), level)
				if rough.Incomplete {
					t.Fatalf("level %d runs out of budget", level)
				}
				if rough.FailsClean && !exact.FailsClean {
					t.Errorf("level %d takes it to fail clean", level)
				}
				if exact.Unreliable && !rough.Unreliable || slices.ContainsFunc(exact.Order, counts) && len(rough.Order) == 0 {
					t.Errorf("level %d finds no fault", level)
				}
				covered := writtenFields(rough)
				for field := range writtenFields(exact) {
					if !covered[field] && !covered[""] {
						t.Errorf("level %d misses the write to %q", level, field)
					}
				}
			}
		})
	}
}
