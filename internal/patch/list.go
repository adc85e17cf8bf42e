package patch

import (
	"iter"
	"reflect"
)

// A Matcher returns how many elements in a row, up to n, are equal in two lists,
// starting at index i of the old list and j of the new.
type Matcher func(i, j, n int) int

const (
	// After a difference, the lists count as being in step again once this many
	// elements match. Fewer would often match by chance.
	anchor = 4
	// Every way to get back in step that skips at most this many elements is tried.
	reach = 16
)

// Align appends to edits some that turn a list of n elements into one of m. It makes a
// number of comparisons that is linear in n+m, and so does not always find the fewest
// edits. If elements were only removed, or only inserted, then so are they by the edits.
func Align(edits []Edit, n, m int, match Matcher) []Edit {
	start := match(0, 0, min(n, m))
	for block := 256; block > 0; block /= 16 {
		for min(n, m)-start >= block && match(n-block, m-block, block) == block {
			n, m = n-block, m-block
		}
	}
	a := aligner{n: n, m: m, i: start, j: start, farBudget: 2 * (n + m)}
	if edits, ok := a.subsequence(edits, match); ok {
		return edits
	}
	for a.i, a.j = start, start; a.i < n || a.j < m; {
		cut, add := a.gap(match)
		edits = append(edits, Edit{a.i, cut, add})
		a.pass(cut, add, match)
	}
	return edits
}

// An aligner stands at a difference, at index i of n old elements and j of m new ones.
type aligner struct {
	n, m, i, j int
	// farBudget is how many more places may be tried that are beyond reach.
	farBudget int
}

// pass moves over a gap, and the equal elements after it.
func (a *aligner) pass(cut, add int, match Matcher) {
	a.i, a.j = a.i+cut, a.j+add
	same := match(a.i, a.j, min(a.n-a.i, a.m-a.j))
	a.i, a.j = a.i+same, a.j+same
}

// subsequence succeeds if the shorter list is what remains of the longer after removals.
func (a *aligner) subsequence(edits []Edit, match Matcher) (_ []Edit, ok bool) {
	for a.i < a.n || a.j < a.m {
		cut, add := a.n-a.i, a.m-a.j
		if cut > 0 && add > 0 {
			surplus := cut - add
			di, dj := min(max(surplus, 0), 1), min(max(-surplus, 0), 1)
			for skip := 1; ; skip++ {
				if skip > max(surplus, -surplus) {
					return nil, false
				}
				cut, add = skip*di, skip*dj
				if match(a.i+cut, a.j+add, 1) == 1 {
					break
				}
			}
		}
		edits = append(edits, Edit{a.i, cut, add})
		a.pass(cut, add, match)
	}
	return edits, true
}

// gap returns how many elements of each list to skip to be in step again.
func (a *aligner) gap(match Matcher) (cut, add int) {
	inStep := func(cut, add int) bool {
		n := min(anchor, a.n-a.i-cut, a.m-a.j-add)
		return n > 0 && match(a.i+cut, a.j+add, n) == n
	}
	// The search starts ever further on, so lists that have nothing in common cost little.
	for from := 0; from < min(a.n-a.i, a.m-a.j); from = 2*from + reach {
		for far := 0; far <= reach; far++ {
			for near := far; near >= 0; near-- {
				if inStep(from+far, from+near) {
					return from + far, from + near
				}
				if near < far && inStep(from+near, from+far) {
					return from + near, from + far
				}
			}
		}
		for far := from + reach; a.farBudget > 0 && far < max(a.n-a.i, a.m-a.j); far++ {
			a.farBudget--
			if inStep(far, from) {
				return far, from
			}
			if inStep(from, far) {
				return from, far
			}
		}
	}
	return a.n - a.i, a.m - a.j
}

// Pair takes out of edits each element that is replaced by another, and calls change with
// their old and new indexes. It returns the edits that remain, in the same memory.
func Pair(edits []Edit, change func(i, j int)) []Edit {
	rest, shift := edits[:0], 0
	for _, e := range edits {
		n := min(e.Cut, e.Add)
		for i := e.At; i < e.At+n; i++ {
			change(i, i+shift)
		}
		if e.Cut != e.Add {
			rest, shift = append(rest, Edit{e.At + n, e.Cut - n, e.Add - n}), shift+e.Add-e.Cut
		}
	}
	return rest
}

// Added yields the bounds, in the new list, of what each edit adds.
func Added(edits []Edit) iter.Seq2[int, int] {
	return func(yield func(from, to int) bool) {
		shift := 0
		for _, e := range edits {
			if !yield(e.At+shift, e.At+shift+e.Add) {
				return
			}
			shift += e.Add - e.Cut
		}
	}
}

// ApplyEdits changes the slice list, which must be settable, taking what is added from
// the slice items. It reports false, and does nothing, if the list is too short.
//
// The longest stretch that is kept stays where it is if it can, so that changes at the
// ends of a list cost nothing for its length.
func ApplyEdits(list reflect.Value, edits []Edit, items reflect.Value) bool {
	n := list.Len()
	if len(edits) > 0 && edits[len(edits)-1].end() > n {
		return false
	}
	// The stretch from..to stays. The edits before it use up taken items, and
	// shorten the list by shift.
	var stay struct{ edit, from, to, taken, shift int }
	for i, from, taken, shift := 0, 0, 0, 0; i <= len(edits); i++ {
		e := Edit{At: n}
		if i < len(edits) {
			e = edits[i]
		}
		if shift >= 0 && e.At-from > stay.to-stay.from {
			stay.edit, stay.from, stay.to, stay.taken, stay.shift = i, from, e.At, taken, shift
		}
		from, taken, shift = e.end(), taken+e.Add, shift+e.Cut-e.Add
	}
	front := edited(list, 0, stay.from, edits[:stay.edit], items, 0)
	back := edited(list, stay.to, n, edits[stay.edit:], items, stay.taken)

	// What is cut off is cleared, so that the collector can free what it refers to.
	if stay.to < n {
		list.Slice(stay.to, n).Clear()
		list.SetLen(stay.to)
	}
	if stay.from > 0 {
		list.Slice(0, stay.shift).Clear()
		list.Set(list.Slice(stay.shift, stay.to))
		if front.IsValid() {
			reflect.Copy(list, front)
		}
	}
	switch {
	case back.IsValid():
		list.Set(reflect.AppendSlice(list, back))
	case list.IsNil():
		list.Set(reflect.MakeSlice(list.Type(), 0, 0))
	}
	return true
}

// edited returns what edits make of list[from:to], in memory that the list does not
// share. It returns the zero Value if nothing remains.
func edited(list reflect.Value, from, to int, edits []Edit, items reflect.Value, taken int) reflect.Value {
	n, added := to-from, 0
	for _, e := range edits {
		n, added = n+e.Add-e.Cut, added+e.Add
	}
	switch n {
	case 0:
		return reflect.Value{}
	case added:
		return items.Slice(taken, taken+added)
	}
	result := reflect.MakeSlice(list.Type(), 0, n)
	for _, e := range edits {
		result = reflect.AppendSlice(result, list.Slice(from, e.At))
		result = reflect.AppendSlice(result, items.Slice(taken, taken+e.Add))
		from, taken = e.end(), taken+e.Add
	}
	return reflect.AppendSlice(result, list.Slice(from, to))
}
