package check

import (
	"fmt"
	"go/ast"
	"go/types"
	"iter"
	"slices"
	"strings"

	"github.com/syncgen/syncgen/gen/internal/flow"
	"github.com/syncgen/syncgen/gen/internal/source"
)

// writes yields the writes to the receiver, other than a mere [flow.Touch]. No reason
// makes a real write safe, so a waiver covers only one that may be to something
// else, or one inside a library, which may guard it with a lock.
func (r *report) writes() iter.Seq[*flow.Write] {
	return func(yield func(*flow.Write) bool) {
		for _, w := range r.trace.Writes {
			waived := (!w.Certain || !r.p.OwnsPos(w.Pos)) && w.Waived(r.p)
			if w.Place.Root.Step == flow.Receiver && w.Op != flow.Touch && !waived && !r.inOpenersValue(w.Site, w.Place) && !yield(w) {
				return
			}
		}
	}
}

// inOpenersValue reports whether p lies behind a local field that holds a logger, a
// hook, a clock or the like. What that does within itself is for the opener to judge.
func (r *report) inOpenersValue(site flow.Site, p *flow.Place) bool {
	role, field := p.Role()
	if role != source.Local || p == field || field.Type == nil {
		return false
	}
	switch field.Type.Underlying().(type) {
	case *types.Interface, *types.Signature:
		return true
	case *types.Pointer:
		// The state's own methods are not the value's, but a foreign type is written only by its own code.
		chain, state := site.Chain(), source.Named(r.root.Obj.(*types.Func).Signature().Recv().Type())
		return r.isForeign(field.Type) || p.Type != nil && r.isForeign(p.Type) ||
			!strings.HasPrefix(source.Member(chain[len(chain)-1]), state.Obj().Name()+".")
	}
	return false
}

func (r *report) isForeign(t types.Type) bool {
	named := source.Named(t)
	return named != nil && !r.p.Owns(named.Obj())
}

// refuseWrite refuses a write, or only warns of one that is vague.
func (r *report) refuseWrite(w *flow.Write, what, fix string) {
	if r.vague(w) {
		r.warn(r.at(w.Site, what, fix))
	} else {
		r.refuse(r.at(w.Site, what, fix))
	}
}

// vague reports whether w may be an artefact of a summary, or of a library's branch
// that this caller never takes.
func (r *report) vague(w *flow.Write) bool {
	return !w.Certain && (r.trace.Summarised || !r.p.OwnsPos(w.Pos)) || w.Op == flow.Extend && !r.p.OwnsPos(w.Pos)
}

// stateWrites reports a read's writes.
func (r *report) stateWrites() {
	for w := range r.writes() {
		what, fix := "writes to "+w.Place.String(), "mark it //syncgen:update, or work on a copy, as from slices.Clone or maps.Clone"
		if w.Op == flow.Extend {
			what = fmt.Sprintf("appends to %s, whose spare capacity other readers share", w.Place)
			fix = "use slices.Concat, or append to a slices.Clone of it"
		}
		if !w.Certain {
			fix += "; if this is one already, mark the statement //syncgen:allow REASON"
		}
		r.refuseWrite(w, what, fix)
	}
}

// likelyWrites reports what a read may write through code that is not followed.
func (r *report) likelyWrites() {
	const fix = "work on a copy, or mark the statement //syncgen:allow REASON if it only reads"
	for _, s := range r.trace.Suspects {
		if !s.Waived(r.p) && !r.inOpenersValue(s.Site, s.Place) {
			r.refuse(r.at(s.Site, fmt.Sprintf("writes to %s through a value that was built from it", s.Place), fix))
		}
	}
	for _, call := range r.trace.Unread {
		if _, listed := ruleFor(call.Func); call.Exposes && !listed && !call.Waived(r.p) {
			r.warn(r.at(call.Site, fmt.Sprintf("hands the state to %s, which is too large to check for writes", qualified(call.Func)), fix))
		}
	}
}

// localWrites reports a mutator's writes to local fields, which all of a process's
// copies of the state share, and no rollback restores.
func (r *report) localWrites() {
	for w := range r.writes() {
		role, field := w.Place.Role()
		if role == source.Local {
			r.refuseWrite(w, fmt.Sprintf("writes to %s, which is marked //syncgen:local", field),
				"store the field, or mark it //syncgen:derived if it can be rebuilt")
		} else if w.Drops != nil {
			r.refuse(r.at(w.Site, fmt.Sprintf("overwrites %s, which is marked //syncgen:local", w.Drops),
				"carry the field over, or assign the other fields one by one"))
		}
	}
}

// storedWrites reports a rebuild method's writes to all but derived fields.
func (r *report) storedWrites() {
	for w := range r.writes() {
		if role, _ := w.Place.Role(); role != source.Derived {
			r.refuseWrite(w, fmt.Sprintf("writes to %s, which is not marked //syncgen:derived", w.Place),
				"each process rebuilds at moments of its own, so change stored fields only in a mutator")
		}
	}
}

// encoderWrites refuses an encode function that changes the value which it is
// given, as one that drains a queue does. That value is a part of the state.
func (r *report) encoderWrites() {
	doc := r.root.Func.Doc
	if doc == nil || !slices.ContainsFunc(doc.List, func(c *ast.Comment) bool { return strings.HasPrefix(c.Text, "//syncgen:encode") }) {
		return
	}
	for _, w := range r.trace.Writes {
		if w.Place.Root.Step == flow.Param && w.Op != flow.Touch && w.Op != flow.Extend && !w.Waived(r.p) {
			r.refuseWrite(w, fmt.Sprintf("writes to %s, so storing the state would change it", w.Place), "work on a copy")
		}
	}
}

// globalWrites refuses writes to package variables, which a failed call could
// not undo. A logger, a clock or a source of random numbers may change within itself.
func (r *report) globalWrites() {
	for _, w := range r.trace.Writes {
		v := w.Place.Root.Var
		// Another module's variable counts only where the user's own code assigns it.
		if v == nil || !r.p.Owns(v) && (w.Place != w.Place.Root || !r.p.OwnsPos(w.Pos)) {
			continue
		}
		if w.Op == flow.Touch || w.Op == flow.Extend || w.Waived(r.p) || r.vague(w) || r.isService(w.Place) {
			continue
		}
		r.refuse(r.at(w.Site, "changes the package variable "+v.Name()+", which a failed call cannot undo", "keep it in the state, or return the value to the caller"))
	}
}

// isService reports whether p lies within the value of an interface or a function, or
// of a foreign type that logs, keeps time or draws random numbers.
func (r *report) isService(p *flow.Place) bool {
	for q := p; q != nil; q = q.Parent {
		if q.Type == nil {
			continue
		}
		if _, isFunc := q.Type.Underlying().(*types.Signature); q != p && (isFunc || types.IsInterface(q.Type)) {
			return true
		}
		if named := source.Named(q.Type); r.isForeign(q.Type) && (q != p || named == q.Type) {
			h, _ := ruleFor(named.Obj())
			if h == &logging || h == &clock || h == &random || source.FullName(named.Obj()) == "sync.Pool" {
				return true
			}
		}
	}
	return false
}
