package timeline

import (
	"iter"
	"slices"

	"github.com/syncgen/syncgen/internal/render"
	"github.com/syncgen/syncgen/internal/schema"
)

// ExceedsProgram reports whether the state now has fields that the log's program lacks.
func (l *Log) ExceedsProgram() bool {
	changes := schema.Compare(&schema.State{Type: l.currentTyping().root.Shape}, &schema.State{Type: l.Program.Schema.Type})
	return slices.ContainsFunc(changes, func(c schema.Change) bool { return c.Kind == schema.Removed })
}

// Unseen finds the first change from one state to another, within a path, that a program
// would not make in the same way. normalize returns a state as that program has it.
func Unseen(from, to *State, path render.Path, normalize func([]byte) ([]byte, error)) (_ render.Path, found bool, _ error) {
	retyped := *to // It may be older than a field, which it then gives its zero value.
	retyped.typing, to = from.typing, &retyped
	var seen [2]*State
	for i, s := range []*State{from, to} {
		whole, err := s.Get(nil)
		if err == nil {
			whole.Data, err = normalize(whole.Data)
		}
		if err == nil {
			seen[i], err = newState(s.typing, s.Revision, whole.Data)
		}
		if err != nil {
			return nil, false, err
		}
	}
	wanted, err := Diff(from, to, path)
	if err != nil {
		return nil, false, err
	}
	made, err := Diff(seen[0], seen[1], path)
	if err != nil {
		return path, true, nil // The path itself is one that the program lacks.
	}
	next, stop := iter.Pull(made)
	defer stop()
	for d := range wanted {
		if m, ok := next(); !ok || !slices.Equal(m.Path, d.Path) || !render.Same(m.New, d.New) {
			return d.Path, true, nil
		}
	}
	return nil, false, nil
}
