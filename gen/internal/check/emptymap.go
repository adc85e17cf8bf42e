package check

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"regexp"
	"slices"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/syncgen/syncgen/gen/internal/flow"
	"github.com/syncgen/syncgen/gen/internal/source"
)

// makesNoDifference reports whether a test is "if m == nil { return … }", and the code
// after it returns the same for an empty m, and does nothing else.
func makesNoDifference(p *source.Program, test flow.NilTest) bool {
	chain := test.Chain()
	if _, returns := soleStatement(test.If).(*ast.ReturnStmt); !returns || test.If.Init != nil || len(chain) == 0 {
		return false
	}
	d := p.Decl(chain[len(chain)-1])
	if d == nil || d.Func == nil {
		return false
	}
	body := d.Func.Body.List
	at := slices.Index(body, ast.Stmt(test.If))
	cond := test.If.Cond.(*ast.BinaryExpr)
	if at < 0 || !d.Info.Types[cond.Y].IsNil() {
		return false
	}
	ifNil, known := newEmptyRun(p, d, test.If, cond.X).finish(test.If.Body.List)
	ifEmpty, alsoKnown := newEmptyRun(p, d, test.If, cond.X).finish(body[at+1:])
	return known && alsoKnown && slices.Equal(ifNil, ifEmpty)
}

// An answer names a value: a constant by its text, or a package variable.
type answer struct {
	text     string
	variable types.Object
}

var (
	zeroAnswer = answer{text: "zero"} // of any type, so false too
	trueAnswer = answer{text: "true"}
)

func truth(holds bool) answer {
	if holds {
		return trueAnswer
	}
	return zeroAnswer
}

// An emptyRun runs the end of a function as if one map were empty. It gives up at any
// effect, and at any value that it does not know.
type emptyRun struct {
	p       *source.Program
	info    *types.Info
	results *types.Tuple
	empty   ast.Expr // the map
	locals  map[types.Object]answer

	returned, failed bool
	answers          []answer
}

func newEmptyRun(p *source.Program, d *source.Decl, test *ast.IfStmt, empty ast.Expr) *emptyRun {
	r := &emptyRun{p: p, info: d.Info, results: d.Obj.(*types.Func).Signature().Results(), empty: empty, locals: map[types.Object]answer{}}
	for result := range r.results.Variables() {
		r.locals[result] = zeroAnswer
	}
	for n := range ast.Preorder(d.Func.Body) {
		if id, ok := n.(*ast.Ident); ok && id.Pos() < test.Pos() {
			delete(r.locals, r.info.Uses[id])
		}
	}
	return r
}

// finish returns what the function returns, given its last statements.
func (r *emptyRun) finish(statements []ast.Stmt) (_ []answer, known bool) {
	r.run(statements...)
	return r.answers, !r.failed && len(r.answers) == r.results.Len()
}

func (r *emptyRun) require(ok bool) { r.failed = r.failed || !ok }

func (r *emptyRun) run(statements ...ast.Stmt) {
	for _, s := range statements {
		if r.returned || r.failed {
			return
		}
		switch s := s.(type) {
		case nil:
		case *ast.BlockStmt:
			r.run(s.List...)
		case *ast.ReturnStmt:
			r.runReturn(s)
		case *ast.IfStmt:
			r.run(s.Init)
			if r.holds(s.Cond) {
				r.run(s.Body)
			} else {
				r.run(s.Else)
			}
		case *ast.RangeStmt:
			r.require(r.isEmpty(s.X))
		case *ast.AssignStmt:
			r.require(s.Tok == token.DEFINE || s.Tok == token.ASSIGN)
			r.assign(s.Lhs, s.Rhs)
		case *ast.DeclStmt:
			r.declare(s.Decl.(*ast.GenDecl))
		case *ast.ExprStmt:
			r.require(r.isIdle(s.X))
		case *ast.DeferStmt:
			r.require(r.isIdle(s.Call))
		default:
			r.failed = true
		}
	}
}

func (r *emptyRun) runReturn(s *ast.ReturnStmt) {
	r.returned = true
	for i, result := range slices.Collect(r.results.Variables()) {
		value, known := r.locals[result]
		if len(s.Results) > 0 {
			known = len(s.Results) == r.results.Len()
			value = r.valueAs(result.Type(), s.Results[min(i, len(s.Results)-1)])
		}
		r.require(known)
		r.answers = append(r.answers, value)
	}
}

