package flow

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// A Change is a write to a package variable, or to something that it refers to.
type Change struct {
	By  *source.Decl
	Pos token.Pos
}

// Changes returns a change for each declaration that makes one to v. Any code can
// use a variable, so this reads no library but the one that declares it.
func Changes(p *source.Program, v *types.Var) []Change {
	if p.Owns(v) {
		return tracedChanges(p.Frozen(), v)
	}
	var changes []Change
	for _, user := range p.Users(v) {
		if pos := user.Assignment(v); pos.IsValid() {
			changes = append(changes, Change{user, pos})
		}
	}
	return changes
}

func tracedChanges(p *source.Program, v *types.Var) []Change {
	return source.Memo(p, v, func() []Change {
		var changes []Change
		// A variable or function that hands out a reference to v is another name for it.
		names := []types.Object{v}
		isName := func(place *Place) bool {
			return place.Root.Var != nil && slices.Contains(names, types.Object(place.Root.Var))
		}
		for i := 0; i < len(names); i++ {
			for _, user := range p.Users(names[i]) {
				if onlyReads(p, user, names[i]) {
					continue
				}
				trace := Of(p, user)
				if j := slices.IndexFunc(trace.Writes, func(w *Write) bool { return w.changes(isName) }); j >= 0 {
					changes = append(changes, Change{user, trace.Writes[j].Pos})
				}
				if slices.ContainsFunc(trace.returned, isName) {
					names = union(names, []types.Object{user.Obj})
				}
			}
		}
		return changes
	})
}

func (w *Write) changes(isVariable func(*Place) bool) bool {
	return w.Op != Touch && w.Op != Extend && isVariable(w.Place)
}

// Initialisers returns the init functions that fill in the variable d.
func Initialisers(p *source.Program, d *source.Decl) []*source.Decl {
	var inits []*source.Decl
	if v, ok := d.Obj.(*types.Var); ok {
		for _, change := range Changes(p, v) {
			if change.By.IsInit() {
				inits = union(inits, []*source.Decl{change.By})
			}
		}
	}
	return inits
}

// onlyReads reports whether it is plain from the syntax that user takes nothing
// from obj that it could write through. That spares tracing the many functions
// that only compare with a sentinel error or look at a limit.
func onlyReads(p *source.Program, user *source.Decl, obj types.Object) bool {
	plain := true
	ast.PreorderStack(user.Code(), nil, func(n ast.Node, stack []ast.Node) bool {
		if source.Used(user.Info, n) == obj {
			plain = plain && isPlainRead(p, user.Info, n.(*ast.Ident), stack)
		}
		return plain
	})
	return plain
}

func isPlainRead(p *source.Program, info *types.Info, e ast.Expr, stack []ast.Node) bool {
	t := source.TypeOf(info, e)
	harmless := source.IsError(t) || !holdsRefs(p, t)
	if len(stack) == 0 {
		return harmless
	}
	switch parent := stack[len(stack)-1].(type) {
	case *ast.SelectorExpr:
		if sel := info.Selections[parent]; sel != nil && sel.Kind() == types.MethodVal {
			return harmless && (isPointer(t) || !isPointer(sel.Obj().(*types.Func).Signature().Recv().Type()))
		}
		return isPlainRead(p, info, parent, stack[:len(stack)-1])
	case *ast.ParenExpr, *ast.StarExpr, *ast.IndexExpr, *ast.TypeAssertExpr:
		if index, ok := parent.(*ast.IndexExpr); ok && index.Index == e {
			return harmless
		}
		return isPlainRead(p, info, parent.(ast.Expr), stack[:len(stack)-1])
	case *ast.AssignStmt:
		return harmless && !slices.Contains(parent.Lhs, e)
	case *ast.RangeStmt:
		return harmless && parent.X == e
	case *ast.UnaryExpr:
		return harmless && parent.Op != token.AND
	case *ast.IncDecStmt, *ast.SliceExpr:
		return false
	}
	return harmless
}
