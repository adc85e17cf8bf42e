package flow

import (
	"maps"
	"slices"
)

// An env is all that can be true at one point of the code.
type env struct {
	// dead says that no path leads here.
	dead bool
	// cells holds what has been stored, by erased cell. For a plural cell it adds
	// to the value on entry.
	cells map[*Place]value
	marks map[mark]bool
	// vacant holds what has been found on every path to here.
	vacant []vacancy
	// proven holds what the conditions on every path to here say about integers.
	proven []inequality
	// vacated holds the places in the receiver that have been overwritten on every path.
	vacated []*Place
}

// A mark is something that has happened on some path to here.
type mark struct {
	kind  markKind
	write *Write
	loop  *loop
	list  *Place
	// moved is the array that an append may have moved list to.
	moved *Place
	// several says that list stands for one list under each of many keys.
	several bool

	// earlier says that it happened on an earlier turn of a loop.
	earlier bool
	// If call is not zero, it has happened only if that call's failure is failed.
	call   int
	failed bool
}

type markKind int

const (
	wrote      markKind = iota // the write was made
	unsorted                   // the list was filled by the loop
	turnWrote                  // this turn of the loop wrote outside itself
	abandoned                  // the loop was left with an error
	outgrown                   // an append may have moved the list
	edited                     // and the write was then made to where it has moved
	overrun                    // a second append may have overwritten the list's end
	held                       // the write left a reference to list at moved
	duplicated                 // the write left at moved a reference that list still holds
)

func newEnv(dead bool) *env {
	return &env{dead: dead, cells: map[*Place]value{}, marks: map[mark]bool{}}
}

func (e *env) clone() *env {
	return &env{e.dead, maps.Clone(e.cells), maps.Clone(e.marks), e.vacant, e.proven, e.vacated}
}

// join adds the paths of other to e, and reports whether that changed e.
func (e *env) join(other *env) (changed bool) {
	if other.dead {
		return false
	}
	if e.dead {
		*e = *other.clone()
		return true
	}
	changed = e.keepCommon(other)
	differing := map[*Place]bool{}
	for cell, v := range other.cells {
		if !v.equal(e.held(cell)) {
			differing[cell] = true
		}
	}
	for cell := range e.cells {
		if cell.given() && !other.has(cell) {
			differing[cell] = true
		}
	}
	for _, cell := range sortedPlaces(differing) {
		old := e.held(cell)
		e.cells[cell] = old.join(other.held(cell))
		changed = changed || !old.equal(e.cells[cell])
	}
	e.vacated = slices.DeleteFunc(slices.Clone(e.vacated), func(p *Place) bool { return !slices.Contains(other.vacated, p) })
	before := len(e.marks)
	maps.Copy(e.marks, other.marks)
	return changed || len(e.marks) > before
}

func (e *env) has(cell *Place) bool {
	_, ok := e.cells[cell]
	return ok
}

// held returns what belongs under an erased cell in e.cells.
func (e *env) held(cell *Place) value {
	if v, ok := e.cells[cell]; ok || cell.plural {
		return v
	}
	return cell.initial()
}

func (e *env) set(p *Place, v value, replace bool) {
	var path []step
	for ; p.inline(); p = p.Parent {
		path = append(path, p.last())
	}
	slices.Reverse(path)
	e.cells[p.erased] = e.held(p.erased).with(path, v, replace)
}

func (e *env) unmark(drop func(mark) bool) {
	maps.DeleteFunc(e.marks, func(k mark, _ bool) bool { return drop(k) })
}

func (e *env) remark(change func(mark) mark) {
	marks := make(map[mark]bool, len(e.marks))
	for k := range e.marks {
		marks[change(k)] = true
	}
	e.marks = marks
}

// age prepares e for another turn of a loop.
func (m *memory) age(e *env) *env {
	if m.formulas != nil {
		m.formulas.outdate(e)
	}
	e.remark(func(k mark) mark {
		k.earlier, k.call, k.failed = k.kind == wrote || k.kind == held, 0, false
		return k
	})
	return e
}

// given narrows e to the paths on which the error err is, or is not, a failure.
func (e *env) given(err Term, failed bool) *env {
	switch err.Kind {
	case nilError:
		e.dead = e.dead || failed
	case nonNil, Const:
		e.dead = e.dead || !failed
	case outcome:
		e.unmark(func(k mark) bool { return k.call == err.call && k.failed != failed })
	}
	return e
}

// tie makes the marks that other lacks depend on the outcome of a call.
func (e *env) tie(other map[mark]bool, call int, failed bool) {
	e.remark(func(k mark) mark {
		if !other[k] {
			k.call, k.failed = call, failed
		}
		return k
	})
}

// hasWritten reports whether a write that matches has been made on some path to here.
func (e *env) hasWritten(matches func(*Write) bool) bool {
	for k := range e.marks {
		if k.kind == wrote && matches(k.write) {
			return !e.dead
		}
	}
	return false
}