func (r *emptyRun) declare(decl *ast.GenDecl) {
	for _, spec := range decl.Specs {
		vars, ok := spec.(*ast.ValueSpec)
		for i := 0; ok && i < len(vars.Names); i++ {
			v := r.info.Defs[vars.Names[i]]
			r.locals[v] = zeroAnswer
			if len(vars.Values) > 0 {
				r.require(len(vars.Values) == len(vars.Names))
				r.locals[v] = r.valueAs(v.Type(), vars.Values[min(i, len(vars.Values)-1)])
			}
		}
	}
}

// assign sets variables that the run knows or declares. To set any other is an effect.
func (r *emptyRun) assign(targets, values []ast.Expr) {
	assigned := map[types.Object]answer{}
	for i, target := range targets {
		id, _ := target.(*ast.Ident)
		if id != nil && id.Name == "_" {
			r.value(values[min(i, len(values)-1)])
			continue
		}
		v := r.info.ObjectOf(id)
		if _, known := r.locals[v]; v == nil || !known && r.info.Defs[id] == nil {
			r.failed = true
			return
		}
		if i < len(values) {
			assigned[v] = r.valueAs(v.Type(), values[i])
		} else { // It is the ok of a lookup.
			r.require(r.isLookup(values[0]) && !types.IsInterface(v.Type()))
			assigned[v] = zeroAnswer
		}
	}
	for v, value := range assigned {
		r.locals[v] = value
	}
}

// valueAs returns the value of e in a variable of type t. A zero in an interface is not nil.
func (r *emptyRun) valueAs(t types.Type, e ast.Expr) answer {
	have := source.TypeOf(r.info, e)
	if pair, ok := have.(*types.Tuple); ok && pair.Len() > 0 {
		have = pair.At(0).Type()
	}
	r.require(!types.IsInterface(t) || r.info.Types[e].IsNil() || types.Identical(t, have))
	return r.value(e)
}

func (r *emptyRun) holds(cond ast.Expr) bool {
	value := r.value(cond)
	r.require(value.variable == nil)
	return value == trueAnswer
}

func (r *emptyRun) value(e ast.Expr) answer {
	switch known := r.info.Types[e]; {
	case known.IsNil():
		return zeroAnswer
	case known.Value != nil:
		return constantAnswer(known.Value)
	case r.isLookup(e):
		return zeroAnswer
	}
	switch e := e.(type) {
	case *ast.ParenExpr:
		return r.value(e.X)
	case *ast.Ident:
		if value, ok := r.locals[r.info.Uses[e]]; ok {
			return value
		}
		if v, ok := r.info.Uses[e].(*types.Var); ok && source.IsGlobal(v) {
			return answer{variable: v}
		}
	case *ast.SelectorExpr:
		switch sel := r.info.Selections[e]; {
		case sel == nil:
			return r.value(e.Sel)
		case sel.Kind() == types.FieldVal && !sel.Indirect() && r.value(e.X) == zeroAnswer:
			return zeroAnswer
		}
	case *ast.CompositeLit:
		if _, isStruct := source.Core(source.TypeOf(r.info, e)).(*types.Struct); isStruct && len(e.Elts) == 0 {
			return zeroAnswer
		}
	case *ast.UnaryExpr:
		if e.Op == token.NOT {
			return truth(!r.holds(e.X))
		}
	case *ast.BinaryExpr:
		return truth(r.compare(e))
	case *ast.CallExpr:
		if r.givesZero(e) {
			return zeroAnswer
		}
	}
	r.failed = true
	return answer{}
}

func constantAnswer(v constant.Value) answer {
	if text := v.ExactString(); !slices.Contains([]string{"0", `""`, "false"}, text) {
		return answer{text: text}
	}
	return zeroAnswer
}

func (r *emptyRun) compare(e *ast.BinaryExpr) bool {
	switch e.Op {
	case token.LAND:
		return r.holds(e.X) && r.holds(e.Y)
	case token.LOR:
		return r.holds(e.X) || r.holds(e.Y)
	case token.EQL, token.LEQ, token.GEQ, token.NEQ, token.LSS, token.GTR:
		left, right := source.TypeOf(r.info, e.X), source.TypeOf(r.info, e.Y)
		if r.info.Types[e.Y].IsNil() {
			right = left
		}
		r.require(r.valueAs(right, e.X) == zeroAnswer && r.valueAs(left, e.Y) == zeroAnswer)
		return e.Op == token.EQL || e.Op == token.LEQ || e.Op == token.GEQ
	}
	r.failed = true
	return false
}

