package ctl

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/syncgen/syncgen/internal/cli"
	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/render"
	"github.com/syncgen/syncgen/runtime/segment"
)

var errReported = errors.New("its outcome has been recorded, and stands; 'syncctl export -at' can cut the log before it")

// fail marks an unreported call as failed.
func (s *session) fail(ctx context.Context, args []string) error {
	revision, err := strconv.ParseUint(args[1], 10, 64)
	if err != nil {
		return fmt.Errorf("%q is not a revision", args[1])
	}
	return s.with(ctx, args[0], func(seg segment.Segment, img *journal.Image) error {
		c := &img.Cursor
		b, index, err := findUnreported(c, revision)
		if err != nil {
			return err
		}
		if err := errors.Join(printCall(s.out, render.Line, c.Catalog, b, revision, &b.Calls[index]), s.out.Flush()); err != nil {
			return err
		}
		const question = "Mark this call as failed? If a live process has run it, its caller or a feed may have been told otherwise."
		if !s.yes && !cli.Confirm(ctx, s.Stdin, s.Stderr, question) {
			return errors.New("not marked; answer y, or pass -y")
		}

		veto := &journal.Record{Kind: journal.KindVeto, Writer: journal.NewID(), Veto: journal.Veto{Number: b.Number, Index: index}}
		c.Address(veto)
		if err := journal.AppendAny(ctx, seg, veto); err != nil {
			return err
		}
		// The first word on a call wins, and that may have been a report.
		for _, err := range img.History(seg).ReadToTail(ctx) {
			if err != nil {
				return fmt.Errorf("the mark is in the log, but whether it came in time is unknown; see 'syncctl log': %w", err)
			}
		}
		if !b.Calls[index].Vetoed {
			return fmt.Errorf("revision %d: %w", revision, errReported)
		}
		s.printf("marked as failed; restart the processes that hang on it\n")
		return nil
	})
}

func findUnreported(c *journal.Cursor, revision uint64) (b *journal.Batch, index int, err error) {
	for _, b := range c.Pending {
		at := b.Revision
		for i, call := range b.Calls {
			if call.Failed {
				continue
			}
			if at++; at == revision {
				return b, i, nil
			}
		}
	}
	if revision == 0 || revision > c.Revision {
		return nil, 0, fmt.Errorf("no call has revision %d; the latest is %d", revision, c.Head())
	}
	return nil, 0, fmt.Errorf("revision %d: %w", revision, errReported)
}
