package footprint

import (
	"go/constant"
	"go/token"
	"go/types"
	"slices"

	"github.com/syncgen/syncgen/gen/internal/flow"
	"github.com/syncgen/syncgen/gen/internal/source"
)

// maxChoices bounds how many expressions one formula, or places one write, can become.
const maxChoices = 16

// A translator turns the formulas of one write into expressions. Each method returns
// all the expressions that its formula can be, or nil if it cannot spell them all.
type translator struct {
	*builder
	write *flow.Write
	// unrelated counts the loops that stand for any one turn, and so go with no other.
	unrelated int
	// deep says that the formula at hand is an operand whose contents may be read.
	deep bool
}

var forms = map[flow.Form]Op{
	flow.Zero: zero, flow.Operator: operator, flow.Conversion: conversion, flow.Result: Result,
	flow.Selection: selection, flow.Indexing: indexing, flow.Slicing: slicing, flow.Composite: composite,
}

func (t *translator) formula(f *flow.Formula) []*Expr {
	if f == nil {
		return nil
	}
	switch f.Form {
	case flow.Constant:
		e := &Expr{Op: literal, Type: f.Type, Value: f.Value, Obj: f.Obj}
		if f.Obj != nil {
			e.Op = Named
		}
		return t.checked(e)
	case flow.Read:
		return t.read(f.Place)
	case flow.Address:
		return flatMap(t.read(f.Place), func(x *Expr) []*Expr {
			if !types.Identical(types.NewPointer(x.Type), f.Type) {
				return nil
			}
			if x == t.state {
				return x.Args
			}
			return []*Expr{{Op: operator, Token: token.AND, Type: f.Type, Args: []*Expr{x}}}
		})
	case flow.Each:
		return flatMap(t.each(f.Place, f.N), func(e *Expr) []*Expr { return t.bounded(e, f.Args) })
	case flow.Guarded:
		return flatMap(t.formula(f.Args[0]), func(e *Expr) []*Expr {
			if condition := t.optional(f.Args[1]); len(condition) == 1 && condition[0] != nil && !e.isConstant() {
				e = &Expr{Op: guarded, Type: e.Type, Args: []*Expr{e, condition[0]}}
			}
			return []*Expr{e}
		})
	case flow.OneOf:
		return flatMap(f.Args, t.formula)
	}
	op, ok := forms[f.Form]
	if !ok || f.Type == nil {
		return nil
	}
	defer func(outer bool) { t.deep = outer }(t.deep)
	t.deep = true
	lists := [][]*Expr{nil}
	for _, arg := range f.Args {
		choices := []*Expr{nil}
		if arg != nil {
			choices = t.formula(arg)
		}
		lists = flatMap(lists, func(list []*Expr) [][]*Expr {
			return flatMap(choices, func(e *Expr) [][]*Expr { return [][]*Expr{append(slices.Clip(list), e)} })
		})
	}
	return flatMap(lists, func(args []*Expr) []*Expr {
		return t.checked((&Expr{Op: op, Type: f.Type, Args: args, Obj: f.Obj, Token: f.Token, N: f.N}).simplified())
	})
}

// flatMap joins the results of f. It returns nil if any of them is nil, or if there
// are too many.
func flatMap[T, U any](list []T, f func(T) []U) []U {
	var all []U
	for _, x := range list {
		more := f(x)
		if more == nil || len(all)+len(more) > maxChoices {
			return nil
		}
		all = append(all, more...)
	}
	return all
}

