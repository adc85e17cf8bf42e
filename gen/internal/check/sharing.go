package check

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"

	"github.com/syncgen/syncgen/gen/internal/flow"
)

// sharing refuses what visibly makes the state something other than a tree. What is
// only likely is left to mayShare, but for a package variable's memory, which no
// check of the state alone could find.
func (r *report) sharing() {
	for _, s := range flow.Apart(r.p, r.root).Shared {
		switch {
		case s.Waived(r.p) || r.alwaysNil(s.First):
		case s.First.Root.Step == flow.Global:
			r.refuse(r.at(s.Site, fmt.Sprintf("stores a %s of the package variable %s in %s, so that every copy of the state would share it",
				s.Kind, s.First.Root, s.Second), "store a copy, as from runtime.Clone"))
		case s.Unsure || r.trace.Summarised || !r.p.OwnsPos(s.Pos):
		case s.First == s.Second:
			r.refuse(r.at(s.Site, fmt.Sprintf("stores one %s in %s on every turn of a loop, but a snapshot can only keep copies", s.Kind, s.First),
				"store a new copy each time"))
		default:
			r.refuse(r.at(s.Site, fmt.Sprintf("stores one %s in two places, %s and %s, but a snapshot can only keep two copies", s.Kind, s.First, s.Second),
				"store a copy or a key in one of them, or remove it from the other"))
		}
	}
}

// mayShare notes any doubt that a call leaves the state a tree. Only the caller's
// process checks for that, so the mutator is not replayable.
func (r *report) mayShare() {
	trace := flow.Apart(r.p, r.root)
	sites := trace.MayShare
	for _, s := range trace.Shared {
		if !r.alwaysNil(s.First) {
			sites = append(slices.Clip(sites), s.Site)
		}
	}
	for _, site := range sites {
		r.doubt(r.at(site, "may leave a pointer, map or slice in two places, which only its caller checks",
			"store a key or a runtime.Clone, or remove it from its old place on every path"))
	}
}

// alwaysNil reports whether p is a part of a package variable that is never set.
func (r *report) alwaysNil(p *flow.Place) bool {
	if p.Root.Var == nil || !r.p.Owns(p.Root.Var) || len(flow.Changes(r.p, p.Root.Var)) > 0 {
		return false
	}
	value, known := r.initialValue(p)
	return known && value == nil
}

// initialValue returns the part of an initialiser that sets p, or nil if none does.
func (r *report) initialValue(p *flow.Place) (value ast.Expr, known bool) {
	if p.Parent == nil {
		return r.p.Decl(p.Var).Value, true
	}
	outer, known := r.initialValue(p.Parent)
	lit, isLiteral := outer.(*ast.CompositeLit)
	if !isLiteral || p.Step != flow.Field {
		return nil, known && outer == nil
	}
	for _, elt := range lit.Elts {
		kv, keyed := elt.(*ast.KeyValueExpr)
		if !keyed {
			return nil, false
		}
		if types.ExprString(kv.Key) == p.Field {
			return kv.Value, true
		}
	}
	return nil, true
}
