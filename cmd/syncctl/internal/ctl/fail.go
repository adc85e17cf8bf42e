package ctl

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/syncgen/syncgen/internal/cli"
	"github.com/syncgen/syncgen/internal/journal"
	"github.com/syncgen/syncgen/internal/timeline"
)

// An unreportedCall is a call whose outcome the log does not hold.
type unreportedCall struct {
	batch *journal.Batch
	index int
	// revision is as it was shown. Each mark renumbers the calls after it.
	revision uint64
}

func errReported(revision uint64) error {
	return fmt.Errorf("the outcome of revision %d has been recorded, and stands; the program's own 'restore' (package admin) can undo it", revision)
}

// fail marks unreported calls as failed.
func (s *session) fail(ctx context.Context, l *timeline.Log, args []string) error {
	calls := make([]unreportedCall, len(args))
	for i, arg := range args {
		var err error
		calls[i], err = findUnreported(&l.Image.Cursor, arg)
		if err != nil {
			return err
		}
	}
	if err := s.confirmFail(ctx, l, calls); err != nil {
		return err
	}
	for _, c := range calls {
		veto := journal.Veto{Number: c.batch.Number, Index: c.index}
		if err := appendRecord(ctx, l, journal.Record{Kind: journal.KindVeto, Veto: veto}); err != nil {
			return err
		}
	}

	// The first word on a call wins, and that may have been a report.
	for _, err := range l.Image.History(l.Segment).ReadToTail(ctx) {
		if err != nil {
			return fmt.Errorf("the mark is in the log, but whether it came in time is unknown; see 'syncctl log': %w", err)
		}
	}
	var late []error
	for _, c := range calls {
		if c.batch.Calls[c.index].Vetoed {
			s.Printf("revision %d is marked as failed\n", c.revision)
		} else {
			late = append(late, errReported(c.revision))
		}
	}
	if len(late) == 0 {
		s.Printf("later calls have moved up; restart the processes that hang or could not open the state\n")
	}
	return errors.Join(late...)
}

func (s *session) confirmFail(ctx context.Context, l *timeline.Log, calls []unreportedCall) error {
	for _, c := range calls {
		if err := s.PrintEntry(l.Pending(c.revision)); err != nil {
			return err
		}
	}
	if l.Image.Cursor.Format < journal.Format {
		s.note("the log is of format 2; once a call is marked, only binaries of this release can open it")
	}
	if err := s.Out.Flush(); err != nil {
		return err
	}
	question := fmt.Sprintf("Mark %s as failed? A caller may have been told otherwise.", cli.Count(len(calls), "call"))
	if !s.Yes && !cli.Confirm(ctx, s.Stdin, s.Stderr, question) {
		return errors.New("not marked; answer y, or pass -y")
	}
	return nil
}

func findUnreported(c *journal.Cursor, arg string) (unreportedCall, error) {
	revision, err := strconv.ParseUint(arg, 10, 64)
	if err != nil {
		return unreportedCall{}, fmt.Errorf("%q is not a revision", arg)
	}
	for _, b := range c.Pending {
		at := b.Revision
		for i, call := range b.Calls {
			if call.Failed {
				continue
			}
			at++
			if at == revision {
				return unreportedCall{b, i, revision}, nil
			}
		}
	}
	if revision == 0 || revision > c.Revision {
		return unreportedCall{}, fmt.Errorf("no call has revision %d; the latest is %d", revision, c.Head())
	}
	return unreportedCall{}, errReported(revision)
}
