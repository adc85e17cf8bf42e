package footprint

import (
	"go/constant"
	"go/token"
	"go/types"
	"slices"
)

// An Expr is a Go expression over a call's arguments and the state before it.
type Expr struct {
	Op   Op
	Type types.Type
	// Args may have gaps, for the bounds that a slice expression leaves out.
	Args  []*Expr
	Obj   types.Object
	Value constant.Value
	Token token.Token
	N     int
}

// An Op is a form of [Expr].
type Op int

const (
	// Receiver is the pointer to the state.
	Receiver Op = iota
	// Param is Obj, the N'th parameter of the mutator as declared.
	Param
	// Named is Obj, a constant or a variable of some package.
	Named
	literal    // Value
	zero       // of Type
	each       // a key or an index of Args[0], on the turns of loop N, and from Args[1] up to Args[2] if there are such
	guarded    // Args[0], which counts only if Args[1] is true
	operator   // Token, on one or two Args
	conversion // of Args[0] to Type
	// Result is the N'th result of the function Obj. A receiver is the first of Args.
	Result
	selection // the field Obj of Args[0]
	indexing  // Args[0][Args[1]]
	slicing   // Args[0][Args[1]:Args[2]]
	composite // a Type with Args as its fields or elements
	lacks     // whether the map Args[0] lacks the key Args[1]
)

var (
	intType  = types.Typ[types.Int]
	boolType = types.Typ[types.Bool]
)

func number(n int) *Expr {
	return &Expr{Op: literal, Type: intType, Value: constant.MakeInt64(int64(n))}
}

func binary(t types.Type, x *Expr, op token.Token, y *Expr) *Expr {
	return &Expr{Op: operator, Type: t, Token: op, Args: []*Expr{x, y}}
}

func length(x *Expr) *Expr {
	return &Expr{Op: Result, Type: intType, Obj: types.Universe.Lookup("len"), Args: []*Expr{x}}
}

// addressable reports whether e lies behind a pointer or in a slice.
func (e *Expr) addressable() bool {
	switch e.Op {
	case operator:
		return e.Token == token.MUL && len(e.Args) == 1
	case selection, indexing:
		switch e.Args[0].Type.Underlying().(type) {
		case *types.Pointer, *types.Slice:
			return true
		case *types.Struct, *types.Array:
			return e.Args[0].addressable()
		}
	}
	return false
}

func (e *Expr) field(f *types.Var) *Expr {
	return &Expr{Op: selection, Type: f.Type(), Obj: f, Args: []*Expr{e}}
}

func (e *Expr) index(key *Expr, elem types.Type) *Expr {
	return &Expr{Op: indexing, Type: elem, Args: []*Expr{e, key}}
}

func (e *Expr) pointee(elem types.Type) *Expr {
	return &Expr{Op: operator, Type: elem, Token: token.MUL, Args: []*Expr{e}}
}

func (e *Expr) isPointee() bool { return e.Op == operator && e.Token == token.MUL && len(e.Args) == 1 }

// Contains reports whether e, or any expression in it, matches.
func (e *Expr) Contains(matches func(*Expr) bool) bool {
	return e != nil && (matches(e) || slices.ContainsFunc(e.Args, func(arg *Expr) bool { return arg.Contains(matches) }))
}

func (e *Expr) equal(f *Expr) bool { return e.matches(f, func(a, b int) bool { return a == b }) }

// sameExprs reports whether two lists are equal, but for how their loops are numbered.
func sameExprs(a, b []*Expr) bool {
	there, back := map[int]int{}, map[int]int{}
	return slices.EqualFunc(a, b, func(e, f *Expr) bool {
		return e.matches(f, func(m, n int) bool {
			if there[m] == 0 && back[n] == 0 {
				there[m], back[n] = n, m
			}
			return there[m] == n
		})
	})
}

func (e *Expr) matches(f *Expr, sameLoop func(a, b int) bool) bool {
	if e == nil || f == nil {
		return e == f
	}
	if e.Op != f.Op || e.Obj != f.Obj || e.Token != f.Token || !types.Identical(e.Type, f.Type) {
		return false
	}
	if e.Op == each && !sameLoop(e.N, f.N) || e.Op != each && e.N != f.N || e.Op == literal && e.Value.ExactString() != f.Value.ExactString() {
		return false
	}
	return slices.EqualFunc(e.Args, f.Args, func(a, b *Expr) bool { return a.matches(b, sameLoop) })
}

// small returns the value of an int that is a literal, and is far from overflowing.
func (e *Expr) small() (int, bool) {
	if e.Op == zero && types.Identical(e.Type, intType) {
		return 0, true
	}
	if e.Op != literal || !types.Identical(e.Type, intType) {
		return 0, false
	}
	n, exact := constant.Int64Val(constant.ToInt(e.Value))
	return int(n), exact && -1<<24 < n && n < 1<<24
}

func (e *Expr) isZero() bool {
	n, ok := e.small()
	return ok && n == 0
}

// isConstant reports whether the compiler would evaluate e.
func (e *Expr) isConstant() bool {
	if e == nil {
		return false
	}
	_, basic := e.Type.Underlying().(*types.Basic)
	switch e.Op {
	case literal, zero, Named:
		return basic
	case guarded:
		return e.Args[0].isConstant()
	case Result:
		if _, builtin := e.Obj.(*types.Builtin); !builtin {
			return false
		}
		if _, ofArray := e.Args[0].Type.Underlying().(*types.Array); ofArray {
			return true
		}
		fallthrough
	case operator, conversion:
		return basic && !slices.ContainsFunc(e.Args, func(arg *Expr) bool { return !arg.isConstant() })
	}
	return false
}

// simplified returns e with the sums of ints worked out, so that
// len(x)-(len(x)-1) becomes 1.
func (e *Expr) simplified() *Expr {
	var added, taken []*Expr
	total := 0
	var collect func(e *Expr, sign int)
	collect = func(e *Expr, sign int) {
		same, opposite := &added, &taken
		if sign < 0 {
			same, opposite = opposite, same
		}
		if n, ok := e.small(); ok {
			total += sign * n
		} else if e.isSum() {
			collect(e.Args[0], sign)
			collect(e.Args[1], map[token.Token]int{token.ADD: sign, token.SUB: -sign}[e.Token])
		} else if at := slices.IndexFunc(*opposite, e.equal); at >= 0 {
			*opposite = slices.Delete(*opposite, at, at+1)
		} else {
			*same = append(*same, e)
		}
	}
	if !e.isSum() {
		return e
	}
	collect(e, 1)
	if len(added) == 0 {
		added, total = []*Expr{number(total)}, 0
	}
	if total > 0 {
		added = append(added, number(total))
	} else if total < 0 {
		taken = append(taken, number(-total))
	}
	sum := added[0]
	for _, x := range added[1:] {
		sum = binary(intType, sum, token.ADD, x)
	}
	for _, x := range taken {
		sum = binary(intType, sum, token.SUB, x)
	}
	return sum
}

func (e *Expr) isSum() bool {
	return e.Op == operator && len(e.Args) == 2 && (e.Token == token.ADD || e.Token == token.SUB) && types.Identical(e.Type, intType)
}

// loops returns the loops that the expressions run in, each once.
func loops(exprs ...*Expr) []*Expr {
	var all []*Expr
	for _, e := range exprs {
		e.Contains(func(e *Expr) bool {
			if e.Op == each && !slices.ContainsFunc(all, e.equal) {
				all = append(all, e)
			}
			return false
		})
	}
	return all
}
