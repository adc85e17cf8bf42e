package flow

import (
	"go/types"
	"slices"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// A key that comes from a loop is an [Each]. All the Eaches of one turn are alike,
// so that s.Edges[e.From][e.To] takes both keys from one e. What outlives its turn
// must then forget which turn that was.

// turns runs body any number of times. It gives body the means to name a
// container's key on the current turn.
func (lib *library) turns(body func(keyOf func(container *Place) Term)) {
	fs := lib.mem.formulas
	if fs == nil {
		lib.mem.repeat(func() { body(func(*Place) Term { return unknown.term }) })
		return
	}
	site := lib.code.site()
	if fs.loops[site] == 0 {
		fs.loops[site] = len(fs.loops) + 1
	}
	fs.outdate(lib.mem.env)
	lib.mem.repeat(func() {
		outer := fs.running
		fs.running = append(slices.Clip(outer), fs.loops[site])
		body(func(container *Place) Term {
			if !container.given() || container.Step == Beyond || container.Type == nil || lib.code.frame.recursive() {
				return unknown.term
			}
			var key types.Type = types.Typ[types.Int]
			if table, ok := source.Core(container.Type).(*types.Map); ok {
				key = table.Key()
			}
			return fs.make(Operation{Form: Each, Place: container, N: fs.loops[site], Type: key})
		})
		fs.running = outer
	})
}

// entriesOf is [library.eachEntry] for the walks that serve footprints.
func (lib *library) entriesOf(table value, body func(key, elem value)) {
	tables := table.targets()
	lib.turns(func(keyOf func(*Place) Term) {
		key := lib.mem.peekAll(children(tables, keysStep))
		key.term, key.parts = unknown.term, nil
		if len(tables) == 1 && !lib.mem.mayHaveNewKeys(tables[0]) {
			key.term = keyOf(tables[0])
		}
		if t, ok := source.Core(typeOf(table)).(*types.Map); ok {
			key = lib.code.typed(key, t.Key())
		}
		body(key, lib.load(children(tables, elementStep(key.term))))
	})
}

// mayHaveNewKeys reports whether any path to here has set an entry of table.
func (m *memory) mayHaveNewKeys(table *Place) bool {
	return m.env.hasWritten(func(w *Write) bool {
		return w.Place.erased == table.erased || w.Place.erased.Parent == table.erased && w.Op != Delete
	})
}

// elementsOf is [library.eachElement] for the walks that serve footprints. An index
// is known only if list is the term of a whole slice or array as it was on entry.
func (lib *library) elementsOf(list Term, arrays []*Place, body func(index, elem value)) {
	lib.turns(func(keyOf func(*Place) Term) {
		var elements []*Place
		for _, array := range arrays {
			elements = append(elements, array.child(elementStep(lib.mem.formulas.within(list, keyOf(array)))))
		}
		index := unknown
		if list.Kind == Entry && len(arrays) == 1 {
			index.term = keyOf(arrays[0])
		}
		body(index, lib.load(elements))
	})
}

// within confines an index to the part of its array that list is known to be.
func (fs *formulas) within(list, index Term) Term {
	windows, _ := fs.windows(list)
	if len(windows) != 1 || windows[0].Cut == (Cut{}) || index.Kind != computed {
		return index
	}
	return fs.make(index.formula.Operation, windows[0].From, windows[0].To)
}

// outdate makes e forget the turns of the loops that are not running.
func (fs *formulas) outdate(e *env) {
	for _, cell := range sortedPlaces(e.cells) {
		e.cells[cell] = fs.outdatedValue(e.cells[cell])
	}
	e.vacant = slices.DeleteFunc(slices.Clone(e.vacant), func(v vacancy) bool { return fs.outdatedPlace(v.place) != v.place })
	e.proven = slices.DeleteFunc(slices.Clone(e.proven), func(q inequality) bool { return fs.outdated(q.low) != q.low || fs.outdated(q.high) != q.high })
}

func (fs *formulas) outdatedValue(v value) value {
	out := value{term: fs.outdatedTerm(v.term), types: v.types}
	for _, r := range v.refs {
		out.refs = append(out.refs, ref{fs.outdatedPlace(r.place), r.copied})
	}
	out.refs = sortRefs(out.refs)
	for _, s := range v.steps() {
		if out.parts == nil {
			out.parts = map[step]value{}
		}
		out.parts[s] = fs.outdatedValue(v.parts[s])
	}
	return out
}

func (fs *formulas) outdatedTerm(t Term) Term {
	if f := fs.of(t); f != nil {
		return fs.outdated(f).term()
	}
	return t
}

func (fs *formulas) outdatedPlace(p *Place) *Place {
	if p == nil || !p.plural {
		return p
	}
	s := p.last()
	if p.Step == Element {
		s = elementStep(fs.outdatedTerm(p.Key))
	}
	return fs.outdatedPlace(p.Parent).child(s).describe(p.field)
}

func (fs *formulas) outdated(f *Formula) *Formula {
	return f.mapped(func(f *Formula) *Formula {
		op, args := f.Operation, slices.Clone(f.Args)
		if op.Form == Each && !slices.Contains(fs.running, op.N) {
			op.N = 0
		}
		op.Place = fs.outdatedPlace(op.Place)
		for i, arg := range args {
			if args[i] = fs.outdated(arg); args[i] == nil && arg != nil {
				return nil
			}
		}
		return fs.intern(op, args...)
	})
}
