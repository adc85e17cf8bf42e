package model

import (
	"cmp"
	"fmt"
	"go/types"
	"slices"

	"github.com/syncgen/syncgen/gen/internal/directive"
	"github.com/syncgen/syncgen/gen/internal/source"
)

func (s *State) method(name string) *types.Func {
	for fn := range s.Named.Methods() {
		if fn.Name() == name {
			return fn
		}
	}
	return nil
}

// addMethod adds a marked method of this package to the states that have it.
func (b *builder) addMethod(use directive.Use) {
	at, name := use.Func.Name.Pos(), use.Func.Name.Name
	fn, _ := b.pkg.TypesInfo.Defs[use.Func.Name].(*types.Func)
	var offers []offer
	if fn != nil && use.Func.Body != nil {
		offers = b.offers(fn)
	}
	for _, o := range offers {
		b.constrain(o.state, use.File)
		b.addOffer(o, use)
	}
	switch receiver := receiverName(use.Func); {
	case len(offers) > 0:
	case b.states[b.pkg.Types.Scope().Lookup(receiver)] != nil:
		b.errorf(at, "method %s cannot be offered; give it a name of its own and a body", name)
	default:
		b.out.Unoffered = append(b.out.Unoffered, source.Diagnostic{Pos: at, Message: fmt.Sprintf(
			"%s is marked //syncgen:%s, but %s is not a state; mark the struct //syncgen:state, "+
				"or embed it in a state that has no other %[1]s and list that state's package too", name, use.Verb, receiver)})
	}
}

func (b *builder) addOffer(o offer, use directive.Use) {
	s, fn := o.state, o.method.Origin()
	m := &Method{Func: fn, Signature: o.method.Signature(), Embedded: o.embedded, Doc: use.Func.Doc}
	for _, field := range o.embedded {
		if role := b.role(field); role != 0 {
			b.errorf(field.Pos(), "%s is not stored, but %s gets the marked method %s from it; give the field a name", field.Name(), s.Name(), fn.Name())
		}
	}
	if use.Verb == directive.Read {
		b.shapers[s].describeRead(m)
		s.Reads = append(s.Reads, m)
		return
	}
	if _, ok := types.Unalias(fn.Signature().Recv().Type()).(*types.Pointer); !ok {
		b.errorf(fn.Pos(), "mutator %s has a value receiver, so its writes would be lost; give it a pointer receiver, *%s", fn.Name(), receiverName(use.Func))
	}
	m.ID, m.Retired = cmp.Or(use.ID, fn.Name()), use.Retired
	b.shapers[s].describeMutator(m)
	s.Mutators = append(s.Mutators, m)
}

func (s *shaper) describeMutator(m *Method) {
	for i, v := range slices.Collect(m.Signature.Params().Variables()) {
		switch at := s.varSite(m, "parameter", i, v); {
		case isNamed(v.Type(), source.RuntimePath, "Stamp") && len(m.Params) == 0 && !m.Stamped:
			m.Stamped = true
		case isNamed(v.Type(), source.RuntimePath, "Stamp"):
			s.errorf(at.pos, "%s is a runtime.Stamp, which is filled in only as the first parameter; move it there", at.path)
		case IsContext(v.Type()) && len(m.Params) == 0 && !m.TakesContext:
			m.TakesContext = true
		case IsContext(v.Type()):
			s.errorf(at.pos, "%s is a context, which is filled in only as the first parameter; move it there", at.path)
		case isStream(v.Type()) && s.calls.set(v.Type()) == nil:
			s.errorf(at.pos, "%s is an %s, but a mutator may run again or be undone, and a stream cannot; take or return a []byte", at.path, s.show(v.Type()))
		default:
			m.Params = append(m.Params, Var{Var: v, Value: s.shape(v.Type(), at)})
		}
	}
	results := slices.Collect(m.Signature.Results().Variables())
	for i, v := range results {
		switch at, last := s.varSite(m, "result", i, v), i == len(results)-1; {
		case source.IsError(v.Type()) && last:
			m.Fails, m.Results = true, append(m.Results, Var{Var: v})
		case source.IsError(v.Type()):
			s.errorf(at.pos, "%s is an error, which refuses the update only as the last result; move it there", at.path)
		case last && implementsError(v.Type()):
			s.errorf(at.pos, "%s has type %s, so returning one would not refuse the update; declare it as error", at.path, s.show(v.Type()))
		default:
			m.Results = append(m.Results, Var{Var: v, Value: s.shape(v.Type(), at)})
		}
	}
}

