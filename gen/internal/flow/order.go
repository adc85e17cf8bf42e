package flow

import (
	"maps"
	"slices"
)

// A Fault is a way in which the order of a map can show.
type Fault struct {
	Loop, At  Site
	Why, Mend string
	// Doubtful says that all is well if the data is as its author surely meant.
	Doubtful bool
}

const (
	sortKeys = "range over slices.Sorted(maps.Keys(m)), or mark the loop //syncgen:allow REASON if the order cannot matter"
	sortList = "sort the list first, or range over slices.Sorted(maps.Keys(m))"
)

func (m *machine) fault(l *loop, at Site, why, mend string) {
	m.trace.Order = union(m.trace.Order, []Fault{{Loop: l.Site, At: at, Why: why, Mend: mend}})
}

// An access is a loop's read or write of memory that outlives one turn.
//
// The order of the turns cannot matter if any two accesses from different turns
// commute: they are to different memory, or both read, or they have the same
// one of the effects that commute with themselves.
type access struct {
	Site
	place  *Place
	kind   effectKind
	value  Term // of an idempotent write
	owned  bool // the place belongs to the turn's own element
	steady bool // what is written, or added, is the same on every turn
}

// An exit is a jump out of a loop.
type exit struct {
	Site
	to      *target
	failure bool   // it returns an error
	results []Term // what it returns
	age     int    // see measure
	varies  bool   // the results depend on the turn
}

func (t *turn) note(a access) {
	a.owned = slices.ContainsFunc(t.owned, a.place.Within)
	if l := t.loop; !l.seen[a] {
		l.seen[a] = true
		l.accesses = append(l.accesses, a)
	}
}

// shares reports whether other turns can reach p too.
func (t *turn) shares(p *Place) bool {
	return p.Root.born < t.started && t.loop.keyOf(p) == nil && !slices.ContainsFunc(t.owned, p.Within)
}

func (m *machine) noteRead(p *Place) {
	m.newest = max(m.newest, p.Root.born)
	for _, t := range m.turns {
		if p.Root.born < t.started {
			t.note(access{Site: m.site(), place: p, kind: read})
		}
	}
}

func (m *machine) noteWrite(p *Place, how effect, v value) {
	for _, t := range m.turns {
		if p.Root.born > t.started || how.kind == spare {
			continue
		}
		a := access{Site: m.site(), place: p, kind: how.kind}
		fixed := v.whole().fixed() && a.kind == overwrite
		if a.steady = fixed || how.age > 0 && how.age < t.started; a.steady && a.kind == overwrite {
			if a.kind = idempotent; fixed {
				a.value = v.term
			}
		}
		t.note(a)
		m.env.marks[mark{kind: turnWrote, loop: t.loop}] = true
		if a.kind == collect && t.shares(p) {
			for _, list := range v.targets() {
				if !list.given() {
					m.env.marks[mark{kind: unsorted, loop: t.loop, list: list, several: p.varying}] = true
				}
			}
		}
	}
}

func (m *machine) noteExit(to *target, e exit) {
	for _, t := range m.turns[min(to.turns, len(m.turns)):] {
		e.Site, e.to = m.site(), to
		e.varies = e.age > t.started && slices.ContainsFunc(e.results, func(r Term) bool { return !r.fixed() })
		t.loop.exits = append(t.loop.exits, e)
		if e.failure {
			m.env.marks[mark{kind: abandoned, loop: t.loop}] = true
		}
	}
}

// keyOf returns the element on p's path that is picked by l's key, or nil.
func (l *loop) keyOf(p *Place) *Place {
	for ; p != nil; p = p.Parent {
		if p.Key.Kind == LoopKey && (p.Key.loop == l || slices.Contains(l.from, p.Key.loop)) {
			return p
		}
	}
	return nil
}

// apart reports whether a and b keep to the memory of their own turns.
func (l *loop) apart(a, b access) bool {
	x, y := l.keyOf(a.place), l.keyOf(b.place)
	if x != nil && y != nil {
		return x.depth == y.depth && x.Key.derived == y.Key.derived
	}
	return (x != nil || a.owned) && (y != nil || b.owned)
}

func (a access) commutes(b access) bool {
	if a.kind == idempotent && b.kind == idempotent {
		return a.Site == b.Site && a.value.Kind == bottom || a.value == b.value && a.value.Kind != bottom
	}
	return a.kind == b.kind && a.kind.commutes() && (a.kind != filling && a.kind != noting || a.Site == b.Site)
}

func (m *machine) judgeLoops() {
	for _, l := range m.loops {
		m.judgeAccesses(l)
		m.judgeExits(l)
	}
}

