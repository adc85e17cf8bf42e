package schema

import "strings"

// A Site is a place at which a state stores a boolean, number or string.
type Site struct {
	// Path is as in a [Change].
	Path string
	Type *Type

	holder *Type  // the innermost type with members on the path, if there is one
	within string // the path from there
}

// Declaration returns a value that is equal for the sites that one field gives
// rise to, whichever path leads to them.
func (s Site) Declaration() Site { return Site{holder: s.holder, within: s.within} }

// Sites returns a site for each such declaration, by a shortest path.
func (s *State) Sites() []Site {
	var sites []Site
	entered := map[Site]bool{}
	for queue := []Site{{Type: s.Type}}; len(queue) > 0; queue = queue[1:] {
		at := queue[0]
		// A container is entered once for each declaration, since it may contain itself.
		key := Site{Type: at.Type}
		if !at.Type.Kind.hasMembers() {
			key.holder, key.within = at.holder, declared(at.within)
		}
		if at.isLeaf() {
			sites = append(sites, at.trimmed())
		} else if !entered[key] {
			entered[key], queue = true, append(queue, at.below()...)
		}
	}
	return sites
}

// declared cuts the steps into containers off a path.
func declared(path string) string {
	for {
		rest := strings.TrimSuffix(strings.TrimSuffix(path, "[]"), "[key]")
		if rest == path {
			return path
		}
		path = rest
	}
}

// Site returns the site at a path, and whether there is one.
func (s *State) Site(path string) (Site, bool) {
	for queue := []Site{{Type: s.Type}}; len(queue) > 0; queue = queue[1:] {
		at := queue[0]
		switch trimmed := at.trimmed(); {
		case at.isLeaf() && trimmed.Path == path:
			return trimmed, true
		case strings.HasPrefix(path, trimmed.Path):
			queue = append(queue, at.below()...)
		}
	}
	return Site{}, false
}

func (s Site) isLeaf() bool {
	return s.Type.Kind.number() || s.Type.Kind == String || s.Type.Kind == Bool
}

// trimmed takes the dot off the front of a path.
func (s Site) trimmed() Site {
	s.Path = strings.TrimPrefix(s.Path, ".")
	return s
}

// below returns the places one step below s. A pointer takes no step.
func (s Site) below() []Site {
	t := s.Type
	for seen := map[*Type]bool{}; t.Kind == Pointer && t.Elem.Kind == Pointer; t = t.Elem {
		if seen[t] {
			return nil
		}
		seen[t] = true
	}
	var places []Site
	add := func(step string, t, holder *Type, within string) {
		places = append(places, Site{s.Path + step, t, holder, within + step})
	}
	switch t.Kind {
	case Pointer:
		add("", t.Elem, s.holder, s.within)
	case Map:
		add("[key]", t.Key, s.holder, s.within)
		fallthrough
	case Array, Slice:
		add("[]", t.Elem, s.holder, s.within)
	}
	for _, f := range t.Fields {
		add(t.Kind.step(f.Name), f.Type, t, "")
	}
	return places
}
