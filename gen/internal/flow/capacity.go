package flow

import (
	"cmp"
	"slices"
	"strings"
)

// A capacityCheck answers where the outcome depends on whether an append found
// room in one of the receiver's slices. After such an append there are two arrays
// that may or may not be one, and code must not tell them apart.
type capacityCheck struct {
	noopClient
	code *cursor
	mem  *memory

	appends map[*Place]Site // the new arrays
	doubts  []Doubt
	// These are wrong only if the arrays end up in certain places.
	stale, through, reused []pendingDoubt
}

type pendingDoubt struct {
	Site
	old, moved *Place
}

// marks returns the marks of a kind, in an order that is the same on every run.
func (cc *capacityCheck) marks(kind markKind) []mark {
	var marks []mark
	if len(cc.appends) == 0 {
		return nil
	}
	for k := range cc.mem.env.marks {
		if k.kind == kind {
			marks = append(marks, k)
		}
	}
	slices.SortFunc(marks, func(a, b mark) int { return cmp.Or(a.list.id-b.list.id, a.moved.id-b.moved.id) })
	return marks
}

// inArray reports whether one of places is a part of array.
func inArray(places []*Place, array *Place) bool {
	return slices.ContainsFunc(places, func(p *Place) bool { return p.bound().cell() == array })
}

func (cc *capacityCheck) grew(old []*Place, made *Place) {
	if !slices.ContainsFunc(old, func(p *Place) bool { return p.Root == cc.mem.state && p.Step != Beyond }) {
		return
	}
	env := cc.mem.env
	env.unmark(func(k mark) bool { return k.kind == overrun && k.moved == made })
	for _, k := range cc.marks(outgrown) {
		switch {
		case !slices.Contains(old, k.list) || slices.Contains(old, k.moved) || k.list.varying:
		case k.moved == made:
			cc.reused = union(cc.reused, []pendingDoubt{{cc.code.site(), k.list, made}})
		default:
			env.marks[mark{kind: overrun, list: k.list, moved: k.moved}] = true
		}
	}
	if cc.appends == nil {
		cc.appends = map[*Place]Site{}
	}
	cc.appends[made] = cc.code.site()
	for _, array := range old {
		if array != made && array.Step != Beyond {
			env.marks[mark{kind: outgrown, list: array, moved: made}] = true
		}
	}
}

func (cc *capacityCheck) wrote(s *store) {
	if s.op != Set && s.op != Delete || s.how.kind == spare {
		return
	}
	for _, k := range cc.marks(outgrown) {
		doubt := []pendingDoubt{{cc.code.site(), k.list, k.moved}}
		switch {
		case cc.appends[k.moved] == cc.code.site(): // the append itself
		case inArray(s.places, k.moved):
			cc.through = union(cc.through, doubt)
			for _, w := range s.writes {
				if w.Place.cell() == k.moved {
					cc.mem.env.marks[mark{kind: edited, list: k.list, moved: k.moved, write: w}] = true
				}
			}
		case inArray(s.places, k.list) && s.typ != nil: // A sort stores to each array in turn, with no type.
			cc.stale = union(cc.stale, doubt)
		}
	}
}

func (cc *capacityCheck) read(places []*Place) {
	for _, k := range cc.marks(edited) {
		for _, p := range places {
			// A range loop has mostly passed what its body edits.
			if p.cell() == k.list && !inArray(places, k.moved) && p.Key.Kind != LoopKey && sameFields(p, k.write.Place) {
				cc.add(cc.code.site(), "reads "+k.list.String()+" as it was before an append, which shows later writes only if the slice had spare capacity",
					"index the slice again after the append, or copy the value before it")
			}
		}
	}
	for _, k := range cc.marks(overrun) {
		if inArray(places, k.moved) {
			cc.addOverrun(cc.appends[k.moved], k.list)
		}
	}
}

// sameFields reports whether two parts of elements overlap if the elements are one.
func sameFields(p, q *Place) bool {
	fields := func(p *Place) (path string) {
		for ; p.inline(); p = p.Parent {
			path = p.Field + "." + path
		}
		return path
	}
	return strings.HasPrefix(fields(p), fields(q)) || strings.HasPrefix(fields(q), fields(p))
}

func (cc *capacityCheck) add(site Site, what, fix string) {
	cc.doubts = addOnce(cc.doubts, Doubt{site, what + ", which a snapshot does not keep", fix}, func(d Doubt) Site { return d.Site })
}

func (cc *capacityCheck) addOverrun(site Site, list *Place) {
	cc.add(site, "appends to "+list.String()+" twice from the same end, so the second overwrites the first if the slice has spare capacity",
		"use slices.Concat, or append to a slices.Clone of it")
}

func (cc *capacityCheck) conclude(end *ending, trace *Trace) {
	lives := func(array *Place) bool {
		return slices.Contains(end.kept, array) || slices.Contains(end.results, array)
	}
	for _, d := range cc.stale {
		if lives(d.moved) {
			cc.add(d.Site, "writes to "+d.old.String()+" as it was before an append, so the write is lost unless the slice had spare capacity",
				"take the pointer or slice after the append, or write before it")
		}
	}
	for _, d := range cc.through {
		if d.old.given() && !slices.Contains(end.kept, d.moved) && slices.Contains(cc.mem.peek(d.old.Parent).targets(), d.old) {
			cc.add(d.Site, "writes through an append to "+d.old.String()+" that is not stored back, so the state changes only if the slice had spare capacity",
				"append to a slices.Clone of it, or store the result")
		}
	}
	for _, d := range cc.reused {
		if lives(d.moved) {
			cc.addOverrun(d.Site, d.old)
		}
	}
	for _, k := range cc.marks(overrun) {
		if lives(k.moved) {
			cc.addOverrun(cc.appends[k.moved], k.list)
		}
	}
	trace.Unkept = append(trace.Unkept, cc.doubts...)
}