// each returns the keys of a table or an array on the turns of a loop, which may be 0.
func (t *translator) each(container *flow.Place, loop int) []*Expr {
	if loop == 0 {
		t.unrelated++
		loop = -t.unrelated
	}
	if t.changedUnseen(container, true) {
		return nil
	}
	return flatMap(t.read(container), func(x *Expr) []*Expr {
		e := &Expr{Op: each, Type: intType, Args: []*Expr{x}, N: loop}
		if table, ok := source.Core(x.Type).(*types.Map); ok {
			// A map that no key leads to is one of the state's large ones. Listing its
			// keys for every call would cost more than comparing a map once for a batch.
			if container.Root.Step == flow.Receiver && !x.Contains(func(e *Expr) bool { return e.Op == indexing }) {
				return nil
			}
			// A loop meets the entry under a NaN, but a lookup does not. Only a derived map can have one.
			if roleOf(container) == source.Derived && mayHoldNaN(table.Key()) {
				return nil
			}
			e.Type = table.Key()
		}
		return []*Expr{e}
	})
}

func mayHoldNaN(t types.Type) bool {
	switch t := t.Underlying().(type) {
	case *types.Array:
		return mayHoldNaN(t.Elem())
	case *types.Struct:
		return slices.ContainsFunc(slices.Collect(t.Fields()), func(f *types.Var) bool { return mayHoldNaN(f.Type()) })
	}
	return types.IsInterface(t) || source.Is(t, types.IsFloat|types.IsComplex)
}

// optional returns the expressions of a formula that only narrows a place. If they
// cannot be spelled, or need a loop, it returns a single nil.
func (t *translator) optional(f *flow.Formula) []*Expr {
	if all := t.formula(f); all != nil && len(loops(all...)) == 0 {
		return all
	}
	return []*Expr{nil}
}

// bounded returns the loop e between the bounds that it can have.
func (t *translator) bounded(e *Expr, bounds []*flow.Formula) []*Expr {
	if len(bounds) == 0 {
		return []*Expr{e}
	}
	return flatMap(t.optional(bounds[0]), func(from *Expr) []*Expr {
		return flatMap(t.optional(bounds[1]), func(to *Expr) []*Expr {
			return []*Expr{{Op: each, Type: e.Type, N: e.N, Args: []*Expr{e.Args[0], from, to}}}
		})
	})
}

// read returns the value that p holds on entry.
func (t *translator) read(p *flow.Place) []*Expr {
	if p.Step == flow.Beyond || t.changedUnseen(p, false) {
		return nil
	}
	if role, _ := p.Role(); role == source.Local {
		return nil
	}
	return t.value(p)
}

// value is read without the checks, which cover all of p's path.
func (t *translator) value(p *flow.Place) []*Expr {
	if p.Parent == nil {
		return t.root(p)
	}
	return flatMap(t.value(p.Parent), func(x *Expr) []*Expr {
		switch p.Step {
		case flow.Field:
			if field := t.field(x.Type, p.Field); field != nil {
				return []*Expr{x.field(field)}
			}
		case flow.Pointee:
			if x = through(x); x != nil {
				return []*Expr{x}
			}
		case flow.Element:
			keys := t.keys(p, x)
			if p.KeyFormula() == nil && p.Root.Step == flow.Param && isContainer(x.Type) {
				keys = t.each(p.Parent, 0)
			}
			return flatMap(keys, func(key *Expr) []*Expr { return t.checked(x.index(key, elemOf(x.Type))) })
		}
		return nil
	})
}

func (t *translator) root(p *flow.Place) []*Expr {
	switch sig := t.fn.Signature(); {
	case p.Step == flow.Receiver:
		return []*Expr{t.state}
	case p.Step == flow.Param && source.TypeName(p.Type) != "context.Context":
		return []*Expr{{Op: Param, Type: p.Type, N: p.Index, Obj: sig.Params().At(p.Index)}}
	case p.Step == flow.Global && flow.IsConstantVariable(p.Var):
		return []*Expr{{Op: Named, Type: p.Type, Obj: p.Var}}
	}
	return nil
}

// through returns what a pointer points to. A map or a slice stands for its own
// table or array. For anything else it returns nil.
func through(x *Expr) *Expr {
	switch t := x.Type.Underlying().(type) {
	case *types.Pointer:
		return x.pointee(t.Elem())
	case *types.Map, *types.Slice:
		return x
	}
	return nil
}

