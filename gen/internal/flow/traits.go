package flow

import (
	"go/types"
	"slices"

	"github.com/syncgen/syncgen/gen/internal/source"
)

func zeroOf(t types.Type) value {
	if source.IsError(t) {
		return known(nilError)
	}
	return known(zero)
}

func isPointer(t types.Type) bool {
	_, ok := source.Core(t).(*types.Pointer)
	return ok
}

func returnsError(sig *types.Signature) bool {
	n := sig.Results().Len()
	return n > 0 && source.IsError(sig.Results().At(n-1).Type())
}

// holdsRefs reports whether something can be written through a copy of a t.
func holdsRefs(p *source.Program, t types.Type) bool {
	type key struct{ types.Type }
	return source.Memo(p, key{t}, func() bool {
		if isImmutable(t) {
			return false
		}
		switch t := t.Underlying().(type) {
		case *types.Basic:
			return t.Kind() == types.Invalid || t.Kind() == types.UnsafePointer
		case *types.Array:
			return holdsRefs(p, t.Elem())
		case *types.Struct:
			for field := range t.Fields() {
				if holdsRefs(p, field.Type()) {
					return true
				}
			}
			return false
		}
		return true
	})
}

// isImmutable reports whether t has pointers that nothing writes through.
func isImmutable(t types.Type) bool {
	switch source.TypeName(t) {
	case "time.Location", "regexp.Regexp", "strings.Replacer":
		return true
	case "time.Time", "net/netip.Addr", "unique.Handle", "github.com/shopspring/decimal.Decimal":
		return !isPointer(t)
	}
	return false
}

// typeOf returns the type of the expression that v came from.
func typeOf(v value) types.Type {
	if len(v.types) != 1 {
		return types.Typ[types.Invalid]
	}
	return v.types[0]
}

func elemOf(t types.Type) types.Type {
	if container, ok := source.Core(t).(interface{ Elem() types.Type }); ok {
		return container.Elem()
	}
	return types.Typ[types.Invalid]
}

// holdsCode reports whether a t can hold a function or an interface.
func holdsCode(t types.Type, within []types.Type) bool {
	if slices.Contains(within, t) || isImmutable(t) || len(within) > maxDepth/2 {
		return false
	}
	within = append(within, t)
	switch t := t.Underlying().(type) {
	case *types.Signature, *types.Interface:
		return true
	case *types.Struct:
		return slices.ContainsFunc(slices.Collect(t.Fields()), func(f *types.Var) bool { return holdsCode(f.Type(), within) })
	case interface{ Elem() types.Type }:
		return holdsCode(t.Elem(), within)
	}
	return false
}

// isInterface reports whether t is an interface, and not a type parameter.
func isInterface(t types.Type) bool {
	_, generic := types.Unalias(t).(*types.TypeParam)
	return types.IsInterface(t) && !generic
}
