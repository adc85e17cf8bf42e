package ctl

import (
	"context"

	"github.com/syncgen/syncgen/internal/render"
)

func (s *session) list(ctx context.Context, _ []string) error {
	names, err := s.store.List(ctx)
	for _, name := range names {
		if s.json {
			s.printf("%s\n", render.JSONString(name))
		} else {
			s.printf("%s\n", render.Name(name))
		}
	}
	return err
}
