package verify

import (
	"slices"

	"github.com/syncgen/syncgen/internal/declhash"
)

// MayNeedNil reports whether a map field must stay nil in a new state, although syncgen
// chose to start it empty. That is so if a changed method compares it with nil, and
// none that lacks such a test writes to it. changed holds the Go names of those methods.
func (s *Source) MayNeedNil(field string, changed []string) bool {
	s.once.Do(s.read)
	tests := func(method string) bool {
		return slices.Contains(changed, method) && comparesWithNil(s.decls, method, field)
	}
	return slices.ContainsFunc(changed, tests) && !slices.ContainsFunc(s.MapFillers[field], func(method string) bool { return !tests(method) })
}

// NowTests reports whether a mutator, given by its id and its Go name, has changed and now
// compares a map field with nil. The map must then not be made for it.
func (s *Source) NowTests(id, method, field string) bool {
	return !s.Verified(id) && comparesWithNil(s.decls, method, field)
}

// comparesWithNil reports whether a function, or one that it mentions however indirectly,
// compares a field with nil. It goes by names alone.
func comparesWithNil(decls []declhash.Decl, function, field string) bool {
	seen := map[string]bool{}
	for queue := []string{function}; len(queue) > 0; queue = queue[1:] {
		name := queue[0]
		if seen[name] {
			continue
		}
		seen[name] = true
		for _, decl := range decls {
			if decl.Func != name {
				continue
			}
			if slices.Contains(decl.NilTests, field) {
				return true
			}
			queue = append(queue, decl.Calls...)
		}
	}
	return false
}
