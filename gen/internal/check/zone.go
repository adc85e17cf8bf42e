package check

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"regexp"
	"slices"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// Each process has its own local zone, its own zone database, and its own addresses for zones.

// ignoresZone reports whether stack ends in a call whose time is used for its instant
// alone, as in time.Unix(n, 0).UTC(), or is parsed by a layout that has no zone.
func (s *scan) ignoresZone(stack []ast.Node) bool {
	call, ok := parentOf(stack).(*ast.CallExpr)
	if !ok || len(call.Args) == 0 {
		return false
	}
	if layout := s.info.Types[call.Args[0]].Value; layout != nil && layout.Kind() == constant.String {
		return !zoneInLayout.MatchString(layout.ExactString())
	}
	sel, ok := parentOf(stack[:len(stack)-1]).(*ast.SelectorExpr)
	return ok && slices.Contains([]string{"UTC", "Before", "After", "Equal", "Compare", "Sub"}, sel.Sel.Name)
}

var zoneInLayout = regexp.MustCompile(`MST|[Z-]07`)

// inUTC reports whether e is visibly made from a Stamp's time, or from a call of UTC.
func (s *scan) inUTC(e ast.Expr) bool {
	switch e := e.(type) {
	case *ast.CallExpr:
		return s.inUTC(e.Fun)
	case *ast.SelectorExpr:
		return e.Sel.Name == "UTC" || source.TypeName(s.typeOf(e.X)) == source.RuntimePath+".Stamp" || e.Sel.Name != "In" && s.inUTC(e.X)
	}
	return false
}

// comparedTimes flags == on times, unless one is the zero value.
func (s *scan) comparedTimes(e *ast.BinaryExpr) {
	isZero := func(e ast.Expr) bool {
		lit, ok := ast.Unparen(e).(*ast.CompositeLit)
		return ok && len(lit.Elts) == 0 || s.info.Types[e].IsNil() || types.ExprString(e) == "time.UTC"
	}
	if (e.Op == token.EQL || e.Op == token.NEQ) && holdsZone(s.typeOf(e.X)) && !isZero(e.X) && !isZero(e.Y) {
		s.flag(e, sameTime, "")
	}
}

// holdsZone reports whether a t is, or has in its own memory, a time or a pointer to a zone.
func holdsZone(t types.Type) bool {
	if source.TypeName(t) == "time.Location" {
		return true
	}
	switch t := t.Underlying().(type) {
	case *types.Array:
		return holdsZone(t.Elem())
	case *types.Struct:
		return slices.ContainsFunc(slices.Collect(t.Fields()), func(field *types.Var) bool { return holdsZone(field.Type()) })
	}
	return false
}
