package model

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// A strangerSearch looks through one function for a value that is plainly put in an
// interface of the state, and is none of its cases. Every such call would fail. What
// is less plain is left to the check that each call gets.
type strangerSearch struct {
	*builder
	state *State
	info  *types.Info
	// values holds what each local variable is declared with, unless it may change.
	values map[types.Object]ast.Expr
}

// checkStrangers searches the functions that the mutators of s can run.
func (b *builder) checkStrangers(s *State) {
	var mutators []types.Object
	for _, m := range s.Mutators {
		mutators = append(mutators, m.Func)
	}
	for _, f := range b.calledBodies(mutators) {
		search := strangerSearch{b, s, f.info, fixedLocals(f)}
		for n := range ast.Preorder(f.body) {
			switch n := n.(type) {
			case *ast.AssignStmt:
				for i := 0; i < len(n.Lhs) && len(n.Lhs) == len(n.Rhs); i++ {
					search.assignment(n.Lhs[i], n.Rhs[i])
				}
			case *ast.IncDecStmt:
				search.assignment(n.X, nil)
			}
		}
	}
}

// fixedLocals returns the values of the variables that a function declares and does not
// assign to again. A pointer or a map counts even if what it refers to is written.
func fixedLocals(f function) map[types.Object]ast.Expr {
	values := map[types.Object]ast.Expr{}
	forget := func(e ast.Expr) {
		for n := range ast.Preorder(e) {
			if id, ok := n.(*ast.Ident); ok {
				if obj := f.info.Uses[id]; id == e || isLiteral(values[obj]) {
					delete(values, obj)
				}
				return
			}
		}
	}
	for n := range ast.Preorder(f.body) {
		switch n := n.(type) {
		case *ast.ValueSpec:
			for i := 0; i < len(n.Names) && len(n.Names) == len(n.Values); i++ {
				values[f.info.Defs[n.Names[i]]] = n.Values[i]
			}
		case *ast.AssignStmt:
			for i, target := range n.Lhs {
				id, _ := target.(*ast.Ident)
				if obj := f.info.Defs[id]; obj != nil && len(n.Lhs) == len(n.Rhs) {
					values[obj] = n.Rhs[i]
				} else {
					forget(target)
				}
			}
		case *ast.UnaryExpr:
			if id, ok := n.X.(*ast.Ident); ok && n.Op == token.AND {
				forget(id)
			}
		}
	}
	delete(values, nil)
	return values
}

// isLiteral reports whether e is a composite literal, or the address of one.
func isLiteral(e ast.Expr) bool {
	if address, ok := e.(*ast.UnaryExpr); ok {
		e = address.X
	}
	_, ok := e.(*ast.CompositeLit)
	return ok
}

func (s strangerSearch) assignment(target, value ast.Expr) {
	if _, variable := target.(*ast.Ident); variable {
		return
	}
	if entry, ok := target.(*ast.IndexExpr); ok {
		if m := s.place(entry.X); m != nil {
			s.key(m.Key, entry.Index)
		}
	}
	s.value(s.place(target), value)
}

// place returns the type of the stored part of the state that e is, or nil.
func (s strangerSearch) place(e ast.Expr) *Type {
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		obj := s.info.Uses[e]
		if obj == nil {
			return nil
		}
		if named := source.Named(obj.Type()); pointee(obj.Type()) != nil && named != nil && named.Obj() == s.state.Named.Obj() {
			return s.state.Type
		}
		switch obj.Type().Underlying().(type) {
		case *types.Pointer, *types.Map, *types.Slice:
			return s.place(s.values[obj])
		}
	case *ast.UnaryExpr:
		return s.place(e.X)
	case *ast.StarExpr:
		return s.place(e.X).pastPointer()
	case *ast.IndexExpr:
		if t := s.place(e.X); t != nil {
			return t.pastPointer().Elem
		}
	case *ast.SelectorExpr:
		return s.place(e.X).pastPointer().field(s.info.Uses[e.Sel])
	}
	return nil
}

