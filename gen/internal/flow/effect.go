package flow

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// An effect says how a write depends on the writes before it.
type effect struct {
	kind effectKind
	age  int // of the written value, if known; see measure
	// perhaps says that the write comes from a summary, and need not happen.
	perhaps bool
}

type effectKind int

const (
	read       effectKind = iota
	overwrite             // with any value
	idempotent            // with the same value on every turn
	dependent             // on the old value, in a way that does not commute
	floatSum
	spare // fills an array for an append, whose result is what counts

	// Each of these commutes with itself.
	deletion
	filling // gives a nil or missing place its first value
	noting  // puts in a set what is collected only once
	sum
	product
	disjunction
	conjunction
	parity
	greatest
	least
	collect // appends, which commute once the list is sorted
)

func (k effectKind) commutes() bool { return k >= deletion }

// operator returns the effect of x = x op y, for an x of type t.
func operator(op token.Token, t types.Type) effectKind {
	switch {
	case source.Is(t, types.IsString):
		return dependent
	case source.Is(t, types.IsFloat|types.IsComplex):
		return floatSum
	}
	switch op {
	case token.ADD, token.SUB:
		return sum
	case token.MUL:
		return product
	case token.OR, token.LOR:
		return disjunction
	case token.AND, token.AND_NOT, token.LAND:
		return conjunction
	case token.XOR:
		return parity
	}
	return dependent
}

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
