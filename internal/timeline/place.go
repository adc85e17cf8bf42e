package timeline

import (
	"cmp"
	"fmt"
	"iter"
	"math"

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
	// stored is nil if there is no value at the place. Then missing says where the path leaves the state.
	stored  *patch.Value
	missing error
}

// locate follows a path. It fails only if the path makes no sense for the state's type.
func (s *State) locate(path render.Path) (place, error) {
	p := place{typ: s.root, stored: s.stored}
	for len(p.path) < len(path) {
		from := p.typ.Indirect()
		step := patch.Step{From: from.Shape}
		if from.Shape.Kind.HasCases() {
			var ok bool
			step, ok = p.stored.Case(from.Shape)
			if !ok || step.To() == nil {
				return place{path: path, missing: cmp.Or(p.missing, fmt.Errorf("%w in %s", ErrAbsent, p.path))}, nil
			}
		} else {
			var err error
			step.Data, err = from.ParseStep(path[len(p.path)])
			if err != nil && len(p.path) > 0 {
				err = fmt.Errorf("at %s: %w", p.path, err)
			}
			if err != nil && splitsKey(p, path) {
				err = fmt.Errorf(`%w; a key with a dot in it goes in brackets, as in ["a.b"]`, err)
			}
			if err != nil {
				return place{}, err
			}
			p.path = append(p.path, from.StepText(step.Data))
		}
		p.steps, p.typ, p.stored = append(p.steps, step), from.After(step.Data), p.stored.Part(step)
		if p.stored == nil && p.missing == nil {
			p.missing = fmt.Errorf("%w at %s", ErrAbsent, p.path)
		}
	}
	return p, nil
}

// splitsKey reports whether a path has a dot on both sides of the key that has led to a place.
func splitsKey(p place, path render.Path) bool {
	n := len(p.path)
	return n > 0 && p.steps[len(p.steps)-1].From.Kind == schema.Map && path[n-1][0] == '.' && path[n][0] == '.'
}

// placeOf returns the place that the steps of an operation lead to. It reports false if
// they go through a field that has been dropped.
func (s *State) placeOf(steps []patch.Step) (_ place, ok bool) {
	p := place{path: make(render.Path, 0, len(steps)), steps: steps, typ: s.root, stored: s.stored}
	for _, step := range steps {
		from := p.typ.Indirect()
		if !from.Shape.Kind.HasCases() {
			p.path = append(p.path, from.StepText(step.Data))
		}
		p.typ, p.stored = from.After(step.Data), p.stored.Part(step)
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
	if p.stored == nil {
		return nil
	}
	return s.value(p.typ, p.stored.Encode(math.MaxInt))
}

// Get returns the part of the state at a path. It costs the size of that part. The error
// may wrap [ErrAbsent].
func (s *State) Get(path render.Path) (render.Value, error) {
	p, err := s.locate(path)
	if err := cmp.Or(err, p.missing); err != nil {
		return render.Value{}, err
	}
	return *s.valueAt(p), nil
}

// Diff yields the innermost differences between two states, within a path that at least
// one of them must have.
func Diff(from, to *State, path render.Path) (iter.Seq[render.Difference], error) {
	old, fromErr := from.locate(path)
	now, toErr := to.locate(path)
	if old.stored == nil && now.stored == nil {
		if fromErr != nil && toErr != nil {
			return nil, toErr
		}
		return nil, fmt.Errorf("%w, at either moment", cmp.Or(now.missing, old.missing))
	}
	path = now.path
	if now.stored == nil {
		path = old.path
	}
	return render.DiffAt(path, from.valueAt(old), to.valueAt(now)), nil
}