// pastPointer returns what t points to, or else t, which may be nil.
func (t *Type) pastPointer() *Type {
	if t != nil && t.Elem != nil && pointee(t.Go) != nil {
		return t.Elem
	}
	return t
}

// field returns the type of a stored field of t, or nil.
func (t *Type) field(obj types.Object) *Type {
	if v, ok := obj.(*types.Var); ok && t != nil {
		for _, f := range t.Fields {
			if f.Var.Origin() == v.Origin() {
				return f.Type
			}
		}
	}
	return nil
}

// key checks a map's key. An interface admits the pointer to each of its cases, but not there.
func (s strangerSearch) key(t *Type, e ast.Expr) {
	if t != nil && e != nil && t.Kind().HasCases() && pointee(s.info.TypeOf(e)) != nil {
		s.errorf(e.Pos(), "a pointer in a map key is an address in one process, so storing this %s would fail the call; use a value or an id",
			s.show(s.info.TypeOf(e)))
		return
	}
	s.value(t, e)
}

// value checks what is stored as a t.
func (s strangerSearch) value(t *Type, e ast.Expr) {
	if t == nil || e == nil {
		return
	}
	if held := s.info.TypeOf(e); t.Kind().HasCases() && isDefinite(held) {
		if !t.Holds(held) && types.AssignableTo(held, t.Go) {
			s.errorf(e.Pos(), "%s is not one of the cases of %s here, so storing it would fail the call; "+
				"list it in a //syncgen:oneof on the field", s.show(held), s.show(t.Go))
			return
		}
		t = cmp.Or(t.caseOf(held), t)
	}
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		s.value(t, s.values[s.info.Uses[e]])
	case *ast.UnaryExpr:
		if e.Op == token.AND {
			s.value(t.Elem, e.X)
		}
	case *ast.CompositeLit:
		s.literal(t, e)
	case *ast.CallExpr:
		s.call(t, e)
	}
}

func (s strangerSearch) literal(t *Type, lit *ast.CompositeLit) {
	t = t.pastPointer()
	for i, elem := range lit.Elts {
		var key ast.Expr
		if pair, ok := elem.(*ast.KeyValueExpr); ok {
			key, elem = pair.Key, pair.Value
		}
		fields, isStruct := t.Go.Underlying().(*types.Struct)
		switch name, _ := key.(*ast.Ident); {
		case t.Kind().HasCases():
			if t.Holds(s.info.TypeOf(lit)) { // It is a built-in case, whose own interfaces have the same cases.
				s.value(t, elem)
			}
		case !isStruct:
			s.key(t.Key, key)
			s.value(t.Elem, elem)
		case name != nil:
			s.value(t.field(s.info.Uses[name]), elem)
		case i < fields.NumFields():
			s.value(t.field(fields.Field(i)), elem)
		}
	}
}

// call looks into append, and into a conversion to an interface.
func (s strangerSearch) call(t *Type, call *ast.CallExpr) {
	name, _ := call.Fun.(*ast.Ident)
	switch callee := s.info.Types[call.Fun]; {
	case len(call.Args) == 0 || call.Ellipsis.IsValid():
	case callee.IsType() && types.IsInterface(callee.Type):
		s.value(t, call.Args[0])
	case s.info.Uses[name] == types.Universe.Lookup("append"):
		for _, arg := range call.Args[1:] {
			s.value(t.Elem, arg)
		}
	}
}

// isDefinite reports whether t is a declared type, or a container of one, that is no
// interface and depends on no type parameter.
func isDefinite(t types.Type) bool {
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		return !types.IsInterface(t) && t.TypeArgs().Len() == 0
	case *types.Map:
		_, generic := types.Unalias(t.Key()).(*types.TypeParam)
		return !generic && isDefiniteElem(t.Elem())
	case interface{ Elem() types.Type }:
		return isDefiniteElem(t.Elem())
	}
	return false
}

func isDefiniteElem(t types.Type) bool {
	_, basic := t.(*types.Basic)
	return basic || isDefinite(t)
}
