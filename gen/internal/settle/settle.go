// Package settle finds the mutators that can make a value which a snapshot would
// not give back as it is: a time in a named zone, a URL that its own text changes,
// or a value that is none of its interface's cases.
//
// The runtime puts right what such a mutator wrote after every call, which can cost
// as much as its footprint. Arguments and the state are in their stored form
// already, so a mutator that only moves them about is spared that.
package settle

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/syncgen/syncgen/gen/internal/model"
	"github.com/syncgen/syncgen/gen/internal/reach"
	"github.com/syncgen/syncgen/gen/internal/source"
	"github.com/syncgen/syncgen/internal/schema"
)

// Needed reports whether the calls of m must be settled. In doubt, it says yes.
func Needed(p *source.Program, s *model.State, m *model.Method) bool {
	f := finder{program: p, local: map[*types.Var]bool{}}
	for _, place := range s.Written(m) {
		f.unsettled = append(f.unsettled, s.Unsettled(place.Type)...)
		// Not every value of an interface is fit to be a key.
		if slices.ContainsFunc(model.Reach(place.Type), func(t *model.Type) bool { return t.Key != nil && t.Key.Boxed() }) {
			return true
		}
	}
	if len(f.unsettled) == 0 {
		return false
	}
	for _, t := range s.Types {
		for _, field := range t.Omitted {
			f.local[field.Var.Origin()] = true
		}
	}
	root := p.Decl(m.Func)
	return root == nil || slices.ContainsFunc(f.unsettled, func(t *model.Type) bool { return always(s, t) }) ||
		slices.ContainsFunc(reach.From(p, root, reach.Options{}), func(step *reach.Step) bool { return f.makes(step.Decl) })
}

// always reports whether a value of type t can be wrong without being made: the
// zero of a converted type, or a case that one place takes and another does not.
func always(s *model.State, t *model.Type) bool {
	return t.Stored != nil && !t.Optional() ||
		slices.ContainsFunc(s.CallCases, func(wide *model.Type) bool { return types.Identical(wide.Go, t.Go) })
}

type finder struct {
	program   *source.Program
	unsettled []*model.Type
	local     map[*types.Var]bool // fields whose values do not come from the log
	holding   typeutil.Map        // from a type to what holds says of it
	info      *types.Info
}

// makes reports whether the code of d can make an unsettled value.
func (f *finder) makes(d *source.Decl) bool {
	if d.Code() == nil || !f.program.Owns(d.Obj) {
		return false
	}
	f.info = d.Info
	found := false
	ast.PreorderStack(d.Code(), nil, func(n ast.Node, stack []ast.Node) bool {
		if e, ok := n.(ast.Expr); ok {
			found = found || f.fromOutside(e) || f.opens(e, stack)
		}
		for from, to := range conversions(d, n, stack) {
			found = found || f.stranger(from, to)
		}
		return !found
	})
	return found
}

// fromOutside reports whether e brings a value in from code or memory that is not the user's.
func (f *finder) fromOutside(e ast.Expr) bool {
	switch e := e.(type) {
	case *ast.Ident:
		v, _ := f.info.Uses[e].(*types.Var)
		return v != nil && (source.IsGlobal(v) || f.local[v.Origin()]) && f.holds(v.Type())
	case *ast.CallExpr:
		if fun := f.info.Types[e.Fun]; fun.IsType() || fun.IsBuiltin() || f.trusted(e) {
			return false
		}
		return f.holds(source.TypeOf(f.info, e)) || slices.ContainsFunc(f.given(e), func(t types.Type) bool { return !model.Flat(t) && f.holds(t) })
	}
	return false
}

// given returns the types of a call's arguments and receiver.
func (f *finder) given(call *ast.CallExpr) []types.Type {
	var given []types.Type
	for _, arg := range call.Args {
		given = append(given, source.TypeOf(f.info, arg))
	}
	if fn, ok := typeutil.Callee(f.info, call).(*types.Func); ok && fn.Signature().Recv() != nil {
		given = append(given, fn.Signature().Recv().Type())
	}
	return given
}

