package source

import (
	"go/types"
	"slices"
	"strings"
)

// A Dispatch is a call of a method by name, on a value of static type On.
type Dispatch struct {
	On   types.Type
	Name string
	// Pkg qualifies an unexported name.
	Pkg *types.Package
}

// Abstract returns the dispatch for a method of an interface or constraint. It
// reports false for any other function.
func Abstract(fn *types.Func) (Dispatch, bool) {
	recv := fn.Signature().Recv()
	if recv == nil || !types.IsInterface(recv.Type()) {
		return Dispatch{}, false
	}
	return Dispatch{recv.Type(), fn.Name(), fn.Pkg()}, true
}

// Dynamic reports whether the method depends on the value, not on On alone.
func (d Dispatch) Dynamic() bool { return types.IsInterface(d.On) }

// Method returns the method that runs if the value is a t or a pointer to one,
// or nil if that cannot be. Only names are compared, so t may be generic.
func (d Dispatch) Method(t types.Type) *types.Func {
	if iface, ok := d.On.Underlying().(*types.Interface); ok {
		for m := range iface.Methods() {
			if lookup(t, true, m.Pkg(), m.Name()) == nil {
				return nil
			}
		}
	}
	return lookup(t, true, d.Pkg, d.Name)
}

func lookup(t types.Type, addressable bool, pkg *types.Package, name string) *types.Func {
	obj, _, _ := types.LookupFieldOrMethod(t, addressable, pkg, name)
	fn, _ := obj.(*types.Func)
	return fn
}

// hooks are the methods that a foreign package looks for in a value it is given.
func hooks(pkg string) []string {
	printing := []string{"Format", "Error", "String", "GoString"}
	switch pkg {
	case "fmt":
		return printing
	case "errors":
		return []string{"Is", "As", "Unwrap", "Error"}
	case "sort", "container/heap", "container/list", "reflect":
		return nil
	case "encoding/json":
		return []string{"MarshalJSON", "UnmarshalJSON", "MarshalText", "UnmarshalText", "IsZero"}
	}
	return append(printing, "MarshalJSON", "UnmarshalJSON", "MarshalText", "UnmarshalText",
		"MarshalBinary", "UnmarshalBinary", "MarshalCBOR", "UnmarshalCBOR", "MarshalXML", "UnmarshalXML")
}

// Needless reports whether the foreign function fn never calls a method that
// [Implied] lists: what marshals does not unmarshal, nor the other way round.
func Needless(fn *types.Func, method string) bool {
	name := fn.Name()
	switch {
	case strings.HasPrefix(name, "Marshal"), name == "Encode":
		return strings.HasPrefix(method, "Unmarshal")
	case strings.HasPrefix(name, "Unmarshal"), name == "Decode":
		return strings.HasPrefix(method, "Marshal") || method == "IsZero"
	}
	return false
}

// Prints reports whether fmt leaves the printing of a t to one of its methods.
func Prints(t types.Type) bool {
	return slices.ContainsFunc(hooks("fmt")[:3], func(name string) bool { return lookup(t, false, nil, name) != nil })
}

// Implied returns the methods that the foreign function fn can call on its i'th
// argument, of type arg, or on the parts of that argument: those that the
// parameter's type demands, and those like String that fn may look for.
func Implied(fn *types.Func, i int, arg types.Type) []Dispatch {
	iface, ok := ParamType(fn.Signature(), i).Underlying().(*types.Interface)
	if _, generic := ParamType(fn.Signature(), i).(*types.TypeParam); !ok || generic && iface.NumMethods() == 0 {
		return nil
	}
	var calls []Dispatch
	for m := range iface.Methods() {
		calls = append(calls, Dispatch{arg, m.Name(), m.Pkg()})
	}
	addressable := Path(fn) != "fmt"
	seen := map[types.Type]bool{}
	var visit func(t types.Type)
	visit = func(t types.Type) {
		if seen[t] {
			return
		}
		seen[t] = true
		for _, name := range hooks(Path(fn)) {
			if types.IsInterface(t) || lookup(t, addressable, nil, name) != nil {
				calls = append(calls, Dispatch{On: t, Name: name})
			}
		}
		if !addressable && Prints(t) {
			return
		}
		switch t := t.Underlying().(type) {
		case *types.Struct:
			for field := range t.Fields() {
				if field.Exported() || field.Embedded() {
					visit(field.Type())
				}
			}
		case *types.Map:
			visit(t.Key())
			visit(t.Elem())
		case interface{ Elem() types.Type }:
			visit(t.Elem())
		}
	}
	visit(arg)
	return calls
}

// ParamType returns the type that the i'th argument of a call is given to.
func ParamType(sig *types.Signature, i int) types.Type {
	params := sig.Params()
	if last := params.Len() - 1; sig.Variadic() && i >= last {
		if slice, ok := params.At(last).Type().(*types.Slice); ok {
			return slice.Elem()
		}
	} else if i <= last {
		return params.At(i).Type()
	}
	return types.Typ[types.Invalid]
}

// FieldPath returns the fields that a selection goes through, embedded ones
// included. For a method these lead to its receiver.
func FieldPath(sel *types.Selection) []*types.Var {
	indices := sel.Index()
	if sel.Kind() != types.FieldVal {
		indices = indices[:len(indices)-1]
	}
	var path []*types.Var
	t := sel.Recv()
	for _, i := range indices {
		st := Struct(t)
		if st == nil {
			break
		}
		path = append(path, st.Field(i))
		t = st.Field(i).Type()
	}
	return path
}

// Struct returns the struct that t is or points to, or nil.
func Struct(t types.Type) *types.Struct {
	if ptr, ok := Core(t).(*types.Pointer); ok {
		t = ptr.Elem()
	}
	st, _ := Core(t).(*types.Struct)
	return st
}
