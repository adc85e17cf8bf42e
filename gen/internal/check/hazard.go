package check

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/syncgen/syncgen/gen/internal/flow"
	"github.com/syncgen/syncgen/gen/internal/source"
)

// A scan finds the hazards in one declaration's own code.
type scan struct {
	p    *source.Program
	info *types.Info

	sightings []sighting
	declared  []use    // the user's constants, variables and functions that it names
	imports   []string // see [Verdict]
	// readsErrors says that it may get at the text of an error.
	readsErrors bool
}

// A sighting is a hazard at one place.
type sighting struct {
	finding
	kind hazard
	// inError says that it affects only the text of an error.
	inError bool
}

type use struct {
	pos token.Pos
	obj types.Object
}

func scanOf(p *source.Program, d *source.Decl) *scan {
	return source.Memo(p, d, func() *scan {
		s := &scan{p: p, info: d.Info}
		if code := d.Code(); code != nil {
			ast.PreorderStack(code, nil, s.visit)
		}
		return s
	})
}

func (s *scan) typeOf(e ast.Expr) types.Type { return source.TypeOf(s.info, e) }

func (s *scan) flag(at ast.Node, h hazard, subject string) {
	what := h.what
	if subject != "" {
		what += " with " + subject
	}
	s.sightings = append(s.sightings, sighting{finding: finding{at.Pos(), what, h.fix}, kind: h})
}

