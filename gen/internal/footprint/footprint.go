// Package footprint works out which parts of a state a mutator can write.
//
// The runtime copies a call's footprint before the call runs, and takes both the
// patch and the undo from that copy. A write outside the footprint would be lost, so
// a footprint may be too large, but never too small. It also covers a call that ends
// in a panic.
//
// Package flow finds the writes, with a formula for each key that can be known
// beforehand. This package turns those into paths and expressions that generated
// code can spell, and cuts a path short wherever that cannot be done.
package footprint

import (
	"cmp"
	"go/types"
	"slices"
	"strings"
)

// A Footprint is all that one mutator can write.
type Footprint struct {
	// Everything says that it can write anywhere. Places is then empty.
	Everything bool
	// Places are sorted. A mutator that writes nothing has none.
	Places []Place
	// MayShare says that a call may leave one pointer, map or slice in two places.
	// Both are then among Places.
	MayShare bool
	// FailsClean says that no write can come before a returned error. It says
	// nothing about panics.
	FailsClean bool
}

// A Place is a part of the state, and all that it refers to. If its expressions
// loop, it stands for one part on each turn. If they cannot be evaluated, as when a
// pointer is nil, the mutator cannot get as far as writing it.
type Place struct {
	// Path leads from the receiver. It crosses pointers without a step.
	Path []Step
	// When holds the conditions without which the place is not written.
	When []*Expr

	// note stands for When in a description, if it is set.
	note string
}

// A Step leads from a value to a part of it.
type Step struct {
	Kind  Kind
	Field *types.Var
	// Args is a key, an index, or how many elements at a slice's front and at its back.
	Args []*Expr
}

// A Kind is a form of [Step]. Each is named after the function of package wire that
// makes such a step.
type Kind string

// The kinds of step. Ends is always the last of its path.
const (
	Field Kind = "Field"
	Key   Kind = "Key"
	Index Kind = "Index"
	Ends  Kind = "Ends"
)

// String describes f on one line: "Jobs[state.Next+1], Log[len:], Next".
func (f Footprint) String() string {
	var places []string
	for _, p := range f.Places {
		places = append(places, p.String())
	}
	text := strings.Join(places, ", ")
	switch {
	case f.Everything:
		text = "everything"
	case text == "":
		text = "nothing"
	}
	if !f.FailsClean {
		text += "; may write before an error"
	}
	return text
}

func (p Place) String() string {
	pr := describer()
	text := pr.path(p.Path)
	var conditions []string
	for _, condition := range p.When {
		conditions = append(conditions, pr.Expr(condition))
	}
	for _, e := range p.Exprs() {
		e.Contains(func(e *Expr) bool {
			if e.Op == guarded && !slices.Contains(conditions, pr.Expr(e.Args[1])) {
				conditions = append(conditions, pr.Expr(e.Args[1]))
			}
			return false
		})
	}
	if len(conditions) > 0 {
		text += " if " + cmp.Or(p.note, strings.Join(conditions, " && "))
	}
	return text
}

// path describes a path. The ends of a slice read as "[:2]", "[len-1:]" or, if it is
// only appended to, "[len:]".
func (pr *Printer) path(path []Step) string {
	var text string
	for _, s := range path {
		switch s.Kind {
		case Field:
			text += "." + s.Field.Name()
		case Key, Index:
			text += "[" + pr.Expr(s.Args[0]) + "]"
		case Ends:
			var ends []string
			if !s.Args[0].isZero() {
				ends = append(ends, ":"+pr.Expr(s.Args[0]))
			}
			if !s.Args[1].isZero() {
				ends = append(ends, "len-"+pr.operand(s.Args[1], highestPrecedence)+":")
			}
			if ends == nil {
				ends = []string{"len:"}
			}
			text += "[" + strings.Join(ends, " and ") + "]"
		}
	}
	return strings.TrimPrefix(text, ".")
}

// Exprs returns the expressions of p, in the order in which they are evaluated.
func (p Place) Exprs() []*Expr {
	all := slices.Clone(p.When)
	for _, s := range p.Path {
		all = append(all, s.Args...)
	}
	return all
}

// startsWith reports whether p's path goes through q's, or ends there.
func (p Place) startsWith(q Place) bool {
	if len(p.Path) < len(q.Path) {
		return false
	}
	p, q = Place{Path: p.Path[:len(q.Path)]}, Place{Path: q.Path}
	return slices.EqualFunc(p.Path, q.Path, func(a, b Step) bool { return a.Kind == b.Kind && a.Field == b.Field }) && sameExprs(p.Exprs(), q.Exprs())
}

// with returns the place one step further.
func (p Place) with(s Step) Place { return Place{Path: append(slices.Clip(p.Path), s)} }
