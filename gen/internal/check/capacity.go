package check

import (
	"go/ast"
	"go/types"
	"iter"
	"regexp"
	"slices"

	"github.com/syncgen/syncgen/gen/internal/reach"
	"github.com/syncgen/syncgen/gen/internal/source"
)

// fixedCapacities refuses code that takes a stored slice's capacity for a limit, as a
// bounded queue may: a constructor sets it, and the code asks for it but never changes
// it. Code that asks only in order to grow or shrink is right whatever the answer.
func (r *report) fixedCapacities() {
	steps := Reached(r.p, r.root)
	for _, step := range steps {
		for call, field := range capacityUses(step.Decl) {
			if r.p.Role(field) != source.Stored || r.p.Waived(call.Pos()) || r.waived(step) ||
				slices.ContainsFunc(steps, func(s *reach.Step) bool { return replaces(s.Decl, field) }) {
				continue
			}
			if by := sizer(r.p, field); by != nil {
				r.refuse(step.Chain(), finding{call.Pos(), "depends on the capacity that " + r.name(by.Obj) + " gives to " + field.Name() + ", which is not stored",
					"keep the limit in a field or, if this is no limit, mark the statement //syncgen:allow REASON"})
			}
		}
	}
}

// capacityUses yields the calls of cap on a slice field, but for those that only
// hand the capacity on to a new slice.
func capacityUses(d *source.Decl) iter.Seq2[*ast.CallExpr, *types.Var] {
	return func(yield func(*ast.CallExpr, *types.Var) bool) {
		hints := map[ast.Expr]bool{}
		for name, call := range callsIn(d) {
			if name == "make" && len(call.Args) == 3 {
				hints[call.Args[2]] = true
			}
			if field := capacityOf(d, call); field != nil && !hints[call] && !yield(call, field) {
				return
			}
		}
	}
}

// capacityOf returns the slice field f if e is cap(x.f).
func capacityOf(d *source.Decl, e ast.Expr) *types.Var {
	call, ok := e.(*ast.CallExpr)
	if !ok || len(call.Args) != 1 || calleeName(d.Info, call) != "cap" {
		return nil
	}
	return sliceField(d, call.Args[0])
}

// replaces reports whether d makes a slice that may replace the field's, with another capacity.
func replaces(d *source.Decl, field *types.Var) bool {
	for name, call := range callsIn(d) {
		if (name == "slices.Grow" || name == "make" && capacityOf(d, call.Args[len(call.Args)-1]) != field) && mayFit(source.TypeOf(d.Info, call), field) {
			return true
		}
	}
	return assigns(d, field, func(value ast.Expr) bool {
		_, isLiteral := value.(*ast.CompositeLit)
		return isLiteral || d.Info.Types[value].IsNil() || resizes(calleeName(d.Info, value))
	})
}

var resizes = regexp.MustCompile(`^(slices\.(Clone|Clip|Concat)|bytes\.Clone)$`).MatchString

// assigns reports whether d gives the field a value that matches.
func assigns(d *source.Decl, field *types.Var, matches func(ast.Expr) bool) bool {
	if d.Code() == nil {
		return false
	}
	for n := range ast.Preorder(d.Code()) {
		assign, _ := n.(*ast.AssignStmt)
		for i := 0; assign != nil && i < len(assign.Lhs); i++ {
			if sliceField(d, assign.Lhs[i]) == field && matches(assign.Rhs[min(i, len(assign.Rhs)-1)]) {
				return true
			}
		}
	}
	return false
}

// sizer returns a declaration that sets the field and makes a slice with room to spare, or nil.
func sizer(p *source.Program, field *types.Var) *source.Decl {
	for _, d := range p.Decls() {
		for name, call := range callsIn(d) {
			if name == "make" && len(call.Args) == 3 && mayFit(source.TypeOf(d.Info, call), field) && sets(d, field) {
				return d
			}
		}
	}
	return nil
}

// sets reports whether d assigns the field, or writes a literal of its struct.
func sets(d *source.Decl, field *types.Var) bool {
	for n := range ast.Preorder(d.Code()) {
		if literal, ok := n.(*ast.CompositeLit); ok {
			fields, ok := source.Core(source.TypeOf(d.Info, literal)).(*types.Struct)
			if ok && slices.ContainsFunc(slices.Collect(fields.Fields()), func(f *types.Var) bool { return f.Origin() == field }) {
				return true
			}
		}
	}
	return assigns(d, field, func(ast.Expr) bool { return true })
}

// mayFit reports whether t is a slice of the field's elements, for some type arguments.
func mayFit(t types.Type, field *types.Var) bool {
	made, isSlice := source.Core(t).(*types.Slice)
	held, _ := source.Core(field.Type()).(*types.Slice)
	if !isSlice || held == nil {
		return false
	}
	_, anyMade := made.Elem().(*types.TypeParam)
	_, anyHeld := held.Elem().(*types.TypeParam)
	return anyMade || anyHeld || types.TypeString(made, nil) == types.TypeString(held, nil) ||
		source.TypeName(made.Elem()) != "" && source.TypeName(made.Elem()) == source.TypeName(held.Elem())
}

func sliceField(d *source.Decl, e ast.Expr) *types.Var {
	sel, ok := ast.Unparen(e).(*ast.SelectorExpr)
	if !ok {
		return nil
	}
	field, ok := d.Info.Uses[sel.Sel].(*types.Var)
	if _, isSlice := source.Core(source.TypeOf(d.Info, sel)).(*types.Slice); !ok || !isSlice || !field.IsField() {
		return nil
	}
	return field.Origin()
}

// callsIn yields d's calls that have arguments, with the names of their callees.
func callsIn(d *source.Decl) iter.Seq2[string, *ast.CallExpr] {
	return func(yield func(string, *ast.CallExpr) bool) {
		if d.Code() == nil {
			return
		}
		for n := range ast.Preorder(d.Code()) {
			if call, ok := n.(*ast.CallExpr); ok && len(call.Args) > 0 && !yield(calleeName(d.Info, call), call) {
				return
			}
		}
	}
}
