package flow

import (
	"go/ast"
	"go/token"
	"slices"
)

// These idioms add to a sum, an extreme or a list. See idiom.go.

// accumulation recognises x = x + y, x = max(x, y), x = append(x, y) and their
// kin. It returns the effect, and the x on the right.
func (is *idioms) accumulation(x, rhs ast.Expr) (effectKind, ast.Expr) {
	if len(is.order.turns) == 0 {
		return overwrite, nil
	}
	switch rhs := ast.Unparen(rhs).(type) {
	case *ast.BinaryExpr:
		kind := operator(rhs.Op, is.code.resolve(is.code.typeOf(x)))
		switch shortCircuits := rhs.Op == token.LAND || rhs.Op == token.LOR; {
		case is.code.same(x, rhs.X) && (!shortCircuits || !is.code.callsOwn(rhs.Y)):
			return kind, rhs.X
		case is.code.same(x, rhs.Y) && rhs.Op != token.SUB && rhs.Op != token.AND_NOT:
			return kind, rhs.Y
		}
		if inner, self := is.accumulation(x, rhs.X); inner == kind && kind == sum {
			return kind, self
		}
	case *ast.CallExpr:
		i := slices.IndexFunc(rhs.Args, func(arg ast.Expr) bool { return is.code.same(x, arg) })
		switch callee := is.code.calleeName(rhs); {
		case callee == ".append" && i == 0:
			return collect, rhs.Args[i]
		case (callee == ".max" || callee == "math.Max") && i >= 0:
			return greatest, rhs.Args[i]
		case (callee == ".min" || callee == "math.Min") && i >= 0:
			return least, rhs.Args[i]
		case slices.Contains(exactSums, callee):
			if sel, ok := rhs.Fun.(*ast.SelectorExpr); ok && is.code.same(x, sel.X) {
				return sum, sel.X
			}
		}
	}
	return overwrite, nil
}

// exactSums are methods that return their receiver plus or minus something,
// without rounding.
var exactSums = []string{
	"time.Time.Add", "github.com/shopspring/decimal.Decimal.Add", "github.com/shopspring/decimal.Decimal.Sub",
}

// isBigSum recognises z.Add(z, y) on exact big numbers.
func (is *idioms) isBigSum(n ast.Node) bool {
	call, ok := n.(*ast.CallExpr)
	if !ok || len(call.Args) != 2 {
		return false
	}
	sel, ok := call.Fun.(*ast.SelectorExpr)
	z := call.Args[0]
	if address, isAddress := z.(*ast.UnaryExpr); isAddress {
		z = address.X
	}
	return ok && is.code.same(sel.X, z) && slices.Contains([]string{
		"math/big.Int.Add", "math/big.Int.Sub", "math/big.Rat.Add", "math/big.Rat.Sub",
	}, is.code.calleeName(call))
}
