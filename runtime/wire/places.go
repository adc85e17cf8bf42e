package wire

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"unsafe"

	"github.com/syncgen/syncgen/internal/schema"
)

// A hop is a step of a path, resolved against the plans.
type hop struct {
	// from is the struct, map, array, slice or interface that the hop leaves.
	from *plan
	// index is that of an element, or of a field in from.fields.
	index int
	key   reflect.Value
	held  *casePlan
}

// to returns the plan of the part that h leads to.
func (h *hop) to() *plan {
	switch {
	case h.held != nil:
		return h.held.plan
	case h.from.shape.Kind == schema.Struct:
		return h.from.fields[h.index].plan
	}
	return h.from.elem
}

// in returns the field or element of v that h leads to.
func (h *hop) in(v reflect.Value) reflect.Value {
	if h.from.shape.Kind == schema.Struct {
		return fieldOf(v, h.from.fields[h.index].index)
	}
	return v.Index(h.index)
}

// kind returns what p is to a path. It is 0 for a value that is stored through another.
func (p *plan) kind() schema.Kind {
	if p.via != nil {
		return 0
	}
	return p.shape.Kind
}

// hasParts reports whether a patch can descend into a value.
func (p *plan) hasParts() bool {
	switch p.kind() {
	case schema.Struct, schema.Map, schema.Slice, schema.Pointer, schema.OneOf, schema.Any:
		return true
	case schema.Array:
		const digest = 64 // A short array of bytes is a hash or an id, which changes all at once.
		return !p.holdsBytes() || p.shape.Size > digest
	}
	return false
}

// target follows pointers as far as they are not nil.
func (p *plan) target(v reflect.Value) (*plan, reflect.Value) {
	for p.kind() == schema.Pointer && !v.IsNil() {
		p, v = p.elem, v.Elem()
	}
	return p, v
}

// A place is a node in the tree of a footprint's paths. Places do not overlap, and are
// listed with each before those within it.
type place struct {
	hop
	extent extent
	// next is the index of the first place that is not within this one.
	next int
	// old is the value from before the call, or is invalid if its key was absent. Unless
	// the place is taken whole, it is past any pointers and is not a copy: of a saved slice,
	// only the length and the elements between front and back are as they were.
	old reflect.Value
	// front and back are the old ends of a slice.
	front, back reflect.Value
}

type extent uint8

const (
	whole extent = iota
	someParts
	bothEnds
)

// A resolver turns the paths of footprints into places in one state.
type resolver struct {
	places []place
	pool   *pool
	// saver, if set, makes each place's old value a copy. Otherwise it is the state's own.
	saver *saver
	// several says that the paths are those of more than one call.
	several bool
	paths   [][]Step
}

// add gathers the paths of f, and reports whether the state must be checked for being a tree.
func (r *resolver) add(f *Footprint) (checkTree bool) {
	start := 0
	checkTree = f.checkTree
	for _, end := range f.ends {
		// A call that may write anything is one about which nothing is known.
		checkTree = checkTree || start == end
		r.paths = append(r.paths, f.steps[start:end])
		start = end
	}
	if f.Widened {
		r.paths = append(r.paths, nil)
	}
	return checkTree
}

// run resolves the paths that have been gathered.
func (r *resolver) run(p *plan, state reflect.Value) {
	if len(r.paths) > 0 {
		r.resolve(hop{}, p, state, r.paths)
	}
	clear(r.paths)
	r.paths = r.paths[:0]
}

// resolve adds the places that paths lead to from v. The hop h has led to v.
func (r *resolver) resolve(h hop, p *plan, v reflect.Value, paths [][]Step) {
	i := len(r.places)
	r.places = append(r.places, place{hop: h, old: v, next: i + 1})
	if !v.IsValid() {
		return
	}
	switch inner, target := p.target(v); {
	case !r.order(inner, target, paths):
		r.places[i].old = r.saver.whole(p, v)
	case paths[0][0].kind == toEnds:
		r.resolveEnds(&r.places[i], p, v, paths)
	default:
		r.places[i].extent, r.places[i].old = someParts, target
		if inner.kind() == schema.Slice {
			r.places[i].old = r.saver.header(inner, target)
		}
		r.resolveParts(inner, target, paths)
	}
	r.places[i].next = len(r.places)
}

func (r *resolver) resolveEnds(at *place, p *plan, v reflect.Value, paths [][]Step) {
	inner, list := p.target(v)
	n, front, back := int64(list.Len()), int64(0), int64(0)
	for _, path := range paths { // Each call may cut what the one before has left at an end.
		front += min(max(path[0].numbers[0], 0), n)
		back += min(max(path[0].numbers[1], 0), n)
	}
	if front+back >= n {
		at.old = r.saver.whole(p, v)
		return
	}
	at.extent, at.old = bothEnds, r.saver.header(inner, list)
	if front > 0 {
		at.front = r.saver.elements(inner, list.Slice(0, int(front)))
	}
	if back > 0 {
		at.back = r.saver.elements(inner, list.Slice(int(n-back), int(n)))
	}
}

func (r *resolver) resolveParts(p *plan, v reflect.Value, paths [][]Step) {
	for len(paths) > 0 && !r.saver.failed() {
		s, n := &paths[0][0], 1
		for n < len(paths) && compareSteps(s, &paths[n][0]) == 0 {
			n++
		}
		for i := range n {
			paths[i] = paths[i][1:]
		}
		r.resolveStep(p, v, s, paths[:n])
		paths = paths[n:]
	}
}

