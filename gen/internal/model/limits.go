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
	// sentinelName matches names such as numPhases, PhaseCount and phase_end.
	sentinelName = regexp.MustCompile(`^_|^([nN]um|[mM]ax)\p{Lu}|(Count|Max|Sentinel|End|Last|_count|_max|_end)$`)
	// Of those, unmistakable matches the ones that no member would have, and finalState the
	// ones that the last member of a life cycle may well have.
	unmistakable = regexp.MustCompile(`^_|^num\p{Lu}|Sentinel$`)
	finalState   = regexp.MustCompile(`(End|Last|_end)$`)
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

// A use is what one mention of a constant says about it.
type use uint8

const (
	asValue  use = iota // it may be stored
	asNumber            // it is converted to another type
	asBound             // values are compared with it, as they might be with a last member
	asCount             // no value can equal it
)

// isSentinel reports whether c only marks the end of its enum: it is named so, is greater
// than the others, and is never used as a value. Unless the name leaves no doubt, some use
// must show it too.
func (b *builder) isSentinel(c *types.Const, all []*types.Const) bool {
	if !sentinelName.MatchString(c.Name()) || c.Val().Kind() != constant.Int {
		return false
	}
	if slices.ContainsFunc(all, func(other *types.Const) bool { return constant.Compare(other.Val(), token.GTR, c.Val()) }) {
		return false
	}
	uses := map[use]bool{}
	for _, p := range b.pkg.Local {
		if p.Types != c.Pkg() {
			continue
		}
		for _, file := range p.Syntax {
			ast.PreorderStack(file, nil, func(n ast.Node, stack []ast.Node) bool {
				if id, ok := n.(*ast.Ident); ok && p.TypesInfo.Uses[id] == c {
					uses[useOf(p.TypesInfo, id, stack)] = true
				}
				return true
			})
		}
	}
	return !uses[asValue] && (unmistakable.MatchString(c.Name()) || uses[asCount] || uses[asBound] && !finalState.MatchString(c.Name()))
}

// useOf says how an expression is used, given the nodes that it is within.
func useOf(info *types.Info, e ast.Expr, stack []ast.Node) use {
	last := len(stack) - 1
	switch parent := stack[last].(type) {
	case *ast.ArrayType, *ast.RangeStmt:
		return asCount
	case *ast.ParenExpr:
		return useOf(info, parent, stack[:last])
	case *ast.BinaryExpr:
		switch left := parent.X == e; {
		case parent.Op == token.REM && !left:
			return asCount
		case left && (parent.Op == token.GTR || parent.Op == token.LEQ || parent.Op == token.SUB),
			!left && (parent.Op == token.LSS || parent.Op == token.GEQ):
			return asBound
		}
	case *ast.CallExpr:
		callee := info.Types[parent.Fun]
		if callee.IsBuiltin() && types.ExprString(parent.Fun) == "make" {
			return asCount
		}
		if callee.IsType() {
			return max(useOf(info, parent, stack[:last]), asNumber)
		}
	}
	return asValue
}
