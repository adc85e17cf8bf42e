package replica

import (
	"fmt"
	"reflect"

	"github.com/syncgen/syncgen/runtime/internal/typed"
)

// A Migration leads to a program's version from the one before it.
type Migration struct {
	// From returns the earlier version's program. It calls fill on that version's initial
	// state, from which it takes the local fields.
	From    func(fill func(initial reflect.Value)) (*Program, error)
	Convert func(old typed.State) (typed.State, error)
}

// MigrationFrom returns the program of a stored version, and the function that leads from
// its states to p's. initial is the opener's.
func (p *Program) MigrationFrom(stored int, initial typed.State) (*Program, func(typed.State) (typed.State, error), error) {
	if p.Previous == nil {
		return nil, nil, errNoMigration(stored)
	}
	old, err := p.Previous.From(func(to reflect.Value) { copySameFields(to, initial.Struct()) })
	if err != nil {
		return nil, nil, err
	}
	step := func(state typed.State) (typed.State, error) {
		next, err := p.Previous.run(old, state)
		if err != nil {
			return nil, fmt.Errorf("the migration from version %d failed, and nothing was changed: %w", old.Schema.State.Version, err)
		}
		return next, nil
	}
	switch version := old.Schema.State.Version; {
	case stored == version:
		return old, step, nil
	case stored > version:
		return nil, nil, errNoMigration(stored)
	}
	oldest, earlier, err := old.MigrationFrom(stored, initial)
	return oldest, func(state typed.State) (typed.State, error) {
		state, err := earlier(state)
		if err != nil {
			return nil, err
		}
		if old.MakeMaps != nil { // as if that version had been stored
			old.MakeMaps(state)
		}
		return step(state)
	}, err
}

func (m *Migration) run(from *Program, old typed.State) (_ typed.State, err error) {
	defer Catch(&err)
	if err := from.Complete(old); err != nil {
		return nil, err
	}
	return m.Convert(old)
}

func errNoMigration(stored int) error {
	return fmt.Errorf("%w: it is at version %d, and this binary has no //syncgen:migrate function from there", ErrIncompatible, stored)
}

// copySameFields copies the fields that two structs both have, by name and type.
func copySameFields(to, from reflect.Value) {
	for f, value := range to.Fields() {
		if source, ok := from.Type().FieldByName(f.Name); ok && source.Type == f.Type && len(source.Index) == 1 {
			settable(value).Set(settable(from.Field(source.Index[0])))
		}
	}
}
