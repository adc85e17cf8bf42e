package check

import (
	"go/ast"
	"go/constant"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// harmless reports whether use, which names obj, is a call that could differ
// between processes but does not here.
func (s *scan) harmless(obj types.Object, use ast.Expr, stack []ast.Node) bool {
	call, ok := parentOf(stack).(*ast.CallExpr)
	if !ok || call.Fun != use || len(call.Args) == 0 {
		return false
	}
	switch source.FullName(obj) {
	case "time.Unix", "time.UnixMilli", "time.UnixMicro":
		return s.zoneIgnored(call, stack[:len(stack)-1])
	case "math.Pow": // a whole power is only multiplied out
		return s.isWhole(call.Args[len(call.Args)-1])
	case "time.Parse": // only the local zone gives meaning to an abbreviation
		layout := s.info.Types[call.Args[0]].Value
		if layout == nil {
			return true
		}
		text := layout.ExactString()
		hasOffset := strings.Contains(text, "Z07") || strings.Contains(text, "-07")
		return !strings.Contains(text, "MST") && (!hasOffset || !s.followsZoneRules(stack[:len(stack)-1]))
	}
	return false
}

// followsZoneRules reports whether the time that the last of stack assigns is then
// asked about its zone's rules. Parse gives the local zone to a time whose offset
// matches it, and so gives it daylight saving on some machines only.
func (s *scan) followsZoneRules(stack []ast.Node) bool {
	assign, ok := parentOf(stack).(*ast.AssignStmt)
	if !ok {
		return false
	}
	parsed := types.ExprString(assign.Lhs[0])
	for n := range ast.Preorder(s.decl.Code()) {
		if n.Pos() < assign.End() {
			continue
		}
		switch n := n.(type) {
		case *ast.AssignStmt:
			if len(n.Rhs) == 1 && types.ExprString(n.Lhs[0]) == parsed && !strings.HasPrefix(types.ExprString(n.Rhs[0]), parsed+".AddDate(") {
				return false // as in t = t.UTC()
			}
		case *ast.SelectorExpr:
			if types.ExprString(n.X) == parsed && slices.Contains([]string{"AddDate", "Location", "IsDST", "ZoneBounds"}, n.Sel.Name) {
				return true
			}
		}
	}
	return false
}

// isWhole reports whether the float e is a whole constant or a converted integer.
func (s *scan) isWhole(e ast.Expr) bool {
	if c := s.info.Types[e].Value; c != nil {
		return constant.ToInt(c).Kind() == constant.Int
	}
	call, ok := e.(*ast.CallExpr)
	return ok && s.info.Types[call.Fun].IsType() && len(call.Args) == 1 && source.Is(s.typeOf(call.Args[0]), types.IsInteger)
}

// zoneIgnored reports whether the time e is used for its instant alone.
func (s *scan) zoneIgnored(e ast.Expr, stack []ast.Node) bool {
	if len(stack) == 0 {
		return false
	}
	outer := stack[:len(stack)-1]
	switch parent := stack[len(stack)-1].(type) {
	case *ast.ParenExpr:
		return s.zoneIgnored(parent, outer)
	case *ast.SelectorExpr:
		if len(outer) > 0 && slices.Contains([]string{"Add", "Round", "Truncate"}, parent.Sel.Name) {
			call, ok := outer[len(outer)-1].(*ast.CallExpr)
			return ok && s.zoneIgnored(call, outer[:len(outer)-1])
		}
		return takesInstant(s.info.Uses[parent.Sel])
	case *ast.CallExpr:
		return takesInstant(typeutil.Callee(s.info, parent))
	case *ast.AssignStmt:
		i := slices.Index(parent.Rhs, e)
		if i < 0 {
			return true // e is overwritten
		}
		id, _ := parent.Lhs[min(i, len(parent.Lhs)-1)].(*ast.Ident)
		v, ok := s.info.Defs[id].(*types.Var)
		return ok && s.zoneAlwaysIgnored(v)
	}
	return false
}

func (s *scan) zoneAlwaysIgnored(v *types.Var) bool {
	ignored := true
	ast.PreorderStack(s.decl.Code(), nil, func(n ast.Node, stack []ast.Node) bool {
		if id, ok := n.(*ast.Ident); ok && s.info.Uses[id] == v {
			ignored = ignored && s.zoneIgnored(id, stack)
		}
		return ignored
	})
	return ignored
}

func takesInstant(method types.Object) bool {
	return method != nil && source.Path(method) == "time" && slices.Contains([]string{
		"UTC", "In", "Before", "After", "Equal", "Compare", "Sub", "IsZero", "Unix", "UnixMilli", "UnixMicro", "UnixNano",
	}, method.Name())
}