func (l *loop) writes() []access {
	return slices.DeleteFunc(slices.Clone(l.accesses), func(a access) bool { return a.kind == read })
}

func (m *machine) judgeAccesses(l *loop) {
	for _, w := range l.writes() {
		position := slices.Index(l.accesses, w)
		for i, other := range slices.Insert(slices.Clone(l.accesses), 0, w) {
			// Once a gap is filled, the place looks the same whichever turn filled it.
			filled := w.kind == filling && other.kind == read && other.place == w.place && i > position
			if filled || !w.place.overlaps(other.place) || l.apart(w, other) || w.commutes(other) {
				continue
			}
			name := w.place.String()
			switch {
			case w.kind == floatSum:
				m.fault(l, w.Site, "the rounding of "+name+" depends on the order of its terms", sortKeys)
			case other.kind == read:
				m.fault(l, other.Site, "one turn writes "+name+" and another reads it", sortKeys)
			default:
				m.fault(l, w.Site, "several turns write "+name, sortKeys)
			}
		}
	}
}

// judgeExits accepts a loop that stops early only if it cannot matter where:
// every exit is the same, and nothing is written but on the way out. Exits with
// an error are left to findLeaks, since an error undoes all that was written.
func (m *machine) judgeExits(l *loop) {
	writes := l.writes()
	for _, e := range l.exits {
		if e.failure {
			continue
		}
		differs := slices.ContainsFunc(l.exits, func(other exit) bool {
			same := other.to.origin == e.to.origin && slices.Equal(other.results, e.results) &&
				(other.Site == e.Site || len(writes) == 0 && !slices.ContainsFunc(e.results, func(r Term) bool { return !r.fixed() }))
			return other.frame == e.frame && !same
		})
		partial := l.carries || slices.ContainsFunc(writes, func(w access) bool {
			return !w.steady || w.owned || w.place.varying
		})
		if e.varies || differs || partial {
			m.fault(l, e.Site, "it stops at whichever entry comes first", sortKeys)
		}
	}
}

// findLeaks reports what a successful run leaves in map order in kept.
func (m *machine) findLeaks(kept []*Place) {
	if m.env.dead {
		return
	}
	for _, l := range m.unsortedBy(kept) {
		m.fault(l, l.Site, "it fills a list that is kept or returned without being sorted", sortList)
	}
	for _, l := range m.loops {
		for k := range m.env.marks {
			if k.kind == abandoned && k.loop == l {
				m.fault(l, l.Site, "it stops at the first error or panic, and the call succeeds all the same", sortKeys)
			}
		}
	}
}

// forgetLists unmarks the lists that the current call made and, on this path,
// returns without leaving anywhere.
func (m *machine) forgetLists() {
	f := m.frame
	isOwn := func(k mark) bool { return k.kind == unsorted && k.list.Root.born > f.entered }
	if f.unwinding != nil || !slices.ContainsFunc(slices.Collect(maps.Keys(m.env.marks)), isOwn) {
		return
	}
	values := m.resultsOf(f)
	for _, cell := range sortedPlaces(m.env.cells) {
		if cell.given() || cell.born < f.entered {
			values = append(values, m.env.cells[cell])
		}
	}
	live := m.reach(values...)
	if !slices.ContainsFunc(live, func(p *Place) bool { return p.fn != nil && p.id > f.entered }) {
		m.env.unmark(func(k mark) bool { return isOwn(k) && !slices.Contains(live, k.list) })
	}
}

// unsortedMarks returns the marks that say that one of lists is in map order.
func (m *machine) unsortedMarks(lists []*Place) []mark {
	return slices.DeleteFunc(slices.Collect(maps.Keys(m.env.marks)), func(k mark) bool {
		return k.kind != unsorted || !slices.ContainsFunc(lists, func(p *Place) bool { return p.bound() == k.list })
	})
}

// unsortedBy returns the loops whose order one of lists is in.
func (m *machine) unsortedBy(lists []*Place) []*loop {
	if len(m.loops) == 0 {
		return nil
	}
	marks := m.unsortedMarks(lists)
	return slices.DeleteFunc(slices.Clone(m.loops), func(l *loop) bool {
		return !slices.ContainsFunc(marks, func(k mark) bool { return k.loop == l }) || l.Waived(m.p)
	})
}

// useOrder notes that the order of the elements of lists matters here.
func (m *machine) useOrder(lists []*Place, why string) {
	for _, l := range m.unsortedBy(lists) {
		m.fault(l, m.site(), why, sortList)
	}
}
