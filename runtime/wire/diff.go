package wire

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/internal/patch"
	"github.com/syncgen/syncgen/internal/schema"
)

// A differ writes the patch from old values to those that a call has left, and brings
// the latter to their stored form. Its methods that take such a value report whether
// that has changed the value's own memory, which may be a copy of a map's entry.
type differ struct {
	comparer
	root    *plan
	out     Encoder
	settler visitor
	hidden  hidden
	edits   []patch.Edit
	keys    []reflect.Value
	// sorted is a stack, with the keys that differ in each map on the path.
	sorted []encodedKey

	path []hop
	// shared is how much of path the last operation's had too.
	shared int
	// located says that out's error names its path.
	located bool
}

// Elements and entries are compared before they are descended into, which would take
// quadratic time on a very deep value. Below this depth they are only descended into.
const comparedDepth = 32

func (d *differ) push(h hop) { d.path = append(d.path, h) }

func (d *differ) pop() {
	last := len(d.path) - 1
	d.path[last] = hop{}
	d.path, d.shared = d.path[:last], min(d.shared, last)
}

// place writes the changes within places[i], whose value is now v.
func (d *differ) place(places []place, i int, p *plan, v reflect.Value) (changed bool) {
	at := &places[i]
	inner, target := p.target(v)
	switch {
	case at.extent == whole:
		changed = d.diff(p, at.old, v)
	case !at.stillLeadsInto(inner, target):
		return d.set(p, reflect.Value{}, v)
	case at.extent == bothEnds:
		d.ends(at, inner, target)
	default:
		for j := i + 1; j < at.next; j = places[j].next {
			changed = d.part(places, j, target) || changed
		}
	}
	if d.unsettled { // Nothing says where, since the comparison is fast for knowing no paths.
		d.unsettled = false
		changed = d.settle(p, v) || changed
	}
	return changed
}

// stillLeadsInto reports whether v has the parts that the place had. It lacks them only
// if the call has left its footprint.
func (at *place) stillLeadsInto(p *plan, v reflect.Value) bool {
	switch p.kind() {
	case schema.Pointer, schema.Map:
		return !v.IsNil()
	case schema.Slice:
		if at.extent == bothEnds {
			return v.Len() >= at.old.Len()-length(at.front)-length(at.back)
		}
		return v.Len() == at.old.Len()
	}
	return true
}

// part is place for a part of v.
func (d *differ) part(places []place, i int, v reflect.Value) (changed bool) {
	at := &places[i]
	d.push(at.hop)
	if !at.key.IsValid() {
		changed = d.place(places, i, at.to(), at.in(v))
	} else if value := d.pool.lookup(at.from, v, at.key); at.old.IsValid() && value.IsValid() {
		d.putBack(d.place(places, i, at.from.elem, value), v, at.key, value)
	} else {
		d.entry(at.from, v, at.key, at.old, value, at.extent == whole)
	}
	d.pop()
	return changed
}

// entry writes the change of an entry of the map m. Either value is invalid if the key is absent.
func (d *differ) entry(p *plan, m, key, old, now reflect.Value, oldIsKnown bool) {
	switch {
	case old.IsValid() && now.IsValid():
		d.putBack(d.diff(p.elem, old, now), m, key, now)
	case now.IsValid():
		d.putBack(d.set(p.elem, reflect.Value{}, now), m, key, now)
	case old.IsValid():
		if !oldIsKnown {
			old = reflect.Value{}
		}
		d.hidden.remove(d, p.elem, old)
		d.begin(patch.Delete)
	}
}

func (d *differ) putBack(changed bool, m, key, value reflect.Value) {
	if changed {
		m.SetMapIndex(key, value)
	}
}

// diff writes the changes between two whole values.
func (d *differ) diff(p *plan, old, now reflect.Value) (changed bool) {
	switch {
	case d.out.err != nil:
		return false
	case !p.hasParts():
		return !d.equalValues(p, old, now) && d.set(p, old, now)
	case d.Deep():
		return d.resumeDiff(p, old, now)
	}
	inner, a, b := p, old, now
	for inner.kind() == schema.Pointer && !a.IsNil() && !b.IsNil() {
		inner, a, b = inner.elem, a.Elem(), b.Elem()
	}
	d.used++
	changed, descended := d.descend(inner, a, b)
	d.used--
	if descended {
		return changed
	}
	// A path has no step for a pointer, so it is the pointer that is set.
	return !d.equalValues(inner, a, b) && d.set(p, old, now)
}

func (d *differ) resumeDiff(p *plan, old, now reflect.Value) (changed bool) {
	d.fresh(func() { changed = d.diff(p, old, now) })
	return changed
}

