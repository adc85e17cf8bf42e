package wire

import (
	"fmt"
	"reflect"

	"github.com/syncgen/syncgen/internal/patch"
	"github.com/syncgen/syncgen/internal/schema"
)

// A Patch is for syncgen's own use. It is a patch that has been decoded for one type of state.
type Patch struct {
	levels
	root *plan
	// The instructions form a tree, in which each hop comes before what is done below it.
	instructions []instruction
	edits        []patch.Edit
	pool         pool

	next int // the instruction to apply
	fits bool
}

// An instruction is an operation if its hop is zero, and otherwise a step of a path.
type instruction struct {
	hop
	// depth is the length of the path before it.
	depth int
	op    patch.Kind
	value reflect.Value
	edits []patch.Edit
}

func (t *Patch) reset() {
	t.instructions, t.edits, t.next = emptied(t.instructions), emptied(t.edits), 0
	t.pool.release()
}

// container returns the plan that a step from p is taken in, past pointers and conversions.
func (p *plan) container() *plan {
	const laps = 100 // "type P *P" leads nowhere.
	for i := 0; i < laps && (p.via != nil || p.shape.Kind == schema.Pointer); i++ {
		p = p.elem
	}
	return p
}

// decode reads a patch. path is scratch space for the plans along an operation's path,
// which are nil from a field on that this binary lacks.
func (t *Patch) decode(d *Decoder, path []*plan) []*plan {
	path = append(path[:0], t.root)
	for len(d.r.Rest()) > 0 {
		head := patch.ReadHead(&d.r, len(path)-1)
		path = path[:head.Shared+1]
		for i := 0; i < head.Steps && d.ok(); i++ {
			path = append(path, t.decodeStep(d, path[len(path)-1], len(path)-1))
		}
		if d.ok() {
			t.decodeOperands(d, head.Kind, path)
		}
	}
	return path
}

func (t *Patch) decodeStep(d *Decoder, from *plan, depth int) *plan {
	if from == nil {
		d.skip()
		return nil
	}
	p := from.container()
	h := hop{from: p}
	switch p.kind() {
	case schema.Struct:
		h.index = p.fieldStoredAs(d.r.Bytes())
		if h.index < 0 {
			return nil
		}
		d.field = p.fields[h.index].name
	case schema.Map:
		h.key = t.pool.get(p.key)
		p.key.decode(d, h.key)
		if p.key.boxed && (!h.key.Comparable() || !findable(h.key)) {
			d.r.Fail(errKey)
		}
	case schema.Array, schema.Slice:
		h.index = patch.ReadIndex(&d.r)
	case schema.OneOf, schema.Any:
		name := d.r.Text()
		h.held = p.caseNamed(name)
		if h.held == nil {
			if p.shape.DropsCase(name) {
				schema.FailDropped(&d.r, p.shape, name)
			} else {
				d.r.Fail(fmt.Errorf("the case %.40q of %s is %w", name, p.shape, schema.ErrNewer))
			}
			return nil
		}
	default:
		d.r.Fail(patch.ErrMalformed)
		return nil
	}
	t.instructions = append(t.instructions, instruction{hop: h, depth: depth})
	return h.to()
}

func (t *Patch) decodeOperands(d *Decoder, op patch.Kind, path []*plan) {
	depth := len(path) - 1
	p, in := path[depth], instruction{depth: depth, op: op}
	if op == patch.Splice {
		first := len(t.edits)
		t.edits = patch.ReadEdits(&d.r, t.edits)
		in.edits = t.edits[first:]
	}
	switch {
	case p == nil:
		if op != patch.Delete {
			d.skip()
		}
		return
	case op == patch.Delete && (depth == 0 || path[depth-1].container().kind() != schema.Map),
		op == patch.Splice && p.container().kind() != schema.Slice:
		d.r.Fail(patch.ErrMalformed)
		return
	case op == patch.Splice:
		p = p.container()
	}
	if op != patch.Delete {
		in.value = t.pool.get(p)
		p.decode(d, in.value)
	}
	t.instructions = append(t.instructions, in)
}

// Apply moves the patch's values into a state, and empties the patch. It skips the
// operations whose places the state lacks, and reports whether there were none. It leaves
// derived fields stale, and local fields and mutexes alone.
func (t *Patch) Apply(state reflect.Value) (fits bool) {
	t.fits = true
	for t.more(0) {
		t.apply(t.root, state)
	}
	t.reset()
	return t.fits
}

