package timeline

import (
	"cmp"
	"fmt"

	"github.com/syncgen/syncgen/internal/patch"
	"github.com/syncgen/syncgen/internal/render"
	"github.com/syncgen/syncgen/internal/schema"
)

// A place is where a path leads in a state.
type place struct {
	path  render.Path
	steps []patch.Step
	// typ has no Shape if the path goes through an interface that holds nothing.
	typ render.Type
	// missing is nil if there is a value at the place, and else says where the path leaves the state.
	missing error
}

// locate follows a path. It fails only if the path makes no sense for the state's type.
func (s *State) locate(path render.Path) (place, error) {
	p, at := place{typ: s.root}, s.stored.Root()
	for len(p.path) < len(path) {
		from := p.typ.Indirect()
		step, ok := patch.Step{From: from.Shape}, p.missing == nil
		if from.Shape.Kind.HasCases() {
			if ok {
				step, ok = at.Case(from.Shape)
			}
			if !ok || step.To() == nil {
				return place{path: path, missing: cmp.Or(p.missing, fmt.Errorf("%w in %s", ErrAbsent, p.path))}, nil
			}
		} else {
			var err error
			step.Data, err = from.ParseStep(path[len(p.path)])
			if err != nil && len(p.path) > 0 {
				err = fmt.Errorf("at %s: %w", p.path, err)
			}
			if err != nil {
				return place{}, err
			}
			p.path = append(p.path, from.StepText(step.Data))
		}
		p.steps, p.typ = append(p.steps, step), from.After(step.Data)
		if ok {
			at, ok = at.Part(step)
		}
		if !ok && p.missing == nil {
			p.missing = fmt.Errorf("%w at %s", ErrAbsent, p.path)
		}
	}
	return p, nil
}

// placeOf returns the place that the steps of an operation lead to. It reports false if
// they go through a field that has been dropped.
func (s *State) placeOf(steps []patch.Step) (_ place, ok bool) {
	p := place{steps: steps, typ: s.root}
	for _, step := range steps {
		from := p.typ.Indirect()
		if !from.Shape.Kind.HasCases() {
			p.path = append(p.path, from.StepText(step.Data))
		}
		p.typ = from.After(step.Data)
		if p.typ.Shape == nil {
			return place{}, false
		}
	}
	return p, true
}

// TypeAt returns the type of the part at a path, which need not be there.
func (s *State) TypeAt(path render.Path) (render.Type, error) {
	p, err := s.locate(path)
	if err == nil && p.typ.Shape == nil {
		err = p.missing
	}
	return p.typ, err
}

// Put changes the part at a path, in this copy alone. It adds a map's entry if need be, and
// removes one if data is nil.
func (s *State) Put(path render.Path, data []byte) error {
	p, err := s.locate(path)
	switch {
	case err != nil:
		return err
	case data == nil && p.missing != nil:
		return nil //nolint:nilerr // What is missing needs no removing.
	case p.typ.Shape == nil:
		return p.missing
	}
	op := patch.Op{Kind: patch.Set, Path: p.steps, Type: p.typ.Shape, Value: data}
	if data == nil {
		if len(p.steps) == 0 || p.steps[len(p.steps)-1].From.Kind != schema.Map {
			return fmt.Errorf("%s is no entry of a map, and cannot be removed by itself", p.path)
		}
		op.Kind = patch.Delete
	}
	if !s.stored.ApplyOp(s.root.Shape, op) {
		return p.missing
	}
	return nil
}

// valueAt returns the value at a place, or nil.
func (s *State) valueAt(p place) *render.Value {
	if p.missing != nil {
		return nil
	}
	data, ok := s.stored.At(p.steps)
	if !ok {
		return nil
	}
	return s.value(p.typ, data)
}
