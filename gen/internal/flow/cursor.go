package flow

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"slices"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// A cursor is where the walk stands in the code, and what names and types mean there.
type cursor struct {
	p        *source.Program
	frame    *frame
	at       ast.Node                  // what is being run
	typeArgs map[types.Type]types.Type // of the generic functions that are running
	loops    int                       // how many loop bodies are running
	straight bool                      // the innermost of them has no branches
	sorts    int                       // how many sorts are running
	// conditions are the if statements whose bodies are running, outermost first.
	conditions []*ast.IfStmt
	// iterators are the frames that are waiting for the body of a range loop.
	iterators []*frame
}

func (c *cursor) site() Site {
	if c.at == nil {
		return Site{token.NoPos, c.frame}
	}
	return Site{c.at.Pos(), c.frame}
}

// visit makes n the current node, until the result is called.
func (c *cursor) visit(n ast.Node) (leave func()) {
	outer := c.at
	c.at = n
	return func() { c.at = outer }
}

func (c *cursor) typeOf(e ast.Expr) types.Type { return source.TypeOf(c.frame.info, e) }

// typed returns v as the value of an expression of type t.
func (c *cursor) typed(v value, t types.Type) value {
	if v.term.Kind == bottom {
		v.term = unknown.term
	}
	if types.IsInterface(t) || t == types.Typ[types.UntypedNil] {
		return v
	}
	if v.term.Kind == nilError { // a nil pointer makes an error that is not nil
		v.term.Kind = zero
	}
	v.types = []types.Type{t}
	if !holdsRefs(c.p, t) {
		v.refs = nil
	}
	return v
}

// plain returns a copy of v, which refers to nothing if no t can. The type may be nil.
func (c *cursor) plain(v value, t types.Type) value {
	if t != nil && !holdsRefs(c.p, t) {
		v.refs = nil
	}
	return v
}

// bindTypes notes what type parameters stand for, until the result is called.
func (c *cursor) bindTypes(params *types.TypeParamList, args *types.TypeList) (unbind func()) {
	outer := c.typeArgs
	if n := min(params.Len(), args.Len()); n > 0 {
		inner := map[types.Type]types.Type{}
		maps.Copy(inner, outer)
		for i := range n {
			inner[params.At(i)] = c.resolve(args.At(i))
		}
		c.typeArgs = inner
	}
	return func() { c.typeArgs = outer }
}

// resolve returns t, or the type that it stands for if that is known.
func (c *cursor) resolve(t types.Type) types.Type { return cmp.Or(c.typeArgs[t], t) }

// builtinName returns the name of the built-in function that e calls, or "".
func (c *cursor) builtinName(e *ast.CallExpr) string {
	if b, ok := typeutil.Callee(c.frame.info, e).(*types.Builtin); ok {
		return b.Name()
	}
	return ""
}

func (c *cursor) calleeName(call *ast.CallExpr) string {
	if callee := typeutil.Callee(c.frame.info, call); callee != nil {
		return source.FullName(callee)
	}
	return ""
}

// same reports whether two expressions are spelled alike, and call none of
// the user's code.
func (c *cursor) same(a, b ast.Expr) bool {
	return types.ExprString(ast.Unparen(a)) == types.ExprString(ast.Unparen(b)) && !c.callsOwn(a)
}

// callsOwn reports whether e may run code of the user's that has effects.
func (c *cursor) callsOwn(e ast.Expr) bool {
	for n := range ast.Preorder(e) {
		if call, ok := n.(*ast.CallExpr); ok && !c.frame.info.Types[call.Fun].IsType() {
			if callee := typeutil.Callee(c.frame.info, call); callee == nil || c.p.Owns(callee) {
				return true
			}
		}
	}
	return false
}

// defined returns the variable that e declares, or nil.
func (c *cursor) defined(e ast.Expr) *types.Var {
	id, _ := e.(*ast.Ident)
	v, _ := c.frame.info.Defs[id].(*types.Var)
	return v
}

// mentions reports whether list can use v. A nil v is a variable from further out.
func (c *cursor) mentions(list []ast.Stmt, v *types.Var) bool {
	for n := range ast.Preorder(&ast.BlockStmt{List: list}) {
		if id, ok := n.(*ast.Ident); ok && c.frame.info.Uses[id] == v {
			return true
		}
	}
	return v == nil
}

// enterBody notes that a loop's body is running, until the result is called.
func (c *cursor) enterBody(block *ast.BlockStmt) (leave func()) {
	outer := c.straight
	c.loops++
	c.straight = !slices.ContainsFunc(block.List, func(s ast.Stmt) bool {
		switch s.(type) {
		case *ast.AssignStmt, *ast.IncDecStmt, *ast.DeclStmt:
			return false
		}
		return true
	})
	return func() { c.straight, c.loops = outer, c.loops-1 }
}

// inLibrary reports whether the current code is another module's.
func (c *cursor) inLibrary() bool { return c.at != nil && !c.p.OwnsPos(c.at.Pos()) }