// descend writes the changes between the parts of two values, if both have parts.
func (d *differ) descend(p *plan, old, now reflect.Value) (changed, descended bool) {
	switch kind := p.kind(); {
	case kind == schema.Struct:
		for i := range p.fields {
			f := &p.fields[i]
			changed = d.follow(hop{from: p, index: i}, f.plan, fieldOf(old, f.index), fieldOf(now, f.index)) || changed
		}
	case kind == schema.Array && p.hasParts():
		for i := range now.Len() {
			changed = d.follow(hop{from: p, index: i}, p.elem, old.Index(i), now.Index(i)) || changed
		}
	case kind.HasCases() && p.commonCase(old, now) != nil:
		held, value := p.commonCase(old, now), unbox(now)
		if changed = d.follow(hop{from: p, held: held}, held.plan, unbox(old), value); changed {
			now.Set(value)
		}
	case kind == schema.Map && !old.IsNil() && !now.IsNil():
		d.entries(p, old, now)
	case kind == schema.Slice && !old.IsNil() && !now.IsNil():
		first := len(d.edits)
		d.align(p, old, 0, now, 0, now.Len())
		d.splice(&place{old: old}, p, now, first)
	default:
		return false, false
	}
	return changed, true
}

func (d *differ) follow(h hop, p *plan, old, now reflect.Value) (changed bool) {
	d.push(h)
	changed = d.diff(p, old, now)
	d.pop()
	return changed
}

// An encodedKey is a map's key, with the place of its encoding in a buffer.
type encodedKey struct {
	key        reflect.Value
	start, end int
}

// entries writes the changes between two maps, in the order of their encoded keys.
func (d *differ) entries(p *plan, old, now reflect.Value) {
	d.shallow = len(d.path) > comparedDepth
	d.equalMaps(p, address(old), address(now), &d.keys)
	d.shallow = false

	e, outer := &d.scratch, len(d.sorted)
	e.Reset(e.buf[:0])
	for _, key := range d.keys {
		start := len(e.buf)
		e.inKey = true
		p.key.encode(e, key)
		d.sorted = append(d.sorted, encodedKey{key, start, len(e.buf)})
	}
	sorted := d.sorted[outer:]
	d.keys = emptied(d.keys)
	defer func() {
		clear(d.sorted[outer:])
		d.sorted = d.sorted[:outer]
	}()
	if e.err != nil {
		d.fail(e.err, nil, reflect.Value{})
		return
	}
	slices.SortFunc(sorted, func(a, b encodedKey) int { return bytes.Compare(e.buf[a.start:a.end], e.buf[b.start:b.end]) })
	for _, k := range sorted {
		d.push(hop{from: p, key: k.key})
		d.entry(p, now, k.key, d.pool.lookup(p, old, k.key), d.pool.lookup(p, now, k.key), true)
		d.pop()
	}
}

// set writes an operation that replaces old, which may be invalid, with now.
func (d *differ) set(p *plan, old, now reflect.Value) (changed bool) {
	if old.IsValid() {
		d.hidden.remove(d, p, old)
	}
	d.begin(patch.Set)
	return d.value(p, now)
}

// value writes a value that the patch adds.
func (d *differ) value(p *plan, v reflect.Value) (changed bool) {
	changed = d.settle(p, v)
	if d.out.err != nil {
		return changed
	}
	start := len(d.out.buf)
	p.encode(&d.out, v)
	if d.out.err != nil {
		d.fail(d.out.err, p, v)
	} else {
		d.hidden.add(d, p, d.out.buf[start:])
	}
	return changed
}

func (d *differ) settle(p *plan, v reflect.Value) (changed bool) {
	if p.holds&holdsUnsettled == 0 || d.out.err != nil {
		return false
	}
	changed = d.settler.visit(p, v)
	if d.settler.err != nil {
		d.fail(d.settler.err, p, v)
	}
	return changed
}

// begin writes the head and the path of an operation.
func (d *differ) begin(kind patch.Kind) {
	e := &d.out
	d.hidden.checkPath(d)
	e.buf = patch.Head{Kind: kind, Shared: d.shared, Steps: len(d.path) - d.shared}.Append(e.buf)
	for i := d.shared; i < len(d.path); i++ {
		switch h := &d.path[i]; {
		case h.key.IsValid():
			e.inKey = true
			h.from.key.encode(e, h.key)
			e.inKey = false
		case h.held != nil:
			e.Field(h.held.name)
		case h.from.shape.Kind == schema.Struct:
			e.Field(h.from.fields[h.index].name)
		default:
			e.buf = cbor.AppendInt(e.buf, int64(h.index))
		}
	}
	if e.err != nil {
		d.fail(e.err, nil, reflect.Value{})
	}
	d.shared = len(d.path)
}

// fail ends the patch with an error that names its path. If p is not nil, the fault is within v.
func (d *differ) fail(err error, p *plan, v reflect.Value) {
	if d.located {
		return
	}
	s := search{path: d.steps(len(d.path)), ancestors: map[span]int{}}
	if stranger, ok := errors.AsType[strangerError](err); ok {
		s.stranger = stranger.got
	}
	d.out.err, d.located = fmt.Errorf("%s: %w", format(s.path), err), true
	if p == nil {
		return
	}
	if found := s.walk(p, v); found != nil {
		d.out.err = found
	}
}

// steps returns the first n hops of the path, for a message.
func (d *differ) steps(n int) []step {
	steps := []step{rootStep(d.root.typ)}
	for _, h := range d.path[:n] {
		switch {
		case h.held != nil:
		case h.from.shape.Kind == schema.Struct:
			steps = append(steps, step{field: h.from.fields[h.index].goName})
		default:
			steps = append(steps, step{index: h.index, key: h.key})
		}
	}
	return steps
}