// more reports whether the next instruction is at the end of a path of that length.
func (t *Patch) more(depth int) bool {
	return t.next < len(t.instructions) && t.instructions[t.next].depth == depth
}

// skip passes over the next instruction and those below it.
func (t *Patch) skip() (wrote bool) {
	for depth := t.instructions[t.next].depth; ; {
		t.fits = t.fits && t.instructions[t.next].from != nil
		t.next++
		if t.next == len(t.instructions) || t.instructions[t.next].depth <= depth {
			return false
		}
	}
}

// apply does the next instruction to v, with those below it, and reports whether it wrote anything.
func (t *Patch) apply(p *plan, v reflect.Value) (wrote bool) {
	if t.Deep() {
		return t.resume(p, v)
	}
	in := &t.instructions[t.next]
	if in.from == nil && in.op == patch.Set {
		t.next++
		p.overwrite(v, in.value)
		return true
	}
	t.used++
	p, v = p.target(v)
	switch {
	case p.via != nil:
		wrote = t.applyConverted(p, v)
	case p.shape.Kind == schema.Pointer:
		t.skip()
	case in.from == nil:
		t.next++
		wrote = patch.ApplyEdits(v, in.edits, in.value)
		t.fits = t.fits && wrote
	default:
		wrote = t.applyBelow(in, v)
	}
	t.used--
	return wrote
}

func (t *Patch) resume(p *plan, v reflect.Value) (wrote bool) {
	t.fresh(func() { wrote = t.apply(p, v) })
	return wrote
}

// applyBelow takes the step of the next instruction, in, from v.
func (t *Patch) applyBelow(in *instruction, v reflect.Value) (wrote bool) {
	var part reflect.Value
	switch {
	case in.key.IsValid():
		t.next++
		for t.more(in.depth + 1) {
			wrote = t.applyToEntry(in.from, v, in.key) || wrote
		}
		return wrote
	case in.held != nil && !v.IsNil() && v.Elem().Type() == in.held.typ:
		part = unbox(v)
	case in.held == nil && (v.Kind() == reflect.Struct || in.index < v.Len()):
		part = in.in(v)
	default:
		return t.skip()
	}
	t.next++
	for t.more(in.depth + 1) {
		wrote = t.apply(in.to(), part) || wrote
	}
	if in.held != nil {
		v.Set(part)
	}
	return wrote
}

func (t *Patch) applyToEntry(p *plan, m, key reflect.Value) (wrote bool) {
	in := &t.instructions[t.next]
	value := in.value
	switch {
	case in.from == nil && in.op == patch.Delete:
		t.next++
		n := m.Len()
		m.SetMapIndex(key, reflect.Value{})
		t.fits = t.fits && m.Len() < n
		return m.Len() < n
	case in.from == nil && in.op == patch.Set:
		t.next++
	default:
		value = t.pool.lookup(p, m, key)
		if !value.IsValid() && p.elem.shape.Kind == schema.Map {
			value = t.pool.get(p.elem)
		}
		if !value.IsValid() {
			return t.skip()
		}
		if !t.apply(p.elem, value) {
			return false
		}
	}
	if m.IsNil() {
		m.Set(reflect.MakeMap(p.typ))
	}
	m.SetMapIndex(key, value)
	return true
}

// applyConverted changes a part of a converted value. Its writer, such as a tool, saw only the stored form.
func (t *Patch) applyConverted(p *plan, v reflect.Value) (wrote bool) {
	if p.optional() && v.IsNil() {
		return t.skip()
	}
	first, result := t.next, copyOf(v)
	depth := t.instructions[first].depth
	err := p.remake(result, func(stored reflect.Value) error {
		var c Cloner
		p.elem.clone(&c, stored)
		// The value need be valid only after all that is done to it.
		for c.err == nil && t.more(depth) && (t.instructions[t.next].from != nil || t.instructions[t.next].op == patch.Splice) {
			wrote = t.apply(p.elem, stored) || wrote
		}
		return c.err
	})
	switch {
	case t.next == first:
		return t.skip()
	case err != nil:
		t.fits = false
		return false
	}
	p.assign(v, result)
	return wrote
}

// overwrite is dst = src, but for the local fields and mutexes in their own memory.
func (p *plan) overwrite(dst, src reflect.Value) {
	if p.kind() != schema.Struct || p.holds&(holdsLocal|holdsMutex) == 0 {
		p.assign(dst, src)
		return
	}
	for _, f := range p.fields {
		f.overwrite(fieldOf(dst, f.index), fieldOf(src, f.index))
	}
}
