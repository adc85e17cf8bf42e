package model

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"regexp"
	"slices"
)

// The value of a limit or a default may change, so the lock leaves it out. A name alone
// does not tell one from a member such as AggCount, and to take a member for a limit
// would let stored values change their meaning in silence.

var (
	// aliasName matches names such as DefaultLevel and PhaseMax.
	aliasName = regexp.MustCompile(`^_?([mM]ax|[mM]in|[dD]efault)\p{Lu}|(Max|Min|Default)$`)
	// sentinelName matches unexported names such as numPhases and phaseCount.
	sentinelName = regexp.MustCompile(`^_|^(num|max)\p{Lu}|^\p{Ll}.*(Count|Max|Sentinel|End|Last)$`)
)

// members returns the constants of one type, less those that are surely limits or defaults.
func (b *builder) members(all []*types.Const) []*types.Const {
	return slices.DeleteFunc(slices.Clone(all), func(c *types.Const) bool { return isAlias(c, all) || b.isSentinel(c, all) })
}

// isAlias reports whether c is a limit or a default that has the value of a member.
func isAlias(c *types.Const, all []*types.Const) bool {
	return aliasName.MatchString(c.Name()) && slices.ContainsFunc(all, func(other *types.Const) bool {
		return !aliasName.MatchString(other.Name()) && !sentinelName.MatchString(other.Name()) && constant.Compare(c.Val(), token.EQL, other.Val())
	})
}

// isSentinel reports whether c only marks the end of its enum: it is private to its
// package, greater than the others, and never used as a value.
func (b *builder) isSentinel(c *types.Const, all []*types.Const) bool {
	if !sentinelName.MatchString(c.Name()) || c.Val().Kind() != constant.Int {
		return false
	}
	if slices.ContainsFunc(all, func(other *types.Const) bool { return constant.Compare(other.Val(), token.GTR, c.Val()) }) {
		return false
	}
	onlyBounds := true
	for _, p := range b.pkg.Local {
		if p.Types != c.Pkg() {
			continue
		}
		for _, file := range p.Syntax {
			ast.PreorderStack(file, nil, func(n ast.Node, stack []ast.Node) bool {
				if id, ok := n.(*ast.Ident); ok && p.TypesInfo.Uses[id] == c && !usedAsBound(p.TypesInfo, stack) {
					onlyBounds = false
				}
				return onlyBounds
			})
		}
	}
	return onlyBounds
}

// usedAsBound reports whether the expression within stack is a length, the end of a
// range or the like.
func usedAsBound(info *types.Info, stack []ast.Node) bool {
	switch parent := stack[len(stack)-1].(type) {
	case *ast.ArrayType, *ast.RangeStmt:
		return true
	case *ast.BinaryExpr:
		return slices.Contains([]token.Token{token.LSS, token.GEQ, token.SUB, token.REM}, parent.Op)
	case *ast.ParenExpr:
		return usedAsBound(info, stack[:len(stack)-1])
	case *ast.CallExpr:
		callee := info.Types[parent.Fun]
		return callee.IsType() && usedAsBound(info, stack[:len(stack)-1]) || callee.IsBuiltin() && types.ExprString(parent.Fun) == "make"
	}
	return false
}
