package flow

import (
	"slices"
)

// A Fault is a way in which the order of a map can show.
type Fault struct {
	Loop     Site
	Why, Fix string
}

const (
	sortKeys = "range over slices.Sorted(maps.Keys(m))"
	sortList = "sort the list first, or range over slices.Sorted(maps.Keys(m))"
)

// An orderCheck answers whether the order of a map can show. Besides the events
// that every client gets, the walk tells it of loops, jumps, sorts and lists.
type orderCheck struct {
	noopClient
	code *cursor
	mem  *memory

	loops   []*loop
	turns   []*turn  // the loops in map order that are running, outermost first
	sorting *sorting // the sort that is running, if any
	faults  []Fault
}

func (o *orderCheck) fault(l *loop, why, fix string) {
	o.faults = union(o.faults, []Fault{{Loop: l.Site, Why: why, Fix: fix}})
}

// faultSince notes a fault in each running loop but the outermost few.
func (o *orderCheck) faultSince(outer int, why string) {
	for _, t := range o.turns[min(outer, len(o.turns)):] {
		o.fault(t.loop, why, sortKeys)
	}
}

// abandonSince notes that a panic may have cut short the loops begun after a time.
func (o *orderCheck) abandonSince(time int) {
	for _, l := range o.loops {
		if l.started > time && len(l.writes()) > 0 {
			o.mem.env.marks[mark{kind: abandoned, loop: l}] = true
		}
	}
}

func (o *orderCheck) conclude(end *ending, trace *Trace) {
	o.findLeaks(slices.Concat(end.kept, end.results, end.globals))
	for _, l := range o.loops {
		o.judgeAccesses(l)
		o.judgeExits(l)
	}
	trace.Order = o.faults
}

func (o *orderCheck) read(places []*Place) {
	for _, p := range places {
		o.mem.newest = max(o.mem.newest, p.Root.born)
		for _, t := range o.turns {
			if p.Root.born < t.started {
				t.note(access{Site: o.code.site(), place: p, kind: read})
			}
		}
	}
}

func (o *orderCheck) wrote(s *store) {
	for _, p := range s.places {
		if s.op != Touch && s.op != Extend {
			o.noteWrite(p, s.how, s.value)
		}
	}
}

func (o *orderCheck) noteWrite(p *Place, how effect, v value) {
	for _, t := range o.turns {
		if p.Root.born > t.started || how.kind == spare {
			continue
		}
		a := access{Site: o.code.site(), place: p, kind: how.kind}
		fixed := v.whole().fixed() && a.kind == overwrite
		if a.steady = fixed || how.age > 0 && how.age < t.started; a.steady && a.kind == overwrite {
			if a.kind = idempotent; fixed {
				a.value = v.term
			}
		}
		t.note(a)
		o.mem.env.marks[mark{kind: turnWrote, loop: t.loop}] = true
		if a.kind == collect && t.shares(p) {
			for _, list := range v.targets() {
				if !list.given() {
					o.mem.env.marks[mark{kind: unsorted, loop: t.loop, list: list, several: p.varying}] = true
				}
			}
		}
	}
}

func (o *orderCheck) noteExit(to *target, e exit) {
	for _, t := range o.turns[min(to.turns, len(o.turns)):] {
		e.Site, e.to = o.code.site(), to
		e.varies = e.age > t.started && slices.ContainsFunc(e.results, func(r Term) bool { return !r.fixed() })
		t.loop.exits = append(t.loop.exits, e)
		if e.failure {
			o.mem.env.marks[mark{kind: abandoned, loop: t.loop}] = true
		}
	}
}

func (o *orderCheck) judgeAccesses(l *loop) {
	for _, w := range l.writes() {
		position := slices.Index(l.accesses, w)
		for i, other := range slices.Insert(slices.Clone(l.accesses), 0, w) {
			// Once a gap is filled, the place looks the same whichever turn filled it.
			filled := w.kind == filling && other.kind == read && other.place == w.place && i > position
			if filled || !w.place.overlaps(other.place) || w.commutes(other) {
				continue
			}
			if l.apart(w, other) {
				if l.collide(w, other) && other.kind != read {
					o.fault(l, "the keys of "+w.place.String()+" can collide", sortKeys)
				}
				continue
			}
			switch name := w.place.String(); {
			case w.kind == floatSum:
				o.fault(l, "the rounding of "+name+" depends on the order of its terms", sortKeys)
			case other.kind == read:
				o.fault(l, "one turn writes "+name+" and another reads it", sortKeys)
			default:
				o.fault(l, "several turns write "+name, sortKeys)
			}
		}
	}
}

// judgeExits accepts a loop that stops early only if it cannot matter where:
// every exit is the same, and nothing is written but on the way out. Exits with
// an error are left to findLeaks, since an error undoes all that was written.
func (o *orderCheck) judgeExits(l *loop) {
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
			o.fault(l, "it stops at whichever entry comes first", sortKeys)
		}
	}
}
