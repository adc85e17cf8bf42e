package flow

import "maps"

// A writeLog answers what the code writes, and whether it can do so before it fails.
type writeLog struct {
	code *cursor
	mem  *memory

	writes []*Write
	index  map[writeKey]*Write
	// noticed holds the places of the writes that a caller could notice, in order.
	noticed []*Place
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
		if w := wl.record(p, s.value, s.op, len(s.places) == 1); w != nil {
			made = append(made, w)
		}
	}
	for _, w := range made {
		wl.mem.env.marks[mark{kind: wrote, write: w}] = true
	}
	return made
}

func (wl *writeLog) record(p *Place, v value, op Op, only bool) *Write {
	if op != Extend && (p.given() || p.Root.exposed) {
		wl.noticed = append(wl.noticed, p)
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
	w := wl.index[key]
	if w == nil {
		w = &Write{Site: key.Site, Place: p, Op: op, Certain: true, after: map[mark]bool{}}
		wl.index[key] = w
		wl.writes = append(wl.writes, w)
	}
	w.Certain = w.Certain && only && p.Step != Beyond
	w.Carries = union(w.Carries, wl.mem.reach(v))
	maps.Copy(w.after, wl.mem.env.marks)
	wl.mem.spend(len(wl.mem.env.marks))
	return w
}

// failsClean reports whether no write to the receiver has been made on the paths
// where err is a failure.
func (wl *writeLog) failsClean(err Term) bool {
	return !wl.mem.env.clone().given(err, true).wroteTo(wl.mem.state)
}
