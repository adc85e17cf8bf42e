package flow

import (
	"cmp"
	"go/types"
	"slices"

	"github.com/syncgen/syncgen/gen/internal/source"
)

// blurred returns a summary that covers s and is cheap to apply. All that s makes
// is one object, and all that lies behind a field of an argument is one place.
func (s *summary) blurred() *summary {
	if s.blur != nil || s.mem == nil {
		return cmp.Or(s.blur, s)
	}
	b := *s
	b.blur, s.blur, b.writes, b.results, b.marks = &b, &b, nil, nil, nil
	object := s.mem.newRoot(Made, "")
	object.many = true
	blur := func(v value) value {
		out := value{term: v.whole(), types: v.types}
		if out.term.Kind == grown {
			out.term = unknown.term
		}
		for r := range v.allRefs() {
			if r.place.given() || r.place.Root.owner != nil {
				out.refs = append(out.refs, ref{place: region(r.place).child(step{kind: Beyond})})
			} else {
				out.refs = append(out.refs, ref{place: object.child(step{kind: Beyond})})
			}
		}
		out.refs = sortRefs(out.refs)
		return out
	}

	contents := unknown
	for _, p := range sortedPlaces(s.objects) {
		contents.refs = contents.join(blur(s.objects[p])).refs
	}
	b.objects = map[*Place]value{object: contents}
	for _, v := range s.results {
		b.results = append(b.results, blur(v))
	}
	for _, k := range s.marks {
		if k.kind == unsorted {
			k.list = object
		}
		b.marks = union(b.marks, []mark{k})
	}
	for _, w := range s.writes {
		b.hidesSharing = b.hidesSharing || mayShare(s.mem.code.p, w)
		if !w.Place.given() {
			continue
		}
		vague := &Write{Site: w.Site, Place: w.Place, Op: w.Op, Carries: w.Carries, value: blur(w.value)}
		if top := region(w.Place); top != w.Place || w.Op == Create {
			if vague.Place = top.child(step{kind: Beyond}); w.Op != Touch {
				vague.Op = Set
			}
		}
		if i := slices.IndexFunc(b.writes, func(w *Write) bool { return w.Place == vague.Place && w.Op == vague.Op }); i >= 0 {
			b.writes[i].value = b.writes[i].value.join(vague.value)
		} else {
			b.writes = append(b.writes, vague)
		}
	}
	return &b
}

// mayShare reports whether w is the user's, and stores a reference to something
// other than the nodes of a list or a tree, which no detail can tell apart.
func mayShare(p *source.Program, w *Write) bool {
	if w.typ == nil || !p.OwnsPos(w.Pos) || !holdsRefs(p, w.typ) || len(w.Carries) == 0 || w.frame.recursive() {
		return false
	}
	for part := range p.AllParts(w.typ) {
		if st, ok := part.Underlying().(*types.Struct); ok && slices.ContainsFunc(slices.Collect(st.Fields()), p.Links) {
			return false
		}
	}
	return true
}

// region returns the first field or element on p's path, or p if there is none.
func region(p *Place) *Place {
	if p.Root.owner != nil {
		return p.Root.owner
	}
	first := p
	for ; p != nil; p = p.Parent {
		if p.inline() {
			first = p
		}
	}
	return first
}
