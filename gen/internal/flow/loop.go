package flow

import (
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"slices"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// A loop is a range statement, or a library function that acts like one.
type loop struct {
	Site
	over    Term    // what it ranges over
	started int     // when it last began
	from    []*loop // the loops whose keys are in the list that it ranges over

	// These are kept only if the order is a map's.
	accesses []access
	seen     map[access]bool
	exits    []exit
	carries  bool // a turn can write outside itself and go on to the next
}

// A turn is a loop in map order that is running.
type turn struct {
	loop    *loop
	started int
	owned   []*Place // what the current element refers to
}

func (m *machine) rangeStmt(s *ast.RangeStmt, label string) {
	defer m.enterBody(s.Body)()
	body := func(key, elem value) {
		keyPlaces, elemPlaces := m.destination(s.Key), m.destination(s.Value)
		m.bind(effect{kind: overwrite, age: m.clock}, s.Key, keyPlaces, key)
		m.bind(effect{kind: overwrite, age: m.clock}, s.Value, elemPlaces, elem)
		m.within(token.CONTINUE, label, func() { m.block(s.Body.List) })
	}
	switch t := source.Core(m.typeOf(s.X)).(type) {
	case *types.Map:
		m.eachEntry(m.eval(s.X), body)
	case *types.Slice, *types.Array, *types.Pointer:
		arrays, _ := m.container(s.X)
		if id, ok := s.Key.(*ast.Ident); ok && id.Name != "_" {
			m.useOrder(arrays, "it numbers a list that is not sorted")
		}
		if _, byValue := t.(*types.Array); byValue {
			arrays = []*Place{m.spill(s.X, m.load(arrays))}
		}
		m.eachElement(arrays, body)
	case *types.Signature:
		m.rangeFunc(m.eval(s.X), t, body)
	default:
		v := m.anything(m.eval(s.X))
		m.repeat(func() { body(v, v) })
	}
}

// enterBody notes that a loop's body is running, and whether it is free of
// branches, until the result is called.
func (m *machine) enterBody(block *ast.BlockStmt) (leave func()) {
	outer := m.straight
	m.bodies++
	m.straight = !slices.ContainsFunc(block.List, func(s ast.Stmt) bool {
		switch s.(type) {
		case *ast.AssignStmt, *ast.IncDecStmt, *ast.DeclStmt:
			return false
		}
		return true
	})
	return func() { m.straight, m.bodies = outer, m.bodies-1 }
}

// rangeFunc runs a loop over an iterator. When the body leaves the loop, the
// iterator goes on to its end, and only then is the jump made.
func (m *machine) rangeFunc(seq value, sig *types.Signature, body func(key, elem value)) {
	f, at := m.frame, m.at
	outer := slices.Concat(f.targets, []*target{f.succeeded, f.failed})
	jumps := map[*target]int{}
	for _, t := range slices.AppendSeq(slices.Clone(outer), maps.Values(f.labels)) {
		jumps[t] = t.jumps
	}
	taken := func() []*target {
		all := slices.AppendSeq(slices.Clone(outer), maps.Values(f.labels))
		return slices.DeleteFunc(all, func(t *target) bool { return t.jumps == jumps[t] })
	}
	m.callValue(seq, sig, m.native("yield", func(args []value) []value {
		iterator := m.frame
		m.frame, m.iterators = f, append(m.iterators, iterator)
		defer func() { m.frame, m.iterators = iterator, m.iterators[:len(m.iterators)-1] }()
		defer m.visit(at)()
		body(nth(args, 0), nth(args, 1))
		if len(taken()) == 0 {
			return []value{m.truth()}
		}
		if iterator != f { // the library's iterators do nothing more
			for _, t := range taken() {
				m.env.join(t.env)
			}
		}
		return []value{unknown}
	}))
	if slices.ContainsFunc(seq.refs, func(r ref) bool { return r.place.fn == nil || !r.place.fn.library }) {
		for _, t := range taken() {
			t.env.join(m.env)
		}
	}
}

func (m *machine) loopHere() *loop {
	site := m.site()
	i := slices.IndexFunc(m.loops, func(l *loop) bool { return l.Site == site })
	if i < 0 {
		i, m.loops = len(m.loops), append(m.loops, &loop{Site: site, seen: map[access]bool{}})
	}
	m.loops[i].started = m.tick()
	return m.loops[i]
}

// eachEntry runs body for the entries of a map.
func (m *machine) eachEntry(table value, body func(key, elem value)) {
	l := m.loopHere()
	l.over = l.over.join(table.term)
	tables := table.targets()
	m.iterate(l, true, func(key Term) (value, value) {
		k := m.peekAll(children(tables, keysStep))
		k.term, k.parts = key, nil
		if t, ok := source.Core(typeOf(table)).(*types.Map); ok {
			k = m.typed(k, t.Key())
		}
		return k, m.load(children(tables, elementStep(key)))
	}, body)
}

// eachElement runs body for the elements of an array.
func (m *machine) eachElement(arrays []*Place, body func(index, elem value)) {
	l, from := m.loopHere(), m.unsortedBy(arrays)
	l.over, l.from = unknown.term, union(l.from, from)
	m.iterate(l, len(from) > 0, func(index Term) (value, value) {
		return value{term: index}, m.load(children(arrays, elementStep(index)))
	}, body)
}

func (m *machine) iterate(l *loop, unordered bool, next func(key Term) (value, value), body func(key, elem value)) {
	t, outer := &turn{loop: l, started: l.started}, m.turns
	if i := slices.IndexFunc(outer, func(t *turn) bool { return t.loop == l }); i >= 0 {
		t = outer[i] // a recursive call runs inside its own loop
		m.turns = append(slices.Clip(outer), t)
	} else if unordered {
		m.turns = append(slices.Clip(outer), t)
	}
	defer func() { m.turns = outer }()
	isTurnMark := func(k mark) bool { return k.kind == turnWrote && k.loop == l }

	var sorted []mark // the lists that every turn sorts
	m.env.unmark(isTurnMark)
	m.repeat(func() {
		key, elem := next(Term{Kind: LoopKey, loop: l})
		t.owned = m.reach(elem)
		sorted = m.unsortedMarks(t.owned)
		body(key, elem)
		sorted = slices.DeleteFunc(sorted, func(k mark) bool { return m.env.dead || m.env.marks[k] })
		marks := len(m.env.marks)
		m.env.unmark(isTurnMark)
		l.carries = l.carries || !m.env.dead && len(m.env.marks) < marks
	})
	m.env.unmark(func(k mark) bool { return slices.Contains(sorted, k) })
}
