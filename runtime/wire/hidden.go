package wire

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/internal/patch"
	"github.com/syncgen/syncgen/internal/schema"
)

// hidden protects the values in fields that this binary lacks. Such a value stays with
// its key or index in the log, so a transaction must not move the struct that it is in.
// A patch cannot tell a move from a removal and an addition.
type hidden struct {
	// fields has, for each struct in which a non-zero value was skipped, that field's name.
	fields map[*plan]string
	// within caches the structs among those that a type can hold.
	within map[*plan][]*plan

	// These are about the current transaction.
	removed, added traffic
	edits          []edit
	err            error
}

// traffic is the structs that a transaction removes, or those that it adds.
type traffic struct {
	// paths gives one for each type, and values has their fields, as far as those are known.
	paths  map[*plan]string
	values map[fieldValue]bool
}

func newTraffic() traffic { return traffic{map[*plan]string{}, map[fieldValue]bool{}} }

func (h *hidden) note(p *plan, field string) {
	if _, known := h.fields[p]; known {
		return
	}
	if h.fields == nil {
		h.fields, h.removed, h.added = map[*plan]string{}, newTraffic(), newTraffic()
	}
	h.fields[p], h.within = field, map[*plan][]*plan{}
}

// structsIn returns the structs with hidden values that a value of plan p can hold.
func (h *hidden) structsIn(p *plan) []*plan {
	if h.fields == nil {
		return nil
	}
	found, ok := h.within[p]
	if !ok {
		found = slices.DeleteFunc(p.reachable(), func(q *plan) bool { return h.fields[q] == "" })
		h.within[p] = found
	}
	return found
}

// isIn reports whether a struct with hidden values can be replaced within the places.
func (h *hidden) isIn(places []place) bool {
	return h.fields != nil && slices.ContainsFunc(places, func(at place) bool {
		return at.extent != someParts && (at.from == nil || len(h.structsIn(at.to())) > 0)
	})
}

// reachable returns p and the plans of all that its stored form can hold.
func (p *plan) reachable() []*plan {
	all, seen := []*plan{p}, map[*plan]bool{p: true}
	for i := 0; i < len(all); i++ {
		for _, part := range append(all[i].parts(), all[i].elem) {
			if part != nil && !seen[part] {
				all, seen[part] = append(all, part), true
			}
		}
	}
	return all
}

// remove notes that the patch removes a value, which is invalid if it is not known.
func (h *hidden) remove(d *differ, p *plan, old reflect.Value) {
	structs := h.structsIn(p)
	if len(structs) == 0 {
		return
	}
	if old.IsValid() {
		var e Encoder
		p.encode(&e, old)
		structs = h.structsOf(p, e.buf, h.removed)
	}
	h.record(d, h.removed, structs)
}

// add notes that the patch adds a value.
func (h *hidden) add(d *differ, p *plan, encoded []byte) {
	if len(h.structsIn(p)) > 0 {
		h.record(d, h.added, h.structsOf(p, encoded, h.added))
	}
}

// edit notes that the patch changes a struct where it is.
func (h *hidden) edit(d *differ, p *plan, old, now reflect.Value) {
	if h.fields[p] != "" && len(d.path) > 0 { // The state itself goes nowhere.
		h.edits = append(h.edits, newEdit(p, format(d.steps(len(d.path))), old, now))
	}
}

// structsOf returns the structs with hidden values of which an encoded value has one, and
// notes their fields in t.
func (h *hidden) structsOf(p *plan, encoded []byte, t traffic) (structs []*plan) {
	s := scanner{Reader: cbor.NewReader(encoded), onStruct: func(p *plan, data []byte) {
		if h.fields[p] == "" {
			return
		}
		for _, value := range fieldValues(p, data) {
			t.values[value] = true
		}
		if !slices.Contains(structs, p) {
			structs = append(structs, p)
		}
	}}
	s.scan(view{plan: p})
	return structs
}

func (h *hidden) record(d *differ, t traffic, structs []*plan) {
	for _, p := range structs {
		if t.paths[p] == "" {
			t.paths[p] = format(d.steps(len(d.path)))
		}
		if from, to := h.removed.paths[p], h.added.paths[p]; from != "" && to != "" {
			h.refuseMove(p, from, to)
		}
	}
}

func (h *hidden) refuseMove(p *plan, from, to string) {
	h.refuse(p, fmt.Sprintf("removes a value at %s and adds one at %s", from, to))
}

func (h *hidden) refuse(p *plan, action string) {
	if h.err == nil {
		h.err = fmt.Errorf("the call %s, which could lose or misplace the field %s of %s, and that field is %w",
			action, h.fields[p], p.shape, schema.ErrNewer)
	}
}

// checkPath refuses an operation within an element of a list, since that may stand for
// another element having taken its place.
func (h *hidden) checkPath(d *differ) {
	for i := d.shared; h.fields != nil && i < len(d.path); i++ {
		if from := d.path[i].from; from.shape.Kind == schema.Slice {
			h.refuseList(d, from, i)
		}
	}
}

func (h *hidden) refuseList(d *differ, list *plan, depth int) {
	if structs := h.structsIn(list); len(structs) > 0 && h.err == nil {
		h.refuse(structs[0], "changes the list "+format(d.steps(depth))+" other than by an append or an unambiguous deletion")
	}
}

// checkEdits allows appends, and deletions that could not as well be of other elements.
func (h *hidden) checkEdits(d *differ, at *place, p *plan, edits []patch.Edit) {
	if len(h.structsIn(p)) == 0 {
		return
	}
	n := at.old.Len()
	var c comparer
	for _, e := range edits {
		ambiguous, end := e.Add > 0 && e.At < n, e.At+e.Cut
		for i := e.At; i < end && !ambiguous; i++ {
			cut := at.element(i)
			h.remove(d, p.elem, cut)
			ambiguous = e.At > 0 && c.equalValues(p.elem, cut, at.element(e.At-1)) ||
				end < n && c.equalValues(p.elem, cut, at.element(end))
		}
		if ambiguous {
			h.refuseList(d, p, len(d.path))
		}
	}
}

// endTransaction returns why the patches since its last call must not be sent, or nil.
func (h *hidden) endTransaction() error {
	if h.fields == nil {
		return nil
	}
	for _, e := range h.edits {
		if e.resembles(e.after, h.removed.values) {
			h.refuseMove(e.of, h.removed.paths[e.of], e.path)
		} else if e.resembles(e.before, h.added.values) {
			h.refuseMove(e.of, e.path, h.added.paths[e.of])
		}
	}
	err := h.err
	h.removed, h.added, h.edits, h.err = newTraffic(), newTraffic(), nil, nil
	return err
}
