package ctl

import (
	"context"
	"fmt"

	"github.com/syncgen/syncgen/internal/cli"
	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/render"
	"github.com/syncgen/syncgen/runtime/segment"
)

const behindNotice = `# This is not the current value: it is %s behind. To see the current one, run
# 'syncctl compact' while a writer is up, or the program's own 'get' (package admin).
`

func (s *session) show(ctx context.Context, args []string) error {
	return s.with(ctx, args[0], func(_ segment.Segment, img *journal.Image) error {
		snapshot, behind, notice := img.Snapshot, updatesSince(img), ""
		if behind > 0 {
			notice = fmt.Sprintf(behindNotice, cli.Count(behind, "update"))
		}
		if !s.json {
			s.printf("# The snapshot at revision %d, taken %s, and followed by %s.\n%s",
				snapshot.StateRevision(), takenAt(snapshot), cli.Count(behind, "update"), notice)
			defer s.printf("\n")
			return printState(s.out, render.Indented, snapshot)
		}
		fmt.Fprint(s.Stderr, notice)
		s.printf(`{"revision":%d,"time":%q,"updates":%d,"state":`, snapshot.StateRevision(), takenAt(snapshot), behind)
		if err := printState(s.out, render.JSON, snapshot); err != nil {
			return err
		}
		s.printf("}\n")
		return nil
	})
}