func (r *resolver) resolveStep(p *plan, v reflect.Value, s *Step, rest [][]Step) {
	h := hop{from: p}
	switch s.kind {
	case toField:
		h.index = int(s.numbers[0])
		if h.index >= 0 {
			r.resolve(h, h.to(), h.in(v), rest)
		} else if f := p.omittedNamed(s.text); f.derived != nil && r.saver != nil {
			r.resolveDerived(f.derived(), fieldOf(v, f.index), rest)
		}
	case toIndex:
		h.index = int(s.numbers[0])
		if h.index >= 0 && h.index < v.Len() {
			r.resolve(h, p.elem, v.Index(h.index), rest)
		}
	default:
		h.key = r.pool.copyOf(p.key, s.key())
		value := r.pool.lookup(p, v, h.key)
		r.saver.entry(v, h.key, value)
		if r.several && len(rest) > 1 {
			// One call may have deleted the key on its way, and another put anything there.
			rest[0] = nil
		}
		r.resolve(h, p.elem, value, rest)
	}
}

// resolveDerived saves places in a derived field. They are undone, but never compared.
func (r *resolver) resolveDerived(p *plan, v reflect.Value, paths [][]Step) {
	n := len(r.places)
	r.saver.derived(p, func() { r.resolve(hop{}, p, v, paths) })
	clear(r.places[n:])
	r.places = r.places[:n]
}

// order sorts paths by their first steps, so that a patch does not depend on the order
// in which they were added. It reports false if v has to be taken whole.
func (r *resolver) order(p *plan, v reflect.Value, paths [][]Step) bool {
	for _, path := range paths {
		if len(path) == 0 || path[0].kind != paths[0][0].kind || !path[0].enters(p, v) {
			return false
		}
	}
	if len(paths) == 1 {
		return true
	}
	if paths[0][0].boxed != nil && !r.nameKeys(p.key, paths) {
		return false
	}
	slices.SortFunc(paths, func(a, b []Step) int { return compareSteps(&a[0], &b[0]) })
	return true
}

// nameKeys gives each boxed key that begins a path something to be sorted by, which
// is the same for equal keys. It reports false if one of them cannot be stored.
func (r *resolver) nameKeys(p *plan, paths [][]Step) bool {
	first := make(map[any]*Step, len(paths))
	for i, path := range paths {
		s := &path[0]
		key := s.key()
		if equal := first[key.Interface()]; equal != nil {
			s.text, s.numbers = equal.text, equal.numbers
			continue
		}
		first[key.Interface()] = s
		if r.saver != nil && r.saver.inDerived {
			s.numbers[0] = int64(i) // The key may have no stored form, and any order will do.
			continue
		}
		e := Encoder{inKey: true}
		p.encode(&e, key)
		if e.err != nil {
			return false
		}
		s.text = string(e.buf)
	}
	return true
}

func compareSteps(a, b *Step) int {
	return cmp.Or(strings.Compare(a.text, b.text), cmp.Compare(a.numbers[0], b.numbers[0]), cmp.Compare(a.numbers[1], b.numbers[1]))
}

// enters reports whether s leads to a part of v that can be handled by itself. For a
// field, it leaves in s the index in p.fields, or -1.
func (s *Step) enters(p *plan, v reflect.Value) bool {
	switch p.kind() {
	case schema.Struct:
		if s.kind != toField || p.foreign {
			return false
		}
		s.numbers[0] = int64(p.fieldNamed(s.text))
		return s.numbers[0] >= 0 || p.omittedNamed(s.text) != nil
	case schema.Map:
		return s.kind == toKey && !v.IsNil() && s.keyType == p.key.typ && s.findsEntry(p.key)
	case schema.Slice:
		return s.kind == toIndex || s.kind == toEnds
	case schema.Array:
		return s.kind == toIndex
	}
	return false
}

// findsEntry reports whether the call's own key is sure to equal that of s. One that
// cannot be stored may not, as with a time whose zone is made anew each time it is parsed.
func (s *Step) findsEntry(key *plan) bool {
	if kind := key.kind(); kind == schema.String || kind == schema.Pointer {
		return true
	}
	v := s.key()
	return v.Comparable() && findable(v) && (key.holds&holdsUnsettled == 0 || key.checkKeyValue(v) == nil)
}

// key returns the key of a step into a map.
func (s *Step) key() reflect.Value {
	addr := s.boxed
	switch {
	case addr != nil:
	case s.keyType.Kind() == reflect.String:
		addr = unsafe.Pointer(&s.text)
	default:
		addr = unsafe.Pointer(&s.numbers)
	}
	return reflect.NewAt(s.keyType, addr).Elem()
}

// fieldNamed returns the index in p.fields of the one with a Go name, or -1.
func (p *plan) fieldNamed(goName string) int {
	for i := range p.fields {
		if p.fields[i].goName == goName {
			return i
		}
	}
	return -1
}

// fieldStoredAs returns the index in p.fields of the one with a stored name, or -1.
func (p *plan) fieldStoredAs(name []byte) int {
	for i := range p.fields {
		if p.fields[i].name == string(name) {
			return i
		}
	}
	return -1
}

func (p *plan) omittedNamed(goName string) *omittedField {
	for i := range p.omitted {
		if p.omitted[i].goName == goName {
			return &p.omitted[i]
		}
	}
	return nil
}
