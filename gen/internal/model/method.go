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

func (b *builder) addMethod(use directive.Use) {
	at, name := use.Func.Name.Pos(), use.Func.Name.Name
	fn, _ := b.pkg.TypesInfo.Defs[use.Func.Name].(*types.Func)
	var s *State
	if fn != nil && fn.Signature().Recv() != nil {
		if named := source.Named(fn.Signature().Recv().Type()); named != nil {
			s = b.states[named.Obj()]
		}
	}
	if s == nil {
		b.errorf(at, "%s is marked //syncgen:%s, but %s is not a state; mark the struct //syncgen:state", name, use.Verb, receiverName(use.Func))
		return
	}
	instance := s.method(name)
	if instance == nil || instance.Origin() != fn || use.Func.Body == nil {
		b.errorf(at, "method %s cannot be offered; give it a name of its own and a body", name)
		return
	}
	b.constrain(s, use.File)
	m := &Method{Func: fn, Signature: instance.Signature(), Doc: use.Func.Doc}
	if use.Verb == directive.Read {
		b.shapers[s].describeRead(m)
		s.Reads = append(s.Reads, m)
		return
	}
	if _, ok := types.Unalias(fn.Signature().Recv().Type()).(*types.Pointer); !ok {
		b.errorf(at, "mutator %s has a value receiver, so its writes would be lost; give it a pointer receiver, *%s", name, s.Name())
	}
	m.ID, m.Retired = cmp.Or(use.ID, name), use.Retired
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
		default:
			m.Params = append(m.Params, Var{v, s.shape(v.Type(), at)})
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
			m.Results = append(m.Results, Var{v, s.shape(v.Type(), at)})
		}
	}
}

func (s *shaper) describeRead(m *Method) {
	for i, v := range slices.Collect(m.Signature.Params().Variables()) {
		at := s.varSite(m, "parameter", i, v)
		if IsContext(v.Type()) {
			s.errorf(at.pos, "%s is a context, but a read uses the local copy and never waits; remove it", at.path)
			continue
		}
		callback, ok := v.Type().Underlying().(*types.Signature)
		if !ok {
			m.Params = append(m.Params, Var{v, s.shape(v.Type(), at)})
			continue
		}
		for arg := range callback.Params().Variables() {
			if !Flat(arg.Type()) {
				s.errorf(at.pos, "%s is a function that could keep a part of the state, as its %s; return a copy instead, or use View", at.path, s.show(arg.Type()))
			}
		}
		m.Params = append(m.Params, Var{Var: v})
	}
	for i, v := range slices.Collect(m.Signature.Results().Variables()) {
		at, result := s.varSite(m, "result", i, v), Var{Var: v}
		if _, ok := v.Type().Underlying().(*types.Signature); ok {
			s.errorf(at.pos, "%s is a function, which could see the state after the read has ended; return a slice or a map, or use View", at.path)
		} else if !source.IsError(v.Type()) {
			result.Value = s.shape(v.Type(), at)
		}
		m.Results = append(m.Results, result)
	}
}

func (s *shaper) varSite(m *Method, kind string, i int, v *types.Var) site {
	name := v.Name()
	if name == "" || name == "_" {
		name = fmt.Sprint(i + 1)
	}
	return site{cmp.Or(v.Pos(), m.Func.Pos()), fmt.Sprintf("%s's %s %s", m.Func.Name(), kind, name), s.calls}
}

// IsContext reports whether t is context.Context.
func IsContext(t types.Type) bool { return isNamed(t, "context", "Context") }

func isNamed(t types.Type, path, name string) bool {
	named, ok := types.Unalias(t).(*types.Named)
	return ok && named.Obj().Name() == name && source.Path(named.Obj()) == path
}

func implementsError(t types.Type) bool {
	return types.NewMethodSet(t).Lookup(nil, "Error") != nil && types.AssignableTo(t, types.Universe.Lookup("error").Type())
}
