package fingerprint

import (
	"crypto/sha256"
	"fmt"
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"hash"
	"slices"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// An outline is one declaration, less the declarations that it names.
type outline struct {
	digest [sha256.Size]byte
	names  []*source.Decl
}

func outlineOf(p *source.Program, d *source.Decl) outline {
	return source.Memo(p, d, func() outline {
		w := &writer{p: p, info: d.Info, out: sha256.New(), locals: map[types.Object]int{}, slots: map[types.Object]string{}}
		if fn, ok := d.Obj.(*types.Func); ok {
			w.signature(fn.Signature())
		} else {
			w.typ(d.Obj.Type())
		}
		if code := d.Code(); code != nil {
			w.node(code)
		}
		return outline{[sha256.Size]byte(w.out.Sum(nil)), w.names}
	})
}

// A writer spells out a syntax tree in prefix order.
type writer struct {
	p      *source.Program
	info   *types.Info
	out    hash.Hash
	names  []*source.Decl
	locals map[types.Object]int    // numbered by first use
	slots  map[types.Object]string // where a signature declares a local
	funcs  int                     // how many signatures have been met

	within []*source.Decl // see insideConstant
}

func (w *writer) printf(format string, args ...any) { fmt.Fprintf(w.out, format+" ", args...) }

// signature writes nothing, so that an unused trailing parameter changes nothing.
func (w *writer) signature(sig *types.Signature) {
	if recv := sig.Recv(); recv != nil {
		w.slots[recv] = "receiver"
	}
	w.funcs++
	for i := range sig.Params().Len() {
		w.slots[sig.Params().At(i)] = fmt.Sprint("param ", w.funcs, i)
	}
	for i := range sig.Results().Len() {
		w.slots[sig.Results().At(i)] = fmt.Sprint("result ", w.funcs, i)
	}
}

func (w *writer) node(root ast.Node) {
	ast.Inspect(root, func(n ast.Node) bool {
		switch n := n.(type) {
		case nil:
			w.printf(")")
		case *ast.CommentGroup, *ast.EmptyStmt:
		case *ast.ParenExpr:
			w.node(n.X)
		case *ast.DeclStmt:
			w.declaration(n.Decl.(*ast.GenDecl))
		default:
			if e, ok := n.(ast.Expr); ok && w.leaf(e) {
				return false
			}
			w.printf("(%T %s", n, detail(n))
			return true
		}
		return false
	})
}

// declaration skips constants and types, which count where they are used.
func (w *writer) declaration(decl *ast.GenDecl) {
	if decl.Tok == token.VAR {
		for _, spec := range decl.Specs {
			w.node(spec)
		}
	}
}

// detail returns what tells n from another node with the same children.
func detail(n ast.Node) string {
	switch n := n.(type) {
	case *ast.AssignStmt:
		return fmt.Sprint(n.Tok, len(n.Lhs))
	case *ast.BinaryExpr:
		return n.Op.String()
	case *ast.UnaryExpr:
		return n.Op.String()
	case *ast.IncDecStmt:
		return n.Tok.String()
	case *ast.BranchStmt:
		return n.Tok.String()
	case *ast.BasicLit:
		return n.Value
	case *ast.CallExpr:
		return fmt.Sprint(n.Ellipsis.IsValid())
	case *ast.SliceExpr:
		return fmt.Sprint(n.Low != nil, n.High != nil)
	case *ast.ForStmt:
		return fmt.Sprint(n.Init != nil, n.Post != nil)
	case *ast.RangeStmt:
		return n.Tok.String()
	}
	return ""
}

// leaf writes e and reports true, if e is not to be written as plain syntax.
func (w *writer) leaf(e ast.Expr) bool {
	switch tv := w.info.Types[e]; {
	case tv.IsType():
		w.typ(tv.Type)
		return true
	case tv.Value != nil && !w.dependsOnPlatform(e):
		w.constant(tv.Value)
		w.typ(tv.Type)
		return true
	}
	switch e := e.(type) {
	case *ast.Ident:
		w.ident(e)
	case *ast.SelectorExpr:
		w.selector(e)
	case *ast.CompositeLit:
		w.literal(e)
	case *ast.FuncLit:
		if sig, ok := w.info.TypeOf(e).(*types.Signature); ok {
			w.signature(sig)
		}
		w.printf("func")
		w.node(e.Body)
	default:
		return false
	}
	return true
}

func (w *writer) constant(v constant.Value) {
	if v.Kind() == constant.String {
		w.printf("%x", constant.StringVal(v)) // quoting depends on the Unicode version
		return
	}
	w.printf("%s", v.ExactString())
}

// dependsOnPlatform reports whether the constant e is made from one like
// math.MaxInt, whose value is not the same wherever the generator runs.
func (w *writer) dependsOnPlatform(e ast.Expr) bool {
	for n := range ast.Preorder(e) {
		id, _ := n.(*ast.Ident)
		c, ok := w.info.Uses[id].(*types.Const)
		if !ok {
			continue
		}
		depends := false
		w.insideConstant(w.p.Decl(c), func(value ast.Expr) { depends = w.dependsOnPlatform(value) })
		if depends {
			return true
		}
		switch source.FullName(c) {
		case "math.MaxInt", "math.MinInt", "math.MaxUint", "strconv.IntSize", "math/bits.UintSize",
			"os.PathSeparator", "path/filepath.Separator", "runtime.GOOS", "runtime.GOARCH":
			return true
		}
	}
	return false
}

// insideConstant visits the initialiser of a constant, if the user's code has one.
// A constant that refers to itself does not compile, and is entered only once.
func (w *writer) insideConstant(d *source.Decl, visit func(value ast.Expr)) {
	if d == nil || d.Value == nil || slices.Contains(w.within, d) {
		return
	}
	info, within := w.info, w.within
	w.info, w.within = d.Info, append(w.within, d)
	visit(d.Value)
	w.info, w.within = info, within
}

func (w *writer) ident(id *ast.Ident) {
	for arg := range w.info.Instances[id].TypeArgs.Types() {
		w.typ(arg)
	}
	obj := w.info.ObjectOf(id)
	d := w.p.Decl(obj)
	_, isConst := obj.(*types.Const)
	_, isFunc := obj.(*types.Func)
	switch {
	case obj == nil || id.Name == "_":
		w.printf("_")
	case d != nil && isConst && d.Value != nil:
		w.insideConstant(d, func(value ast.Expr) { w.node(value) })
	case d != nil:
		w.printf("declared")
		w.names = append(w.names, d)
	case !w.p.Owns(obj):
		w.printf("%s", source.FullName(obj))
	case isFunc:
		// An interface's method has only its name to tell it from its neighbours.
		w.printf("method %s", obj.Name())
	default:
		w.local(obj)
	}
}

func (w *writer) local(obj types.Object) {
	n, ok := w.locals[obj]
	if !ok {
		n = len(w.locals)
		w.locals[obj] = n
		w.printf("new %s", w.slots[obj])
		w.typ(obj.Type())
	}
	w.printf("local %d", n)
}

func (w *writer) selector(e *ast.SelectorExpr) {
	sel := w.info.Selections[e]
	if sel == nil {
		w.ident(e.Sel) // from another package
		return
	}
	path := source.FieldPath(sel)
	if sel.Kind() != types.FieldVal {
		w.ident(e.Sel)
	}
	// Outermost first, so that s.X and s.Embedded.X read alike.
	names := make([]string, len(path))
	t := sel.Recv()
	for i, field := range path {
		names[len(path)-1-i] = storedName(source.Struct(t), sel.Index()[i])
		t = field.Type()
	}
	for _, name := range names {
		w.printf(".%s", name)
	}
	w.node(e.X)
}

func (w *writer) literal(lit *ast.CompositeLit) {
	t := source.TypeOf(w.info, lit)
	st := source.Struct(t)
	w.printf("(literal")
	w.typ(t)
	for i, elt := range lit.Elts {
		if st != nil {
			if kv, ok := elt.(*ast.KeyValueExpr); ok {
				i, elt = fieldIndex(st, types.ExprString(kv.Key)), kv.Value
			}
			if i < st.NumFields() {
				w.printf("%s:", storedName(st, i))
			}
		}
		w.node(elt)
	}
	w.printf(")")
}
