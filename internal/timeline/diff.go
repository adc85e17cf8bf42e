package timeline

import (
	"bytes"
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/syncgen/syncgen/internal/render"
	"github.com/syncgen/syncgen/internal/schema"
)

// Diff yields the innermost differences between two states, within a path that at least
// one of them must have.
func Diff(from, to *State, path render.Path) (iter.Seq[render.Difference], error) {
	a, fromErr := from.locate(path)
	b, toErr := to.locate(path)
	if fromErr != nil && toErr != nil {
		return nil, toErr
	}
	return func(yield func(render.Difference) bool) { diff(from.outlineAt(a), to.outlineAt(b), yield) }, nil
}

// maxDescent bounds the recursion on a long linked list.
const maxDescent = 8

// diff goes down through structs and maps, so that only the parts that differ are encoded.
// Either outline may be nil. It reports whether to go on.
func diff(old, now *Outline, yield func(render.Difference) bool) bool {
	if old == nil && now == nil {
		return true
	}
	if old == nil || now == nil || !sameForm(old, now) {
		for d := range render.DiffAt(cmp.Or(now, old).Path, wholeValue(old), wholeValue(now)) {
			if !yield(d) {
				return false
			}
		}
		return true
	}
	for _, step := range differingSteps(old, now) {
		if !diff(old.part(step), now.part(step), yield) {
			return false
		}
	}
	return true
}

func sameForm(a, b *Outline) bool {
	kind := a.Type.Shape.Kind
	return (kind == schema.Struct || kind == schema.Map) && kind == b.Type.Shape.Kind && a.Case == b.Case &&
		a.state.Version == b.state.Version && a.Len > 0 && b.Len > 0 && len(b.Path) < maxDescent
}

func wholeValue(o *Outline) *render.Value {
	if o == nil {
		return nil
	}
	return o.Value(math.MaxInt)
}

// differingSteps returns, in their stored order, the steps to the parts that may differ.
func differingSteps(old, now *Outline) (steps [][]byte) {
	shared := 0
	for step := range now.steps() {
		a, inBoth := old.place(step)
		b, _ := now.place(step)
		if inBoth {
			shared++
		}
		if !inBoth || !a.Same(b) {
			steps = append(steps, bytes.Clone(step))
		}
	}
	if shared < old.Len {
		for step := range old.steps() {
			if _, kept := now.place(step); !kept {
				steps = append(steps, bytes.Clone(step))
			}
		}
	}
	slices.SortFunc(steps, bytes.Compare)
	return steps
}
