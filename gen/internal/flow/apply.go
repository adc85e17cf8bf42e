package flow

import (
	"go/token"
	"maps"
	"slices"
)

// An application replays a summary at one call, in the caller's terms.
type application struct {
	*walk
	of   *summary
	args []value
	call Site

	resolved map[*Place][]*Place // the summary's places
	twins    map[*Place]*Place   // the summary's objects
}

// apply runs a call by its summary, and returns the results.
func (s *summary) apply(w *walk, args []value) []value {
	if s.incomplete {
		w.mem.giveUp()
		return nil
	}
	a := &application{walk: w, of: s, args: args, call: w.code.site()}
	given := w.mem.reach(args...)
	for _, l := range w.order.unsortedBy(given) {
		w.order.fault(l, "it hands on a list that is not sorted", sortList)
	}
	w.unseen.readAll(given)
	fed := w.unseen.callBack(args)
	if len(fed.refs) > 0 {
		w.unseen.touch(append(slices.Clip(args), fed)...)
	}
	a.passOnFindings()

	before := maps.Clone(w.mem.env.marks)
	results := a.replay()
	if a.aliased() { // what was stored under one name may have been used under another
		results = joinEach(results, a.replay())
	}
	for i := range results {
		results[i] = results[i].join(value{refs: fed.refs})
	}
	var theirs, ours Term // the outcome of the call
	if n := len(results); n > 0 && s.results[n-1].term.Kind == outcome && len(fed.refs) == 0 {
		theirs, ours = s.results[n-1].term, Term{Kind: outcome, call: w.mem.tick()}
		if results[n-1].term = ours; s.failsClean {
			w.mem.env.tie(before, ours.call, false)
		}
	}
	a.passOnOrder(theirs, ours, slices.ContainsFunc(given, func(p *Place) bool { return p.fn != nil }))
	if w.mem.mayPanic(); !s.returns {
		w.mem.env = newEnv(true)
	}
	return results
}

// passOnFindings adds what the summary's own walk found to the caller's.
func (a *application) passOnFindings() {
	found, trace := a.of.found, a.trace
	maps.Copy(trace.Entered, found.Entered)
	trace.Unreliable, a.calls.imprecise = trace.Unreliable || found.Unreliable, a.calls.imprecise || a.of.imprecise
	trace.Blurred = trace.Blurred || found.Blurred || a.of.hidesSharing
	for _, site := range found.Unknown {
		trace.Unknown = addOnce(trace.Unknown, a.site(site), func(s Site) Site { return Site{Pos: s.Pos} })
	}
	for _, call := range found.Unread {
		call.Site = a.site(call.Site)
		trace.Unread = addOnce(trace.Unread, call, func(c Call) token.Pos { return c.Pos })
	}
	for _, f := range found.Order {
		f.Loop = a.site(f.Loop)
		a.order.faults = addOnce(a.order.faults, f, func(f Fault) token.Pos { return f.Loop.Pos })
	}
	if len(found.Lent) > 0 && len(a.of.results) > 0 {
		a.resolved, a.twins = map[*Place][]*Place{}, map[*Place]*Place{}
		err := a.value(a.of.results[len(a.of.results)-1])
		a.tell(func(c client) { c.raised(err) })
	}
}

// passOnOrder gives the caller the summary's marks of map order. Those that depend
// on the summary's outcome come to depend on the call's.
func (a *application) passOnOrder(theirs, ours Term, givenFuncs bool) {
	for _, k := range a.of.marks {
		copied := mark{kind: k.kind, list: a.twins[k.list]}
		if k.call != 0 && k.call == theirs.call {
			copied.call, copied.failed = ours.call, k.failed
		}
		if k.kind == abandoned || copied.list != nil {
			a.at(k.loop.Site, func() { copied.loop = a.order.loopHere() })
			a.mem.env.marks[copied] = true
		}
	}
	for _, site := range a.of.callsOut {
		a.at(site, func() {
			l := a.order.loopHere()
			if l.callsOut = true; givenFuncs {
				a.order.fault(l, "it calls a function that it is given on each turn", sortKeys)
			}
		})
	}
}

