package check

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// A time is stored as an instant and an offset. Its zone's name and address are not.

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

// comparedZones flags == on times, unless one is the zero value.
func (s *scan) comparedZones(e *ast.BinaryExpr) {
	isZero := func(e ast.Expr) bool {
		lit, ok := ast.Unparen(e).(*ast.CompositeLit)
		return ok && len(lit.Elts) == 0 || s.info.Types[e].IsNil() || types.ExprString(e) == "time.UTC"
	}
	if (e.Op == token.EQL || e.Op == token.NEQ) && holdsZone(s.typeOf(e.X)) && !isZero(e.X) && !isZero(e.Y) {
		s.flag(e, sameTime, "")
	}
}

// zoneCalls flags the calls that show the name or the address of a time's zone.
func (s *scan) zoneCalls(call *ast.CallExpr, stack []ast.Node) {
	sel, ok := call.Fun.(*ast.SelectorExpr)
	method := typeutil.Callee(s.info, call)
	if !ok || method == nil {
		return
	}
	switch source.FullName(method) {
	case "slices.Contains", "slices.Index":
		if len(call.Args) == 2 && holdsZone(s.typeOf(call.Args[1])) {
			s.flag(call, sameTime, qualified(method))
		}
		return
	case "time.Time.String", "time.Time.GoString":
	case "time.Time.Location":
		if parent, ok := parentOf(stack).(*ast.SelectorExpr); !ok || parent.Sel.Name != "String" {
			return
		}
	case "time.Time.Zone":
		if assign, ok := parentOf(stack).(*ast.AssignStmt); ok && types.ExprString(assign.Lhs[0]) == "_" {
			return
		}
	case "time.Time.Format", "time.Time.AppendFormat":
		if len(call.Args) == 0 {
			return
		}
		if layout := s.info.Types[call.Args[len(call.Args)-1]].Value; layout == nil || !strings.Contains(layout.ExactString(), "MST") {
			return
		}
	default:
		return
	}
	if s.mayHaveLostZone(sel.X) {
		s.flag(call, zoneName, qualified(method))
	}
}

// mayHaveLostZone reports whether e holds a time that may have been in a named
// zone before it was stored.
func (s *scan) mayHaveLostZone(e ast.Expr) bool {
	t := s.typeOf(e)
	if container, ok := t.Underlying().(interface{ Elem() types.Type }); ok {
		t = container.Elem()
	}
	return holdsZone(t) && source.TypeName(t) != "time.Location" && namesZones(s.p) && !s.zoneIsSet(e)
}

// zoneIsSet reports whether the code has just given the time e its zone.
func (s *scan) zoneIsSet(e ast.Expr) bool {
	switch e := ast.Unparen(e).(type) {
	case *ast.CallExpr:
		sel, ok := e.Fun.(*ast.SelectorExpr)
		return ok && (slices.Contains([]string{"In", "UTC", "Date", "ParseInLocation"}, sel.Sel.Name) || s.zoneIsSet(sel.X))
	case *ast.SelectorExpr:
		return source.TypeName(s.typeOf(e.X)) == source.RuntimePath+".Stamp"
	case *ast.Ident:
		for n := range ast.Preorder(s.decl.Code()) {
			if assign, ok := n.(*ast.AssignStmt); ok && assign.End() <= e.Pos() && types.ExprString(assign.Lhs[0]) == e.Name && s.zoneIsSet(assign.Rhs[0]) {
				return true
			}
		}
	}
	return false
}

// namesZones reports whether the user's code makes a zone that has a name.
func namesZones(p *source.Program) bool {
	type key struct{}
	return source.Memo(p, key{}, func() bool {
		for _, d := range p.UsersOf("time", "FixedZone") {
			for n := range ast.Preorder(d.Code()) {
				if call, ok := n.(*ast.CallExpr); ok && len(call.Args) == 2 && types.ExprString(call.Args[0]) != `""` {
					if callee := typeutil.Callee(d.Info, call); callee != nil && source.FullName(callee) == "time.FixedZone" {
						return true
					}
				}
			}
		}
		return len(p.UsersOf("time", "LoadLocation")) > 0
	})
}
