package check

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"regexp"
	"slices"

	"github.com/syncgen/syncgen/gen/internal/flow"
	"github.com/syncgen/syncgen/gen/internal/source"
)

// hazardsOf returns what d's own code does that differs between processes.
func hazardsOf(p *source.Program, d *source.Decl) []sighting {
	return source.Memo(p, d, func() []sighting {
		s := &scan{p: p, decl: d, info: d.Info}
		if code := d.Code(); code != nil {
			ast.PreorderStack(code, nil, s.visit)
		}
		return s.found
	})
}

// A sighting is a hazard at one place.
type sighting struct {
	finding
	kind hazard
}

// A scan looks at one declaration.
type scan struct {
	p     *source.Program
	decl  *source.Decl
	info  *types.Info
	found []sighting
}

func (s *scan) typeOf(e ast.Expr) types.Type { return source.TypeOf(s.info, e) }

func (s *scan) flag(at ast.Node, h hazard, subject string) {
	what := h.what
	if subject != "" {
		what += " with " + subject
	}
	s.found = append(s.found, sighting{finding{at.Pos(), what, h.fix, h.warning}, h})
}

func (s *scan) visit(n ast.Node, stack []ast.Node) bool {
	if s.p.Waived(n.Pos()) {
		return false
	}
	switch n := n.(type) {
	case *ast.GoStmt:
		s.flag(n, goroutine, "")
	case *ast.SelectStmt, *ast.SendStmt:
		s.flag(n, channel, "")
	case *ast.UnaryExpr:
		if n.Op == token.ARROW {
			s.flag(n, channel, "")
		}
	case *ast.RangeStmt:
		s.channel(n.X)
	case *ast.BinaryExpr:
		s.fusedFloats(n.Op, n.X, n.Y)
		s.comparedZones(n)
	case *ast.SliceExpr:
		if high, ok := n.High.(*ast.BinaryExpr); ok && high.Op == token.ADD && types.ExprString(high.X) == "len("+types.ExprString(n.X)+")" {
			s.flag(n, pastLength, "")
		}
	case *ast.SelectorExpr:
		if name := source.InC(s.info, n); name != "" && !plainC.MatchString(name) {
			s.flag(n, inC, "C."+name)
		}
	case *ast.AssignStmt:
		s.fusedFloats(n.Tok, n.Lhs[0], n.Rhs[0])
	case *ast.CallExpr:
		s.printed(n)
		s.zoneCalls(n, stack)
	case *ast.Ident:
		s.ident(n, stack)
	}
	return true
}

// parentOf returns the last node of a stack. It is nil at the root, which for a
// package variable is an expression.
func parentOf(stack []ast.Node) ast.Node {
	if len(stack) == 0 {
		return nil
	}
	return stack[len(stack)-1]
}

func (s *scan) channel(e ast.Expr) {
	if _, ok := source.Core(s.typeOf(e)).(*types.Chan); ok {
		s.flag(e, channel, "")
	}
}

func (s *scan) ident(id *ast.Ident, stack []ast.Node) {
	obj := s.info.Uses[id]
	var use ast.Expr = id // with its package or receiver
	if sel, ok := parentOf(stack).(*ast.SelectorExpr); ok && sel.Sel == id {
		use, stack = sel, stack[:len(stack)-1]
	}
	switch {
	case obj == nil:
	case source.Path(obj) == "unsafe":
		s.flag(use, unchecked, qualified(obj))
	case obj.Pkg() == nil:
		if _, ok := obj.(*types.Builtin); ok {
			s.builtin(id, stack)
		}
	case source.FullName(obj) == "runtime.GOOS", source.FullName(obj) == "runtime.GOARCH":
		s.flag(use, environment, qualified(obj))
	case source.Used(s.info, id) == nil:
	case s.p.Owns(obj), isRead(s.p, obj):
		s.own(use, obj)
	case s.dispatchesToKnown(obj):
	default:
		if h := classify(obj); h != nil && !s.harmless(obj, use, stack) {
			s.flag(use, *h, qualified(obj))
		}
	}
}

