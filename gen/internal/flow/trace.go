// Package flow follows a function's values through memory, to learn what it
// writes and whether the order of a map can show.
//
// It is an abstract interpreter. It runs the function once over all paths, with
// the user's helpers and closures run in line, loops and recursion run until
// nothing changes, and the standard library known by rules. If that takes too long,
// it starts again with a summary of each function. It works on syntax, because the
// code may have type errors and so has no SSA form.
//
// Memory is a forest of [Place] values. What the function is given is taken to
// be a tree, as a state must be: no two paths into it lead to the same memory.
// Under that assumption every write that can happen is in the [Trace].
//
// One walk serves every question. A cursor and a memory say where it stands;
// statements, expressions and calls give Go its meaning; library and unseen stand
// in for code that is not read. The walk tells what happens to its clients, each
// of which fills in its own part of the trace.
package flow

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// A Trace is what one function, or one variable's initialiser, can do.
type Trace struct {
	// Writes are the writes to all but local variables.
	Writes []*Write
	// FailsClean says that no write to the receiver can precede a returned error.
	FailsClean bool
	// Order holds the ways in which the order of a map can show.
	Order []Fault
	// Shared holds what visibly ends up twice in the receiver or, for a plain
	// function, in its first result.
	Shared []Sharing
	// MayShare holds the writes that may leave a reference in two places, or make a cycle.
	MayShare []Site
	// Lent holds the returns of an error that refers to the receiver's memory.
	Lent []Site
	// Unkept holds the ways in which the outcome depends on what a snapshot does not keep.
	Unkept []Doubt
	// Returned holds the receiver's memory that the results point to, and so what is
	// written through the arguments.
	Returned []*Place
	// ReturnedIn names the fields of those values that are seen to refer to it.
	ReturnedIn []string
	// NilTests holds the comparisons of the receiver's own fields with nil.
	NilTests []NilTest
	// Unsent holds the reads of an argument's fields that storage leaves zero.
	Unsent []Unsent
	// Suspects holds what standard code may write through a value built from the receiver.
	Suspects []Suspect
	// Unread holds the calls of library functions that could not be followed.
	Unread []Call
	// Unknown holds the code that the walk has no rule for.
	Unknown []Site
	// Entered holds the functions that were followed.
	Entered map[*source.Decl]bool

	// Summarised says that calls were not run in line, so that more seems possible than is.
	Summarised bool
	// Blurred says that references are stored by code too large to check for sharing.
	Blurred bool
	// Incomplete says that there was too much code to follow.
	Incomplete bool
	// Unreliable says that the places of the writes cannot be trusted, because the
	// code is unknown, uses unsafe, or leans on an order of evaluation that Go leaves open.
	Unreliable bool

	returned []*Place // what the results can refer to
}

// A Write is one statement's effect on one place.
type Write struct {
	Site
	Place *Place
	Op    Op
	// Certain says that the statement can mean no other place.
	Certain bool
	// Carries is what the written value can refer to.
	Carries []*Place
	// Found is what the place has been found to be before the write is made.
	Found Condition
	// Cuts, for a Reslice, are such that it spares what one of them says.
	Cuts []Cut
	// Drops is a local field that is lost when its whole struct is overwritten.
	Drops *Place

	value value      // for a summary
	typ   types.Type // for a summary; may be nil

	holds    []hold
	after    map[mark]bool // the writes that can precede this one
	repeated bool          // it is made on every turn of a loop
	under    []*ast.IfStmt // the conditions under which it is made, outermost first
	permutes bool          // it is a part of a sort or a swap, which keep every element
}

// Follows reports whether other can be made before w.
func (w *Write) Follows(other *Write) bool {
	for k := range w.after {
		if k.write == other {
			return true
		}
	}
	return false
}

// A Doubt is code that is likely to be wrong.
type Doubt struct {
	Site
	What, Fix string
}

