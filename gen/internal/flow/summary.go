package flow

import (
	"cmp"
	"fmt"
	"go/token"
	"maps"
	"slices"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// A summary is what a function does to whatever it is given. It is worked out
// once, by a walk of its own, and its places are that walk's.
type summary struct {
	pointerReceiver bool
	firstParam      int // among the arguments

	mem      *memory
	writes   []*Write
	objects  map[*Place]value // what it makes and lets out, with their contents
	results  []value
	marks    []mark // the objects that are in a map's order, and the loops that an error ends
	callsOut []Site // the loops in map order that call a function value which they are given
	found    *Trace
	blur     *summary // see blurred

	returns      bool // on some path
	failsClean   bool // it writes nothing before it returns an error
	recursive    bool
	imprecise    bool // see calls
	hidesSharing bool // see Trace.Blurred
	leaksCode    bool // it lets out a function value, which only its own walk can run
	incomplete   bool
}

// summarise walks d. The summaries of the functions that it calls may be tentative.
func summarise(p *source.Program, d *source.Decl, level detail) *summary {
	w := newWalk(p, level, summaryBudget)
	w.writes.keepValues = true
	w.clients = append(w.clients, &lendingCheck{code: w.code, mem: w.mem})
	sig := declared(d).sig
	s := &summary{results: w.start(d), objects: map[*Place]value{}, found: w.trace, mem: w.mem}
	if sig.Recv() != nil {
		s.pointerReceiver, s.firstParam = isPointer(sig.Recv().Type()), 1
	}
	s.returns, s.imprecise = !w.mem.env.dead, w.calls.imprecise
	if returnsError(sig) && len(s.results) > 0 {
		failed := w.mem.env.clone().given(s.results[len(s.results)-1].term, true)
		s.failsClean = !slices.ContainsFunc(slices.Collect(maps.Keys(failed.marks)), func(k mark) bool {
			return k.kind == wrote && k.write.Place.given() && k.write.Op.Edits()
		})
	}
	s.gather(w)
	if n := len(s.results); returnsError(sig) && n > 0 {
		w.mem.env.given(s.results[n-1].term, false)
	}
	w.tell(func(c client) { c.conclude(&ending{}, w.trace) })
	s.incomplete = w.mem.exhausted()
	if level == blurred {
		return s.blurred()
	}
	return s
}

// gather keeps the writes and objects that a caller can notice.
func (s *summary) gather(w *walk) {
	for _, v := range s.results {
		s.letOut(w.mem, v)
	}
	for _, write := range w.writes.writes {
		if write.Place.given() {
			s.letOut(w.mem, write.value)
		}
	}
	type key struct {
		pos   token.Pos
		place *Place
		op    Op
	}
	merged := map[key]*Write{}
	for _, write := range w.writes.writes {
		// The writes to a new array or table say what it holds, for the sharing check.
		if _, out := s.objects[write.Place.Root]; !write.Place.given() && (!out || write.typ == nil || write.frame.recursive()) {
			continue
		}
		s.letOut(w.mem, write.value)
		k := key{write.Pos, write.Place, write.Op}
		if write.Place.Step == Beyond || w.mem.detail >= collapsed {
			k.pos = token.NoPos
		}
		if first := merged[k]; first != nil {
			first.value, first.Certain = first.value.join(write.value), first.Certain && write.Certain
		} else {
			merged[k], s.writes = write, append(s.writes, write)
		}
	}
	for _, l := range w.order.loops {
		for k := range w.mem.env.marks {
			if _, out := s.objects[k.list]; k.loop == l && (k.kind == abandoned || k.kind == unsorted && out) {
				s.marks = addOnce(s.marks, k, func(k mark) string { return fmt.Sprint(k.kind, k.loop.Pos, k.list.path(), k.call, k.failed) })
			}
		}
		if l.callsOut {
			s.callsOut = addOnce(s.callsOut, l.Site, func(s Site) token.Pos { return s.Pos })
		}
	}
	slices.SortFunc(s.marks, func(a, b mark) int { return cmp.Compare(a.loop.Pos, b.loop.Pos) })
}

// letOut adds the objects that v refers to.
func (s *summary) letOut(mem *memory, v value) {
	for r := range v.allRefs() {
		root := r.place.Root
		s.leaksCode = s.leaksCode || root.fn != nil
		if _, done := s.objects[root]; !done && !root.given() && root.owner == nil {
			s.objects[root] = mem.peek(root)
			s.letOut(mem, s.objects[root])
		}
	}
}

// facts spells out what s says, in words that are the same in every walk.
func (s *summary) facts() []string {
	facts := []string{fmt.Sprint(s.returns, s.failsClean, s.recursive, s.imprecise, s.leaksCode, s.incomplete, s.found.Unreliable)}
	var spell func(where string, v value)
	spell = func(where string, v value) {
		facts = append(facts, fmt.Sprint(where, v.term.Kind))
		for _, r := range v.refs {
			facts = append(facts, fmt.Sprint(where, r.place.path(), r.copied))
		}
		for step, part := range v.parts {
			spell(where+"."+step.field, part)
		}
	}
	for i, v := range s.results {
		spell(fmt.Sprint("result ", i), v)
	}
	for _, w := range s.writes {
		spell(fmt.Sprint(w.Op, w.Place.path()), w.value)
	}
	for object, v := range s.objects {
		spell(object.path(), v)
	}
	for _, k := range s.marks {
		facts = append(facts, fmt.Sprint(k.kind, k.list.path(), k.loop.Pos))
	}
	return facts
}

// path names p in the same way in every walk of one function.
func (p *Place) path() string {
	if p == nil {
		return ""
	}
	if p.Parent == nil {
		return fmt.Sprint(p.Step, p.Index, p.origin, p.Var)
	}
	return fmt.Sprint(p.Parent.path(), "/", p.Step, p.Field, p.Key)
}
