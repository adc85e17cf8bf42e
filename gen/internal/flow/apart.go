package flow

import (
	"slices"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// Apart returns a trace of d that is good only for its Shared and MayShare.
//
// The walk of [Of] allows for any two keys being equal, so what is stored in s.M[a] seems
// to be in s.M[b] as well, and putting s.M[b] back seems to share it. If that walk finds
// any sharing, another decides. It takes keys with different names for different entries,
// and the results of one library call for different objects.
func Apart(p *source.Program, d *source.Decl) *Trace {
	trace := Of(p, d)
	if len(trace.Shared)+len(trace.MayShare) == 0 || trace.Summarised {
		return trace
	}
	type key struct{ *source.Decl }
	return source.Memo(p, key{d}, func() *Trace {
		w := newWalk(p, inlined, traceBudget)
		w.apart = &keyLog{mem: w.mem, stored: map[*Place][]*Place{}}
		w.clients = append(w.clients, w.apart)
		w.askAll()
		if w.runFunction(d); w.trace.Incomplete {
			return trace
		}
		return w.trace
	})
}

// A keyLog knows under which of the receiver's keys each reference has been stored.
type keyLog struct {
	noopClient
	mem    *memory
	stored map[*Place][]*Place // by the place that the reference names
}

func (kl *keyLog) wrote(s *store) {
	for r := range s.value.allRefs() {
		kl.stored[r.place] = union(kl.stored[r.place], s.places)
	}
}

func (*keyLog) conclude(*ending, *Trace) {}

// peekAll is that of the memory, without what has only been stored under other keys.
func (kl *keyLog) peekAll(places []*Place) value {
	return kl.mem.peekAll(places).without(func(r ref) bool {
		return !slices.ContainsFunc(places, func(p *Place) bool { return !kl.elsewhere(r, p) })
	})
}

// elsewhere reports whether r seems to be in p only because it was stored under another key.
func (kl *keyLog) elsewhere(r ref, p *Place) bool {
	if p.Root != kl.mem.state || p.Step == Beyond || r.place.Within(p) {
		return false
	}
	found := false
	for whole := r.place; whole != nil; whole = whole.Parent {
		for _, q := range kl.stored[whole] {
			if q = q.bound(); p.mayBeWithin(q, namedApart) || q.mayBeWithin(p, namedApart) {
				return false
			}
			found = found || p.MayBeWithin(q) || q.MayBeWithin(p)
		}
	}
	return found
}

func namedApart(a, b Term) bool { return a != b && a.Kind != Unknown && b.Kind != Unknown }

// without returns v with neither it nor its parts holding the references that match.
func (v value) without(matches func(ref) bool) value {
	v.refs = slices.DeleteFunc(slices.Clone(v.refs), matches)
	if parts := v.parts; len(parts) > 0 {
		v.parts = make(map[step]value, len(parts))
		for s, part := range parts {
			v.parts[s] = part.without(matches)
		}
	}
	return v
}
