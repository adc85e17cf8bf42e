package ctl

import (
	"context"

	"github.com/syncgen/syncgen/cmd/syncctl/internal/ui"
)

func (s *session) browse(ctx context.Context, _ []string) error {
	return ui.Serve(ctx, s.store, s.url, s.port, func(address string) error {
		s.Printf("%s\n", address)
		if s.StderrIsTerminal {
			s.note("open that address in a browser; Ctrl-C stops serving it")
		}
		return s.Out.Flush()
	})
}
