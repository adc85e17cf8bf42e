// Package check refuses code that would make the copies of a state differ: a
// mutator that does not replay alike in every process, or that leaves the state
// something other than a tree, and a read that writes.
//
// docs/determinism.md states the rules for users.
package check

import (
	"fmt"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/syncgen/syncgen/gen/internal/flow"
	"github.com/syncgen/syncgen/gen/internal/reach"
	"github.com/syncgen/syncgen/gen/internal/source"
)

// Mutator checks a method that is marked //syncgen:update.
func Mutator(p *source.Program, fn *types.Func) []source.Diagnostic {
	return run(p, "mutator", fn, (*report).hazards, (*report).mapOrder, (*report).sharing)
}

// Read checks a method that is marked //syncgen:read. A read is never replayed,
// so it may do anything but write to the state.
func Read(p *source.Program, fn *types.Func) []source.Diagnostic {
	return run(p, "read", fn, (*report).stateWrites, (*report).lentErrors)
}

// Migration checks a function that is marked //syncgen:migrate. Its result is
// stored and never computed again, so it need not be deterministic; but it must
// be a tree.
func Migration(p *source.Program, fn *types.Func) []source.Diagnostic {
	return run(p, "migration", fn, (*report).sharing)
}

func run(p *source.Program, role string, fn *types.Func, checks ...func(*report)) []source.Diagnostic {
	r := &report{p: p, role: role, root: p.Decl(fn)}
	if r.root == nil {
		return nil // it has no body, and will not compile
	}
	r.trace = flow.Of(p, r.root)
	for _, check := range checks {
		check(r)
	}
	if r.trace.Incomplete {
		r.add(nil, finding{fn.Pos(), "runs too much code to be checked in full", "split it up, or review it yourself", true})
	}
	return r.diagnostics
}

// A finding is a fault, whichever function reaches it.
type finding struct {
	pos     token.Pos
	what    string // what the code does: "reads the clock"
	mend    string
	warning bool
}

// A report gathers the diagnostics of one marked function.
type report struct {
	p           *source.Program
	role        string
	root        *source.Decl
	trace       *flow.Trace
	diagnostics []source.Diagnostic
}

// add reports f, which the root reaches through chain. It keeps one error for
// each position, since the first mend often settles the rest.
func (r *report) add(chain []types.Object, f finding) {
	if slices.ContainsFunc(r.diagnostics, func(d source.Diagnostic) bool {
		return d.Pos == f.pos && (f.warning || !d.Warning)
	}) {
		return
	}
	via := ""
	if len(chain) > 1 {
		names := make([]string, len(chain))
		for i, obj := range chain {
			names[i] = r.name(obj)
		}
		via = " (via " + strings.Join(names, " → ") + ")"
	}
	r.diagnostics = append(r.diagnostics, source.Diagnostic{
		Pos:     f.pos,
		Message: fmt.Sprintf("%s %s %s%s; %s", r.role, r.name(r.root.Obj), f.what, via, f.mend),
		Warning: f.warning,
	})
}

func (r *report) name(obj types.Object) string {
	if obj.Pkg() == r.root.Obj.Pkg() {
		return source.Member(obj)
	}
	return qualified(obj)
}

// qualified returns a name such as "big.Int.Add".
func qualified(obj types.Object) string { return obj.Pkg().Name() + "." + source.Member(obj) }

// hazards reports what the root can reach that differs between processes.
func (r *report) hazards() {
	steps := reach.From(r.p, r.root, reach.Options{
		Skip:        r.p.Waived,
		Also:        func(d *source.Decl) []*source.Decl { return flow.Initialisers(r.p, d) },
		AnyTypeArgs: true,
	})
	for _, step := range steps {
		for _, f := range hazardsOf(r.p, step.Decl) {
			r.add(step.Chain(), f)
		}
		// Initialisers run before the mutator, and some functions are only named.
		if !r.trace.Entered[step.Decl] && !r.ranBefore(step) {
			r.orderFaults(step.From.Chain(), flow.Of(r.p, step.Decl))
		}
	}
}

// ranBefore reports whether a step was traced as a part of one that leads to it.
func (r *report) ranBefore(step *reach.Step) bool {
	for from := step.From; from != nil; from = from.From {
		if !r.trace.Entered[from.Decl] && flow.Of(r.p, from.Decl).Entered[step.Decl] {
			return true
		}
	}
	return false
}

func (r *report) mapOrder() { r.orderFaults(nil, r.trace) }

func (r *report) orderFaults(before []types.Object, trace *flow.Trace) {
	for _, fault := range trace.Order {
		if !fault.Loop.Waived(r.p) && !fault.At.Waived(r.p) {
			what := "depends on the order of a map, which differs between processes: " + fault.Why
			if line := r.p.Fset.Position(fault.At.Pos).Line; line != r.p.Fset.Position(fault.Loop.Pos).Line {
				what += " at " + place(r.p, fault.At.Pos)
			}
			r.add(append(before, fault.Loop.Chain()...), finding{fault.Loop.Pos, what, fault.Mend, fault.Doubtful})
		}
	}
}