// dispatchesToKnown reports whether obj is a method of a library's interface, and
// all that can answer it is reached: a stored interface's cases, or within a
// library its own types.
func (s *scan) dispatchesToKnown(obj types.Object) bool {
	fn, ok := obj.(*types.Func)
	if !ok {
		return false
	}
	d, abstract := source.Abstract(fn)
	return abstract && s.p.InLibrary(fn) && (!s.p.Owns(s.decl.Obj) || len(s.p.CasesOf(d.On)) > 0)
}

// plainC matches the names in package C that are types, macros or conversions.
var plainC = regexp.MustCompile(`^([su]?char|u?short|u?int|u?long|u?longlong|float|double|\w+_t|(struct|union|enum|sizeof)_\w+|` +
	`[A-Z][A-Z0-9_]+|Go(String|StringN|Bytes))$`)

func (s *scan) builtin(id *ast.Ident, stack []ast.Node) {
	call, ok := parentOf(stack).(*ast.CallExpr)
	switch {
	case id.Name == "print" || id.Name == "println":
		s.flag(id, inputOutput, id.Name)
	case !ok || len(call.Args) == 0:
	case id.Name == "close" || id.Name == "len":
		s.channel(call.Args[0])
	case id.Name == "cap" && s.info.Types[call].Value == nil:
		s.flag(id, capacity, "")
	}
}

func (s *scan) own(use ast.Expr, obj types.Object) {
	switch obj := obj.(type) {
	case *types.Func:
		if _, abstract := source.Abstract(obj); !abstract && s.p.Source(obj) == nil {
			s.flag(use, unchecked, qualified(obj)+", which has no Go body")
		}
	case *types.Var:
		if by, pos := changer(s.p, obj); pos.IsValid() && !isMutex(obj.Type()) {
			what := fmt.Sprintf("uses the package variable %s, which %s changes at %s", obj.Name(), by, source.Where(s.p.Fset, pos))
			s.flag(use, hazard{what, "keep it in the state, pass it as a parameter, or make it a constant", !s.p.Owns(obj)}, "")
		}
	}
}

func isMutex(t types.Type) bool {
	return slices.Contains([]string{"sync.Mutex", "sync.RWMutex"}, source.TypeName(t))
}

// changer returns who changes v once its package is initialised, and where.
func changer(p *source.Program, v *types.Var) (by string, pos token.Pos) {
	for _, change := range flow.Changes(p, v) {
		if !change.By.IsInit() || source.Path(change.By.Obj) != source.Path(v) {
			return source.Member(change.By.Obj), change.Pos
		}
	}
	return "another package", p.AssignedByImporter(v)
}

// fusedFloats warns of x*y + z, which a compiler may round once or twice.
func (s *scan) fusedFloats(op token.Token, x, y ast.Expr) {
	if op != token.ADD && op != token.SUB && op != token.ADD_ASSIGN && op != token.SUB_ASSIGN {
		return
	}
	for _, operand := range []ast.Expr{x, y} {
		if s.isProduct(operand) {
			s.flag(operand, fused, "")
			return
		}
	}
}

// isProduct reports whether e is a product of floats, or a variable that is
// given one: only a conversion makes Go round, an assignment does not.
func (s *scan) isProduct(e ast.Expr) bool {
	if s.info.Types[e].Value != nil || !source.Is(s.typeOf(e), types.IsFloat|types.IsComplex) {
		return false
	}
	switch e := ast.Unparen(e).(type) {
	case *ast.BinaryExpr:
		return e.Op == token.MUL
	case *ast.UnaryExpr:
		return s.isProduct(e.X)
	case *ast.Ident:
		for n := range ast.Preorder(s.decl.Code()) {
			assign, ok := n.(*ast.AssignStmt)
			if !ok || len(assign.Lhs) != len(assign.Rhs) || assign.End() > e.Pos() {
				continue
			}
			for i, lhs := range assign.Lhs {
				if id, ok := lhs.(*ast.Ident); ok && s.info.ObjectOf(id) == s.info.Uses[e] &&
					(assign.Tok == token.MUL_ASSIGN || s.isProduct(assign.Rhs[i])) {
					return true
				}
			}
		}
	}
	return false
}
