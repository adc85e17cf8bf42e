package flow

import (
	"go/types"
	"slices"
	"strings"
)

// A loop is a range statement, or a library function that acts like one.
type loop struct {
	Site
	key     *types.Struct // the type of the map's keys, if they are structs
	started int           // when it last began
	from    []*loop       // the loops whose keys are in the list that it ranges over
	around  []*loop       // the loops in map order that it has run within
	// rows says that it ranges over structs, which can differ though their keys are equal.
	rows bool

	// These are kept only if the order is a map's.
	accesses []access
	seen     map[access]bool
	exits    []exit
	callsOut bool // a turn calls a function value that is not known
	carries  bool // a turn can write outside itself and go on to the next
}

// A turn is a loop in map order that is running.
type turn struct {
	loop    *loop
	started int
	owned   []*Place // what the current element refers to
}

func (o *orderCheck) loopHere() *loop {
	site := o.code.site()
	i := slices.IndexFunc(o.loops, func(l *loop) bool { return l.Site == site })
	if i < 0 {
		i, o.loops = len(o.loops), append(o.loops, &loop{Site: site, seen: map[access]bool{}})
	}
	o.loops[i].started = o.mem.tick()
	return o.loops[i]
}

func (o *orderCheck) iterate(l *loop, unordered bool, next func(key Term) (value, value), body func(key, elem value)) {
	t, outer := &turn{loop: l, started: l.started}, o.turns
	if i := slices.IndexFunc(outer, func(t *turn) bool { return t.loop == l }); i >= 0 {
		t = outer[i] // a recursive call runs inside its own loop
		o.turns = append(slices.Clip(outer), t)
	} else if unordered {
		o.turns = append(slices.Clip(outer), t)
	}
	defer func() { o.turns = outer }()
	for _, around := range outer {
		l.around = union(l.around, []*loop{around.loop})
	}
	isTurnMark := func(k mark) bool { return k.kind == turnWrote && k.loop == l }

	var sorted []mark // the lists that every turn sorts
	o.mem.env.unmark(isTurnMark)
	o.mem.repeat(func() {
		key, elem := next(Term{Kind: LoopKey, loop: l})
		t.owned = o.mem.reach(elem)
		sorted = o.unsortedMarks(t.owned)
		body(key, elem)
		sorted = slices.DeleteFunc(sorted, func(k mark) bool { return o.mem.env.dead || o.mem.env.marks[k] })
		marks := len(o.mem.env.marks)
		o.mem.env.unmark(isTurnMark)
		l.carries = l.carries || !o.mem.env.dead && len(o.mem.env.marks) < marks
	})
	o.mem.env.unmark(func(k mark) bool { return slices.Contains(sorted, k) })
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
		return x.depth == y.depth && x.Key.derived.expr == y.Key.derived.expr && x.Key.derived.field == y.Key.derived.field
	}
	return (x != nil || a.owned) && (y != nil || b.owned)
}

// nestsWith reports whether one of two different loops has run within the other.
func (l *loop) nestsWith(other *loop) bool {
	return l != other && (slices.Contains(l.around, other) || slices.Contains(other.around, l))
}

// collide reports whether two accesses that seem to be apart can have equal keys
// on different turns.
func (l *loop) collide(a, b access) bool {
	x, y := l.keyOf(a.place), l.keyOf(b.place)
	if x == nil || y == nil {
		return false
	}
	p, q := x.Key.derived.affix, y.Key.derived.affix
	if len(p) > len(q) {
		p, q = q, p
	}
	if p != q && (strings.HasPrefix(q, p) || strings.HasSuffix(q, p)) {
		return true
	}
	// A list that nested loops have filled repeats the keys of each.
	return l.rows && slices.ContainsFunc(l.from, func(other *loop) bool {
		return other.nestsWith(x.Key.loop) && !a.place.isKeyedBy(other)
	})
}

func (p *Place) isKeyedBy(l *loop) bool {
	return p != nil && (p.Key.loop == l || p.Parent.isKeyedBy(l))
}

func (a access) commutes(b access) bool {
	if a.kind == idempotent && b.kind == idempotent {
		return a.Site == b.Site && a.value.Kind == bottom || a.value == b.value && a.value.Kind != bottom
	}
	return a.kind == b.kind && a.kind.commutes() && (a.kind != filling || a.Site == b.Site)
}

func (l *loop) writes() []access {
	return slices.DeleteFunc(slices.Clone(l.accesses), func(a access) bool { return a.kind == read })
}
