// Package check judges the bodies of the marked functions. It refuses what cannot be
// undone or stored, and a read that writes. It also decides which mutators are
// replayable: those that are proved to give the same result in every process. Any
// doubt about that costs only speed, so it is a reason to explain and never a fault.
//
// docs/determinism.md states the rules for users.
package check

import (
	"cmp"
	"go/types"

	"github.com/syncgen/syncgen/gen/internal/flow"
	"github.com/syncgen/syncgen/gen/internal/source"
)

// A Verdict is what the checks conclude about one marked function.
type Verdict struct {
	Diagnostics []source.Diagnostic
	// Doubt says why it may not give the same result in every process, and the fix.
	// It is empty for deterministic code.
	Doubt string
	// IndexDoubt says why a rebuild method may depend on the order of a map. That keeps
	// calls from being ordered, but not from being run again to keep an index current.
	IndexDoubt string
	// Imports are the paths of the pure packages that it uses, outside the standard library.
	Imports []string
}

// Add extends v to cover other code too.
func (v *Verdict) Add(other Verdict) {
	v.Diagnostics = append(v.Diagnostics, other.Diagnostics...)
	v.Doubt, v.IndexDoubt = cmp.Or(v.Doubt, other.Doubt), cmp.Or(v.IndexDoubt, other.IndexDoubt)
	v.Imports = append(v.Imports, other.Imports...)
}

// Mutator checks a method that is marked //syncgen:update.
func Mutator(p *source.Program, fn *types.Func) Verdict {
	return run(p, "mutator", fn, (*report).hazards, (*report).mapOrder, (*report).sharing, (*report).mayShare, (*report).localWrites,
		(*report).globalWrites, (*report).lentErrors, (*report).liveResults, (*report).fixedCapacities, (*report).capacities,
		(*report).unsentFields, (*report).limits, (*report).unverified)
}

// Read checks a method that is marked //syncgen:read. A read is never replayed,
// so it may do anything but write to the state.
func Read(p *source.Program, fn *types.Func) Verdict {
	return run(p, "read", fn, (*report).stateWrites, (*report).likelyWrites, (*report).lentErrors, (*report).liveResults, (*report).steering,
		(*report).fixedCapacities)
}

// Rebuild checks a method that is marked //syncgen:rebuild. Mutators read what it
// builds, so a doubt about it is a doubt about them.
func Rebuild(p *source.Program, fn *types.Func) Verdict {
	v := run(p, "rebuild method", fn, (*report).hazards, (*report).storedWrites, (*report).globalWrites, (*report).limits, (*report).unverified)
	v.IndexDoubt = run(p, "rebuild method", fn, (*report).mapOrder).Doubt
	return v
}

// Conversion checks a function that is marked //syncgen:encode or //syncgen:decode.
// It runs as a part of any call, so a doubt about it is a doubt about every mutator.
func Conversion(p *source.Program, fn *types.Func) Verdict {
	return run(p, "function", fn, (*report).hazards, (*report).mapOrder, (*report).encoderWrites, (*report).globalWrites, (*report).limits, (*report).unverified)
}

// Migration checks a function that is marked //syncgen:migrate. Its result is
// stored and never computed again, so it need only be a tree.
func Migration(p *source.Program, fn *types.Func) Verdict {
	return run(p, "migration", fn, (*report).sharing)
}

func run(p *source.Program, role string, fn *types.Func, checks ...func(*report)) Verdict {
	r := &report{p: p, role: role, root: p.Decl(fn)}
	if r.root == nil {
		return Verdict{} // It has no body, and will not compile.
	}
	if fn.Signature().Recv() != nil && fn.Signature().TypeParams().Len() > 0 {
		r.refuse(nil, finding{fn.Pos(), "has type parameters of its own, so its arguments have no one stored form",
			"mark a method for each type, and let them call this one"})
		return r.Verdict
	}
	r.trace = flow.Of(p, r.root)
	for _, check := range checks {
		check(r)
	}
	return r.Verdict
}

// limits doubts what the analysis could not follow.
func (r *report) limits() {
	for _, site := range r.trace.Unknown {
		r.doubt(r.at(site, "uses Go that this syncgen does not know", "update syncgen, or write it another way"))
	}
	if r.trace.Incomplete || r.trace.Blurred {
		r.doubt(nil, finding{r.root.Obj.Pos(), "runs too much code to be checked in full", "split it up"})
	}
}

// mapOrder doubts code in which the order of a map can show.
func (r *report) mapOrder() { r.orderFaults(nil, r.trace) }

func (r *report) orderFaults(before []types.Object, trace *flow.Trace) {
	for _, fault := range trace.Order {
		chain, f := r.at(fault.Loop, "depends on the order of a map: "+fault.Why, fault.Fix)
		r.doubt(append(before, chain...), f)
	}
}

// capacities doubts code that can tell whether an append found room, since each
// process has capacities of its own.
func (r *report) capacities() {
	for _, d := range r.trace.Unkept {
		r.doubt(r.at(d.Site, d.What, d.Fix))
	}
	for _, s := range r.trace.Suspects {
		if s.Copied && !r.storesBack(s.Place) {
			r.doubt(r.at(s.Site, "changes a shallow copy of "+s.Place.String()+", and so the state too if it has spare capacity",
				"make a deep copy with runtime.Clone"))
		}
	}
}

func (r *report) storesBack(p *flow.Place) bool {
	for _, w := range r.trace.Writes {
		if w.Op == flow.Set && p.Within(w.Place) {
			return true
		}
	}
	return false
}