// isMap reports whether e is the map that is taken to be empty.
func (r *emptyRun) isMap(e ast.Expr) bool {
	named := func(e ast.Expr) (objects []types.Object) {
		for n := range ast.Preorder(e) {
			if id, ok := n.(*ast.Ident); ok {
				objects = append(objects, r.info.Uses[id])
			}
		}
		return objects
	}
	return types.ExprString(e) == types.ExprString(r.empty) && slices.Equal(named(e), named(r.empty))
}

func (r *emptyRun) isLookup(e ast.Expr) bool {
	index, ok := e.(*ast.IndexExpr)
	return ok && r.isMap(index.X) && r.hasNoEffect(index.Index)
}

// isEmpty reports whether e has no elements: it is the map, an iterator over that, or zero.
func (r *emptyRun) isEmpty(e ast.Expr) bool {
	if call, ok := e.(*ast.CallExpr); ok && iterators.MatchString(r.callee(call)) {
		return r.callsOnEmpty(call, iterators)
	}
	switch source.Core(source.TypeOf(r.info, e)).(type) {
	case *types.Map, *types.Slice, *types.Basic:
		return r.isMap(e) || r.value(e) == zeroAnswer
	}
	return false
}

var (
	iterators = regexp.MustCompile(`^maps\.(All|Keys|Values)$`)
	// zeroIfEmpty functions return a zero value if their first argument has no elements.
	zeroIfEmpty = regexp.MustCompile(`^(len|slices\.(Collect|Sorted|SortedFunc|SortedStableFunc|Contains|ContainsFunc)|strings\.Join)$`)
	// idleIfEmpty functions do nothing then.
	idleIfEmpty = regexp.MustCompile(`^(delete|clear|maps\.DeleteFunc|slices\.(Sort|SortFunc|SortStableFunc|Reverse)|sort\.(Strings|Ints|Slice|SliceStable))$`)
	// keyMakers have no effects.
	keyMakers = regexp.MustCompile(`^(len|min|max|fmt\.Sprint.*|(strings|strconv|path)\.\w+|time\.Time\.\w+)$`)
)

func (r *emptyRun) givesZero(call *ast.CallExpr) bool {
	if name := r.callee(call); name == "slices.Clone" || name == "maps.Clone" { // These keep nil and empty apart.
		return len(call.Args) == 1 && r.value(call.Args[0]) == zeroAnswer
	}
	return r.callsOnEmpty(call, zeroIfEmpty)
}

func (r *emptyRun) isIdle(e ast.Expr) bool {
	call, ok := e.(*ast.CallExpr)
	if !ok {
		return false
	}
	fn := typeutil.Callee(r.info, call)
	return fn != nil && source.IsLocking(fn) || r.callsOnEmpty(call, idleIfEmpty)
}

func (r *emptyRun) callsOnEmpty(call *ast.CallExpr, names *regexp.Regexp) bool {
	return names.MatchString(r.callee(call)) && len(call.Args) > 0 && r.isEmpty(call.Args[0]) && r.hasNoEffect(call.Args[1:]...)
}

// callee returns a name such as "len" or "maps.Keys", or "".
func (r *emptyRun) callee(call *ast.CallExpr) string {
	switch fn := typeutil.Callee(r.info, call).(type) {
	case *types.Builtin:
		return fn.Name()
	case *types.Func:
		return source.FullName(fn)
	}
	return ""
}

// hasNoEffect reports whether expressions call only what writes nothing.
func (r *emptyRun) hasNoEffect(exprs ...ast.Expr) bool {
	for _, e := range exprs {
		for n := range ast.Preorder(e) {
			call, ok := n.(*ast.CallExpr)
			if !ok || r.info.Types[call.Fun].IsType() || keyMakers.MatchString(r.callee(call)) {
				continue
			}
			fn, _ := typeutil.Callee(r.info, call).(*types.Func)
			if fn == nil || !writesNothing(r.p, fn) {
				return false
			}
		}
	}
	return true
}

func writesNothing(p *source.Program, fn *types.Func) bool {
	d := p.Decl(fn)
	if d == nil {
		return false
	}
	trace := flow.Of(p, d)
	return !trace.Incomplete && !slices.ContainsFunc(trace.Writes, func(w *flow.Write) bool {
		root := w.Place.Root.Step // A plain function's result stands in for its receiver.
		return root == flow.Param || root == flow.Global || root == flow.Receiver && fn.Signature().Recv() != nil
	})
}
