package flow

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// The expression q[:n] may reach past the length of q, into its spare capacity. A formula
// cannot read there: its index would be out of range, which is taken to mean that the call
// panics too. So unless n is known to be within the length, the elements of that array
// count as unknown from then on.

// checkOverrun logs an [Overrun] of the arrays of x, unless e stays within its length.
func (ex *expressions) checkOverrun(e *ast.SliceExpr, x, high value) {
	t := ex.code.typeOf(e.X)
	if _, isSlice := source.Core(t).(*types.Slice); !isSlice || !ex.code.p.IsVerified() || e.High == nil || ex.code.isZero(e.High) {
		return
	}
	if fs := ex.mem.formulas; fs != nil {
		endType := types.Default(ex.code.typeOf(e.High))
		end, length := fs.asInt(fs.typed(high, endType), endType), fs.of(fs.length(x, t).term)
		if length.definite() && end.isAtMost(length, ex.mem.env.proven) {
			return
		}
	}
	arrays := slices.DeleteFunc(x.targets(), func(p *Place) bool { return !p.hidesElements() })
	if len(arrays) == 0 {
		return
	}
	leftover := pointerTo(ex.mem.allocate("spare", unknown).child(step{kind: Beyond})).as(Unknown)
	ex.storeAs(effect{kind: spare, perhaps: true}, children(arrays, anyElement), ex.code.plain(leftover, elemOf(t)), nil, Overrun)
}

// hidesElements reports whether formulas can be wrong about the spare capacity of the array p.
// The capacity of []byte(text) is up to the compiler, so generated code may get less than the
// call does. Other new arrays are already taken to hold zeros: see [memory.loaded].
func (p *Place) hidesElements() bool {
	return p.Step != Beyond && (p.given() || p.Root.origin.tag == "append" || p.Root.origin.tag == "conversion")
}

// An inequality says that low+gap <= high, for two ints. A nil formula is 0.
type inequality struct {
	low, high *Formula
	gap       int
}

// newInequality returns low+gap <= high, with the constants of both sides moved into the gap.
func newInequality(low *Formula, gap int, high *Formula) inequality {
	low, lowOffset := low.splitOffset()
	high, highOffset := high.splitOffset()
	return inequality{low, high, gap + lowOffset - highOffset}
}

// splitOffset returns an int as the sum of a formula, which may be nil, and a small constant.
func (f *Formula) splitOffset() (base *Formula, offset int) {
	if f.Form == Constant && f.Obj == nil {
		if n, exact := constant.Int64Val(constant.ToInt(f.Value)); exact && -1<<24 < n && n < 1<<24 {
			return nil, int(n)
		}
	}
	if f.Form != Operator || len(f.Args) != 2 || f.Token != token.ADD && f.Token != token.SUB {
		return f, 0
	}
	rest, n := f.Args[1].splitOffset()
	if rest != nil {
		return f, 0
	}
	if f.Token == token.SUB {
		n = -n
	}
	base, offset = f.Args[0].splitOffset()
	return base, offset + n
}

// implied returns what follows from a condition, which may be nil, having the given outcome.
func (f *Formula) implied(outcome bool) []inequality {
	if !f.definite() || f.Form != Operator {
		return nil
	}
	if f.Token == token.NOT {
		return f.Args[0].implied(!outcome)
	}
	if len(f.Args) != 2 || !types.Identical(f.Args[0].Type, types.Typ[types.Int]) {
		return nil
	}
	x, y := f.Args[0], f.Args[1]
	switch f.Token {
	case token.GTR, token.LEQ:
		x, y = y, x
		fallthrough
	case token.LSS, token.GEQ:
		if outcome == (f.Token == token.LSS || f.Token == token.GTR) {
			return []inequality{newInequality(x, 1, y)}
		}
		return []inequality{newInequality(y, 0, x)}
	case token.EQL, token.NEQ:
		if outcome == (f.Token == token.EQL) {
			return []inequality{newInequality(x, 0, y), newInequality(y, 0, x)}
		}
		if x.callsBuiltin("len") && y == f.table.number(0) {
			return []inequality{newInequality(y, 1, x)}
		}
	}
	return nil
}

func (f *Formula) callsBuiltin(name string) bool {
	return f.Form == Result && f.Obj == types.Universe.Lookup(name)
}

// isAtMost reports whether the int f, which may be nil, is sure not to exceed a length.
func (f *Formula) isAtMost(length *Formula, proven []inequality) bool {
	within := func(f *Formula) bool { return f.isAtMost(length, proven) }
	switch {
	case f == nil:
		return false
	case f.Form == OneOf:
		return !slices.ContainsFunc(f.Args, func(f *Formula) bool { return !within(f) })
	case f.Form == Guarded:
		return f.Args[0].isAtMost(length, slices.Concat(proven, f.Args[1].implied(true)))
	case f.callsBuiltin("min") && slices.ContainsFunc(f.Args, within):
		return true
	}
	want := newInequality(f, 0, length)
	if want.low == want.high {
		return want.gap <= 0
	}
	if index := want.low; index != nil && index.Form == Each && !isTable(index.Place) && index.Place.Step == Pointee {
		proven = append(slices.Clip(proven), inequality{index, f.table.lengthOf(f.table.of(index.Place.Parent.initial().term)), 1})
	}
	return slices.ContainsFunc(proven, func(q inequality) bool { return q.low == want.low && q.high == want.high && q.gap >= want.gap })
}

// prove notes that a condition has had the given outcome on every path to here.
func (e *env) prove(condition Term, outcome bool) {
	e.proven = union(slices.Clip(e.proven), condition.formula.implied(outcome))
}
