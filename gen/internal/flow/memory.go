package flow

import (
	"go/ast"
	"go/constant"
	"slices"
	"sync"
)

// A memory is the places of one walk, and what they can hold on the current paths.
type memory struct {
	code  *cursor
	env   *env
	state *Place

	detail       detail
	budget, work int // in cells and references handled
	clock        int
	newest       int // the birth of the youngest variable read; see measure

	formulas  *formulas // nil but in the walk of [Writes]
	constants map[string]constant.Value
	roots     map[rootKey]*Place
	births    []*Place
}

func newMemory(code *cursor, level detail, budget int) *memory {
	m := &memory{
		code: code, env: newEnv(false), detail: level, budget: budget,
		constants: map[string]constant.Value{}, roots: map[rootKey]*Place{},
	}
	m.state = m.newRoot(Receiver, "")
	return m
}

func (m *memory) tick() int {
	m.clock++
	return m.clock
}

// spend counts work. Once the budget is gone, the walk only looks at the rest of
// the traced function's own statements.
func (m *memory) spend(work int) { m.work += work }

func (m *memory) giveUp() { m.spend(m.budget + 1) }

func (m *memory) exhausted() bool { return m.work > m.budget }

func (m *memory) constant(c constant.Value) value {
	key := c.ExactString()
	if m.constants[key] == nil {
		m.constants[key] = c
	}
	return value{term: Term{Kind: Const, Const: m.constants[key]}}
}

func (m *memory) truth() value { return m.constant(constant.MakeBool(true)) }

// root returns the place of the given kind that the current node has in the
// current frame.
func (m *memory) root(kind Step, tag string) *Place {
	key := rootKey{m.code.frame, m.code.at, tag}
	if m.roots[key] == nil {
		m.roots[key] = m.newRoot(kind, "")
		m.roots[key].origin = origin{pos: m.code.site().Pos, tag: tag}
	}
	return m.roots[key]
}

// instantiate makes a new instance of a local or made root, which holds v.
func (m *memory) instantiate(p *Place, v value) *Place {
	p.many = p.many || p.exposed && p.born > 0
	p.born, p.owner, p.nested = m.tick(), nil, m.code.frame.recursive()
	m.births = append(m.births, p)
	m.poke(p, v, true)
	return p
}

// allocate returns a new variable, array or table that holds v.
func (m *memory) allocate(tag string, v value) *Place {
	p := m.instantiate(m.root(Made, tag), v)
	p.exposed = true
	return p
}

// spill gives a place to a value that has none.
func (m *memory) spill(e ast.Node, v value) *Place {
	defer m.code.visit(e)()
	p := m.instantiate(m.root(Local, "temporary"), v)
	m.code.frame.own(p)
	return p
}

// peek returns what p holds, without counting as a read.
func (m *memory) peek(p *Place) value {
	switch {
	case p.Step == Beyond:
		return m.anything(value{refs: []ref{{place: p}}})
	case p.inline():
		return m.peek(p.Parent).part(p.last())
	case p.plural:
		return p.initial().join(m.env.held(p.erased))
	case p.instances != nil && p == p.instances.newest:
		return m.env.held(p).join(m.env.held(p.instances.indirect))
	}
	return m.env.held(p)
}

// poke stores v in p, without counting as a write. The old value goes only if
// replace is set and p is one piece of memory.
func (m *memory) poke(p *Place, v value, replace bool) {
	if p.Step == Beyond || v.depth() > maxNesting {
		p, v, replace = p.bound(), m.anything(v), false
	}
	v.spread = false
	m.spend(len(v.refs))
	m.env.set(p, v, replace && !p.plural && !p.Root.many)
	if mirror := p.mirror(); mirror != nil {
		m.env.set(mirror, v, false)
	}
	m.mayPanic()
}

func (m *memory) peekAll(places []*Place) value {
	var v, beyond value
	for _, p := range places {
		if p.Step == Beyond { // one search serves them all
			beyond.refs = append(beyond.refs, ref{place: p})
			continue
		}
		v = v.join(m.peek(p))
		m.spend(len(v.refs))
	}
	if len(beyond.refs) > 0 {
		v = v.join(m.anything(beyond))
	}
	return v
}

// pokeAll is poke for one of several places.
func (m *memory) pokeAll(places []*Place, v value, replace bool) {
	widened := sync.OnceValue(func() value { return m.anything(v) })
	for _, p := range places {
		if p.Step == Beyond {
			m.poke(p.Parent, widened(), false)
		} else {
			m.poke(p, v, replace && len(places) == 1)
		}
	}
}

// reach returns places that between them hold all that values can refer to.
func (m *memory) reach(values ...value) []*Place {
	seen := map[*Place]bool{}
	pointees := sync.OnceValue(func() []*Place {
		cells := map[*Place]bool{}
		for cell := range m.env.cells {
			if cell.Step == Pointee {
				cells[cell] = true
			}
		}
		return sortedPlaces(cells)
	})
	var visit func(v value)
	visit = func(v value) {
		if m.spend(1 + len(v.refs)); m.exhausted() {
			return
		}
		for _, s := range v.steps() {
			visit(v.parts[s])
		}
		for _, r := range v.refs {
			p := r.place.bound()
			if seen[p] {
				continue
			}
			seen[p] = true
			if p.fn != nil {
				continue
			}
			if !r.copied {
				visit(m.peek(p))
			}
			if p.given() {
				m.spend(len(pointees()))
				for _, cell := range pointees() {
					if cell.Within(p.erased) {
						visit(m.env.cells[cell])
					}
				}
			}
		}
	}
	for _, v := range values {
		visit(v)
	}
	return sortedPlaces(seen)
}

// anything returns a value that can refer to all that values can.
func (m *memory) anything(values ...value) value {
	v := unknown
	all := m.reach(values...)
	if m.detail > inlined { // where there are many, the outermost are enough
		all = slices.DeleteFunc(slices.Clone(all), func(p *Place) bool {
			return p.given() && slices.ContainsFunc(all, func(q *Place) bool { return q != p && p.Within(q) })
		})
	}
	for _, p := range all {
		if p.fn == nil {
			p = p.child(step{kind: Beyond})
		}
		v.refs = append(v.refs, ref{place: p})
	}
	v.refs = sortRefs(v.refs)
	return v
}

// measure runs code, and returns the birth of the youngest variable that it
// read. What read nothing younger than a loop is the same on every turn.
func (m *memory) measure(code func()) int {
	outer := m.newest
	m.newest = 1 // older than any variable
	code()
	inner := m.newest
	m.newest = max(outer, inner)
	return inner
}

// data returns v without the functions that it can be.
func (m *memory) data(v value) value {
	v.refs = slices.DeleteFunc(slices.Clone(v.refs), func(r ref) bool { return r.place.fn != nil })
	return v
}
