package reach

import (
	"go/ast"
	"go/token"
	"go/types"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// An edge is one way in which a declaration leads to more code: it names a
// declaration, puts a type behind an interface, or makes a call by name.
type edge struct {
	pos   token.Pos
	named types.Object
	boxed types.Type
	call  source.Dispatch
}

func edgesOf(p *source.Program, d *source.Decl) []edge {
	return source.Memo(p, d, func() []edge {
		s := &scan{p: p, info: d.Info}
		if d.Func != nil {
			s.code(d.Func.Body, d.Obj.(*types.Func).Signature())
		} else if d.Value != nil {
			s.give(d.Obj.Type(), d.Value)
			s.code(d.Value, nil)
		}
		return s.edges
	})
}

type scan struct {
	p     *source.Program
	info  *types.Info
	edges []edge
}

// code scans the body of a function with signature sig.
func (s *scan) code(body ast.Node, sig *types.Signature) {
	ast.Inspect(body, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.FuncLit:
			inner, _ := s.typeOf(n).(*types.Signature)
			s.code(n.Body, inner)
			return false
		case *ast.Ident:
			s.ident(n)
		case *ast.CallExpr:
			s.call(n)
		case *ast.CompositeLit:
			s.literal(n)
		case *ast.AssignStmt:
			s.giveEach(n.Rhs, func(i int) types.Type { return s.typeOf(n.Lhs[min(i, len(n.Lhs)-1)]) })
		case *ast.ValueSpec:
			s.giveEach(n.Values, func(int) types.Type { return s.typeOf(n.Names[0]) })
		case *ast.IndexExpr:
			if m, ok := source.Core(s.typeOf(n.X)).(*types.Map); ok {
				s.give(m.Key(), n.Index)
			}
		case *ast.ReturnStmt:
			if sig != nil && sig.Results().Len() > 0 {
				results := sig.Results()
				s.giveEach(n.Results, func(i int) types.Type { return results.At(min(i, results.Len()-1)).Type() })
			}
		}
		return true
	})
}

func (s *scan) typeOf(e ast.Expr) types.Type { return source.TypeOf(s.info, e) }

func (s *scan) ident(id *ast.Ident) {
	for arg := range s.info.Instances[id].TypeArgs.Types() {
		s.box(arg)
	}
	if obj := source.Used(s.info, id); obj != nil {
		s.edges = append(s.edges, edge{pos: id.Pos(), named: obj})
	}
	fn, ok := s.info.Uses[id].(*types.Func)
	if !ok {
		return
	}
	if call, ok := source.Abstract(fn); ok {
		s.edges = append(s.edges, edge{pos: id.Pos(), call: call})
	} else if recv := fn.Signature().Recv(); recv != nil {
		if named := source.Named(recv.Type()); named != nil {
			for arg := range named.TypeArgs().Types() {
				s.box(arg)
			}
		}
	}
}

func (s *scan) call(call *ast.CallExpr) {
	t := s.typeOf(call.Fun)
	if s.info.Types[call.Fun].IsType() {
		s.giveEach(call.Args, func(int) types.Type { return t })
		return
	}
	fn, _ := typeutil.Callee(s.info, call).(*types.Func)
	if fn != nil && !s.p.Owns(fn) {
		for i, arg := range source.TypesOf(s.info, call.Args) {
			for _, implied := range source.Implied(fn, i, arg) {
				if s.p.IsFrozen() || !source.Needless(fn, implied.Name) {
					s.edges = append(s.edges, edge{pos: call.Pos(), call: implied})
				}
			}
		}
		if source.Path(fn) == "fmt" && fn.Name() != "Errorf" {
			return // it keeps none of its arguments
		}
	}
	if sig, ok := source.Core(t).(*types.Signature); ok {
		s.giveEach(call.Args, func(i int) types.Type { return source.ParamType(sig, i) })
	}
}

func (s *scan) literal(lit *ast.CompositeLit) {
	t := s.typeOf(lit)
	for i, elt := range lit.Elts {
		kv, keyed := elt.(*ast.KeyValueExpr)
		if keyed {
			elt = kv.Value
		}
		if st := source.Struct(t); st != nil {
			if keyed {
				s.give(s.typeOf(kv.Key), elt)
			} else if i < st.NumFields() {
				s.give(st.Field(i).Type(), elt)
			}
		} else if container, ok := source.Core(t).(interface{ Elem() types.Type }); ok {
			s.give(container.Elem(), elt)
			if m, ok := container.(*types.Map); ok && keyed {
				s.give(m.Key(), kv.Key)
			}
		}
	}
}

func (s *scan) giveEach(exprs []ast.Expr, to func(i int) types.Type) {
	for i, t := range source.TypesOf(s.info, exprs) {
		if types.IsInterface(to(i)) {
			s.box(t)
		}
	}
}

// give notes that e is assigned to something of type to.
func (s *scan) give(to types.Type, e ast.Expr) {
	s.giveEach([]ast.Expr{e}, func(int) types.Type { return to })
}

// box notes that methods of t, or of the elements of t, can be called by name.
func (s *scan) box(t types.Type) {
	if named := source.Named(t); named != nil {
		if !types.IsInterface(named) && (s.p.Owns(named.Obj()) || s.p.InLibrary(named.Obj())) {
			s.edges = append(s.edges, edge{boxed: named})
		}
	} else if container, ok := types.Unalias(t).(interface{ Elem() types.Type }); ok {
		s.box(container.Elem())
	} else if source.Struct(t) != nil {
		s.edges = append(s.edges, edge{boxed: t})
	}
}
