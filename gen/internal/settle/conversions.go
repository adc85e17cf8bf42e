package settle

import (
	"go/ast"
	"go/token"
	"go/types"
	"iter"
	"slices"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// conversions yields the two types of each assignment, explicit or not, that the
// node n of d makes. The stack holds the nodes around n.
func conversions(d *source.Decl, n ast.Node, stack []ast.Node) iter.Seq2[types.Type, types.Type] {
	c := &collector{info: d.Info}
	switch n := n.(type) {
	case *ast.AssignStmt:
		c.addAll(n.Rhs, source.TypesOf(c.info, n.Lhs))
	case *ast.RangeStmt:
		for _, to := range []ast.Expr{n.Key, n.Value} {
			if to != nil && n.Tok == token.ASSIGN {
				c.add(types.Typ[types.Invalid], source.TypeOf(d.Info, to))
			}
		}
	case *ast.ValueSpec:
		if n.Type != nil {
			c.addAll(n.Values, slices.Repeat([]types.Type{source.TypeOf(d.Info, n.Type)}, len(n.Names)))
		}
	case *ast.ReturnStmt:
		c.addAll(n.Results, results(d, stack))
	case *ast.TypeAssertExpr:
		if n.Type != nil {
			c.add(source.TypeOf(d.Info, n.X), source.TypeOf(d.Info, n.Type))
		}
	case *ast.CaseClause:
		for _, e := range n.List {
			if d.Info.Types[e].IsType() {
				c.add(types.Typ[types.Invalid], source.TypeOf(d.Info, e))
			}
		}
	case *ast.CallExpr:
		c.call(n)
	case *ast.CompositeLit:
		c.literal(n)
	}
	return func(yield func(from, to types.Type) bool) {
		for _, pair := range c.pairs {
			if !yield(pair[0], pair[1]) {
				return
			}
		}
	}
}

type collector struct {
	info  *types.Info
	pairs [][2]types.Type
}

func (c *collector) add(from, to types.Type) { c.pairs = append(c.pairs, [2]types.Type{from, to}) }

// addAll pairs values with their targets, of which the last takes any that remain.
func (c *collector) addAll(values []ast.Expr, to []types.Type) {
	for i, from := range source.TypesOf(c.info, values) {
		if len(to) > 0 {
			c.add(from, to[min(i, len(to)-1)])
		}
	}
}

// results returns the result types of the innermost function on the stack.
func results(d *source.Decl, stack []ast.Node) []types.Type {
	t := d.Obj.Type()
	for _, n := range stack {
		if literal, ok := n.(*ast.FuncLit); ok {
			t = source.TypeOf(d.Info, literal)
		}
	}
	if sig, ok := t.(*types.Signature); ok {
		return source.TupleTypes(sig.Results())
	}
	return nil
}

func (c *collector) call(call *ast.CallExpr) {
	fun := source.TypeOf(c.info, call.Fun)
	if c.info.Types[call.Fun].IsType() {
		c.addAll(call.Args, []types.Type{fun})
		return
	}
	sig, ok := source.Core(fun).(*types.Signature)
	if selector, _ := ast.Unparen(call.Fun).(*ast.SelectorExpr); !ok || selector != nil && formats(c.info.Uses[selector.Sel]) {
		return
	}
	params := source.TupleTypes(sig.Params())
	if last := len(params) - 1; sig.Variadic() && !call.Ellipsis.IsValid() {
		if rest, ok := params[last].Underlying().(*types.Slice); ok {
			params[last] = rest.Elem()
		}
	}
	c.addAll(call.Args, params)
}

// formats reports whether fn is from package fmt, which keeps none of its arguments.
func formats(fn types.Object) bool { return fn != nil && source.Path(fn) == "fmt" }

func (c *collector) literal(literal *ast.CompositeLit) {
	t := source.Core(source.TypeOf(c.info, literal))
	if elided, ok := t.(*types.Pointer); ok {
		t = source.Core(elided.Elem())
	}
	for i, value := range literal.Elts {
		var key ast.Expr
		if pair, ok := value.(*ast.KeyValueExpr); ok {
			key, value = pair.Key, pair.Value
		}
		from := source.TypeOf(c.info, value)
		switch t := t.(type) {
		case *types.Struct:
			if key != nil {
				c.add(from, source.TypeOf(c.info, key))
			} else if i < t.NumFields() {
				c.add(from, t.Field(i).Type())
			}
		case interface{ Elem() types.Type }:
			c.add(from, t.Elem())
		}
	}
}