func (s *shaper) describeRead(m *Method) {
	for i, v := range slices.Collect(m.Signature.Params().Variables()) {
		at := s.varSite(m, "parameter", i, v)
		param := Var{Var: v}
		switch callback, isFunc := v.Type().Underlying().(*types.Signature); {
		case handedOver(v.Type()):
		case isFunc:
			param.Passes = s.passed(callback, at)
		default:
			param.Value = s.shape(v.Type(), at)
		}
		m.Params = append(m.Params, param)
	}
	for i, v := range slices.Collect(m.Signature.Results().Variables()) {
		at, result := s.varSite(m, "result", i, v), Var{Var: v}
		if yield := yieldOf(v.Type()); yield != nil {
			result.Passes = s.passed(yield, at)
		} else if _, ok := v.Type().Underlying().(*types.Signature); ok {
			s.errorf(at.pos, "%s is a function, which could see the state after the read has ended; return data or an iterator, or use View", at.path)
		} else if !source.IsError(v.Type()) {
			result.Value = s.shape(v.Type(), at)
		}
		m.Results = append(m.Results, result)
	}
}

// handedOver reports whether a read gets its caller's own t, through which nothing of the
// state can be kept: a context, a stream, or functions that take only flat values.
func handedOver(t types.Type) bool {
	if list, ok := t.Underlying().(*types.Slice); ok {
		_, isFunc := list.Elem().Underlying().(*types.Signature)
		return isFunc && handedOver(list.Elem())
	}
	if fn, ok := t.Underlying().(*types.Signature); ok {
		return yieldOf(t) != nil || !slices.ContainsFunc(source.TupleTypes(fn.Params()), func(t types.Type) bool { return !Flat(t) })
	}
	return IsContext(t) || isStream(t)
}

// isStream reports whether t is one of package io's interfaces, whose methods keep none
// of the bytes that they are given.
func isStream(t types.Type) bool {
	named, ok := types.Unalias(t).(*types.Named)
	return ok && source.Path(named.Obj()) == "io" && types.IsInterface(named)
}

// passed describes what a read hands to a function of its caller's.
func (s *shaper) passed(callback *types.Signature, at site) []Var {
	var vars []Var
	for v := range callback.Params().Variables() {
		passed := Var{Var: v}
		if !Flat(v.Type()) && !source.IsError(v.Type()) {
			passed.Value = s.shape(v.Type(), at)
		}
		vars = append(vars, passed)
	}
	return vars
}

// yieldOf returns the yield function of an iterator type, such as an iter.Seq, or nil.
func yieldOf(t types.Type) *types.Signature {
	seq, ok := t.Underlying().(*types.Signature)
	if !ok || seq.Params().Len() != 1 || seq.Results().Len() > 0 {
		return nil
	}
	yield, ok := types.Unalias(seq.Params().At(0).Type()).(*types.Signature)
	if !ok || yield.Variadic() || yield.Params().Len() == 0 || yield.Params().Len() > 2 ||
		yield.Results().Len() != 1 || !types.Identical(yield.Results().At(0).Type(), types.Typ[types.Bool]) {
		return nil
	}
	return yield
}

func (s *shaper) varSite(m *Method, kind string, i int, v *types.Var) site {
	name := v.Name()
	if name == "" || name == "_" {
		name = fmt.Sprint(i + 1)
	}
	return site{pos: cmp.Or(v.Pos(), m.Func.Pos()), path: fmt.Sprintf("%s's %s %s", m.Func.Name(), kind, name), scope: s.calls, bare: true}
}

// IsContext reports whether t is context.Context.
func IsContext(t types.Type) bool { return isNamed(t, "context", "Context") }

func isNamed(t types.Type, path, name string) bool {
	named, ok := types.Unalias(t).(*types.Named)
	return ok && named.Obj().Name() == name && source.Path(named.Obj()) == path
}

func implementsError(t types.Type) bool {
	return types.NewMethodSet(t).Lookup(nil, "Error") != nil && types.AssignableTo(t, source.ErrorType)
}
