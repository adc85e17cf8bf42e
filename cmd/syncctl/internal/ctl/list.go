package ctl

import (
	"context"

	"github.com/syncgen/syncgen/internal/render"
)

func (s *session) list(ctx context.Context, _ []string) error {
	names, err := s.store.List(ctx)
	if err == nil && len(names) == 0 && s.StderrIsTerminal {
		s.note("the store holds no states") // as a folder does whose path is mistyped
	}
	for _, name := range names {
		if s.JSON {
			s.Printf("%s\n", render.JSONString(name))
		} else {
			s.Printf("%s\n", render.Name(name))
		}
	}
	return err
}
