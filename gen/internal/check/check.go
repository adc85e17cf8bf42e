// Package check refuses code that would make the copies of a state differ: a
// mutator that does not replay alike in every process, or that leaves the state
// something other than a tree, and a read that writes.
//
// docs/determinism.md states the rules for users.
package check

import (
	"go/types"

	"github.com/syncgen/syncgen/gen/internal/flow"
	"github.com/syncgen/syncgen/gen/internal/source"
)

// Mutator checks a method that is marked //syncgen:update.
func Mutator(p *source.Program, fn *types.Func) []source.Diagnostic {
	return run(p, "mutator", fn, (*report).hazards, (*report).mapOrder, (*report).sharing, (*report).backPointers,
		(*report).localWrites, (*report).unkept, (*report).lostWrites, (*report).unreadCalls)
}

// Read checks a method that is marked //syncgen:read. A read is never replayed,
// so it may do anything but write to the state.
func Read(p *source.Program, fn *types.Func) []source.Diagnostic {
	return run(p, "read", fn, (*report).stateWrites, (*report).likelyWrites, (*report).lentErrors, (*report).lostWrites)
}

// Rebuild checks a method that is marked //syncgen:rebuild. Mutators read what it
// builds, so it must be as deterministic as they are.
func Rebuild(p *source.Program, fn *types.Func) []source.Diagnostic {
	return run(p, "rebuild method", fn, (*report).hazards, (*report).indexOrder, (*report).storedWrites, (*report).unreadCalls)
}

// Conversion checks a function that is marked //syncgen:encode or //syncgen:decode.
// Every process runs it, and their results are compared.
func Conversion(p *source.Program, fn *types.Func) []source.Diagnostic {
	return run(p, "function", fn, (*report).hazards, (*report).mapOrder, (*report).encoderWrites, (*report).unreadCalls)
}

// Migration checks a function that is marked //syncgen:migrate. Its result is
// stored and never computed again, so it need not be deterministic; but it must
// be a tree.
func Migration(p *source.Program, fn *types.Func) []source.Diagnostic {
	return run(p, "migration", fn, (*report).sharing, (*report).backPointers)
}

func run(p *source.Program, role string, fn *types.Func, checks ...func(*report)) []source.Diagnostic {
	r := &report{p: p, role: role, root: p.Decl(fn)}
	if r.root == nil {
		return nil // it has no body, and will not compile
	}
	if fn.Signature().Recv() != nil && fn.Signature().TypeParams().Len() > 0 {
		r.add(nil, finding{fn.Pos(), "has type parameters of its own, so its arguments have no one stored form",
			"mark a method for each type, and let them call this one", false})
		return r.diagnostics
	}
	r.trace = flow.Of(p, r.root)
	for _, check := range checks {
		check(r)
	}
	r.limits()
	return r.diagnostics
}

// limits warns of what the analysis could not follow.
func (r *report) limits() {
	for _, site := range r.trace.Unknown {
		r.addAt(site, "uses Go that this syncgen does not know, so it is not checked in full, and a rollback copies the whole state",
			"update syncgen, or write it another way", true)
	}
	if r.trace.Incomplete || r.trace.Blurred && r.role != "read" {
		r.add(nil, finding{r.root.Obj.Pos(), "runs too much code to be checked in full, so a shared pointer, a cycle or a map's order could pass unseen",
			"split it up, or review it yourself", true})
	}
}
