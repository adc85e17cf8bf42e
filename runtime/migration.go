package runtime

import (
	"fmt"
	"reflect"

	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/runtime/internal/typed"
)

// A Migration is for generated code. It leads to S from earlier versions.
type Migration[S any] interface {
	into(codec *typed.Codec[S]) *migration
}

// MigrateFrom is for generated code. It makes a [Migration] of a function.
func MigrateFrom[Old, New any](old *Schema[Old], migrate func(Old) (New, error)) Migration[New] {
	return typedMigration[Old, New]{old, migrate}
}

type typedMigration[Old, New any] struct {
	old *Schema[Old]
	fn  func(Old) (New, error)
}

func (m typedMigration[Old, New]) into(codec *typed.Codec[New]) *migration {
	return &migration{
		from: func(initial reflect.Value) (*program, error) {
			old := new(Old)
			copySameFields(reflect.ValueOf(old).Elem(), initial)
			return newProgram(m.old, old)
		},
		convert: func(old typed.State) (typed.State, error) {
			next, err := m.fn(*typed.Unwrap[Old](old))
			return codec.Wrap(next), err
		},
	}
}

// A migration is a [Migration] without its types.
type migration struct {
	// from returns the earlier version's program, given the opener's initial state.
	from    func(initial reflect.Value) (*program, error)
	convert func(old typed.State) (typed.State, error)
}

// attach gives m a session at the version that the log is stored in. It returns a
// function that converts that session's state.
func (step *migration) attach(m *migrator, img *journal.Image) (func() (typed.State, error), error) {
	p, err := step.from(m.initial)
	if err != nil {
		return nil, err
	}
	version := p.Schema.State.Version
	var read func() (typed.State, error)
	switch stored := img.Cursor.Catalog.Latest().Version; {
	case stored == version:
		read, err = m.read, m.attach(p, img)
	case stored > version || p.previous == nil:
		err = errNoMigration(stored)
	default:
		read, err = p.previous.attach(m, img)
	}
	return func() (typed.State, error) {
		old, err := read()
		if err != nil {
			return nil, err
		}
		next, err := step.run(p, old)
		if err != nil {
			return nil, fmt.Errorf("the migration from version %d failed, and nothing was changed: %w", version, err)
		}
		return next, nil
	}, err
}

func (step *migration) run(p *program, old typed.State) (_ typed.State, err error) {
	defer catch(&err)
	p.makeMaps(old)
	p.complete(old)
	return step.convert(old)
}

func errNoMigration(stored int) error {
	return fmt.Errorf("%w: it is at version %d, and this binary has no //syncgen:migrate function from there", ErrIncompatible, stored)
}

// copySameFields copies the fields that two structs both have, by name and type. An
// earlier version gets its local fields so.
func copySameFields(to, from reflect.Value) {
	for f, value := range to.Fields() {
		if source, ok := from.Type().FieldByName(f.Name); ok && source.Type == f.Type && len(source.Index) == 1 {
			reflect.NewAt(f.Type, value.Addr().UnsafePointer()).Elem().
				Set(reflect.NewAt(f.Type, from.Field(source.Index[0]).Addr().UnsafePointer()).Elem())
		}
	}
}
