package model

import (
	"go/types"
	"slices"

	"github.com/syncgen/syncgen/gen/internal/directive"
	"github.com/syncgen/syncgen/gen/internal/source"
)

func (b *builder) addMigration(use directive.Use) {
	at, name := use.Func.Name.Pos(), use.Func.Name.Name
	fn, _ := b.pkg.Types.Scope().Lookup(name).(*types.Func)
	var from, to *State
	byPointer := false
	if fn != nil && use.Func.Body != nil && converts(fn.Signature()) {
		old, next := fn.Signature().Params().At(0).Type(), fn.Signature().Results().At(0).Type()
		if byPointer = pointee(old) != nil && pointee(next) != nil; byPointer {
			old, next = pointee(old), pointee(next)
		}
		from, to = b.stateOf(old), b.stateOf(next)
	}
	switch {
	case from == nil || to == nil:
		b.errorf(at, "migration %s must be a func(Old) (New, error), where Old and New are states of this package", name)
	case from.ID != to.ID:
		b.errorf(at, "migration %s goes from id %s to id %s; give both states one id, or pass the new value to %s as the initial state of another name",
			name, from.ID, to.ID, namesOf(to.Name()).Open)
	case from.Version >= to.Version:
		b.errorf(at, "migration %s goes from version %d to version %d; give %s a higher version=", name, from.Version, to.Version, to.Name())
	case to.Migration != nil:
		b.errorf(at, "migrations %s and %s (%s) both lead to %s; keep one, and chain the versions",
			name, to.Migration.Func.Name(), b.where(to.Migration.Func.Pos()), to.Name())
	default:
		args, ok := oldTypeArgs(fn, to)
		if !ok {
			b.errorf(at, "migration %s must have the type parameters of %s, in the same order", name, to.Name())
			return
		}
		to.Migration = &Migration{Func: fn, From: from, FromArgs: args, ByPointer: byPointer}
		b.constrain(to, use.File)
		to.Constraints = append(to.Constraints, from.Constraints...)
	}
}

func (b *builder) stateOf(t types.Type) *State {
	if named, ok := types.Unalias(t).(*types.Named); ok {
		return b.states[named.Obj()]
	}
	return nil
}

// oldTypeArgs returns the type arguments of a migration's parameter when its
// result is to, and whether it can be called that way.
func oldTypeArgs(fn *types.Func, to *State) ([]types.Type, bool) {
	old, next := ends(fn, typeParams(to.Named.TypeParams()))
	if old == nil {
		return nil, false
	}
	return slices.Collect(source.Named(old).TypeArgs().Types()), types.Identical(source.Named(next), to.Named)
}