func (s *scan) visit(n ast.Node, stack []ast.Node) bool {
	if s.p.Waived(n.Pos()) {
		s.flag(n, waiver, "")
		return false
	}
	switch n := n.(type) {
	case *ast.GoStmt:
		s.flag(n, goroutine, "")
	case *ast.SendStmt:
		s.flag(n, channel, "")
	case *ast.SelectStmt:
		if !s.pollsContext(n) {
			s.flag(n, channel, "")
		}
	case *ast.UnaryExpr:
		// A case of a select is judged with the select.
		if n.Op == token.ARROW && !inSelectCase(n, stack) {
			s.flag(n, channel, "")
		}
	case *ast.RangeStmt:
		s.channel(n.X)
	case *ast.BinaryExpr:
		s.comparedTimes(n)
	case *ast.SliceExpr:
		if high, ok := n.High.(*ast.BinaryExpr); ok && high.Op == token.ADD && types.ExprString(high.X) == "len("+types.ExprString(n.X)+")" {
			s.flag(n, capacity, "")
		}
	case *ast.CallExpr:
		s.call(n)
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

// pollsContext reports whether a select only asks if a context is done, which takes
// nothing from any channel and never waits.
func (s *scan) pollsContext(sel *ast.SelectStmt) bool {
	hasDefault := false
	for _, clause := range sel.Body.List {
		switch comm := clause.(*ast.CommClause).Comm.(type) {
		case nil:
			hasDefault = true
		case *ast.ExprStmt:
			receive, ok := comm.X.(*ast.UnaryExpr)
			if !ok || calleeName(s.info, receive.X) != "context.Context.Done" {
				return false
			}
		default:
			return false
		}
	}
	return hasDefault && len(sel.Body.List) > 1
}

// calleeName returns the name of what e calls, such as "make" or "slices.Grow", or "".
func calleeName(info *types.Info, e ast.Expr) string {
	if call, ok := e.(*ast.CallExpr); ok {
		switch callee := typeutil.Callee(info, call).(type) {
		case *types.Builtin:
			return callee.Name()
		case *types.Func:
			return source.FullName(callee)
		}
	}
	return ""
}

// inSelectCase reports whether receive is the whole of a select's case.
func inSelectCase(receive ast.Expr, stack []ast.Node) bool {
	if len(stack) < 2 {
		return false
	}
	clause, ok := stack[len(stack)-2].(*ast.CommClause)
	return ok && clause.Comm == parentOf(stack) && clause.Comm.Pos() == receive.Pos()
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
	if field, ok := obj.(*types.Var); ok && field.IsField() && s.p.Role(field) == source.Local {
		s.flag(use, hazard{what: "uses the local field " + field.Name(), fix: inCaller}, "")
	}
	if _, isFunc := obj.(*types.Func); isFunc && obj.Name() == "Error" {
		s.readsErrors = true
	}
	_, isConst := obj.(*types.Const)
	switch {
	case obj == nil:
	case source.Path(obj) == "unsafe":
		s.flag(use, unchecked, qualified(obj))
	case obj.Pkg() == nil:
		if _, ok := obj.(*types.Builtin); ok {
			s.builtin(id, stack)
		}
	case source.FullName(obj) == "runtime.GOOS":
		s.flag(use, environment, qualified(obj))
	case source.Used(s.info, id) == nil && (!isConst || source.IsStandard(obj) && !s.p.Owns(obj)):
	case s.p.Owns(obj):
		s.own(use, obj)
	default:
		s.foreign(use, obj, stack)
	}
}

func (s *scan) builtin(id *ast.Ident, stack []ast.Node) {
	call, ok := parentOf(stack).(*ast.CallExpr)
	switch {
	case id.Name == "print" || id.Name == "println":
		s.flag(id, logging, id.Name)
	case !ok || len(call.Args) == 0:
	case id.Name == "close" || id.Name == "len":
		s.channel(call.Args[0])
	case id.Name == "cap" && s.info.Types[call].Value == nil:
		s.flag(id, capacity, "")
	}
}

func (s *scan) own(at ast.Expr, obj types.Object) {
	if !isSentinel(obj) {
		s.declared = append(s.declared, use{at.Pos(), obj})
	}
	switch obj := obj.(type) {
	case *types.Func:
		if _, abstract := source.Abstract(obj); !abstract && s.p.Decl(obj) == nil {
			s.flag(at, unchecked, qualified(obj)+", which has no Go body")
		}
	case *types.Var:
		if isLogger(obj.Type()) {
			s.flag(at, logging, obj.Name())
		} else if by, pos := changer(s.p, obj); pos.IsValid() && !isMutex(obj.Type()) {
			what := fmt.Sprintf("uses the package variable %s, which %s changes at %s", obj.Name(), by, source.Where(s.p.Fset, pos))
			s.flag(at, hazard{what: what, fix: "keep it in the state, pass it as a parameter, or make it a constant"}, "")
		}
	}
}

func (s *scan) foreign(at ast.Expr, obj types.Object, stack []ast.Node) {
	switch h := classify(obj); {
	case h == nil && !source.IsStandard(obj) && source.Path(obj) != source.RuntimePath && !isSentinel(obj):
		s.imports = append(s.imports, source.Path(obj))
	case h == &inputOutput && s.onStandardOutput(at):
		s.flag(at, logging, qualified(obj))
	case h == nil, *h == localZone && s.ignoresZone(stack), *h == zoneRules && s.inUTC(at):
	default:
		s.flag(at, *h, qualified(obj))
	}
}

// onStandardOutput reports whether e is a method of os.Stdout or os.Stderr that writes.
func (s *scan) onStandardOutput(e ast.Expr) bool {
	method, ok := e.(*ast.SelectorExpr)
	if !ok || !strings.HasPrefix(method.Sel.Name, "Write") {
		return false
	}
	file, ok := method.X.(*ast.SelectorExpr)
	return ok && s.info.Uses[file.Sel] != nil && classify(s.info.Uses[file.Sel]) == &logging
}

// isSentinel reports whether obj is an error variable, which counts by its identity alone.
func isSentinel(obj types.Object) bool {
	_, isVar := obj.(*types.Var)
	return isVar && source.IsError(obj.Type())
}

func isLogger(t types.Type) bool {
	named := source.Named(t)
	return named != nil && classify(named.Obj()) == &logging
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

func (s *scan) call(call *ast.CallExpr) {
	fn, _ := typeutil.Callee(s.info, call).(*types.Func)
	if fn == nil {
		return
	}
	first := len(s.sightings)
	s.arguments(call, fn)
	switch {
	case source.FullName(fn) == "fmt.Errorf":
		for i := first; i < len(s.sightings); i++ {
			s.sightings[i].inError = true
		}
	case !s.p.Owns(fn) && source.Path(fn) != "errors":
		s.readsErrors = s.readsErrors || s.printsError(call, fn)
	}
}

// printsError reports whether a foreign function may call the Error method of an argument.
func (s *scan) printsError(call *ast.CallExpr, fn *types.Func) bool {
	for i, t := range source.TypesOf(s.info, call.Args) {
		if slices.ContainsFunc(source.Implied(fn, i, t), func(d source.Dispatch) bool { return d.Name == "Error" }) {
			return true
		}
	}
	return false
}

// arguments flags a call that may run a method of a type argument, or print an address.
func (s *scan) arguments(call *ast.CallExpr, fn *types.Func) {
	if d, abstract := source.Abstract(fn); abstract && !source.IsError(d.On) {
		if sel, ok := call.Fun.(*ast.SelectorExpr); !ok || len(s.p.CasesOf(s.typeOf(sel.X))) == 0 {
			s.flag(call, typeArgument, fn.Name())
		}
	}
	for i, t := range source.TypesOf(s.info, call.Args) {
		if !s.p.Owns(fn) && len(source.Implied(fn, i, t)) > 0 && s.mayHoldTypeArgument(t) {
			s.flag(call, typeArgument, qualified(fn))
		}
		if source.Path(fn) == "fmt" && i >= fn.Signature().Params().Len()-1 && !strings.Contains(fn.Name(), "scan") && showsAddress(t, true, nil) {
			s.flag(call, address, qualified(fn))
		}
	}
	if name := source.FullName(fn); (name == "slices.Contains" || name == "slices.Index") && len(call.Args) == 2 && holdsZone(s.typeOf(call.Args[1])) {
		s.flag(call, sameTime, qualified(fn))
	}
	if source.Path(fn) == "fmt" && slices.ContainsFunc(call.Args, s.hasPointerVerb) {
		s.flag(call, address, qualified(fn))
	}
}

func (s *scan) mayHoldTypeArgument(t types.Type) bool {
	for part := range s.p.AllParts(t) {
		if types.IsInterface(part) && !source.IsError(part) {
			return true
		}
	}
	return false
}