// keepers only move values about or look at them, or keep a time's stored form.
var keepers = []string{
	"slices", "maps", "cmp", "sort", "errors", "fmt.Sprint", "fmt.Sprintf", "fmt.Sprintln", "fmt.Errorf", "reflect.DeepEqual",
	"time.Time.Add", "time.Time.AddDate", "time.Time.Round", "time.Time.Truncate", "time.Time.UTC", source.RuntimePath + ".Clone",
}

// trusted reports whether a call is of a keeper, or of code that is searched itself.
func (f *finder) trusted(call *ast.CallExpr) bool {
	fn, _ := typeutil.Callee(f.info, call).(*types.Func)
	if fn == nil {
		return false
	}
	return f.program.Owns(fn) && f.program.Decl(fn) != nil || slices.Contains(keepers, source.Path(fn)) || slices.Contains(keepers, source.FullName(fn))
}

// opens reports whether e builds or looks inside a value that has its own way of
// being stored. To assign such a value whole does neither.
func (f *finder) opens(e ast.Expr, stack []ast.Node) bool {
	t := f.info.Types[e]
	if !t.IsValue() || !slices.ContainsFunc(f.unsettled, func(u *model.Type) bool { return opaque(u) && related(u.Go, t.Type) }) {
		return false
	}
	switch e.(type) {
	case *ast.Ident, *ast.SelectorExpr, *ast.IndexExpr:
		if len(stack) > 0 {
			assign, ok := stack[len(stack)-1].(*ast.AssignStmt)
			return !ok || assign.Tok != token.ASSIGN && assign.Tok != token.DEFINE
		}
	}
	return true
}

func opaque(t *model.Type) bool {
	kind := t.Kind()
	return kind == 0 || kind == schema.CBOR || kind == schema.Binary || kind == schema.Text
}

// related reports whether two types are the same but for a pointer.
func related(a, b types.Type) bool {
	return types.Identical(a, b) || types.Identical(a, types.NewPointer(b)) || types.Identical(types.NewPointer(a), b)
}

// stranger reports whether a conversion can give an interface a value that is none of its cases.
func (f *finder) stranger(from, to types.Type) bool {
	if types.Identical(from, to) || from == types.Typ[types.UntypedNil] || !types.IsInterface(to) {
		return false
	}
	return slices.ContainsFunc(f.unsettled, func(t *model.Type) bool {
		// A type parameter goes by another name in each method.
		_, param := types.Unalias(to).(*types.TypeParam)
		return param && t.Kind() == schema.Param || types.Identical(t.Go, to) && !t.Holds(types.Default(from))
	})
}

// holds reports whether a t can lead to an unsettled value.
func (f *finder) holds(t types.Type) bool {
	if f.holding.At(t) == nil {
		f.holding.Set(t, f.search(t))
	}
	return f.holding.At(t).(bool)
}

func (f *finder) search(t types.Type) bool {
	const limit = 1000 // A generic type can grow without end.
	var seen typeutil.Map
	for queue := []types.Type{t}; len(queue) > 0; queue = queue[1:] {
		t := queue[0]
		if seen.Set(t, true) != nil {
			continue
		}
		_, param := types.Unalias(t).(*types.TypeParam)
		if param || seen.Len() > limit || slices.ContainsFunc(f.unsettled, func(u *model.Type) bool { return alike(u, t) }) {
			return true
		}
		switch t := t.Underlying().(type) {
		case *types.Tuple:
			for v := range t.Variables() {
				queue = append(queue, v.Type())
			}
		case *types.Struct:
			for v := range t.Fields() {
				queue = append(queue, v.Type())
			}
		case *types.Signature:
			queue = append(queue, t.Params(), t.Results())
		case *types.Map:
			queue = append(queue, t.Key(), t.Elem())
		case interface{ Elem() types.Type }:
			queue = append(queue, t.Elem())
		}
	}
	return false
}

// alike reports whether a t can become a u, by a conversion or an assertion.
func alike(u *model.Type, t types.Type) bool {
	return types.Identical(u.Go.Underlying(), t.Underlying()) || types.IsInterface(t) && !source.IsError(t)
}
