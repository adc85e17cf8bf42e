package flow

import (
	"cmp"
	"go/ast"
	"go/constant"
)

// A Term is what a value is known to equal.
type Term struct {
	Kind Kind
	// Const is set for Const. It is interned, so that == compares terms.
	Const constant.Value
	// Place is set for Entry.
	Place *Place

	formula *Formula // for a computed term
	loop    *loop
	derived derivation // for a LoopKey
	call    int        // for an outcome
}

// A derivation maps each key of a loop to another, by an expression or by putting
// it in a struct's field. The zero value leaves the key as it is.
type derivation struct {
	expr  ast.Node
	field string
	affix string // the constant that expr puts beside the key, if it is one
}

// isPlainKey reports whether t is a loop's key as the loop gave it.
func (t Term) isPlainKey() bool { return t.Kind == LoopKey && t.derived == derivation{} }

// A Kind is a form of [Term].
type Kind int

const (
	bottom Kind = iota // there is no such value
	// Unknown is any value.
	Unknown
	// Const is a constant.
	Const
	// Entry is what a place held on entry.
	Entry
	// LoopKey is the key, or index, of the current turn of a loop.
	LoopKey
	sortee   // an element of the list that is being sorted
	keyPart  // the field of a loop's key that derived names
	zero     // the zero value
	nilError // an interface that is nil
	nonNil   // anything but nil
	outcome  // the error of one call
	grown    // the slice that Place held on entry, with more appended
	absent   // the map that Place held on entry, found to be nil
	headless // a slice that still ends where it did on entry
	full     // a slice with no spare capacity
	computed // a formula, other than a plain Read or Zero
)

// fixed reports whether t means one value all through the run.
func (t Term) fixed() bool {
	return t.Kind == Const || t.Kind == zero || t.Kind == nilError || t.Kind == Entry && !t.Place.varying
}

func distinctConstants(a, b Term) bool { return a.Kind == Const && b.Kind == Const && a != b }

func (t Term) join(u Term) Term {
	if fs := cmp.Or(t.formulas(), u.formulas()); fs != nil && t != u && t.Kind != bottom && u.Kind != bottom {
		return fs.either(fs.of(t), fs.of(u)).term()
	}
	if t.Kind > u.Kind {
		t, u = u, t
	}
	switch {
	case t == u, t.Kind == bottom:
		return u
	case t.Kind == Entry && u.Kind == grown && t.Place == u.Place:
		return u
	case t.Kind == Entry && u.Kind == absent && t.Place == u.Place:
		return t
	}
	return unknown.term
}

func (t Term) String() string {
	switch t.Kind {
	case Const:
		return t.Const.String()
	case Entry:
		return t.Place.String()
	}
	return "…"
}
