package footprint

import (
	"go/types"
	"slices"

	"github.com/syncgen/syncgen/gen/internal/flow"
)

// The walk withdraws a formula once it sees a write to what that reads. It does not see
// all that unread code writes, nor what is written under another name.

// changedUnseen reports whether p, or a pointer on the way to it, can have been written
// in such a way before the translator's write. With keys set, a new key in p counts too.
func (t *translator) changedUnseen(p *flow.Place, keys bool) bool {
	return slices.ContainsFunc(t.trace.Writes, func(w *flow.Write) bool {
		if !w.Op.Edits() || !t.trace.Summarised && !t.write.Follows(w) {
			return false
		}
		if w.Place.Step == flow.Beyond && p.MayBeWithin(w.Place.Parent) {
			return true
		}
		if !w.Place.InState() || !p.InState() {
			return false
		}
		return slices.ContainsFunc(p.Path(), func(q *flow.Place) bool {
			read := q == p || p.Path()[len(q.Path())].Step == flow.Pointee
			if !read || !t.exposed(q) && !t.exposed(w.Place) {
				return false
			}
			// The whole of a table or an array may be written, by code that is not read.
			return mayOverlap(q, w.Place) || w.Place.Step == flow.Pointee && embedsElements(w.Place.Type, q) || q == p && (t.deep || keys) && t.mayHold(p, w.Place, keys)
		})
	})
}

// mayHold reports whether written can lie behind p, whose contents a function may read.
func (t *translator) mayHold(p, written *flow.Place, keys bool) bool {
	if p.Type == nil || written.Memory() == nil {
		return true
	}
	memory := t.pointees(p.Type)
	if keys {
		memory = []types.Type{p.Type}
	}
	return slices.ContainsFunc(memory, func(t types.Type) bool { return mayAlias(t, written.Memory()) })
}

// mayOverlap reports whether two places can have a byte in common, to judge by their
// types and their last steps.
func mayOverlap(p, q *flow.Place) bool {
	switch {
	case p.Type == nil || q.Type == nil:
		return true
	case !mayAlias(p.Type, q.Type):
		return embeds(p.Type, q.Type) || embeds(q.Type, p.Type)
	case p.Step == flow.Field && q.Step == flow.Field:
		return p.Field == q.Field
	case p.Step == flow.Element && q.Step == flow.Element:
		return mayAlias(p.Parent.Type, q.Parent.Type) || mayAlias(q.Parent.Type, p.Parent.Type)
	}
	return p.Step == flow.Pointee || q.Step == flow.Pointee
}

// embedsElements reports whether p can be in the elements of a t.
func embedsElements(t types.Type, p *flow.Place) bool {
	return isContainer(t) && (mayAlias(elemOf(t), p.Type) || embeds(elemOf(t), p.Type))
}

// embeds reports whether the memory of an outer has that of an inner in it.
func embeds(outer, inner types.Type) bool {
	var parts []types.Type
	switch t := outer.Underlying().(type) {
	case *types.Struct:
		for field := range t.Fields() {
			parts = append(parts, field.Type())
		}
	case *types.Array:
		parts = append(parts, t.Elem())
	}
	return slices.ContainsFunc(parts, func(part types.Type) bool { return mayAlias(part, inner) || embeds(part, inner) })
}