// replay makes the summary's writes. Their places and values are worked out first,
// because a summary speaks of the memory as it is on entry.
func (a *application) replay() []value {
	a.resolved, a.twins = map[*Place][]*Place{}, map[*Place]*Place{}
	a.createMaps()
	results := make([]value, len(a.of.results))
	for i, v := range a.of.results {
		results[i] = a.value(v)
	}
	stores := make([]func(), len(a.of.writes))
	for i, w := range a.of.writes {
		stores[i] = a.prepare(w)
	}

	// A write follows only those that it followed in the summary.
	env, made := a.mem.env, map[*Write][]*Write{}
	before, after := env.marks, maps.Clone(env.marks)
	for i, w := range a.of.writes {
		env.marks = maps.Clone(before)
		a.writes.latest = nil
		a.at(w.Site, stores[i])
		made[w] = a.writes.latest
		maps.Copy(after, env.marks)
	}
	env.marks = after
	for w, copies := range made {
		for _, c := range copies {
			c.Certain = c.Certain && w.Certain
			for k := range w.after {
				for _, earlier := range made[k.write] {
					c.after[mark{kind: wrote, write: earlier, earlier: k.earlier}] = true
				}
			}
		}
	}
	return results
}

// createMaps makes the maps that the summary takes for those it was given, unless
// the caller can do the same.
func (a *application) createMaps() {
	for _, w := range a.of.writes {
		if w.Op != Create {
			continue
		}
		for _, p := range a.places(w.Place) {
			if !p.given() {
				a.mem.poke(p, pointerTo(a.mem.allocate("map", value{})), false)
			}
		}
	}
}

// prepare returns the caller's form of a write.
func (a *application) prepare(w *Write) func() {
	v, op := a.value(w.value), w.Op
	if op == Extend && w.Place.Parent != nil {
		slice := a.mem.peekAll(a.places(w.Place.Parent))
		return func() { a.lib.extend(slice, v) }
	}
	if op == Grow {
		op = Set // the log decides
	}
	places := a.places(w.Place)
	return func() { a.storeAs(effect{kind: dependent, perhaps: true}, places, v, w.typ, op) }
}

// aliased reports whether the summary stores a reference, and two pieces of its
// memory are one in the caller.
func (a *application) aliased() bool {
	if !slices.ContainsFunc(a.of.writes, func(w *Write) bool { return w.Place.given() && len(w.Carries) > 0 && w.Op != Touch }) {
		return false
	}
	names := map[*Place]*Place{}
	for _, theirs := range sortedPlaces(a.resolved) {
		for _, ours := range a.resolved[theirs] {
			if theirs.Step == Beyond || theirs.inline() || !theirs.given() {
				continue
			}
			if name := names[ours.erased]; name != nil && name != theirs.erased && (ours.Step != Beyond || name.Root != theirs.Root) {
				return true
			}
			names[ours.erased] = theirs.erased
		}
	}
	return false
}

// A position stands for the node that was at a site.
type position token.Pos

func (p position) Pos() token.Pos { return token.Pos(p) }
func (p position) End() token.Pos { return token.Pos(p) }

// at runs code as if from one of the summary's sites.
func (a *application) at(site Site, code func()) {
	site, caller := a.site(site), a.code.frame
	a.code.frame = site.frame
	defer func() { a.code.frame = caller }()
	defer a.code.visit(position(site.Pos))()
	code()
}

// site returns one of the summary's sites as reached through this call.
func (a *application) site(s Site) Site {
	if s.frame == nil {
		return a.call
	}
	key := frameKey{a.site(s.frame.call), s.frame.body}
	key.body.outer, key.body.info = nil, nil // It is no frame that code runs in.
	if a.calls.frames[key] == nil {
		a.calls.frames[key] = &frame{body: key.body, call: key.call}
	}
	f := a.calls.frames[key]
	f.cyclic = f.cyclic || s.frame.cyclic || s.frame.recursion != nil || s.frame.call.frame == nil && a.of.recursive
	return Site{s.Pos, f}
}
