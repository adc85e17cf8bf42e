package check

import (
	"go/ast"
	"go/token"
	"go/types"

	"github.com/syncgen/syncgen/gen/internal/flow"
	"github.com/syncgen/syncgen/gen/internal/reach"
	"github.com/syncgen/syncgen/gen/internal/source"
)

// reached returns the code that the root can run, in libraries too.
func (r *report) reached() []*reach.Step {
	if r.steps == nil {
		var stored []types.Type
		for _, cases := range r.p.Cases {
			stored = append(stored, cases.Types...)
		}
		r.steps = reach.From(r.p, r.root, reach.Options{
			Skip:        r.p.Waived,
			Also:        func(d *source.Decl) []*source.Decl { return flow.Initialisers(r.p, d) },
			AnyTypeArgs: true,
			Enter:       func(obj types.Object) bool { return isRead(r.p, obj) },
			Boxed:       stored,
		})
	}
	return r.steps
}

// isRead reports whether a foreign object is judged by its source, not by its name.
func isRead(p *source.Program, obj types.Object) bool {
	_, listed := ruleFor(obj)
	return !listed && !takesContext(obj) && reach.Readable(p, obj)
}

// hazards reports what the root can reach that differs between processes.
func (r *report) hazards() {
	for _, step := range r.reached() {
		if !r.p.Owns(step.Decl.Obj) {
			continue
		}
		for _, f := range hazardsOf(r.p, step.Decl) {
			r.add(step.Chain(), f.finding)
		}
		// Initialisers run before the mutator, and some functions are only named.
		if !r.trace.Entered[step.Decl] && !r.ranBefore(step) {
			r.orderFaults(step.From.Chain(), flow.Of(r.p, step.Decl), false)
		}
	}
	r.libraryHazards(true)
}

// libraryHazards reports the hazards in libraries that are sure to be met, or the
// others. A library serves many callers, so what it does under a condition may
// never happen to this one, and is only warned of.
func (r *report) libraryHazards(sure bool) {
	for _, step := range r.reached() {
		if r.p.Owns(step.Decl.Obj) {
			continue
		}
		entry, always := step, true
		for ; !r.p.Owns(entry.From.Decl.Obj); entry = entry.From {
			always = always && alwaysRuns(entry.From.Decl, entry.Pos, entry.Decl.Obj)
		}
		for _, f := range hazardsOf(r.p, step.Decl) {
			decisive := f.kind == clock || f.kind == random || f.kind == environment
			if f.kind == capacity || f.kind == pastLength || sure != (always && decisive && alwaysRuns(step.Decl, f.pos, nil)) {
				continue // Containers look at capacity only to know when to grow.
			}
			if !sure {
				f.what, f.fix, f.warning = "may differ between processes: it reaches code that "+f.what, unseen.fix, true
			}
			r.addFrom(entry.Pos, step.Chain(), f.finding)
		}
	}
}

// alwaysRuns reports whether pos is in the function d, and under no condition. If
// callee is not nil, it must be named there.
func alwaysRuns(d *source.Decl, pos token.Pos, callee types.Object) bool {
	if d.Func == nil {
		return false
	}
	for n := range ast.Preorder(d.Func.Body) {
		if n == d.Func.Body || pos < n.Pos() || pos >= n.End() {
			continue
		}
		switch n := n.(type) {
		case *ast.BlockStmt, *ast.CaseClause:
			return false
		case *ast.BinaryExpr:
			if (n.Op == token.LAND || n.Op == token.LOR) && pos >= n.Y.Pos() {
				return false
			}
		case *ast.Ident:
			used := source.Used(d.Info, n)
			return callee == nil || used != nil && source.FullName(used) == source.FullName(callee)
		}
	}
	return false
}

// unreadCalls warns, once for each call, of library code that cannot be decided.
func (r *report) unreadCalls() {
	r.libraryHazards(false)
	for _, w := range r.trace.Writes {
		if v := w.Place.Root.Var; v != nil && r.p.Owns(v) && !r.p.OwnsPos(w.Pos) && w.Op != flow.Touch && !w.Waived(r.p) {
			r.addAt(w.Site, "changes the package variable "+v.Name(), "keep it in the state, or pass it as a parameter", true)
		}
	}
	for _, call := range r.trace.Unread {
		if isRead(r.p, call.Func) && !call.Waived(r.p) && !r.remarked(call.Pos) { // the scan for hazards has had the rest
			r.addAt(call.Site, unseen.what+" with "+qualified(call.Func), unseen.fix, true)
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