func isContainer(t types.Type) bool { return elemOf(t) != nil }

func elemOf(t types.Type) types.Type {
	switch t := t.Underlying().(type) {
	case *types.Map:
		return t.Elem()
	case *types.Slice:
		return t.Elem()
	case *types.Array:
		return t.Elem()
	}
	return nil
}

// keys returns the key or the index of the element p of container.
func (t *translator) keys(p *flow.Place, container *Expr) []*Expr {
	var want types.Type = intType
	if table, ok := container.Type.Underlying().(*types.Map); ok {
		want = table.Key()
	}
	return flatMap(t.formula(p.KeyFormula()), func(key *Expr) []*Expr {
		if !isContainer(container.Type) || !types.Identical(key.Type, want) {
			return nil
		}
		// A function may return a new pointer each time, and so another key than the call's.
		if t.holdsAddress(want) && key.Contains(func(e *Expr) bool { return e.Op == Result && t.holdsAddress(e.Type) }) {
			return nil
		}
		return []*Expr{key}
	})
}

// holdsAddress reports whether == on a t can compare pointers of the user's.
func (b *builder) holdsAddress(t types.Type) bool {
	switch t := t.Underlying().(type) {
	case *types.Pointer, *types.Interface:
		return true
	case *types.Array:
		return b.holdsAddress(t.Elem())
	case *types.Struct:
		return slices.ContainsFunc(slices.Collect(t.Fields()), func(f *types.Var) bool { return b.canName(f) && b.holdsAddress(f.Type()) })
	}
	return false
}

// checked returns e alone, or nil if it might not compile in the mutator's package.
func (t *translator) checked(e *Expr) []*Expr {
	ok := true
	switch e.Op {
	case literal, zero:
		ok = t.canSpell(e.Type) && !source.Is(e.Type, types.IsComplex)
	case Named:
		ok = t.canSpell(e.Type) && t.canName(e.Obj)
	case conversion:
		ok = t.canSpell(e.Type) && (!e.isConstant() || convertsSafely(e.Args[0], e.Type))
	case composite:
		st, _ := e.Type.Underlying().(*types.Struct)
		ok = t.canSpell(e.Type) && (st == nil || !slices.ContainsFunc(slices.Collect(st.Fields()), func(f *types.Var) bool { return !t.canName(f) }))
	case Result, selection:
		ok = t.canName(e.Obj)
	case operator:
		ok = operatesSafely(e)
	case indexing, slicing:
		ok = boundsFit(e)
	}
	if !ok {
		return nil
	}
	return []*Expr{e}
}

// A constant in a formula may have been a variable in the mutator. The compiler
// refuses some operations on constants that it allows on variables.

func convertsSafely(x *Expr, to types.Type) bool {
	if source.Is(x.Type, types.IsString) || x.Op == zero {
		return true
	}
	return x.Value != nil && x.Value.Kind() == constant.Int && constant.Sign(x.Value) >= 0 &&
		constant.Compare(x.Value, token.LSS, constant.MakeInt64(128)) && source.Is(to, types.IsNumeric)
}

func operatesSafely(e *Expr) bool {
	if e.isConstant() {
		return source.Is(e.Type, types.IsString|types.IsBoolean)
	}
	switch y := e.Args[len(e.Args)-1]; e.Token {
	case token.QUO, token.REM, token.SHL, token.SHR:
		return !y.isConstant() || y.Value != nil && constant.Sign(y.Value) > 0
	}
	return true
}

func boundsFit(e *Expr) bool {
	limit := 1 << 24
	switch t := e.Args[0].Type.Underlying().(type) {
	case *types.Map:
		return true
	case *types.Pointer:
		return false
	case *types.Array:
		limit = int(t.Len())
	}
	if e.Op == indexing {
		limit--
	}
	least := 0
	for _, bound := range e.Args[1:] {
		if bound.isConstant() {
			n, ok := bound.small()
			if !ok || n < least || n > limit {
				return false
			}
			least = n
		}
	}
	return true
}
