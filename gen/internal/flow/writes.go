package flow

import (
	"cmp"
	"go/types"
	"maps"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// A writeLog answers what the code writes, and whether it can do so before it fails.
type writeLog struct {
	code *cursor
	mem  *memory

	writes []*Write
	index  map[writeKey]*Write
	// noticed holds the places of the writes that a caller could notice, in order.
	noticed []*Place
	// overruns counts each [Overrun] of an array that the traced function is given.
	overruns int
	suspects []Suspect
	latest   []*Write // see replay
	// keepValues says that a summary will be made of the writes.
	keepValues bool
}

// A writeKey identifies a Write.
type writeKey struct {
	Site
	place *Place
	op    Op
}

// add records a store, and returns its writes to all but private variables.
func (wl *writeLog) add(s *store) []*Write {
	var made []*Write
	for _, p := range s.places {
		if w := wl.record(p, s); w != nil {
			made = append(made, w)
		}
	}
	var carried []*Place
	if len(made) > 0 {
		carried = wl.mem.reach(s.value)
	}
	for _, w := range made {
		w.Carries = union(w.Carries, carried)
		wl.mem.env.marks[mark{kind: wrote, write: w}] = true
	}
	wl.latest = made
	return made
}

func (wl *writeLog) record(p *Place, s *store) *Write {
	v, op := s.value, s.op
	if op.Edits() && (p.given() || p.Root.exposed) {
		wl.noticed = append(wl.noticed, p)
	}
	if op == Overrun && p.given() {
		wl.overruns++
	}
	if owner := p.Root.owner; owner != nil {
		p = owner.child(step{kind: Beyond})
	} else if p.Root.Step == Local && !p.Root.exposed {
		return nil
	}
	if now := v.term; op == Set && now.Kind == grown && now.Place == p {
		op = Grow
	}
	key := writeKey{wl.code.site(), p, op}
	found := wl.mem.env.found(p)
	if op == Create && len(s.places) == 1 && p.definite() {
		found = IfNil
	}
	w := wl.index[key]
	if w == nil {
		w = &Write{Site: key.Site, Place: p, Op: op, Certain: true, Found: found, after: map[mark]bool{}}
		wl.index[key] = w
		wl.writes = append(wl.writes, w)
	}
	w.Certain = w.Certain && len(s.places) == 1 && p.Step != Beyond
	w.Found, w.Cuts = min(w.Found, found), union(w.Cuts, s.cuts)
	if wl.keepValues {
		w.value, w.typ = w.value.join(v), s.typ
	}
	if op == Set && s.typ != nil && p.Root == wl.mem.state && len(wl.code.p.Local) > 0 {
		w.Drops = cmp.Or(w.Drops, droppedLocal(p, v))
	}
	maps.Copy(w.after, wl.mem.env.marks)
	wl.mem.spend(len(wl.mem.env.marks))
	return w
}

// droppedLocal returns a local field of the struct at p that v does not carry over.
func droppedLocal(p *Place, v value) *Place {
	if p.Type == nil || p.plural || !p.is(source.Stored) {
		return nil
	}
	st, _ := p.Type.Underlying().(*types.Struct)
	for i := 0; st != nil && i < st.NumFields(); i++ {
		s := fieldStep(st.Field(i).Name())
		if field := p.child(s); field.is(source.Local) && v.part(s).whole() != field.initial().term {
			return field
		} else if inner := droppedLocal(field, v.part(s)); inner != nil {
			return inner
		}
	}
	return nil
}

// suspect notes that unseen code may write to p, if that is in the receiver.
func (wl *writeLog) suspect(p *Place, copied bool) {
	if p.Root == wl.mem.state {
		wl.suspects = union(wl.suspects, []Suspect{{wl.code.site(), p, copied}})
	}
}

// failsClean reports whether no write to the receiver has been made on the paths
// where err is a failure.
func (wl *writeLog) failsClean(err Term) bool {
	return !wl.mem.env.clone().given(err, true).hasWritten(func(w *Write) bool {
		return w.Place.Root == wl.mem.state && w.Op.Edits() && !w.Place.is(source.Local)
	})
}
