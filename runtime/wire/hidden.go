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

	// These are about the current transaction. The maps give a path for each struct.
	removed, added map[*plan]string
	err            error
}

func (h *hidden) note(p *plan, field string) {
	if _, known := h.fields[p]; known {
		return
	}
	if h.fields == nil {
		h.fields, h.removed, h.added = map[*plan]string{}, map[*plan]string{}, map[*plan]string{}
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
		structs = h.structsOf(p, e.buf)
	}
	h.record(d, h.removed, structs)
}

// add notes that the patch adds a value.
func (h *hidden) add(d *differ, p *plan, encoded []byte) {
	if len(h.structsIn(p)) > 0 {
		h.record(d, h.added, h.structsOf(p, encoded))
	}
}

// structsOf returns the structs with hidden values of which an encoded value has one.
func (h *hidden) structsOf(p *plan, encoded []byte) (structs []*plan) {
	s := scanner{Reader: cbor.NewReader(encoded), onStruct: func(p *plan) {
		if h.fields[p] != "" && !slices.Contains(structs, p) {
			structs = append(structs, p)
		}
	}}
	s.scan(view{plan: p})
	return structs
}

func (h *hidden) record(d *differ, paths map[*plan]string, structs []*plan) {
	for _, p := range structs {
		if paths[p] == "" {
			paths[p] = format(d.steps(len(d.path)))
		}
		if h.removed[p] != "" && h.added[p] != "" {
			h.refuse(p, fmt.Sprintf("removes a value at %s and adds one at %s", h.removed[p], h.added[p]))
		}
	}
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
	err := h.err
	if h.fields != nil {
		h.err = nil
		clear(h.removed)
		clear(h.added)
	}
	return err
}
