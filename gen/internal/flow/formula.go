package flow

import (
	"fmt"
	"go/constant"
	"go/token"
	"go/types"
	"slices"
)

// A Formula computes a value from what the traced function is given, as that is on
// entry. It can therefore be evaluated before the function runs. Only the walk of
// [Writes] makes formulas. They are interned, so that == compares them.
type Formula struct {
	Operation
	// Args may have gaps, for the bounds that a slice expression leaves out.
	Args []*Formula

	size  int
	table *formulas
}

// An Operation is a formula without its operands.
type Operation struct {
	Form Form
	// Type is nil for OneOf, and for a Zero whose type only its use can tell.
	Type  types.Type
	Place *Place
	Value constant.Value
	Obj   types.Object
	Token token.Token
	N     int
}

// A Form is a kind of [Formula].
type Form int

const (
	// Constant is the named constant Obj or, if that is nil, Value.
	Constant Form = iota
	// Zero is the zero value.
	Zero
	// Read is what Place holds.
	Read
	// Address is a pointer to Place.
	Address
	// Each is a key or an index of the table or array at Place. Those with the same
	// N stand for the same turn of one loop. If N is 0, the turn is not known.
	// If it has Args, they are the bounds of the part of the array that the loop is over.
	Each
	// OneOf is any of Args.
	OneOf
	// Guarded is Args[0], on a path where Args[1] has been true.
	Guarded
	// Operator applies Token to one or two Args.
	Operator
	// Conversion converts Args[0] to Type.
	Conversion
	// Result is the N'th result of the pure function Obj. A method's receiver is
	// the first of Args. Token is [token.ELLIPSIS] if the last is spread.
	Result
	// Selection is the field Obj of Args[0].
	Selection
	// Indexing is Args[0][Args[1]].
	Indexing
	// Slicing is Args[0][Args[1]:Args[2]].
	Slicing
	// Composite is a struct, array or slice with Args as all its fields or elements.
	Composite

	// The remaining forms cannot be evaluated.

	cutOf  // a part of the slice at Place; see window
	heldBy // something that Place has held at some time
	keyAt  // whether a map had the entry Place at some time
)

// These bounds make a loop that keeps computing reach a fixed point.
const (
	maxAlternatives = 4
	maxFormulaSize  = 48
)

// formulas holds the formulas of one walk.
type formulas struct {
	mem      *memory
	interned map[formulaKey]*Formula
	loops    map[Site]int
	running  []int // the loops that are in the middle of a turn
}

type formulaKey struct {
	Operation
	value, args string
}

// make returns the term of a formula, which is unknown if that is too large.
func (fs *formulas) make(op Operation, args ...*Formula) Term {
	return fs.intern(op, args...).term()
}

func (fs *formulas) intern(op Operation, args ...*Formula) *Formula {
	key, size := formulaKey{Operation: op}, 1
	if op.Value != nil {
		key.Value, key.value = nil, op.Value.ExactString()
	}
	if op.Place != nil {
		size += op.Place.keySize()
	}
	for _, arg := range args {
		key.args += fmt.Sprintf("%p", arg)
		if arg != nil {
			size += arg.size
		}
	}
	if fs.interned[key] == nil {
		fs.interned[key] = &Formula{op, args, size, fs}
	}
	return fs.interned[key]
}

// keySize returns the size of the formulas in p's path.
func (p *Place) keySize() int {
	size := 0
	for ; p != nil; p = p.Parent {
		if f := p.KeyFormula(); f != nil {
			size += f.size
		}
	}
	return size
}

// KeyFormula returns the key or the index of an Element, or nil if that is not known.
// An index counts from where its slice started on entry.
func (p *Place) KeyFormula() *Formula { return p.mem.formulas.of(p.Key) }

func (f *Formula) term() Term {
	switch {
	case f == nil || f.size > maxFormulaSize:
		return unknown.term
	case f.Form == Read:
		return Term{Kind: Entry, Place: f.Place}
	case f.Form == Zero && f.Type == nil:
		return Term{Kind: zero}
	}
	return Term{Kind: computed, formula: f}
}

// of returns the formula of t, or nil. It serves a walk without formulas too.
func (fs *formulas) of(t Term) *Formula {
	switch {
	case fs == nil:
		return nil
	case t.Kind == Entry:
		return fs.intern(Operation{Form: Read, Place: t.Place, Type: t.Place.Type})
	case t.Kind == zero:
		return fs.intern(Operation{Form: Zero})
	}
	return t.formula
}

// formulas returns the table of the walk that t comes from, if t tells.
func (t Term) formulas() *formulas {
	switch t.Kind {
	case Entry:
		return t.Place.mem.formulas
	case computed:
		return t.formula.table
	}
	return nil
}

// alternatives returns the formulas that f can be, of which none is a OneOf.
func (f *Formula) alternatives() []*Formula {
	if f.Form == OneOf {
		return f.Args
	}
	return []*Formula{f}
}

// either returns a formula that can be all that f and g can, or nil. It is f itself
// if g adds nothing.
func (fs *formulas) either(f, g *Formula) *Formula {
	if f == nil || g == nil {
		return nil
	}
	all := slices.Clone(f.alternatives())
	for _, more := range g.alternatives() {
		if at := slices.IndexFunc(all, func(old *Formula) bool { return fs.merge(old, more) != nil }); at >= 0 {
			all[at] = fs.merge(all[at], more)
		} else {
			all = append(all, more)
		}
	}
	switch {
	case len(all) > maxAlternatives:
		return nil
	case len(all) == 1:
		return all[0]
	}
	return fs.intern(Operation{Form: OneOf}, all...)
}

// mapped applies change to each alternative of f. It returns nil if any result is nil.
func (f *Formula) mapped(change func(*Formula) *Formula) *Formula {
	if f == nil {
		return nil
	}
	all := f.alternatives()
	out := change(all[0])
	for _, next := range all[1:] {
		out = f.table.either(out, change(next))
	}
	return out
}

// part returns the term of a field or an element of a struct or an array.
func (f *Formula) part(s step) Term {
	return f.mapped(func(f *Formula) *Formula {
		if f.Form == Read || f.Form == Zero {
			bare := value{term: Term{Kind: zero}}
			if f.Form == Read {
				bare.term = f.term()
			}
			return f.table.of(bare.part(s).term)
		}
		if f.Type == nil || s.kind != Field {
			return nil
		}
		st, _ := f.Type.Underlying().(*types.Struct)
		for i := 0; st != nil && i < st.NumFields(); i++ {
			if field := st.Field(i); field.Name() == s.field {
				return f.table.intern(Operation{Form: Selection, Obj: field, Type: field.Type()}, f)
			}
		}
		return nil
	}).term()
}

// definite reports whether f stands for one value, so that two mentions of it mean
// the same.
func (f *Formula) definite() bool {
	return f != nil && f.Form != OneOf && (f.Form != Each || f.N != 0) && f.Form < cutOf && f.Place.definite() &&
		!slices.ContainsFunc(f.Args, func(arg *Formula) bool { return arg != nil && !arg.definite() })
}

// definite reports whether p, which may be nil, stands for one piece of memory.
func (p *Place) definite() bool {
	for ; p != nil; p = p.Parent {
		if p.Step == Beyond || p.Step == Element && !p.KeyFormula().definite() {
			return false
		}
	}
	return true
}
