package check

import (
	"go/types"

	"github.com/syncgen/syncgen/gen/internal/flow"
	"github.com/syncgen/syncgen/gen/internal/source"
)

func (r *report) mapOrder() { r.orderFaults(nil, r.trace, false) }

// indexOrder is mapOrder for derived fields, whose order matters only if a mutator uses it.
func (r *report) indexOrder() { r.orderFaults(nil, r.trace, true) }

func (r *report) orderFaults(before []types.Object, trace *flow.Trace, lenient bool) {
	for _, fault := range trace.Order {
		if fault.Loop.Waived(r.p) || fault.At.Waived(r.p) {
			continue
		}
		f := finding{fault.Loop.Pos, "depends on the order of a map, which differs between processes: " + fault.Why, fault.Fix, fault.Doubtful || lenient}
		if !r.p.OwnsPos(f.pos) {
			f.fix = "sort what it returns, use another function, or mark the call //syncgen:allow REASON if the order cannot matter"
		} else if !r.sameLine(fault.At.Pos, fault.Loop.Pos) {
			f.what += " at " + source.Where(r.p.Fset, fault.At.Pos)
		}
		r.addFrom(fault.Loop.Own(r.p), append(before, fault.Loop.Chain()...), f)
	}
}
