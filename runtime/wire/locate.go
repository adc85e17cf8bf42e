package wire

import (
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

// locateShared returns an error that names two paths from *root to addr.
func locateShared[T any](root *T, addr uintptr) error {
	s := search{shared: addr}
	return s.run(reflect.ValueOf(root), ErrShared)
}

// A search walks a value slowly, keeping the path, until it meets a fault.
type search struct {
	path      []step
	ancestors map[span]int // the length of the path at which each was entered
	shared    uintptr      // an address that two spans hold, or 0
	holder    string       // the path to the first of them
}

// A step is a name, an index or a map key. It is formatted only if it is shown.
type step struct {
	name  string
	index int
	key   reflect.Value
}

// run returns the first fault under the pointer root, or else fallback.
func (s *search) run(root reflect.Value, fallback error) error {
	t := root.Type().Elem()
	p := newPlan(homeOf(t), t)
	if p.err != nil {
		return fallback
	}
	name, _, _ := strings.Cut(t.Name(), "[")
	if name == "" {
		name = "(" + t.String() + ")"
	}
	s.path, s.ancestors = []step{{name: name}}, map[span]int{}
	if err := s.enter(valueSpan(root), func() error { return s.walk(p, root.Elem()) }); err != nil {
		return err
	}
	return fallback
}

// homeOf returns the package of the first named type in t.
func homeOf(t reflect.Type) string {
	for t.Name() == "" && hasElem(t) {
		t = t.Elem()
	}
	return t.PkgPath()
}

func (s *search) enter(at span, inside func() error) error {
	if at.size == 0 {
		return nil
	}
	if n, ok := s.ancestors[at]; ok {
		return fmt.Errorf("%w: %s leads back to %s; store a key or an index instead", errCycle, format(s.path), format(s.path[:n]))
	}
	if len(s.ancestors) > MaxDepth {
		return s.here(errDepth)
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

func (s *search) walk(p *plan, v reflect.Value) error {
	switch p.shape.Kind {
	case schema.Array:
		return s.walkElems(p, v)
	case schema.Slice, schema.Map, schema.Pointer:
		if !v.IsNil() {
			return s.enter(valueSpan(v), func() error { return s.walkElems(p, v) })
		}
	case schema.Struct:
		for _, f := range p.fields {
			if err := s.follow(step{name: "." + p.typ.Field(f.index).Name}, f.plan, fieldOf(v, f.index)); err != nil {
				return err
			}
		}
	case schema.CBOR, schema.Binary, schema.Text:
		if s.shared == 0 {
			_, _, err := roundTrip(p.shape.Kind, v.Addr())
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
				e := Encoder{inKey: true}
				if p.key.encode(&e, key); e.err != nil {
					return s.here(e.err)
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
