package source

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"
)

// Used returns the function or package variable that n names, if n is such an
// identifier. For an instance of a generic function it returns the origin.
func Used(info *types.Info, n ast.Node) types.Object {
	id, _ := n.(*ast.Ident)
	switch obj := info.Uses[id].(type) {
	case *types.Func:
		return obj.Origin()
	case *types.Var:
		if IsGlobal(obj) {
			return obj
		}
	}
	return nil
}

// IsGlobal reports whether v is a package variable.
func IsGlobal(v *types.Var) bool { return v.Pkg() != nil && v.Parent() == v.Pkg().Scope() }

// TypeOf returns the type of e, which is invalid, never nil, after a type error.
func TypeOf(info *types.Info, e ast.Expr) types.Type {
	if t := info.TypeOf(e); t != nil {
		return t
	}
	return types.Typ[types.Invalid]
}

// TypesOf returns the types of a list of values, or of one call's results.
func TypesOf(info *types.Info, exprs []ast.Expr) []types.Type {
	var all []types.Type
	for _, e := range exprs {
		if tuple, ok := TypeOf(info, e).(*types.Tuple); ok {
			all = append(all, TupleTypes(tuple)...)
		} else {
			all = append(all, TypeOf(info, e))
		}
	}
	return all
}

// TupleTypes returns the types of some parameters or results.
func TupleTypes(t *types.Tuple) []types.Type {
	var all []types.Type
	for v := range t.Variables() {
		all = append(all, v.Type())
	}
	return all
}

// Named returns the named type that t is or points to, or nil.
func Named(t types.Type) *types.Named {
	if ptr, ok := types.Unalias(t).(*types.Pointer); ok {
		t = ptr.Elem()
	}
	named, _ := types.Unalias(t).(*types.Named)
	return named
}

// TypeName returns the [FullName] of the named type that t is or points to, or "".
func TypeName(t types.Type) string {
	if named := Named(t); named != nil {
		return FullName(named.Obj())
	}
	return ""
}

// Member returns the name of obj within its package: "Now" or "Time.Add".
func Member(obj types.Object) string {
	if fn, ok := obj.(*types.Func); ok && fn.Signature().Recv() != nil {
		if named := Named(fn.Signature().Recv().Type()); named != nil {
			return named.Obj().Name() + "." + obj.Name()
		}
	}
	return obj.Name()
}

// Path returns the import path of obj's package, or "" if it is predeclared.
func Path(obj types.Object) string {
	if obj.Pkg() == nil {
		return ""
	}
	return obj.Pkg().Path()
}

// FullName returns a name such as "math/big.Int.Add".
func FullName(obj types.Object) string { return Path(obj) + "." + Member(obj) }

// IsStandard reports whether a foreign object is from the standard library.
func IsStandard(obj types.Object) bool {
	first, _, _ := strings.Cut(Path(obj), "/")
	return !strings.Contains(first, ".")
}

// ErrorType is the type error.
var ErrorType = types.Universe.Lookup("error").Type()

// IsError reports whether t is the type error.
func IsError(t types.Type) bool { return types.Identical(t, ErrorType) }

// Core returns the underlying type of t. For a type parameter that is
// constrained like ~[]E, it returns that of the constraint's first term.
func Core(t types.Type) types.Type {
	if _, ok := types.Unalias(t).(*types.TypeParam); ok {
		if term := firstTerm(t.Underlying()); term != nil {
			return term
		}
	}
	return t.Underlying()
}

func firstTerm(t types.Type) types.Type {
	switch t := t.Underlying().(type) {
	case *types.Union:
		return firstTerm(t.Term(0).Type())
	case *types.Interface:
		for embedded := range t.EmbeddedTypes() {
			if term := firstTerm(embedded); term != nil {
				return term
			}
		}
		return nil
	default:
		return t
	}
}

// Is reports whether t is a basic type of the given kind. A type parameter is
// if any type in its constraint is.
func Is(t types.Type, kind types.BasicInfo) bool {
	switch t := t.Underlying().(type) {
	case *types.Basic:
		return t.Info()&kind != 0
	case *types.Union:
		for term := range t.Terms() {
			if Is(term.Type(), kind) {
				return true
			}
		}
	case *types.Interface:
		for embedded := range t.EmbeddedTypes() {
			if Is(embedded, kind) {
				return true
			}
		}
	}
	return false
}

// IsLocking reports whether obj is a method that takes or gives up a mutex.
func IsLocking(obj types.Object) bool {
	return Path(obj) == "sync" && slices.Contains([]string{"Lock", "Unlock", "RLock", "RUnlock", "RLocker"}, obj.Name())
}
