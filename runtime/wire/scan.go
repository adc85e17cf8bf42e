package wire

import (
	"github.com/syncgen/syncgen/internal/cbor"
	"github.com/syncgen/syncgen/internal/patch"
	"github.com/syncgen/syncgen/internal/schema"
)

// A scanner finds the structs in encoded data, and their fields that this binary lacks.
type scanner struct {
	cbor.Reader
	levels
	onStruct func(p *plan)
	// onHidden is called for a field that is unknown, not dropped, and not known to be zero.
	onHidden func(p *plan, field string)
}

// A view is a stored value's type as three parties have it. Any may be nil. own says
// which fields are dropped, and writer tells whether an unknown one is zero.
type view struct {
	plan        *plan
	own, writer *schema.Type
}

// part returns the view of a field or case by its name, or else of an element.
func (v view) part(p *plan, name string) view {
	part := func(t *schema.Type) *schema.Type {
		switch {
		case t == nil:
			return nil
		case t.Kind == schema.Struct || t.Kind.HasCases():
			return t.Case(name)
		}
		return t.Elem
	}
	return view{p, part(v.own), part(v.writer)}
}

// container returns the view that is past pointers and conversions.
func (v view) container() view {
	if v.plan == nil {
		return v
	}
	return view{v.plan.container(), patch.Target(v.own), patch.Target(v.writer)}
}

// member reads the name of a field or case, and returns its view.
func (s *scanner) member(v view) (_ view, name string) {
	raw := s.Bytes()
	if v.plan.cases != nil {
		if c := v.plan.caseNamed(string(raw)); c != nil {
			return v.part(c.plan, c.name), ""
		}
		return view{}, ""
	}
	if i := v.plan.fieldStoredAs(raw); i >= 0 {
		return v.part(v.plan.fields[i].plan, v.plan.fields[i].name), ""
	}
	if name = string(raw); v.own != nil && v.own.Drops(name) {
		return view{}, ""
	}
	return v.part(nil, name), name
}

// zero reads a value, and reports whether it is known to be zero.
func (s *scanner) zero(writer *schema.Type) bool {
	raw := s.Raw()
	return writer != nil && schema.IsZero(writer, raw)
}

func (s *scanner) scan(v view) {
	if s.Deep() {
		s.fresh(func() { s.scan(v) })
		return
	}
	v = v.container()
	s.used++
	switch major, _ := s.Peek(); {
	case v.plan == nil:
		s.Raw()
	case major == cbor.Map && v.plan.kind() == schema.Struct:
		s.scanStruct(v)
	case major == cbor.Map && v.plan.kind() == schema.Map:
		for n := s.Map(); n > 0 && s.Err() == nil; n-- {
			s.Raw()
			s.scan(v.part(v.plan.elem, ""))
		}
	case major == cbor.Array && v.plan.cases != nil:
		s.Tuple(2)
		held, _ := s.member(v)
		s.scan(held)
	case major == cbor.Array && v.plan.elem != nil:
		for n := s.Array(); n > 0 && s.Err() == nil; n-- {
			s.scan(v.part(v.plan.elem, ""))
		}
	default: // This takes tags too, which mark times, marshalled values and pointers to nil.
		s.Raw()
	}
	s.used--
}

func (s *scanner) scanStruct(v view) {
	if s.onStruct != nil {
		s.onStruct(v.plan)
	}
	for n := s.Map(); n > 0 && s.Err() == nil; n-- {
		if field, unknown := s.member(v); unknown == "" {
			s.scan(field)
		} else if !s.zero(field.writer) {
			s.onHidden(v.plan, unknown)
		}
	}
}

// scanPatch is scan for the paths and values of a patch.
func (s *scanner) scanPatch(root view) {
	for path := []view{root}; len(s.Rest()) > 0; {
		head := patch.ReadHead(&s.Reader, len(path)-1)
		path = path[:head.Shared+1]
		for i := 1; i <= head.Steps && s.Err() == nil; i++ {
			path = append(path, s.scanStep(path[len(path)-1].container(), head.Kind == patch.Set && i == head.Steps))
		}
		if head.Kind == patch.Splice {
			s.Raw()
		}
		if head.Kind != patch.Delete {
			s.scan(path[len(path)-1])
		}
	}
}

// scanStep reads a step from v. If isSet is true, the value that is set there follows.
func (s *scanner) scanStep(v view, isSet bool) view {
	switch {
	case v.plan == nil:
		s.Raw()
		return view{}
	case v.plan.kind() != schema.Struct && v.plan.cases == nil:
		s.Raw()
		return v.part(v.plan.elem, "")
	}
	member, unknown := s.member(v)
	if ahead := *s; unknown != "" && (!isSet || !ahead.zero(member.writer)) {
		s.onHidden(v.plan, unknown)
	}
	return member
}
