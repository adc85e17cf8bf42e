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
			if w.Place.Root.Step == flow.Receiver && w.Op != flow.Touch && !waived && !inOpenersValue(w.Place) && !yield(w) {
				return
			}
		}
	}
}

// inOpenersValue reports whether p lies behind an interface in a local field. What
// a client or a logger does within itself is for the opener to judge.
func inOpenersValue(p *flow.Place) bool {
	role, field := p.Role()
	return role == source.Local && p != field && types.IsInterface(field.Type)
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
		r.addAt(w.Site, what, fix, r.vague(w))
	}
}

// likelyWrites warns of what a read may write through code that is not followed.
func (r *report) likelyWrites() {
	const fix = "work on a copy, or mark the statement //syncgen:allow REASON if it only reads"
	for _, s := range r.trace.Suspects {
		if !s.Waived(r.p) && !inOpenersValue(s.Place) {
			r.addAt(s.Site, fmt.Sprintf("may write to %s through a value that was built from it", s.Place), fix, true)
		}
	}
	for _, call := range r.trace.Unread {
		if _, listed := ruleFor(call.Func); call.Exposes && !listed && !call.Waived(r.p) {
			r.addAt(call.Site, fmt.Sprintf("hands the state to %s, which is too large to check for writes", qualified(call.Func)), fix, true)
		}
	}
}

// localWrites reports a mutator's writes to local fields, which all of a process's
// copies of the state share, and no rollback restores.
func (r *report) localWrites() {
	for w := range r.writes() {
		role, field := w.Place.Role()
		if role == source.Local && w.Place != field && isFunc(field.Type) {
			continue // The flow only supposes that a function which was given the state left its own memory there.
		}
		if role == source.Local {
			r.addAt(w.Site, fmt.Sprintf("writes to %s, which is marked //syncgen:local", field),
				"store the field, or mark it //syncgen:derived if it can be rebuilt", r.vague(w))
		} else if w.Drops != nil {
			r.addAt(w.Site, fmt.Sprintf("overwrites %s, which is marked //syncgen:local", w.Drops),
				"carry the field over, or assign the other fields one by one", false)
		}
	}
}

func isFunc(t types.Type) bool {
	if t == nil {
		return false
	}
	_, ok := t.Underlying().(*types.Signature)
	return ok
}

// storedWrites reports a rebuild method's writes to all but derived fields.
func (r *report) storedWrites() {
	for w := range r.writes() {
		if role, _ := w.Place.Role(); role != source.Derived {
			r.addAt(w.Site, fmt.Sprintf("writes to %s, which is not marked //syncgen:derived", w.Place),
				"each process rebuilds at moments of its own, so change stored fields only in a mutator", r.vague(w))
		}
	}
}

// encoderWrites warns of an encode function that changes the value which it is
// given, as one that drains a queue does. That value is a part of the state.
func (r *report) encoderWrites() {
	doc := r.root.Func.Doc
	if doc == nil || !slices.ContainsFunc(doc.List, func(c *ast.Comment) bool { return strings.HasPrefix(c.Text, "//syncgen:encode") }) {
		return
	}
	for _, w := range r.trace.Writes {
		if w.Place.Root.Step == flow.Param && w.Op != flow.Touch && w.Op != flow.Extend && !w.Waived(r.p) {
			r.addAt(w.Site, fmt.Sprintf("writes to %s, so storing the state would change it", w.Place), "work on a copy", true)
		}
	}
}

// lostWrites warns of writes that are meant for the caller, who will not see them.
func (r *report) lostWrites() {
	for _, w := range r.trace.Lost {
		if !w.Waived(r.p) {
			r.addAt(w.Site, fmt.Sprintf("writes through its parameter %s, but is given a copy, so the caller never sees the write", w.Place.Root),
				"return the value instead", true)
		}
	}
}

// lentErrors warns of a read's errors that point into the state. They reach the
// caller as they are, who then uses them while updates are applied.
func (r *report) lentErrors() {
	for _, site := range r.trace.Lent {
		if !site.Waived(r.p) {
			r.addAt(site, "returns an error that shares memory with the state, and errors are not copied",
				"put a key or a copy in it, as from slices.Clone", true)
		}
	}
}

// unkept warns of what depends on capacities and addresses.
func (r *report) unkept() {
	for _, d := range r.trace.Unkept {
		if !d.Waived(r.p) && r.p.OwnsPos(d.Pos) {
			r.addAt(d.Site, d.What, d.Fix, true)
		}
	}
	for _, s := range r.trace.Suspects {
		storedBack := func(w *flow.Write) bool { return w.Op == flow.Set && s.Place.Within(w.Place) }
		if s.Copied && !s.Waived(r.p) && !slices.ContainsFunc(r.trace.Writes, storedBack) {
			r.addAt(s.Site, fmt.Sprintf("changes a shallow copy of %s, and so the state too if it has spare capacity, which a snapshot does not keep", s.Place),
				"make a deep copy with runtime.Clone", true)
		}
	}
}
