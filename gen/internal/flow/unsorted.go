package flow

import (
	"maps"
	"slices"
)

// A list that is filled in a map's order carries a mark until it is sorted.

// inherit notes that copies are in the order of lists.
func (o *orderCheck) inherit(lists []*Place, copies ...*Place) {
	for _, l := range o.unsortedBy(lists) {
		for _, list := range copies {
			o.mem.env.marks[mark{kind: unsorted, loop: l, list: list}] = true
		}
	}
}

// unsortedMarks returns the marks that say that one of lists is in map order.
func (o *orderCheck) unsortedMarks(lists []*Place) []mark {
	return slices.DeleteFunc(slices.Collect(maps.Keys(o.mem.env.marks)), func(k mark) bool {
		return k.kind != unsorted || !slices.ContainsFunc(lists, func(p *Place) bool { return p.bound() == k.list })
	})
}

// unsortedBy returns the loops whose order one of lists is in.
func (o *orderCheck) unsortedBy(lists []*Place) []*loop {
	if len(o.loops) == 0 {
		return nil
	}
	marks := o.unsortedMarks(lists)
	return slices.DeleteFunc(slices.Clone(o.loops), func(l *loop) bool {
		return !slices.ContainsFunc(marks, func(k mark) bool { return k.loop == l })
	})
}

// useOrder notes that the order of the elements of lists matters here.
func (o *orderCheck) useOrder(lists []*Place, why string) {
	for _, l := range o.unsortedBy(lists) {
		o.fault(l, why, sortList)
	}
}

// forgetLists unmarks the lists that the current call made and, on this path,
// returns without leaving anywhere.
func (o *orderCheck) forgetLists() {
	f := o.code.frame
	isOwn := func(k mark) bool { return k.kind == unsorted && k.list.Root.born > f.entered }
	if f.unwinding != nil || !slices.ContainsFunc(slices.Collect(maps.Keys(o.mem.env.marks)), isOwn) {
		return
	}
	values := o.mem.resultsOf(f)
	for _, cell := range sortedPlaces(o.mem.env.cells) {
		if cell.given() || cell.born < f.entered {
			values = append(values, o.mem.env.cells[cell])
		}
	}
	live := o.mem.reach(values...)
	if !slices.ContainsFunc(live, func(p *Place) bool { return p.fn != nil && p.id > f.entered }) {
		o.mem.env.unmark(func(k mark) bool { return isOwn(k) && !slices.Contains(live, k.list) })
	}
}

// findLeaks reports what a successful run leaves in map order in kept.
func (o *orderCheck) findLeaks(kept []*Place) {
	if o.mem.env.dead {
		return
	}
	for _, l := range o.unsortedBy(kept) {
		o.fault(l, "it fills a list that is kept or returned without being sorted", sortList)
	}
	for _, l := range o.loops {
		for k := range o.mem.env.marks {
			if k.kind == abandoned && k.loop == l {
				o.fault(l, "it stops at the first error or panic, and the call succeeds all the same", sortKeys)
			}
		}
	}
}
