package wire

import (
	"reflect"
	"unsafe"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/internal/patch"
)

// length returns the length of a slice, or 0 for the zero Value.
func length(list reflect.Value) int {
	if !list.IsValid() {
		return 0
	}
	return list.Len()
}

// element returns an element of the slice that was at the place.
func (at *place) element(i int) reflect.Value {
	back := at.old.Len() - length(at.back)
	switch {
	case i < length(at.front):
		return at.front.Index(i)
	case i >= back:
		return at.back.Index(i - back)
	}
	return at.old.Index(i)
}

// matchFrom is match from an index of each of two slices.
func (d *differ) matchFrom(p *plan, old reflect.Value, i int, now reflect.Value, j, n int) int {
	if n == 0 {
		return 0
	}
	size := int(p.elem.typ.Size())
	return d.match(p.elem, unsafe.Add(old.UnsafePointer(), i*size), unsafe.Add(now.UnsafePointer(), j*size), n)
}

// ends writes the changes to a slice whose middle the call has left alone.
func (d *differ) ends(at *place, p *plan, now reflect.Value) {
	front := length(at.front)
	middle := at.old.Len() - front - length(at.back)
	// Where the middle now starts is judged by values, so that every process agrees on it.
	// If it is nowhere else, it must be at the very front.
	start := min(front, now.Len()-middle)
	for start > 0 && d.matchFrom(p, at.old, front, now, start, middle) < middle {
		start--
	}
	first := len(d.edits)
	d.align(p, at.front, 0, now, 0, start)
	d.align(p, at.back, front+middle, now, start+middle, now.Len())
	d.splice(at, p, now, first)
}

// align turns old, which was a slice's elements from index offset on, into now[from:to].
// It writes the changes within elements, and leaves the rest in d.edits.
func (d *differ) align(p *plan, old reflect.Value, offset int, now reflect.Value, from, to int) {
	first := len(d.edits)
	d.shallow = len(d.path) > comparedDepth
	d.edits = patch.Align(d.edits, length(old), to-from, func(i, j, n int) int {
		return d.matchFrom(p, old, i, now, from+j, n)
	})
	d.shallow = false

	edits := d.edits[first:]
	if p.elem.hasParts() {
		edits = patch.Pair(edits, func(i, j int) {
			d.follow(hop{from: p, index: offset + i}, p.elem, old.Index(i), now.Index(from+j))
		})
	}
	for i := range edits {
		edits[i].At += offset
	}
	d.edits = append(d.edits[:first], edits...) // The lists within elements may have moved d.edits.
}

// splice writes the edits from d.edits[first] on, which turn the slice that was at a place into now.
func (d *differ) splice(at *place, p *plan, now reflect.Value, first int) {
	edits := d.edits[first:]
	d.edits = d.edits[:first]
	if len(edits) == 0 {
		return
	}
	d.hidden.checkEdits(d, at, p, edits)
	d.begin(patch.Splice)
	added, major := 0, cbor.Array
	for _, e := range edits {
		added += e.Add
	}
	if p.holdsBytes() {
		major = cbor.Bytes
	}
	d.out.buf = cbor.AppendHead(patch.AppendEdits(d.out.buf, edits), major, uint64(added))

	for from, to := range patch.Added(edits) {
		if p.holdsBytes() {
			d.out.buf = append(d.out.buf, now.Bytes()[from:to]...)
			continue
		}
		for i := from; i < to; i++ {
			d.push(hop{from: p, index: i}) // It is only for an error's path.
			d.value(p.elem, now.Index(i))
			d.pop()
		}
	}
}
