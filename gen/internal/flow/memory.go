package flow

import (
	"cmp"
	"go/ast"
	"go/types"
	"maps"
	"slices"
	"sync"
)

// root returns the place of the given kind that the current node has in the
// current frame.
func (m *machine) root(kind Step, tag string) *Place {
	key := rootKey{m.frame, m.at, tag}
	if m.roots[key] == nil {
		m.roots[key] = m.newRoot(kind, "")
	}
	return m.roots[key]
}

// instantiate makes a new instance of a local or made root, which holds v.
func (m *machine) instantiate(p *Place, v value) *Place {
	p.many = p.many || p.exposed && p.born > 0
	p.born, p.owner = m.tick(), nil
	m.births = append(m.births, p)
	m.poke(p, v, true)
	return p
}

// allocate returns a new variable, array or table that holds v.
func (m *machine) allocate(tag string, v value) *Place {
	p := m.instantiate(m.root(Made, tag), v)
	p.exposed = true
	return p
}

// spill gives a place to a value that has none.
func (m *machine) spill(e ast.Node, v value) *Place {
	defer m.visit(e)()
	p := m.instantiate(m.root(Local, "temporary"), v)
	m.frame.own(p)
	return p
}

// visit makes n the current node, until the result is called.
func (m *machine) visit(n ast.Node) (leave func()) {
	outer := m.at
	m.at = n
	return func() { m.at = outer }
}

// peek returns what p holds, without counting as a read.
func (m *machine) peek(p *Place) value {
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
func (m *machine) poke(p *Place, v value, replace bool) {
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

func (m *machine) peekAll(places []*Place) value {
	var v value
	for _, p := range places {
		v = v.join(m.peek(p))
		m.spend(len(v.refs))
	}
	return v
}

// load reads one of places.
func (m *machine) load(places []*Place) value {
	for _, p := range places {
		m.noteRead(p)
	}
	m.frame.reads = append(m.frame.reads, places...)
	return m.peekAll(places)
}

// A writeKey identifies a Write.
type writeKey struct {
	Site
	place *Place
	op    Op
}

// store writes v, of type t, to one of places.
func (m *machine) store(places []*Place, v value, t types.Type, op Op) {
	m.storeAs(effect{kind: overwrite}, places, v, t, op)
}

// storeAs is store for a write that may commute with others.
func (m *machine) storeAs(how effect, places []*Place, v value, t types.Type, op Op) {
	var made []*Write
	for _, p := range places {
		if op != Touch && op != Extend {
			m.noteWrite(p, how, v)
		}
		if w := m.record(p, v, t, op, len(places) == 1); w != nil {
			made = append(made, w)
		}
	}
	for _, w := range made {
		m.env.marks[mark{kind: wrote, write: w}] = true
	}
	for _, p := range places {
		if op != Extend {
			m.poke(p, v, len(places) == 1 && op != Touch)
		}
	}
}

func (m *machine) record(p *Place, v value, t types.Type, op Op, only bool) *Write {
	if op != Extend && (p.given() || p.Root.exposed) {
		m.log = append(m.log, p)
	}
	if owner := p.Root.owner; owner != nil {
		p = owner.child(step{kind: Beyond})
	} else if p.Root.Step == Local && !p.Root.exposed {
		return nil
	}
	if now := v.term; op == Set && now.Kind == grown && now.Place == p {
		op = Grow
	}
	key := writeKey{m.site(), p, op}
	w := m.writes[key]
	if w == nil {
		w = &Write{Site: key.Site, Place: p, Op: op, Certain: true, after: map[mark]bool{}}
		m.writes[key] = w
		m.trace.Writes = append(m.trace.Writes, w)
	}
	w.Certain = w.Certain && only && p.Step != Beyond
	w.Carries = union(w.Carries, m.reach(v))
	w.repeated, w.permutes = m.straight, m.sorting != nil || m.frame.isSwap()
	if p.Step != Beyond && t != nil {
		w.holds = union(w.holds, m.holdsOf(p, v, t, false))
	}
	maps.Copy(w.after, m.env.marks)
	m.spend(len(m.env.marks))
	return w
}

func union[T comparable](set, more []T) []T {
	for _, x := range more {
		if !slices.Contains(set, x) {
			set = append(set, x)
		}
	}
	return set
}

// reach returns places that between them hold all that values can refer to.
func (m *machine) reach(values ...value) []*Place {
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
		if m.spend(1 + len(v.refs)); m.trace.Incomplete {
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
func (m *machine) anything(values ...value) value {
	v := unknown
	for _, p := range m.reach(values...) {
		if p.fn == nil {
			p = p.child(step{kind: Beyond})
		}
		v.refs = append(v.refs, ref{place: p})
	}
	v.refs = sortRefs(v.refs)
	return v
}

// sortedPlaces returns the keys of set, oldest first, so that a trace is the same
// on every run.
func sortedPlaces[V any](set map[*Place]V) []*Place {
	return slices.SortedFunc(maps.Keys(set), func(a, b *Place) int { return cmp.Compare(a.id, b.id) })
}
