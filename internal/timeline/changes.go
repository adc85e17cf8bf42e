package timeline

import (
	"bytes"
	"slices"

	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/patch"
	"github.com/syncgen/syncgen/internal/render"
	"github.com/syncgen/syncgen/internal/schema"
)

// A filter tells which operations concern the part at a path. It is for one typing.
type filter struct {
	path render.Path
	// stored has the stored forms of the path's steps, and nil for those that make no sense.
	stored map[filterStep][]byte
}

type filterStep struct {
	index int
	from  *schema.Type
}

// A relation says where an operation lies, seen from a filter's path.
type relation uint8

const (
	apart relation = iota
	within
	above
)

func (f *filter) relation(t render.Type, op patch.Op) relation {
	taken := 0
	for _, step := range op.Path {
		if taken == len(f.path) {
			break
		}
		from := t.Indirect()
		if !from.Shape.Kind.HasCases() {
			if want := f.step(taken, from); want == nil || !step.Is(want) {
				return apart
			}
			taken++
		}
		t = from.After(step.Data)
		if t.Shape == nil {
			return apart
		}
	}
	if taken < len(f.path) {
		return above
	}
	return within
}

func (f *filter) step(index int, from render.Type) []byte {
	key := filterStep{index, from.Shape}
	data, known := f.stored[key]
	if !known {
		if parsed, err := from.ParseStep(f.path[index]); err == nil {
			data = parsed
		}
		f.stored[key] = data
	}
	return data
}

// applyNoting is apply, and returns the changes within the filter's path. It costs the
// size of those changes, not that of the state or of the part.
func (s *State) applyNoting(piece *journal.Batch, f *filter) (changes []render.Difference, err error) {
	writer, nearest := s.writer(piece), apart
	for op, err := range patch.Ops(writer, patchOf(piece)) {
		if err != nil {
			return nil, errPatch(piece, err)
		}
		nearest = max(nearest, f.relation(s.root, op))
	}
	switch nearest {
	case apart:
		return nil, s.apply(piece)
	case above: // The part may have been replaced, or have moved in its list.
		_, old := s.find(f.path)
		err = s.apply(piece)
		if path, now := s.find(f.path); !render.Same(old, now) {
			changes = []render.Difference{{Path: path, Old: old, New: now}}
		}
		return changes, err
	}
	s.Revision, s.Time = piece.End(), piece.When()
	for op := range patch.Ops(writer, bytes.Clone(patchOf(piece))) { //nolint:errcheck // The first pass has found no error.
		if f.relation(s.root, op) == within {
			changes = append(changes, s.applyOp(writer, op)...)
		} else {
			s.stored.ApplyOp(writer, op)
		}
	}
	return changes, nil
}

// find returns the usual spelling of a path, and the value there or nil.
func (s *State) find(path render.Path) (render.Path, *render.Value) {
	p, err := s.locate(path)
	if err != nil {
		return path, nil
	}
	return p.path, s.valueAt(p)
}

// applyOp applies one operation, and returns what it has changed.
func (s *State) applyOp(writer *schema.Type, op patch.Op) (changes []render.Difference) {
	steps := op.Path
	if n := len(steps); n > 0 && (steps[n-1].From.IsBytes() || steps[n-1].From.Kind.HasCases() && op.Kind == patch.Set) {
		steps = steps[:n-1] // Bytes are shown whole, and a case's value with its name.
	}
	p, shown := s.placeOf(steps)
	switch {
	case !shown:
	case op.Kind == patch.Splice && !op.Type.IsBytes():
		changes = s.spliced(p, op)
	default:
		changes = []render.Difference{{Path: p.path, Old: s.valueAt(p)}}
		s.stored.ApplyOp(writer, op)
		changes[0].New = s.valueAt(p)
		if render.Same(changes[0].Old, changes[0].New) {
			return nil
		}
		return changes
	}
	s.stored.ApplyOp(writer, op)
	return changes
}

// spliced returns the elements that a splice is about to remove, under their old indexes,
// and those that it adds, under their new ones.
func (s *State) spliced(list place, op patch.Op) (changes []render.Difference) {
	t := list.typ.Indirect()
	element := func(i int) place {
		step := patch.Step{From: op.Type, Data: cbor.AppendInt(nil, int64(i))}
		return place{path: list.path.With(t.StepText(step.Data)), steps: append(slices.Clip(list.steps), step), typ: t.Elem()}
	}
	items := cbor.NewReader(op.Value)
	items.Array()
	shift := 0
	for _, e := range op.Edits {
		for i := e.At; i < e.At+e.Cut; i++ {
			p := element(i)
			old := s.valueAt(p)
			if old == nil {
				return nil // The splice does not fit, and is skipped.
			}
			changes = append(changes, render.Difference{Path: p.path, Old: old})
		}
		for i := range e.Add {
			p := element(e.At + shift + i)
			changes = append(changes, render.Difference{Path: p.path, New: s.value(p.typ, items.Raw())})
		}
		shift += e.Add - e.Cut
	}
	return changes
}
