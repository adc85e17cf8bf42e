package check

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// Deep in a list or a tree, the flow analysis cannot tell one node from another.
// A pointer back to a parent shows in the text, though, however much code there is.

// backPointers warns of code that makes two stored values point to each other.
func (r *report) backPointers() {
	if len(r.trace.Shared) > 0 {
		return // one finding is enough, and that one is more exact
	}
	sig := r.root.Obj.(*types.Func).Signature()
	state := cmp.Or(sig.Recv(), firstOf(sig.Results()))
	if state == nil {
		return
	}
	for _, step := range r.reached() {
		if step.Decl.Func == nil || !r.p.Owns(step.Decl.Obj) {
			continue
		}
		links := linksOf(r.p, step.Decl)
		for i, l := range links {
			closes := strings.HasPrefix(l.from, l.to+".") && !l.moves(links) ||
				slices.ContainsFunc(links[:i], func(earlier link) bool { return earlier.reversedBy(l, step.Decl, links) })
			if closes && !r.p.Waived(l.pos) && stores(r.p, state.Type(), l.field) {
				r.add(step.Chain(), finding{l.pos, fmt.Sprintf("makes a cycle by pointing %s back at %s, but a snapshot can only keep a tree", l.field.Name(), l.to),
					"mark the field //syncgen:derived, or store a key in it", true})
			}
		}
	}
}

func firstOf(vars *types.Tuple) *types.Var {
	if vars.Len() == 0 {
		return nil
	}
	return vars.At(0)
}

// stores reports whether field is a part of the state.
func stores(p *source.Program, state types.Type, field *types.Var) bool {
	for part := range p.StoredParts(state) {
		if st, ok := part.Underlying().(*types.Struct); ok {
			for f := range st.Fields() {
				if f.Origin() == field.Origin() {
					return true
				}
			}
		}
	}
	return false
}

// moves reports whether the path from l.to to l.from is cut, as a rotation cuts it.
func (l link) moves(links []link) bool {
	return slices.ContainsFunc(links, func(cut link) bool {
		return cut.from == l.to && l.from == cut.from+"."+cut.field.Name() && cut.pos > l.pos
	})
}

// reversedBy reports whether later points back along l, on a path that has made l.
func (l link) reversedBy(later link, d *source.Decl, links []link) bool {
	if l.from != later.to || l.to != later.from || l.field == later.field || l.from == l.to {
		return false
	}
	for i, block := range l.within {
		if i < len(later.within) && later.within[i] == block {
			continue
		}
		// They are in two arms of one statement, or l's block does not lead on.
		sibling := i > 0 && i < len(later.within) && isBranching(l.within[i-1])
		if sibling || leaves(block) {
			return false
		}
	}
	for n := range ast.Preorder(d.Func.Body) {
		if assign, ok := n.(*ast.AssignStmt); ok && l.pos < assign.Pos() && assign.End() < later.pos &&
			slices.ContainsFunc(assign.Lhs, func(e ast.Expr) bool { return slices.Contains([]string{l.from, l.to}, types.ExprString(e)) }) {
			return false
		}
	}
	return !slices.ContainsFunc(links, func(cut link) bool {
		return cut.from == l.from && cut.field == l.field && cut.to != l.to && cut.pos > l.pos
	})
}

func isBranching(n ast.Node) bool {
	switch n.(type) {
	case *ast.IfStmt, *ast.SwitchStmt, *ast.TypeSwitchStmt:
		return true
	}
	return false
}

// leaves reports whether a block ends in a jump.
func leaves(n ast.Node) bool {
	var list []ast.Stmt
	switch n := n.(type) {
	case *ast.BlockStmt:
		list = n.List
	case *ast.CaseClause:
		list = n.Body
	}
	if len(list) == 0 {
		return false
	}
	_, returns := list[len(list)-1].(*ast.ReturnStmt)
	branch, jumps := list[len(list)-1].(*ast.BranchStmt)
	return returns || jumps && branch.Tok != token.BREAK
}