// A NilTest is a comparison of a field with nil.
type NilTest struct {
	Site
	Field *Place
	// If is the statement whose condition has the comparison, or nil.
	If *ast.IfStmt
}

// An Unsent is a read of an argument's field that is not stored.
type Unsent struct {
	Site
	Field *Place
}

// A Suspect is a place that a call may write.
type Suspect struct {
	Site
	Place *Place
	// Copied says that the call writes a shallow copy of the place.
	Copied bool
}

// A Call is a call of a library's function.
type Call struct {
	Site
	Func *types.Func
	// Exposes says that the function is handed a way to write to the receiver.
	Exposes bool
}

// An Op is a kind of write.
type Op int

const (
	// Set overwrites the place, or edits it in place.
	Set Op = iota
	// Delete removes a map's entry.
	Delete
	// Grow gives a slice the value it had on entry, with more appended.
	Grow
	// Create gives an empty map to a place that was nil on entry.
	Create
	// Extend is an append that may use the spare capacity of the array at the
	// place. It leaves the elements that the slice had on entry alone.
	Extend
	// Reslice cuts elements off a slice's ends, overwrites them, or appends. Only
	// [Writes] has it, in place of Grow.
	Reslice
	// Touch hands the place to code that cannot be seen, and need not write.
	Touch
	// Overrun reslices the place's array, perhaps past the length of its slice. It writes
	// nothing, but may bring unknown elements into view. Only [Writes] has it.
	Overrun
)

// Edits reports whether op can change the elements or the value that a place has.
func (op Op) Edits() bool { return op != Extend && op != Overrun }

// A Site is a position, and the calls that led there.
type Site struct {
	Pos   token.Pos
	frame *frame
}

// Chain returns the declarations from the traced one to the one that holds s.
func (s Site) Chain() []types.Object {
	var chain []types.Object
	for f := s.frame; f != nil; f = f.call.frame {
		if f.decl != nil {
			chain = append(chain, f.decl.Obj)
		}
	}
	slices.Reverse(chain)
	return slices.Compact(chain)
}

// Own returns where the user's code holds s, or makes the call that leads to it.
func (s Site) Own(p *source.Program) token.Pos {
	for !p.OwnsPos(s.Pos) && s.frame != nil {
		s = s.frame.call
	}
	return s.Pos
}

// Waived reports whether s, or a call that led to it, is marked //syncgen:allow.
func (s Site) Waived(p *source.Program) bool {
	for ; s.frame != nil; s = s.frame.call {
		if p.Waived(s.Pos) {
			return true
		}
	}
	return false
}

// Of returns the trace of a function or package variable.
func Of(p *source.Program, d *source.Decl) *Trace {
	return source.Memo(p, d, func() *Trace {
		for level := inlined; ; level++ {
			if trace := traceAt(p, d, level); !trace.Incomplete || level == blurred || p.IsFrozen() {
				return trace
			}
		}
	})
}

func traceAt(p *source.Program, d *source.Decl, level detail) *Trace {
	w := newWalk(p, level, traceBudget)
	w.askAll()
	if d.Func != nil {
		w.runFunction(d)
	} else if d.Value != nil {
		w.finish([]value{w.exprs.initialiser(d)}, false)
	}
	w.trace.Summarised = level > inlined
	return w.trace
}

// Writes returns a trace of a function in a [source.Program.Verified] that tells
// only of its writes, but has a formula for each key that can be known beforehand.
func Writes(p *source.Program, d *source.Decl) *Trace {
	type key struct{ *source.Decl }
	return source.Memo(p, key{d}, func() *Trace {
		for level := inlined; ; level++ {
			w := newWalk(p, level, traceBudget)
			w.mem.formulas = &formulas{mem: w.mem, interned: map[formulaKey]*Formula{}, loops: map[Site]int{}}
			w.runFunction(d)
			w.trace.Summarised = level > inlined
			if !w.trace.Incomplete || level == blurred {
				return w.trace
			}
		}
	})
}
