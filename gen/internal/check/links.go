package check

import (
	"go/ast"
	"go/token"
	"go/types"
	"iter"
	"slices"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// A link is a pointer that an assignment leaves in a field. Its ends are spelled
// as in the code.
type link struct {
	from, to string
	field    *types.Var
	pos      token.Pos
	within   []ast.Node // the blocks around it
}

// linksOf returns the links that d's assignments make, in order.
func linksOf(p *source.Program, d *source.Decl) []link {
	return source.Memo(p, d, func() []link {
		var links []link
		ast.PreorderStack(d.Func.Body, nil, func(n ast.Node, stack []ast.Node) bool {
			assign, ok := n.(*ast.AssignStmt)
			for i := 0; ok && i < len(assign.Rhs); i++ {
				for _, l := range assignedLinks(p, d.Info, assign.Lhs[i], assign.Rhs[i]) {
					if p.Role(l.field) == source.Stored && p.Links(l.field) {
						l.pos, l.within = assign.Lhs[i].Pos(), slices.DeleteFunc(slices.Clone(stack), isSwitchBody)
						links = append(links, l)
					}
				}
			}
			return true
		})
		return links
	})
}

func isSwitchBody(n ast.Node) bool {
	block, ok := n.(*ast.BlockStmt)
	if !ok || len(block.List) == 0 {
		return false
	}
	_, ok = block.List[0].(*ast.CaseClause)
	return ok
}

// assignedLinks returns the links that lhs = rhs makes: to rhs, or to what is
// appended, from the struct that has lhs; and from lhs to what a new node is given.
func assignedLinks(p *source.Program, info *types.Info, lhs, rhs ast.Expr) []link {
	values := []ast.Expr{rhs}
	if call, ok := rhs.(*ast.CallExpr); ok && types.ExprString(call.Fun) == "append" && len(call.Args) > 1 {
		values = call.Args[1:]
	}
	holder := lhs
	if index, ok := lhs.(*ast.IndexExpr); ok {
		holder = index.X
	}
	var links []link
	for _, value := range values {
		if sel, ok := holder.(*ast.SelectorExpr); ok {
			if field, ok := info.Uses[sel.Sel].(*types.Var); ok && field.IsField() {
				links = append(links, link{from: types.ExprString(sel.X), to: types.ExprString(value), field: field})
			}
		}
		for field, to := range givenTo(p, info, value, 0) {
			links = append(links, link{from: types.ExprString(lhs), to: types.ExprString(to), field: field})
		}
	}
	return links
}

// givenTo yields the fields of the node that e makes, with what they are set to. It
// looks into a function that makes the node from its parameters.
func givenTo(p *source.Program, info *types.Info, e ast.Expr, depth int) iter.Seq2[*types.Var, ast.Expr] {
	return func(yield func(*types.Var, ast.Expr) bool) {
		switch e := e.(type) {
		case *ast.UnaryExpr:
			lit, _ := e.X.(*ast.CompositeLit)
			st := source.Struct(source.TypeOf(info, e))
			for i := 0; lit != nil && st != nil && i < min(len(lit.Elts), st.NumFields()); i++ {
				field, value := st.Field(i), lit.Elts[i]
				if kv, ok := value.(*ast.KeyValueExpr); ok {
					key, _ := kv.Key.(*ast.Ident)
					field, _ = info.Uses[key].(*types.Var)
					value = kv.Value
				}
				if field != nil && !yield(field, value) {
					return
				}
			}
		case *ast.CallExpr:
			fn := typeutil.StaticCallee(info, e)
			if fn == nil || p.Decl(fn) == nil || depth > 1 {
				return
			}
			callee, params := p.Decl(fn), slices.Collect(fn.Origin().Signature().Params().Variables())
			for n := range ast.Preorder(callee.Func.Body) {
				made, _ := n.(ast.Expr)
				for field, value := range givenTo(p, callee.Info, made, depth+1) {
					id, _ := value.(*ast.Ident)
					param, _ := callee.Info.Uses[id].(*types.Var)
					if i := slices.Index(params, param); i >= 0 && i < len(e.Args) && !yield(field, e.Args[i]) {
						return
					}
				}
			}
		}
	}
}
