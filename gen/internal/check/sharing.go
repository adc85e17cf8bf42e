package check

import (
	"fmt"
	"go/ast"
	"go/types"

	"github.com/syncgen/syncgen/gen/internal/flow"
)

// sharing reports what would make the state something other than a tree.
func (r *report) sharing() {
	for _, s := range r.trace.Shared {
		if s.Waived(r.p) || r.alwaysNil(s.First) {
			continue
		}
		f := finding{
			pos:     s.Pos,
			what:    fmt.Sprintf("stores one %s in two places, %s and %s, but a snapshot can only keep two copies", s.Kind, s.First, s.Second),
			fix:     "store a copy or a key in one of them, or remove it from the other",
			warning: s.Incidental || r.trace.Summarised || !r.p.OwnsPos(s.Pos),
		}
		switch {
		case s.First.Root.Step == flow.Global:
			f.what = fmt.Sprintf("stores a %s of the package variable %s in %s, so that every copy of the state would share it",
				s.Kind, s.First.Root, s.Second)
			f.fix = "store a copy, as from slices.Clone or maps.Clone"
		case s.First == s.Second:
			f.what = fmt.Sprintf("stores one %s in %s on every turn of a loop, but a snapshot can only keep copies", s.Kind, s.First)
			f.fix = "store a new copy each time"
		}
		r.addFrom(s.Own(r.p), s.Chain(), f)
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
