package wire

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/syncgen/syncgen/internal/schema"
)

// locate returns a version of err, from a failed pass over *root, that names the
// path of the fault.
func locate[T any](root *T, err error) error {
	return new(search).run(reflect.ValueOf(root), err)
}

// A search walks a value slowly, keeping the path, until it meets a fault.
type search struct {
	levels
	path      []step
	ancestors map[span]int // the length of the path at which each was entered
	shared    uintptr      // an address that two spans hold, or 0
	holder    string       // the path to the first of them
	stranger  reflect.Type // a type that an interface could not hold, or nil
}

// A step is a name, a field, an index or a map key. It is formatted only if it is shown.
type step struct {
	name, field string
	index       int
	key         reflect.Value
}

// run returns the first fault under the pointer root, or else fallback.
func (s *search) run(root reflect.Value, fallback error) error {
	t := root.Type().Elem()
	p := registry.near(t).plan(t)
	if p.err != nil {
		return fallback
	}
	if stranger, ok := errors.AsType[strangerError](fallback); ok {
		s.stranger = stranger.got
	}
	s.path, s.ancestors = []step{rootStep(t)}, map[span]int{}
	if err := s.enter(valueSpan(root), func() error { return s.walk(p, root.Elem()) }); err != nil {
		return err
	}
	return fallback
}

func rootStep(t reflect.Type) step {
	name, _, _ := strings.Cut(t.Name(), "[")
	if name == "" {
		name = "(" + t.String() + ")"
	}
	return step{name: name}
}

func (s *search) enter(at span, inside func() error) error {
	if at.size == 0 {
		return nil
	}
	if n, ok := s.ancestors[at]; ok {
		return fmt.Errorf("%w: %s leads back to %s; store a key or an index instead", errCycle, format(s.path), format(s.path[:n]))
	}
	if at.contains(s.shared) {
		if s.holder != "" {
			return fmt.Errorf("%w, but %s and %s share memory; store a copy, a key or an index instead", ErrShared, s.holder, format(s.path))
		}
		s.holder = format(s.path)
	}
	s.ancestors[at] = len(s.path)
	defer delete(s.ancestors, at)
	return inside()
}

func (s *search) here(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", format(s.path), err)
}

func (s *search) follow(next step, p *plan, v reflect.Value) error {
	s.path = append(s.path, next)
	err := s.walk(p, v)
	s.path = s.path[:len(s.path)-1]
	return err
}

func (s *search) walk(p *plan, v reflect.Value) (err error) {
	switch {
	case s.Deep():
		s.fresh(func() { err = s.walk(p, v) })
	case p.via == nil:
		s.used++
		err = s.walkKind(p, v)
		s.used--
	case s.shared == 0 && (!p.optional() || !v.IsNil()):
		_, err = p.readable(v, false)
		err = s.here(err)
	}
	return err
}

func (s *search) walkKind(p *plan, v reflect.Value) error {
	switch p.shape.Kind {
	case schema.OneOf, schema.Any:
		if v.IsNil() {
			return nil
		}
		if t := v.Elem().Type(); t == s.stranger && p.caseOf(t) == nil {
			return s.here(strangerError{t, p.typ})
		}
		if inner := p.held(v); inner.err == nil && !inner.flat {
			return s.walk(inner, unbox(v))
		}
	case schema.Array:
		return s.walkElems(p, v)
	case schema.Slice, schema.Map, schema.Pointer:
		if !v.IsNil() {
			return s.enter(valueSpan(v), func() error { return s.walkElems(p, v) })
		}
	case schema.Struct:
		for _, f := range p.fields {
			if err := s.follow(step{field: f.goName}, f.plan, fieldOf(v, f.index)); err != nil {
				return err
			}
		}
	case schema.CBOR, schema.Binary, schema.Text:
		if s.shared == 0 {
			_, _, err := roundTrip(p.shape.Kind, p.marshaler(v))
			return s.here(err)
		}
	}
	return nil
}

func (s *search) walkElems(p *plan, v reflect.Value) error {
	switch {
	case p.shape.Kind == schema.Pointer:
		return s.walk(p.elem, v.Elem())
	case p.shape.Kind == schema.Map:
		for key, value := range p.entries(v) {
			if s.shared == 0 && !p.key.plain {
				if err := p.key.checkKeyValue(key); err != nil {
					return s.here(err)
				}
			}
			if err := s.follow(step{key: key}, p.elem, value); err != nil {
				return err
			}
		}
	case !p.elem.plain:
		for i := range v.Len() {
			if err := s.follow(step{index: i}, p.elem, v.Index(i)); err != nil {
				return err
			}
		}
	}
	return nil
}

// format writes a path as Go would, less the middle of a long one.
func format(path []step) string {
	const ends = 8
	if len(path) > 3*ends {
		path = slices.Concat(path[:ends], []step{{name: "…"}}, path[len(path)-ends:])
	}
	var b strings.Builder
	for _, s := range path {
		switch {
		case s.name != "":
			b.WriteString(s.name)
		case s.field != "":
			b.WriteString("." + s.field)
		case !s.key.IsValid():
			fmt.Fprintf(&b, "[%d]", s.index)
		case s.key.Kind() == reflect.String:
			fmt.Fprintf(&b, "[%.40q]", s.key.String())
		default:
			fmt.Fprintf(&b, "[%v]", s.key)
		}
	}
	return b.String()
}
