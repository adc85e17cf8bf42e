package ctl

import (
	"context"
	"runtime/debug"

	"github.com/syncgen/syncgen/cmd/syncctl/internal/ui"
)

func (s *session) browse(ctx context.Context, _ []string) error {
	// The heap is mostly snapshots, which cost the collector nothing to scan. By default it
	// would grow to twice their size.
	defer debug.SetGCPercent(debug.SetGCPercent(30))
	return ui.Serve(ctx, s.store, s.url, s.port, func(address string) error {
		s.Printf("%s\n", address)
		if s.StderrIsTerminal {
			s.note("open that address in a browser; Ctrl-C stops serving it")
		}
		return s.Out.Flush()
	})
}
