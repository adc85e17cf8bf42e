package flow

import "github.com/syncgen/syncgen/gen/internal/source"

// A detail is how closely a walk follows the code. One that runs out of budget is
// made again with less.
type detail int

const (
	inlined    detail = iota // every call is run in line
	summarised               // a call is replaced by its function's summary
	collapsed                // and all that lies behind a link of a list or tree is one place
	blurred                  // and a summary says only which fields are written, and from which
)

// The budgets are counted, not timed, so that the outcome is the same on every machine.
const (
	traceBudget   = 1_000_000
	summaryBudget = 200_000
)

// isHeavy reports whether a recursive function is too much to run in line even once.
// Finding that out here spares each of its callers a whole budget.
func isHeavy(p *source.Program, d *source.Decl) bool {
	type heavy struct{ *source.Decl }
	return !p.IsFrozen() && source.Memo(p, heavy{d}, func() bool {
		w := newWalk(p, inlined, summaryBudget)
		w.start(d)
		return w.mem.exhausted()
	})
}
