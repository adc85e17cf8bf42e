package schema

import (
	"errors"
	"fmt"
)

// validate checks what neither stored form rules out by its syntax.
func (s *State) validate() error {
	if s.Type.Kind != Struct {
		return errors.New("the state is not a struct")
	}
	if err := ascending("update", s.Updates, func(u Update) string { return u.ID }); err != nil {
		return err
	}
	for _, t := range s.reachable() {
		if t.Kind.number() && basics[t.String()].Kind == 0 {
			return fmt.Errorf("unknown type %s", t)
		}
		if err := t.Proto.validate(); err != nil {
			return err
		}
		if err := ascending(t.Kind.member(), t.Fields, func(f Field) string { return f.Name }); err != nil {
			return err
		}
		if err := ascending("dropped name", t.Dropped, func(name string) string { return name }); err != nil {
			return err
		}
	}
	return nil
}

func ascending[T any](what string, items []T, name func(T) string) error {
	for i := 1; i < len(items); i++ {
		switch before, this := name(items[i-1]), name(items[i]); {
		case before == this:
			return fmt.Errorf("%s %s is listed twice", what, quote(this))
		case before > this:
			return fmt.Errorf("%s %s is out of order", what, quote(this))
		}
	}
	return nil
}
